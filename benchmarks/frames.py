"""The server's cost per frame and the start-up time, compared with plain Streamlit's."""

import asyncio
import json
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from typing import NamedTuple

from playwright.sync_api import Browser as Chromium
from playwright.sync_api import sync_playwright

from benchmarks.reporting import Results, print_results
from tests.support.chromium import launch_chromium
from tests.support.client import Browser
from tests.support.server import Server, find_free_port, wait_for_port

BASELINES_DIRECTORY = Path(__file__).parent / "baselines"


class RunCost(NamedTuple):
    seconds: float  # until the finished run is stored
    cpu_seconds: float  # of the server
    frame_count: int


@contextmanager
def serve_baseline(script_name: str, working_directory: Path) -> Iterator[str]:
    """Yield its URL. Streamlit has its defaults, but for loopback only and no usage statistics."""
    port, script_path = find_free_port(), BASELINES_DIRECTORY / script_name
    command = [sys.executable, "-m", "streamlit", "run", str(script_path), f"--server.port={port}"]
    command += ["--server.address=127.0.0.1", "--server.headless=true"]
    command += ["--browser.gatherUsageStats=false", "--logger.level=warning"]
    with subprocess.Popen(command, cwd=working_directory, stdout=subprocess.DEVNULL) as process:
        try:
            wait_for_port(port, process)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.kill()


def measure_startup(chromium: Chromium, directory: Path, repeat_count: int) -> Results:
    app_times, baseline_times = [], []
    for index in range(repeat_count):
        page, start_time = chromium.new_page(), time.perf_counter()
        with Server(directory / str(index)) as server:
            page.goto(server.url)
            page.wait_for_function("document.querySelector('[data-panel=latent][data-step]')")
            app_times.append(time.perf_counter() - start_time)
            page.close()
        page, start_time = chromium.new_page(), time.perf_counter()
        with serve_baseline("one_line.py", directory) as url:
            page.goto(url)
            page.wait_for_function("document.body.innerText.includes('Torch')")
            baseline_times.append(time.perf_counter() - start_time)
            page.close()
    seconds, baseline_seconds = median(app_times), median(baseline_times)
    value = f"{seconds:.2f} s against {baseline_seconds:.2f} s: {seconds / baseline_seconds:.2f}×"
    return {"From the command to a drawn Lab page": value}


def measure_baseline_frame_cost(chromium: Chromium, directory: Path) -> float:
    """Return the CPU seconds per frame of baselines/fragment.py."""
    with serve_baseline("fragment.py", directory) as url, chromium.new_page() as page:
        page.goto(url)
        samples = []
        for _ in range(2):
            page.wait_for_timeout(8000)
            match = re.search(r"frame (\d+) cpu (\S+)", page.get_by_text("cpu").inner_text())
            assert match is not None
            samples.append((int(match[1]), float(match[2])))
    (start_count, start_cpu_seconds), (end_count, end_cpu_seconds) = samples
    return (end_cpu_seconds - start_cpu_seconds) / (end_count - start_count)


def _is_stored_as_finished(metadata_path: Path) -> bool:
    try:
        metadata = json.loads(metadata_path.read_bytes())
    except FileNotFoundError:
        return False
    return metadata["step"] >= metadata["steps"]


async def measure_run(server: Server, query: str, is_displayed: bool) -> RunCost:
    browser = Browser(server.url)
    tab = await browser.open_tab(f"/?{query}")
    board = await browser.open_board(tab.view_session_id)
    metadata_path = server.home / "people" / "local" / "runs" / f"{tab.run_id}.json"
    await asyncio.sleep(0.5)
    start_cpu_seconds, start_time = server.get_cpu_seconds(), time.perf_counter()
    await board.send_command("play")
    if not is_displayed:
        await browser.close_sockets()
    while not _is_stored_as_finished(metadata_path):
        await asyncio.sleep(0.02)
    seconds, end_cpu_seconds = time.perf_counter() - start_time, server.get_cpu_seconds()
    await browser.close_sockets()
    frame_count = sum("latent" in frame.steps for frame in board.frames) - 1
    return RunCost(seconds, end_cpu_seconds - start_cpu_seconds, frame_count)


async def measure_run_pairs(server: Server, query: str, count: int) -> list[list[RunCost]]:
    """Alternate displayed and undisplayed runs, so that each pair has the same background load."""
    return [
        [await measure_run(server, query, is_displayed) for is_displayed in (True, False)]
        for _ in range(count)
    ]


def run_benchmark(repeat_count: int = 5, full_speed_repeat_count: int = 15) -> Results:
    with tempfile.TemporaryDirectory() as directory_name:
        directory = Path(directory_name)
        with sync_playwright() as playwright:
            chromium = launch_chromium(playwright)
            results = measure_startup(chromium, directory, repeat_count)
            baseline_cost = measure_baseline_frame_cost(chromium, directory)
        with Server(directory / "home") as server:
            paced_pairs = asyncio.run(measure_run_pairs(server, "pace=watch", repeat_count))
            full_speed_pairs = asyncio.run(
                measure_run_pairs(server, "pace=full&epochs=40", full_speed_repeat_count)
            )
    cost = median(
        (displayed.cpu_seconds - undisplayed.cpu_seconds) / displayed.frame_count
        for displayed, undisplayed in paced_pairs
    )
    speed_ratio = median(
        undisplayed.seconds / displayed.seconds for displayed, undisplayed in full_speed_pairs
    )
    frame_rate = median(run.frame_count / run.seconds for run, _ in full_speed_pairs)
    return results | {
        "Server CPU for a frame": (
            f"{1000 * cost:.1f} ms against {1000 * baseline_cost:.0f} ms: "
            f"{baseline_cost / cost:.0f}× less"
        ),
        "Training speed while watched": f"{speed_ratio:.0%}, at {frame_rate:.1f} frames a second",
    }


if __name__ == "__main__":
    print_results(run_benchmark())
