"""`aelab publish`: its time, the site's size, and the bytes that a lesson needs to first draw.

python -m benchmarks.publishing [--out DIR] [the flags of aelab publish, such as --only 1,4]
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright

from benchmarks.reporting import Results, print_results
from tests.support.chromium import launch_chromium
from tests.support.static_site import StaticServer

DRAWN_SELECTOR = ".lesson:not(:has(section:not([data-step])))"


def measure_first_draw(browser: Browser, server: StaticServer, position: str) -> int:
    """Return the bytes that an empty cache requests until every panel of `position` is drawn."""
    lesson_id, step = position.split("/")
    server.requested_paths.clear()
    with browser.new_context(viewport={"width": 1366, "height": 768}) as context:
        page = context.new_page()
        page.goto(f"{server.url}/index.html?lesson={lesson_id}&step={step}")
        page.wait_for_selector(DRAWN_SELECTOR)
    return sum(path.stat().st_size for path in server.requested_paths)


def run_benchmark(output_directory: Path, flags: list[str]) -> Results:
    start_time = time.perf_counter()
    command = [sys.executable, "-m", "aeui.cli", "publish", str(output_directory), *flags]
    subprocess.run(command, check=True, stdout=sys.stderr)
    seconds = time.perf_counter() - start_time
    sizes = [path.stat().st_size for path in output_directory.rglob("*") if path.is_file()]
    with StaticServer(output_directory) as server, sync_playwright() as playwright:
        browser = launch_chromium(playwright)
        page = browser.new_page()
        page.goto(server.url)
        page.wait_for_selector(".lesson-index")
        _, *positions = (page.locator("main").get_attribute("data-positions") or "").split()
        page.close()
        first_draws = {each: measure_first_draw(browser, server, each) for each in positions}
    opening_bytes = max(size for each, size in first_draws.items() if each.endswith("/picture"))
    largest = max(first_draws, key=first_draws.__getitem__)
    return {
        "Time to publish": f"{seconds:.0f} s",
        "The whole site (under 100 MB)": f"{sum(sizes) / 1e6:.1f} MB in {len(sizes):,} files",
        "Before a lesson first draws, at most (under 3 MB)": f"{opening_bytes / 1e6:.2f} MB",
        "The same from a link to any step": f"{first_draws[largest] / 1e6:.2f} MB ({largest})",
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--out", type=Path, help="Keep the site in this directory.")
    arguments, publish_flags = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as directory:
        print_results(run_benchmark(arguments.out or Path(directory), publish_flags))
