"""A real browser on a copy of an AELAB_HOME that the released app wrote."""

import json
import re
import shutil
import time
from urllib.parse import parse_qsl, urlsplit

import pytest
from playwright.sync_api import expect

from aecore import Run
from tests.support.compatibility import (
    FIXTURE_DIRECTORY,
    assert_matches,
    assert_sweep_results_match,
    load_fixture_data,
    measure_run,
    read_expected,
)
from tests.support.server import LOOPBACK_CLASS_FLAGS, Server

EXPECTED = read_expected("home")
RUNS = EXPECTED["runs"]
CLASS_KEYS = json.loads((FIXTURE_DIRECTORY / "home" / "class.json").read_bytes())
LINKS = (FIXTURE_DIRECTORY / "docs" / "links.txt").read_text("utf-8").split()
USER_LESSON_NUMBER = 13  # a user's lessons follow the bundled ones


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    home = shutil.copytree(FIXTURE_DIRECTORY / "home", tmp_path_factory.mktemp("copy") / "home")
    # A deleted run is restorable for an hour, so date the deletion now.
    metadata_path = home / "people" / "local" / "runs" / f"{RUNS['deleted']['id']}.json"
    metadata = json.loads(metadata_path.read_bytes())
    metadata_path.write_text(json.dumps(metadata | {"deleted": time.time()}))
    lessons_flags = ["--lessons", str(FIXTURE_DIRECTORY / "lessons")]
    with Server(home, *LOOPBACK_CLASS_FLAGS, *lessons_flags) as running_server:
        yield running_server
    assert not re.search("Traceback|Could not|damaged", running_server.output)
    assert not list(home.rglob("*.damaged"))
    assert json.loads((home / "class.json").read_bytes()).items() >= CLASS_KEYS.items()


@pytest.fixture
def create_user_page(create_app_page, server):
    """Create a browser that has the cookies which the released app gave to that role."""

    def create_page(role):
        app = create_app_page(server.url)
        cookies = EXPECTED["cookies"][role].items()
        app.page.context.add_cookies(
            [{"name": name, "value": value, "url": server.url} for name, value in cookies]
        )
        return app

    return create_page


@pytest.fixture
def teacher(create_user_page):
    return create_user_page("teacher")


def get_stored_step(name):
    return RUNS[name]["stored"]["steps"]


def open_stored_run(app, name, path="/", panel="latent"):
    app.open_path(f"{path}?run={RUNS[name]['id']}", panel=None)
    app.wait_for_panel(panel, get_stored_step(name))


def open_run_list(app):
    app.open_path("/compare", panel=None)
    app.page.get_by_role("tab", name="My runs").click()
    expect(app.page.get_by_label("Name", exact=True).first).to_be_visible()


@pytest.mark.parametrize(
    ("role", "names"),
    [("teacher", ["kept", "uploaded", "own-table", "own-images"]), ("student", ["student"])],
    ids=["teacher", "student"],
)
def test_stored_runs_open_with_their_weights(create_user_page, subtests, tmp_path, role, names):
    app = create_user_page(role)  # one browser, whose cache makes the later loads fast
    for name in names:
        with subtests.test(name):
            open_stored_run(app, name)
            app.wait_for_status("finished")
            is_kept = name in ("kept", "uploaded")
            expect(app.get_button("Kept" if is_kept else "Keep")).to_be_visible()
            app.toggle_section("Export")
            data = load_fixture_data(RUNS[name]["data"])
            run = Run.open(app.download_file("Run file", tmp_path), data)
            assert_matches(measure_run(run, run.data), RUNS[name]["stored"])


def test_run_that_was_training_resumes_when_opened(teacher):
    teacher.open_path(f"/?run={RUNS['playing']['id']}")
    assert teacher.get_step() >= get_stored_step("playing")
    teacher.wait_for_step_after(teacher.get_step())
    teacher.click_button("Pause")
    teacher.wait_for_status("paused")


def test_denoising_baseline_shows_beside_its_run(teacher):
    open_stored_run(teacher, "denoising")
    expect(teacher.wait_for_panel("robustness")).to_contain_text("trained without noise")
    teacher.wait_for_status("finished")


def test_pretraining_baseline_shows_beside_its_run(teacher):
    open_stored_run(teacher, "pretraining", "/pretraining", "ladder")
    step = get_stored_step("pretraining-baseline")
    expect(teacher.page.locator(f'[data-panel="confusion"][data-step="{step}"]')).to_have_count(2)


def test_baselines_can_be_compared(teacher):
    names = ["denoising", "denoising-baseline", "lesson", "lesson-baseline"]
    teacher.open_path("/compare?runs=" + ",".join(RUNS[name]["id"] for name in names), panel=None)
    panels = teacher.page.locator('[data-panel="aligned"]')
    for index, name in enumerate(names):
        expect(panels.nth(index)).to_have_attribute("data-step", str(get_stored_step(name)))


def test_deleted_run_is_unlisted_until_restored(teacher):
    open_run_list(teacher)
    fields = teacher.page.get_by_label("Name", exact=True)
    name = RUNS["deleted"]["name"]
    assert name not in fields.evaluate_all("fields => fields.map(field => field.value)")
    teacher.click_button("Undo")
    teacher.page.wait_for_function(
        "name => [...document.querySelectorAll('input')].some(field => field.value === name)",
        arg=name,
    )


def test_interrupted_sweep_finishes(teacher, tmp_path):
    teacher.open_path("/sweep", "sweep-grid")
    expect(teacher.page.locator(".cell[data-state=done]")).to_have_count(4)
    assert_sweep_results_match(teacher.download_file("Results", tmp_path), "home-sweep")


def test_class_keeps_its_links_and_posts(create_app_page, server):
    teacher, new_student = create_app_page(server.url), create_app_page(server.url)
    teacher.open_path(f"/class?teach={CLASS_KEYS['teacher_key']}", panel=None)
    teacher.page.get_by_role("tab", name="Class board").click()
    for title, name in (("Ada", "student"), ("Reference", "posted")):
        panel = teacher.page.locator('[data-panel="aligned"]').filter(has_text=title)
        expect(panel).to_have_attribute("data-step", str(get_stored_step(name)))
    new_student.open_path(f"/class?join={CLASS_KEYS['join_code']}", panel=None)
    expect(new_student.page.get_by_role("link", name="Lessons")).to_be_visible()


def test_user_lessons_train_and_conclude(create_app_page, server):
    student = create_app_page(server.url)  # has no stored run of either lesson
    expected_conclusions = [EXPECTED["lesson_conclusion"], "With 2 numbers its error is"]
    for number, conclusion in enumerate(expected_conclusions, USER_LESSON_NUMBER):
        query = f"join={CLASS_KEYS['join_code']}&lesson={number}&pace=full"
        student.open_path(f"/lessons?{query}", "picture-network")
        student.train_run()
        expect(student.get_panel("conclusion")).to_contain_text(conclusion)


def test_documented_links_open_what_they_name(teacher, subtests, tmp_path):
    for link in LINKS:
        with subtests.test(link):
            assert_link_opens(teacher, link, tmp_path)


def assert_link_opens(teacher, link, tmp_path):
    parameters = dict(parse_qsl(urlsplit(link).query))
    teacher.open_path(link, "picture-decoders" if "lesson" in parameters else "latent")
    expect(teacher.page.get_by_text("Part of this link")).to_have_count(0)
    if "lesson" in parameters:
        expect(teacher.page.get_by_role("heading", level=1)).to_contain_text(parameters["lesson"])
        return
    if "task" in parameters:
        expect(teacher.page.get_by_text(parameters["task"])).to_be_visible()
    teacher.toggle_section("Export")
    run = Run.open(teacher.download_file("Run file", tmp_path))
    assert run.data.test.equal(load_fixture_data(parameters.get("data", "digits")).test)
    assert run.config.seed == int(parameters.get("seed", 0))
    assert run.config.sparsity == ("kl" if parameters["preset"] == "sparse" else "none")
    assert list(run.changes) == ([(300, "beta", 8)] if "changes" in parameters else [])
