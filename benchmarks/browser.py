"""Latencies that a user sees, timed inside headless Chromium against a real server."""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

from playwright.sync_api import expect, sync_playwright

from benchmarks.reporting import Results, print_results
from tests.support.app_page import AppPage, get_element_point
from tests.support.chromium import launch_chromium
from tests.support.server import Server

TIMEOUT_MS = 120_000
# `window.latency` resolves with the milliseconds from the timestamp of the next `event` until the
# expression `probe` has a new, truthy value.
START_LATENCY_TIMER = """([event, probe]) => {
  const readProbe = new Function(`const $ = (s) => document.querySelector(s); return ${probe}`);
  window.latency = new Promise((resolve) => addEventListener(event, ({ timeStamp }) => {
    const initialValue = readProbe();
    const observer = new MutationObserver(() => {
      const value = readProbe();
      if (!value || value === initialValue) return;
      observer.disconnect();
      resolve(performance.now() - timeStamp);
    });
    const options = { subtree: true, attributes: true, childList: true, characterData: true };
    observer.observe(document.body, options);
    setTimeout(resolve, 10000, Infinity);
  }, { once: true, capture: true }));
}"""
RECORD_FRAME_TIMES = """() => {
  window.frameTimes = [];
  const observer = new MutationObserver(() => frameTimes.push(performance.now()));
  const panel = document.querySelector('[data-panel=latent]');
  observer.observe(panel, { attributeFilter: ['data-step'] });
}"""
ARE_VISIBLE_PANELS_DRAWN = """![...document.querySelectorAll('[data-panel]')].some((panel) =>
  !panel.dataset.step && panel.offsetParent && panel.getBoundingClientRect().top < innerHeight - 40
)"""
# Training also changes the output, so the image alone does not identify a pointer's answer. The
# pointer's mark is drawn in the same task, and this gives the side of the map that it is on.
POINTER_SIDE_PROBE = """$('[data-panel=output] figcaption').textContent === 'at the pointer'
  && [$('.marks .pointer')].filter(Boolean).map((mark) =>
    parseFloat(mark.style.left) < 0.45 * mark.closest('.plot').layout.width ? 'left' : 'right')[0]
"""
PAGE_PANELS = {  # a panel that identifies each page
    "Lab": "output",
    "Explore": "neighbours",
    "Pretraining": "ladder",
    "Compare": "aligned",
}


def measure_latency(app_page: AppPage, event: str, probe: str, action: Callable[[], Any]) -> float:
    """Return the milliseconds from the `event` that `action` causes until `probe` changes."""
    app_page.page.evaluate(START_LATENCY_TIMER, [event, probe])
    action()
    return float(app_page.page.evaluate("latency"))


def wait_until_finished(app_page: AppPage) -> None:
    # Playwright's default polling is frequent enough to slow down the page being measured.
    app_page.page.wait_for_function("document.querySelector('[data-status=finished]')", polling=250)


def measure_training(app_page: AppPage, server: Server, run_count: int = 3) -> Results:
    latencies, frame_rates, cpu_seconds = [], [], []
    for seed in range(run_count):
        app_page.open_path(f"/?seed={seed}")
        app_page.page.wait_for_timeout(1500)
        app_page.page.evaluate(RECORD_FRAME_TIMES)
        start_cpu_seconds = server.get_cpu_seconds()
        probe = "Number($('[data-panel=latent]').dataset.step)"
        click_train = partial(app_page.click_button, "Train")
        latencies.append(measure_latency(app_page, "click", probe, click_train))
        wait_until_finished(app_page)
        cpu_seconds.append(server.get_cpu_seconds() - start_cpu_seconds)
        times = app_page.page.evaluate("frameTimes")
        frame_rates.append(1000 * (len(times) - 1) / (times[-1] - times[0]))
    return {
        "Frames a second drawn, default run": f"{median(frame_rates):.1f}",
        "From Train to the first frame": f"{median(latencies):.0f} ms",
        "Server CPU for the default run, frames included": f"{median(cpu_seconds):.2f} s",
    }


def measure_pointer_latency(app_page: AppPage) -> float:
    probe, latencies = POINTER_SIDE_PROBE, []
    points = [
        app_page.get_plot_point("latent", 0.25 + 0.4 * (i % 2), 0.2 + 0.01 * i) for i in range(50)
    ]
    for index, point in enumerate(points):
        move_mouse = partial(app_page.page.mouse.move, *point)
        latencies.append(measure_latency(app_page, "pointermove", probe, move_mouse))
        app_page.page.wait_for_timeout(37 + 13 * (index % 7))  # out of phase with the frames
    return median(latencies)


def measure_pad_latency(app_page: AppPage) -> float:
    pad = app_page.wait_for_panel("input").locator("canvas")
    mouse, probe = app_page.page.mouse, "$('[data-panel=output] img').src"
    mouse.move(*get_element_point(pad, 0.1, 0.1))
    mouse.down()
    app_page.wait_for_commands()
    points = [get_element_point(pad, 0.15 + 0.035 * i, 0.2 + 0.6 * (i % 2)) for i in range(20)]
    latency = median(
        measure_latency(app_page, "pointermove", probe, partial(mouse.move, *point))
        for point in points
    )
    mouse.up()
    return latency


def measure_traversal_latency(app_page: AppPage) -> float:
    app_page.open_tab("Traverse")
    slider = app_page.wait_for_panel("traversal").get_by_role("slider").first
    probe = "$('[data-panel=traversal] figure img').src"
    return median(
        measure_latency(app_page, "input", probe, partial(slider.fill, value))
        for value in ("-2.5", "-1.5", "-0.5", "1.5", "2.5") * 4
    )


def measure_panel_inputs(app_page: AppPage) -> Results:
    app_page.open_path("/?preset=deep")
    app_page.click_button("Train")
    app_page.wait_for_step_after(20)
    label = "From pointing to the decoded image"
    latencies = {f"{label}, while training": measure_pointer_latency(app_page)}
    wait_until_finished(app_page)
    latencies[f"{label}, at rest"] = measure_pointer_latency(app_page)

    app_page.open_path("/?preset=variational&latent=16&pace=full")
    app_page.wait_for_panel("output", app_page.train_run())
    latencies["From the pen to the reconstruction"] = measure_pad_latency(app_page)
    app_page.open_path(f"/explore?run={app_page.get_query()['run']}")
    latencies["From a traversal slider to the image"] = measure_traversal_latency(app_page)
    return {label: f"{latency:.0f} ms" for label, latency in latencies.items()}


def measure_page_switches(app_page: AppPage, repeat_count: int = 5) -> Results:
    """Needs four stored runs of the `deep` preset."""
    app_page.open_path("/compare", "aligned")
    for _ in range(2):
        app_page.page.get_by_role("combobox", name="Runs to compare").click()
        app_page.page.get_by_role("option", name="deep").first.click()
        app_page.page.keyboard.press("Escape")
        app_page.page.wait_for_timeout(1000)
    app_page.page.locator('[data-key="aligned:3"][data-step]').wait_for()
    latencies: dict[str, list[float]] = {}
    for title, panel in [*PAGE_PANELS.items()] * repeat_count:
        probe = f"Boolean($('[data-panel={panel}]')) && {ARE_VISIBLE_PANELS_DRAWN}"
        latency = measure_latency(app_page, "click", probe, partial(app_page.click_link, title))
        label = f"Switch to {title}{' (four runs)' * (title == 'Compare')}, until drawn"
        latencies.setdefault(label, []).append(latency)
        app_page.page.wait_for_timeout(1200)
    return {label: f"{median(values):.0f} ms" for label, values in latencies.items()}


def measure_setting_changes(app_page: AppPage, repeat_count: int = 7) -> Results:
    """Noise level is a live slider, on the WebSocket. Code size is a Streamlit widget."""
    app_page.open_path("/?preset=deep")
    app_page.enter_text("Code size", "4")
    controls: list[tuple[Any, str, str]] = [
        ("slider", "Noise level", "$('[data-panel=reconstructions] .body').innerHTML"),
        ("spinbutton", "Code size", "$('[data-panel=latent] .plot').ariaLabel"),
    ]
    results = {}
    for role, label, probe in controls:
        press_key = partial(app_page.page.get_by_role(role, name=label).press, "ArrowUp")
        latencies = []
        for _ in range(repeat_count):
            app_page.page.wait_for_timeout(800)
            latencies.append(measure_latency(app_page, "keydown", probe, press_key))
        results[f"Change {label}, from the key, until drawn"] = f"{median(latencies):.0f} ms"
    return results


def run_benchmark() -> Results:
    expect.set_options(timeout=TIMEOUT_MS)
    with (
        tempfile.TemporaryDirectory() as home,
        Server(Path(home)) as server,
        sync_playwright() as playwright,
    ):
        page = launch_chromium(playwright).new_page(viewport={"width": 1366, "height": 768})
        app_page = AppPage(page, server.url)
        results = measure_training(app_page, server) | measure_panel_inputs(app_page)
        return results | measure_page_switches(app_page) | measure_setting_changes(app_page)


if __name__ == "__main__":
    print_results(run_benchmark())
