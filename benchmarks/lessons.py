"""Each lesson in a browser, at the default pace: seconds to its first panel and its conclusion."""

import tempfile
import time
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

from aeui.lessons.catalogue import load_catalogue
from aeui.lessons.lesson import Lesson
from aeui.lessons.tracks import LessonId
from benchmarks.reporting import Results, print_results
from tests.support.app_page import AppPage
from tests.support.chromium import launch_chromium
from tests.support.server import Server

TIMEOUT_MS = 120_000
FIRST_PANEL_SELECTOR = ".lesson .panel-row section[data-step]"


def measure_lesson(app_page: AppPage, lesson_id: LessonId, lesson: Lesson) -> tuple[float, float]:
    """Both times start at the page request. Train is clicked, or a slider moved, at once."""
    page, start_time = app_page.page, time.perf_counter()
    app_page.open_path(f"/lessons?lesson={lesson_id}", None)
    page.wait_for_function("selector => document.querySelector(selector)", arg=FIRST_PANEL_SELECTOR)
    first_panel_seconds = time.perf_counter() - start_time
    if lesson.experiment.preset:
        app_page.click_button("Train")
    else:
        page.get_by_role("link", name="Try").click()
        page.get_by_role("slider").first.press("ArrowUp")
    page.wait_for_function("document.querySelector('.conclusion[data-state=measured]')")
    return first_panel_seconds, time.perf_counter() - start_time


def run_benchmark() -> Results:
    results = {}
    expect.set_options(timeout=TIMEOUT_MS)
    with (
        tempfile.TemporaryDirectory() as home,
        Server(Path(home)) as server,
        sync_playwright() as playwright,
    ):
        page = launch_chromium(playwright).new_page(viewport={"width": 1366, "height": 768})
        page.set_default_timeout(TIMEOUT_MS)
        app_page = AppPage(page, server.url)
        app_page.open_path()  # a user's browser also starts on the Lab
        for lesson_id, entry in load_catalogue().items():
            assert entry.lesson is not None
            first_panel_seconds, total_seconds = measure_lesson(app_page, lesson_id, entry.lesson)
            label = f"Lesson {lesson_id}: first panel (at most 2 s), conclusion (at most 30 s)"
            results[label] = f"{first_panel_seconds:.1f} s, {total_seconds:.1f} s"
    return results


if __name__ == "__main__":
    print_results(run_benchmark())
