import re

from playwright.sync_api import expect

SHORT_RUN_QUERY = "pace=full&epochs=3"
OVERVIEW_PANELS = [
    *("headline", "input", "encoder", "latent", "decoder", "output"),
    *("reconstructions", "loss", "formula"),
]
ERROR_MESSAGE_BY_QUERY = {
    "noise_level=lots": "noise_level cannot be 'lots'",
    "epochs=999999": "outside the limits, 1 to 5,000",
    "hidden=4096-4096-4096": "the limit is 30,000,000",
    "data=/etc/passwd": "no data set '/etc/passwd'",
    "preset=**<b>x</b>**": "no preset '**<b>x</b>**'",
}


def test_untrained_lab_fits_the_viewport(app_page):
    app_page.open_path("/")
    for name in OVERVIEW_PANELS:
        box = app_page.wait_for_panel(name, step=0).bounding_box()
        assert box["y"] + box["height"] <= 768 and box["x"] + box["width"] <= 1366
    expect(app_page.get_panel("latent").locator(".legendtext")).to_have_text(list("0123456789"))
    expect(app_page.get_panel("formula")).to_contain_text("squared error")


def test_train_pause_step_steer_rewind_and_reload(app_page):
    page = app_page.page
    app_page.open_path("/?preset=variational&pace=slow")
    untrained_images = app_page.get_image_sources()
    app_page.click_button("Train")
    app_page.wait_for_step_after(8)
    app_page.click_button("Pause")
    app_page.wait_for_status("paused")
    paused_step = app_page.get_step()
    app_page.click_button("Step")
    app_page.wait_for_panel("kl", paused_step + 1)

    run_id = app_page.get_query()["run"]
    app_page.step_slider("KL weight β", "ArrowRight")
    expect(app_page.get_panel("loss")).to_contain_text("β 2")
    expect(page).to_have_url(re.compile(rf"changes={paused_step + 1}%3Abeta%3A2\b.*run={run_id}"))
    app_page.get_panel("transport").get_by_label("Pace").select_option("full")
    app_page.click_button("Resume")
    app_page.wait_for_status("finished")
    final_step = app_page.get_step()
    app_page.wait_for_panel("reconstructions", final_step)
    trained_images = app_page.get_image_sources()
    assert trained_images != untrained_images

    app_page.select_step(0)
    for name in [*OVERVIEW_PANELS, "kl"]:
        app_page.wait_for_panel(name, step=0)
    assert app_page.get_image_sources() == untrained_images
    app_page.select_step(100)

    page.reload()
    app_page.wait_for_panel("reconstructions", final_step)
    app_page.click_link("Data")
    expect(page.get_by_text("Your own data")).to_be_visible()
    app_page.click_link("Lab")
    app_page.wait_for_panel("reconstructions", final_step)
    assert app_page.get_image_sources() == trained_images


def test_shared_link_reproduces_a_steered_run(app_page, create_app_page):
    app_page.open_path(f"/?{SHORT_RUN_QUERY}&seed=5")
    first_final_step = app_page.train_run()
    app_page.step_slider("Noise level")  # a late change extends the run
    app_page.wait_for_step_after(first_final_step)
    app_page.wait_for_status("finished")
    final_step = app_page.get_step()
    app_page.toggle_section("Share")
    link = app_page.page.get_by_label("Link to this run").input_value()
    assert f"changes={first_final_step}:noise_level:0.1" in link and "run=" not in link

    other_user = create_app_page(app_page.base_url)
    other_user.open_path(link.removeprefix(app_page.base_url))
    assert other_user.train_run() == final_step
    for user in (app_page, other_user):
        user.wait_for_panel("reconstructions", final_step)
    assert other_user.get_image_sources() == app_page.get_image_sources()
    assert len(other_user.get_image_sources()) == 4  # input, corrupted, output, error


def test_charts_update_in_place_and_keep_zoom_and_hidden_classes(app_page):
    page = app_page.page
    app_page.open_path("/?hidden=8&epochs=4000&pace=slow")
    app_page.evaluate_plot("latent", "plot.querySelector('.gl-canvas').dataset.original = 'yes'")
    app_page.get_panel("latent").locator(".legendtoggle").nth(3).click()
    page.wait_for_function(
        "document.querySelector('.plot.pointable').data[3].visible == 'legendonly'"
    )
    app_page.click_button("Train")
    app_page.wait_for_step_after(3)
    app_page.drag_mouse(*(app_page.get_plot_point("latent", f, f) for f in (0.3, 0.6)))
    page.wait_for_function("!document.querySelector('.plot.pointable').layout.xaxis.autorange")
    x_range = app_page.evaluate_plot("latent", "plot.layout.xaxis.range")
    app_page.step_slider("Noise level")
    app_page.toggle_section("Export")  # causes a Streamlit rerun
    expect(app_page.get_button("Report")).to_be_visible()
    expect(app_page.get_panel("reconstructions")).to_contain_text("corrupted")
    app_page.wait_for_step_after(app_page.get_step() + 10)
    assert app_page.evaluate_plot("latent", "plot.layout.xaxis.range") == x_range
    assert app_page.evaluate_plot("latent", "plot.data[3].visible") == "legendonly"
    assert app_page.evaluate_plot("latent", "plot.querySelector('.gl-canvas').dataset.original")
    app_page.click_button("Pause")


def test_pointing_at_empty_space_decodes_it_by_mouse_and_keyboard(app_page):
    app_page.open_path(f"/?{SHORT_RUN_QUERY}")
    app_page.wait_for_panel("latent", app_page.train_run())
    output = app_page.wait_for_panel("output", app_page.get_step()).get_by_role("img").first
    output_sources = [output.get_attribute("src")]
    for fractions in [(0.16, 0.04), (0.7, 0.04), None]:
        if fractions:
            app_page.page.mouse.move(*app_page.get_plot_point("latent", *fractions))
        else:
            for _ in range(12):
                app_page.get_panel("latent").locator(".plot").press("ArrowDown")
        expect(output).not_to_have_attribute("src", output_sources[-1])
        app_page.wait_for_commands()
        expect(app_page.get_panel("output")).to_contain_text("at the pointer")
        output_sources.append(output.get_attribute("src"))
    assert len(set(output_sources)) == 4


def test_structural_change_starts_a_new_run_and_shows_the_previous_curve(app_page):
    app_page.open_path(f"/?preset=simple&{SHORT_RUN_QUERY}")
    app_page.train_run()
    app_page.enter_text("Code size", "3")
    app_page.wait_for_status("ready")
    expect(app_page.get_panel("loss").locator(".legendtext").first).to_have_text("simple 1")
    expect(app_page.get_panel("latent").locator(".gl-container canvas")).to_be_attached()  # in 3-D
    app_page.train_run()
    app_page.select_step(20)
    app_page.click_button("Branch")
    app_page.wait_for_status("paused")
    app_page.wait_for_panel("latent", step=20)
    app_page.click_button("Reset")
    app_page.wait_for_panel("latent", step=0)


def test_invalid_link_shows_an_error_and_a_working_lab(app_page, subtests):
    for query, message in ERROR_MESSAGE_BY_QUERY.items():
        with subtests.test(query):
            app_page.open_path(f"/?{query}")
            expect(app_page.page.get_by_role("alert").filter(has_text=message)).to_be_visible()


def test_rerun_requested_just_after_an_edit_does_not_revert_it(app_page):
    rerun_on_click_script = """addEventListener('click', ({ target }) => {
        const board = document.querySelector('.board').board;
        if (target.closest('[role=option]')) window.rerunPromise = new Promise(resolve => {
            setTimeout(() => resolve(board.requestRerun()), window.delay);
        });
    }, true)"""
    app_page.open_path("/")
    app_page.page.evaluate(rerun_on_click_script)
    for delay in (5, 20, 40, 80):
        app_page.page.evaluate(f"window.delay = {delay}")
        for preset, size in [("denoising", 128), ("deep", 2)]:
            app_page.select_option("Architecture", preset)
            app_page.wait_for_code_size(size)
            app_page.page.evaluate("window.rerunPromise")
            app_page.wait_for_script()
            expect(app_page.page.get_by_label("Code size", exact=True)).to_have_count(1)
            expect(app_page.page.get_by_label("Code size", exact=True)).to_have_value(str(size))
            assert app_page.get_query().keys() <= {"preset", "data", "run"}
    expect(app_page.page.locator(".board > .warning")).to_be_hidden()


def test_clicking_train_commits_a_typed_setting_and_trains_with_it(app_page):
    app_page.open_path("/?epochs=1&pace=full")
    for code_size, press_duration_ms in enumerate([0, 40, 100, 200], 5):
        app_page.page.get_by_label("Code size", exact=True).fill(str(code_size))
        app_page.get_button("Train").click(delay=press_duration_ms)
        app_page.wait_for_code_size(code_size)
        app_page.wait_for_status("finished")
        assert app_page.get_step() > 0
        expect(app_page.page).to_have_url(re.compile(f"latent={code_size}"))
        run_id = app_page.get_query()["run"]
        app_page.click_button("Reset")
        app_page.wait_for_status("ready")
        expect(app_page.page).not_to_have_url(re.compile(run_id))
        app_page.wait_for_script()


def test_back_and_forward_restore_the_settings(app_page):
    app_page.open_path("/")
    app_page.select_option("Architecture", "denoising")
    app_page.wait_for_code_size(128)
    app_page.page.go_back()
    app_page.wait_for_code_size(2)
    app_page.page.go_forward()
    app_page.wait_for_code_size(128)


def test_rejected_setting_reverts_its_widget(app_page):
    app_page.open_path("/")
    app_page.enter_text("Code size", "5000")
    expect(app_page.page.get_by_text("outside the limits, 1 to 4,096")).to_be_visible()
    expect(app_page.page.get_by_label("Code size", exact=True)).to_have_value("2")


def test_divergence_message_names_the_learning_rate(app_page):
    app_page.open_path("/?preset=linear&learning_rate=10&pace=full")
    app_page.click_button("Train")
    expect(app_page.get_panel("transport")).to_contain_text("Lower the learning rate")


def test_pretraining_shows_the_state_of_each_stage_and_the_baseline(app_page):
    app_page.open_path("/pretraining?pace=full&epochs=6&hidden=32&latent=16", "ladder")
    final_step = app_page.train_run()
    expect(app_page.get_panel("race")).to_contain_text(
        re.compile("Pretraining (helped|did not help)")
    )
    expect(app_page.page.locator('[data-key="confusion:1"]')).to_contain_text("From scratch:")
    app_page.select_step(final_step // 2, "ladder")
    states = app_page.get_panel("ladder").locator(".state")
    expect(states).to_have_text(["frozen", "training", "waiting", "waiting"])
    training_stage = app_page.get_panel("ladder").locator("li.training")
    expect(
        training_stage.get_by_role("img", name="784, 32, 16, 32 units; 1 frozen")
    ).to_be_visible()
    expect(training_stage.locator("img")).to_have_count(2)


def test_link_changes_apply_at_their_step_and_to_the_baseline(app_page):
    app_page.open_path("/?preset=variational&latent=5&changes=30:beta:5000")
    expect(app_page.page.get_by_text("5,000.0 is outside the limits")).to_be_visible()
    expect(app_page.page.get_by_label("Code size", exact=True)).to_have_value("5")

    app_page.open_path(f"/?preset=variational&{SHORT_RUN_QUERY}&changes=30:beta:8")
    app_page.enter_text("Code size", "4")
    expect(app_page.get_panel("latent")).to_contain_text("4 dimensions")
    expect(app_page.get_panel("formula")).to_contain_text("+ 1 ×")
    app_page.train_run()
    expect(app_page.get_panel("formula")).to_contain_text("+ 8 ×")

    app_page.open_path(
        "/pretraining?pace=full&epochs=2&hidden=16&changes=64:more_epochs:1", "ladder"
    )
    assert app_page.train_run() == 96
    expect(app_page.page.locator('[data-key="confusion:1"]')).to_have_attribute("data-step", "96")


def test_codes_exported_during_pretraining_come_from_the_displayed_layer(app_page, tmp_path):
    app_page.open_path("/?data=spiral&pretrain=true&hidden=5-3")
    app_page.click_button("Step")
    app_page.wait_for_panel("latent", 1)
    app_page.toggle_section("Export")
    header = app_page.download_file("Codes", tmp_path).read_text().partition("\n")[0]
    assert header.endswith("z4,z5,reconstruction_error,anomaly_score")
