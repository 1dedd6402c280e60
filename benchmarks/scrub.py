"""The time to morph a sweep's pictures, in headless Chromium, on a 5×5 grid of digits."""

import tempfile
from pathlib import Path
from statistics import median, quantiles

from playwright.sync_api import expect, sync_playwright

from aecore import Config
from aecore.sweep import Sweep
from aeui.service.limits import Limits
from aeui.service.registry import WorkspaceRegistry
from benchmarks.reporting import Results, print_results
from tests.support.app_page import AppPage, get_element_point
from tests.support.chromium import launch_chromium
from tests.support.server import Server
from tests.support.service import wait_until

VARY = {"beta": ("0.25", "1", "4", "16", "64"), "latent": ("2", "3", "4", "8", "16")}
MOVE_COUNT = 100
# A task that is queued in an animation frame runs once that frame has been painted.
RECORD_LATENCIES = """() => {
  window.latencies = [];
  addEventListener("pointermove", ({ timeStamp }) => requestAnimationFrame(() =>
    setTimeout(() => latencies.push(performance.now() - timeStamp))), true);
}"""
COUNT_FRAME_BYTES = "frames => frames.reduce((sum, frame) => sum + frame.outerHTML.length, 0)"


def train_sweep(home: Path) -> int:
    """Return the number of cells. The cost of drawing does not depend on how long they train."""
    registry = WorkspaceRegistry(home / "people", Limits(), threads=1)
    sweep = Sweep(base=Config.preset("variational", epochs=1), vary=VARY)
    record = registry.get_workspace("local").sweeps.start_sweep(sweep, "variational", "digits")
    wait_until(lambda: not record.is_running)
    registry.close()
    return len(record.cells)


def measure_scrubbing(app_page: AppPage, cell_count: int) -> Results:
    page = app_page.page
    app_page.open_path("/sweep", "sweep-plot")
    frames = page.locator("sweep-frame:has(img)")
    expect(frames).to_have_count(cell_count + 1)  # and the inputs
    slider = app_page.get_slider("KL weight β")
    page.mouse.move(*get_element_point(slider, 0.01))
    page.mouse.down()
    page.evaluate(RECORD_LATENCIES)
    page.mouse.move(*get_element_point(slider, 0.99), steps=MOVE_COUNT)
    page.mouse.up()
    app_page.wait_for_slider("KL weight β", VARY["beta"][-1])
    latencies = page.evaluate("latencies")
    return {
        "Scrub a setting, from the pointer's move until painted": f"{median(latencies):.0f} ms",
        "The same, 95th percentile": f"{quantiles(latencies, n=20)[-1]:.0f} ms",
        "Frames of 25 cells, sent once": f"{frames.evaluate_all(COUNT_FRAME_BYTES) / 1000:.0f} kB",
    }


def run_benchmark() -> Results:
    expect.set_options(timeout=60_000)
    with tempfile.TemporaryDirectory() as home:
        cell_count = train_sweep(Path(home))
        with Server(Path(home)) as server, sync_playwright() as playwright:
            page = launch_chromium(playwright).new_page(viewport={"width": 1366, "height": 768})
            return measure_scrubbing(AppPage(page, server.url), cell_count)


if __name__ == "__main__":
    print_results(run_benchmark())
