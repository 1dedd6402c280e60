import re

from playwright.sync_api import expect

# What the browser and Streamlit log while disconnected.
CONNECTION_ERROR_PATTERN = re.compile("net::ERR_|Client Error: |when disconnected from server")


def wait_for_training_to_continue(app_page, expected_url):
    expect(app_page.page.get_by_text("Disconnected")).to_be_hidden()
    app_page.wait_for_step_after(app_page.get_step("latent"))
    assert app_page.page.url == expected_url


def discard_connection_errors(app_page):
    app_page.errors[:] = [e for e in app_page.errors if not CONNECTION_ERROR_PATTERN.search(e)]


def test_reload_and_network_loss_return_to_the_same_run(app_page):
    page = app_page.page
    app_page.open_path("/?hidden=8&epochs=4000&pace=slow")
    app_page.click_button("Train")
    app_page.wait_for_step_after(10)
    url, step = page.url, app_page.get_step()
    assert "run=" in url

    page.reload()
    assert app_page.get_step() >= step
    wait_for_training_to_continue(app_page, url)
    assert not app_page.errors

    page.context.set_offline(True)
    expect(page.get_by_text("Disconnected")).to_be_visible()
    page.context.set_offline(False)
    wait_for_training_to_continue(app_page, url)
    app_page.click_button("Pause")
    app_page.wait_for_status("paused")
    discard_connection_errors(app_page)


def test_open_tabs_and_lessons_recover_from_a_server_restart(create_app_page, server):
    lab, open_lesson = create_app_page(server.url), create_app_page(server.url)
    open_lesson.open_path("/lessons?lesson=1&pace=full", "picture-network")
    lesson_step = open_lesson.train_run()
    lab.open_path("/?hidden=8&epochs=4000&pace=slow")
    lab.click_button("Train")
    lab.wait_for_step_after(10)
    url, step, run_id = lab.page.url, lab.get_step("latent"), lab.get_query()["run"]

    server.stop_process()
    for app_page in (lab, open_lesson):
        expect(app_page.page.get_by_text("Disconnected")).to_be_visible()
    server.start_process()
    wait_for_training_to_continue(lab, url)
    assert lab.get_step("latent") > step
    lab.wait_for_script()

    # The first change on each channel, the board's and Streamlit's, must take effect.
    lab.step_slider("Noise level")
    expect(lab.page).to_have_url(re.compile(f"changes=.*noise_level.*run={run_id}"))
    lab.enter_text("Code size", "4")
    lab.wait_for_code_size(4)
    lab.click_button("Pause")

    expect(open_lesson.page.locator(".board > .warning")).to_be_hidden()
    new_lesson = create_app_page(server.url)
    new_lesson.open_path("/lessons?lesson=1&step=train", "question")
    for app_page in (open_lesson, new_lesson):
        app_page.wait_for_panel("transport", lesson_step)
        expect(app_page.page.locator(".conclusion")).to_have_attribute("data-state", "measured")
    discard_connection_errors(lab)
    discard_connection_errors(open_lesson)
