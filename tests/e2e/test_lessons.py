import re

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.support.lessons import LESSONS, SAMPLE_LESSON
from tests.support.server import Server

OVERFLOW_SCRIPT = """() => {
  const main = document.querySelector("[data-testid=stMain]");
  return [main.scrollWidth - main.clientWidth, main.scrollHeight - main.clientHeight];
}"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    lesson_directory = tmp_path_factory.mktemp("lessons")
    (lesson_directory / "a-broken.toml").write_text(
        SAMPLE_LESSON.replace("{error}", "{eror}"), "utf-8"
    )
    lesson_with_markup = SAMPLE_LESSON.replace("Clothes", "<i>Clothes</i>")
    (lesson_directory / "b-clothes.toml").write_text(lesson_with_markup, "utf-8")
    with Server(
        tmp_path_factory.mktemp("home"), "--lessons", str(lesson_directory)
    ) as running_server:
        yield running_server
    output = running_server.output
    assert not re.search("Traceback|Failed to render|Warning", output), output


def wait_for_step(app_page, lesson_id, step):
    lesson, page = LESSONS[lesson_id], app_page.page
    prefix = f"{lesson_id} " if isinstance(lesson_id, int) else ""
    expect(page.get_by_role("heading", level=1)).to_have_text(prefix + lesson.title)
    expect(page.locator("body")).to_have_attribute("data-lesson-position", f"{lesson_id}/{step}")
    step_parameter = "(?!.*step=)" if step == "picture" else f".*step={step}"
    expect(page).to_have_url(re.compile(rf"(?=.*lesson={lesson_id}\b)\?{step_parameter}"))
    body = page.locator(f".st-key-lesson_step_{step}")
    expect(body.locator(".panel-row section[data-step]").first).to_be_visible()
    expect(page.locator(".lesson section:not([data-step])")).to_have_count(0)
    if step in ("vote", "train"):
        expect(body.locator(".lesson")).to_contain_text(lesson.question.text)
    formula_count = len(lesson.formulas) if step == "formula" else 0
    expect(page.locator(".katex-display")).to_have_count(formula_count)


def get_card(app_page, lesson_id):
    return app_page.page.locator(f'.lesson-index a[data-position="{lesson_id}/picture"]')


def wait_for_conclusion(app_page):
    expect(app_page.page.locator(".conclusion")).to_have_attribute("data-state", "measured")
    return app_page.get_panel("conclusion")


def test_presenter_keys_visit_every_step_and_each_fits_the_viewport(app_page):
    page = app_page.page
    app_page.open_path("/lessons?present=1", None)
    expect(get_card(app_page, 1)).to_be_visible()
    expect(page.locator("body[data-lesson-position]")).to_be_attached()  # the keys are bound
    expect(page.get_by_role("link", name="Explore")).to_be_hidden()
    for index, (lesson_id, lesson) in enumerate(LESSONS.items()):
        for step in lesson.step_names:
            page.keyboard.press(["ArrowRight", "PageDown"][index % 2])
            wait_for_step(app_page, lesson_id, step)
            assert page.evaluate(OVERFLOW_SCRIPT) == [0, 0], (lesson_id, step)
            if (lesson_id, step) == (
                10,
                "train",
            ):  # a clicked slider must not take arrow keys
                page.get_by_role("slider", name="Mean").click()
    for key in ("ArrowLeft", "PageUp", "ArrowUp") * 2:  # without waiting for the reruns
        page.keyboard.press(key)
    wait_for_step(app_page, list(LESSONS)[-2], "vote")
    page.reload()
    wait_for_step(app_page, list(LESSONS)[-2], "vote")
    page.keyboard.press("Escape")
    expect(page.get_by_role("link", name="Explore")).to_be_visible()
    assert "present" not in page.url and page.evaluate(OVERFLOW_SCRIPT) == [0, 0]
    page.set_viewport_size({"width": 390, "height": 800})
    page.wait_for_function(f"({OVERFLOW_SCRIPT})()[0] == 0")


def test_presenting_by_keyboard_leaves_no_tooltip_and_either_t_trains(app_page):
    page = app_page.page
    app_page.open_path("/lessons?lesson=2&step=vote&pace=slow", "vote")
    wait_for_step(app_page, 2, "vote")
    app_page.get_button("Train").focus()
    page.keyboard.press("Tab")
    expect(page.get_by_role("tooltip")).to_be_visible()
    page.keyboard.press("Enter")
    expect(app_page.get_button("Leave")).to_be_visible()
    expect(page.get_by_role("tooltip")).to_have_count(0)
    for key, status in (("Shift+T", "training"), ("T", "paused"), ("t", "training")):
        page.keyboard.press(key)
        app_page.wait_for_status(status)
    wait_for_step(app_page, 2, "train")
    app_page.click_button("Pause")


def test_index_shows_pictures_and_progress_and_history_returns_to_it(app_page):
    page = app_page.page
    app_page.open_path("/lessons", None)
    expect(page.locator(".lesson-index img")).to_have_count(len(LESSONS) + 2)
    page.wait_for_function(
        "[...document.querySelectorAll('.lesson-index img')].every(image => image.naturalWidth)"
    )
    expect(get_card(app_page, 13)).to_contain_text("a-broken.toml Cannot be used")
    expect(get_card(app_page, 14)).to_contain_text("<i>Clothes</i>")
    expect(get_card(app_page, 5)).to_contain_text("Not started")
    get_card(app_page, 5).click()
    wait_for_step(app_page, 5, "picture")
    page.go_back()
    get_card(app_page, 5).click()
    page.get_by_role("link", name="Vote").click()
    page.get_by_role("radio", name="More spread out").check()
    expect(page.get_by_role("radio", name="More spread out")).to_have_attribute("checked", "")
    app_page.click_link("Lessons")
    expect(get_card(app_page, 5)).to_contain_text("Voted")
    page.reload()
    expect(get_card(app_page, 5)).to_contain_text("Voted")


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_index_and_steps_have_no_axe_violation(create_app_page, server, theme):
    app_page = create_app_page(server.url, color_scheme=theme)
    app_page.open_path("/lessons", None)
    expect(get_card(app_page, 11)).to_be_visible()
    for step in (None, *LESSONS[11].step_names):
        if step:
            (get_card(app_page, 11) if step == "picture" else app_page.get_button("Next")).click()
            wait_for_step(app_page, 11, step)
        selectors = ".lesson-index, .lesson-steps, .board"
        violations = Axe().run(app_page.page, context=selectors).response["violations"]
        assert not [(v["id"], node["html"][:200]) for v in violations for node in v["nodes"]], step


def test_prediction_challenge_report_and_opening_in_the_lab(app_page, tmp_path):
    page = app_page.page
    app_page.open_path("/lessons?lesson=1&step=vote&pace=full", "vote")
    page.get_by_role("radio", name="Under 10%").check()
    app_page.train_run()
    expect(wait_for_conclusion(app_page)).to_contain_text("Tied")
    expect(app_page.get_panel("question")).to_contain_text("Not so. The result is C.")
    expect(app_page.get_panel("challenge")).to_contain_text("Not yet")
    expect(app_page.get_button("Report")).to_be_visible()
    app_page.toggle_section("Hint")
    expect(page.get_by_text(LESSONS[1].challenge.hint)).to_be_visible()

    page.get_by_text("Tied weights", exact=True).last.click()
    expect(app_page.get_panel("conclusion")).to_contain_text("Untied")
    app_page.click_button("Report")
    page.get_by_role("textbox", name="Your name").fill("Ann")
    app_page.click_button("Make the report")
    report = app_page.download_file("Download the report", tmp_path).read_text("utf-8")
    assert LESSONS[1].challenge.text in report and "Student: Ann" in report
    page.get_by_role("dialog").get_by_role("button", name="Close").click()

    app_page.wait_for_status("finished")
    step = app_page.get_step()
    app_page.click_button("Open in the Lab")
    app_page.wait_for_panel("latent", step)
    assert "tied=false" in page.url
    app_page.click_link("Lessons")
    expect(get_card(app_page, 1)).to_contain_text("Challenge met")


def test_sliders_of_lesson_10_meet_its_challenge(app_page):
    app_page.open_path("/lessons?lesson=10&step=train", "hand-evidence")
    app_page.page.get_by_role("radio", name="It stays put").check()
    for name, value in [("Mean", "1.1"), ("Width", "0.5")]:
        app_page.get_slider(name).fill(value)
    expect(app_page.get_panel("question")).to_contain_text("As you said.")
    expect(app_page.get_button("Report")).to_be_visible()


def test_lesson_10_counts_every_key_press_and_keeps_its_sliders(app_page):
    app_page.open_path("/lessons?lesson=10&step=train", "hand-evidence")
    slider = app_page.get_slider("Mean")
    slider.focus()
    for _ in range(40):  # without waiting for the server's answers
        app_page.page.keyboard.press("ArrowRight")
    expect(slider).to_have_attribute("value", "0.4")  # the attribute is the server's value
    expect(slider).to_have_value("0.4")
    for button, lesson_id, step in [
        ("Next", 10, "formula"), ("Next", 11, "picture"), ("Previous", 10, "formula"),
    ]:  # fmt: skip
        app_page.click_button(button)
        wait_for_step(app_page, lesson_id, step)
    expect(slider).to_have_value("0.4")


def test_assignment_link_sets_the_seed_the_locks_and_the_task(app_page, create_app_page):
    page, task = app_page.page, "Beat <b>PCA</b> & say why: 100%?"
    app_page.open_path("/lessons?lesson=4&step=train", "question")
    app_page.click_button("Assignment")
    page.get_by_role("textbox", name="Task").fill(task)
    page.get_by_role("spinbutton", name="Seed").fill("7")
    app_page.select_option("Locked controls", "Code size")
    page.keyboard.press("Tab")
    app_page.click_button("Set the assignment")
    link = page.get_by_role("dialog").locator("code").inner_text()

    student = create_app_page(app_page.base_url)
    student.open_path(link.removeprefix(app_page.base_url))
    expect(student.page.get_by_text(task)).to_be_visible()
    expect(student.page.get_by_label("Code size", exact=True)).to_be_disabled()
    expect(student.page.get_by_role("slider", name="Noise level")).to_be_enabled()
    student.toggle_section("Optimiser")
    seed = student.page.get_by_label("Seed", exact=True)
    expect(seed).to_have_value("7")
    expect(seed).to_be_disabled()


def test_user_lessons_follow_bundled_ones_and_an_invalid_file_is_named(app_page):
    page = app_page.page
    app_page.open_path("/lessons?lesson=13", None)
    expect(page.get_by_role("alert")).to_contain_text(re.compile("a-broken.toml.*'eror'"))
    app_page.click_button("Next")
    expect(page.get_by_role("heading", level=1)).to_contain_text("<i>Clothes</i>")
    app_page.wait_for_panel("picture-network")
    app_page.click_button("Train")
    app_page.wait_for_panel("latent")
    app_page.click_link("All lessons")
    get_card(app_page, 10).click()
    wait_for_step(app_page, 10, "picture")
    app_page.open_path("/lessons?lesson=99", None)
    expect(get_card(app_page, 1)).to_be_visible()
    expect(page.get_by_role("alert")).to_contain_text("There is no lesson '99'")


def test_a_named_lesson_holds_out_the_chosen_class(app_page):
    page = app_page.page
    app_page.open_path("/lessons?lesson=anomalies&step=train&pace=full", "question")
    page.get_by_role("radio", name="1", exact=True).click()
    expect(page.get_by_role("radio", name="1", exact=True)).to_be_checked()
    app_page.train_run()
    expect(wait_for_conclusion(app_page)).to_contain_text("The method fails: the unseen 1")
    expect(app_page.get_panel("anomaly-comparison")).to_contain_text("Isolation Forest")
    app_page.click_link("All lessons")
    expect(get_card(app_page, "anomalies")).to_contain_text("Challenge met")
