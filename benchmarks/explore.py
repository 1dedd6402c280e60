"""Explore at 10,000, 100,000 and 1,000,000 rows: python -m benchmarks.explore [ROW_COUNT ...]

Each size has a new server, and a stored run on a table of 20 numbers with names and five classes.
Times are measured inside headless Chromium, which has no GPU. Memory is the server's peak resident
size, sampled every 5 ms, minus its size after Explore has shown a small built-in data set.
"""

import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from math import cos, sin, tau
from pathlib import Path
from statistics import median
from threading import Event

import psutil
import torch
from playwright.sync_api import WebSocket, expect, sync_playwright

from aecore.data import Dataset
from aecore.data.dataset import SourceIndex, make_data
from aeui.server.auth import LOCAL_OWNER
from aeui.service.limits import Limits
from aeui.service.registry import WorkspaceRegistry
from benchmarks.browser import TIMEOUT_MS, measure_latency
from benchmarks.reporting import Results, print_results
from tests.support.app_page import AppPage
from tests.support.chromium import launch_chromium
from tests.support.server import Server

COLUMN_COUNT, CLASS_COUNT = 20, 5
RUN_QUERY = "preset=deep&hidden=32&latent=4&epochs=1&batch_size=512&pace=full"
NEIGHBOURS_PROBE = "$('[data-panel=neighbours] .body').textContent"


def generate_table(row_count: int) -> Dataset:
    generator = torch.Generator().manual_seed(0)
    labels = torch.randint(CLASS_COUNT, (row_count,), generator=generator)
    factors = torch.randn(row_count, 3, generator=generator)
    factors += 4 * torch.randn(CLASS_COUNT, 3, generator=generator)[labels]
    x = factors @ torch.randn(3, COLUMN_COUNT, generator=generator)
    x += 50 + torch.randn(x.shape, generator=generator)
    split = [row_count * 4 // 5]
    dataset = make_data(
        *x.tensor_split(split), *labels.tensor_split(split), standardise=True,
        name=f"{row_count}.csv", kind="table", shape=(COLUMN_COUNT,),
        columns=tuple(f"measure {index + 1}" for index in range(COLUMN_COUNT)),
        classes=tuple(f"segment {index + 1}" for index in range(CLASS_COUNT)),
    )  # fmt: skip
    names = tuple(f"C-{index:07d}" for index in range(row_count))
    origin = SourceIndex(torch.arange(row_count), row_count, identifiers=names)
    return replace(dataset, origin=origin)


def store_dataset(home: Path, dataset: Dataset) -> str:
    registry = WorkspaceRegistry(home / "people", Limits())
    try:
        return registry.get_workspace(LOCAL_OWNER).datasets.add_dataset(dataset)
    finally:
        registry.close()


def train_stored_run(app_page: AppPage, dataset_id: str) -> str:
    app_page.open_path(f"/?data={dataset_id}&{RUN_QUERY}")
    app_page.train_run()
    return app_page.get_query()["run"]


def measure_peak_bytes(process: psutil.Process, stop_event: Event) -> int:
    peak_bytes = 0
    while not stop_event.wait(0.005):
        peak_bytes = max(peak_bytes, process.memory_info().rss)
    return peak_bytes


def move_pointer(app_page: AppPage, index: int) -> float:
    point = app_page.get_plot_point("latent", 0.3 + 0.4 * (index % 2), 0.3 + 0.02 * index)
    action = partial(app_page.page.mouse.move, *point)
    return measure_latency(app_page, "pointermove", NEIGHBOURS_PROBE, action)


def draw_lasso(app_page: AppPage, index: int) -> float:
    """Time the release of a circle around much of the map."""
    mouse, radius = app_page.page.mouse, 0.34 - 0.02 * index
    x, y = app_page.get_plot_point("latent", 0.5, 0.48)
    right, bottom = app_page.get_plot_point("latent", 0.5 + radius, 0.48 + radius)
    mouse.move(right, y)
    mouse.down()
    for angle in (tau * step / 16 for step in range(1, 16)):
        mouse.move(x + (right - x) * cos(angle), y + (bottom - y) * sin(angle))
    probe = "$('[data-panel=group] .body').textContent"
    return measure_latency(app_page, "pointerup", probe, mouse.up)


def search_name(app_page: AppPage, index: int) -> float:
    action = partial(app_page.page.get_by_role("searchbox").fill, f"{index + 1}37")
    return measure_latency(app_page, "input", "$('.search .matches')?.textContent", action)


def change_colour(app_page: AppPage, index: int) -> float:
    select = app_page.page.get_by_label("Colour by")
    action = partial(select.select_option, label=f"measure {index + 1}")
    return measure_latency(app_page, "input", "$('.colorbar .cbtitle')?.textContent", action)


def measure_page(app_page: AppPage, run_id: str) -> Results:
    message_sizes: list[int] = []

    def count_bytes(socket: WebSocket) -> None:
        if socket.url.endswith("/aelab/live"):
            socket.on("framereceived", lambda text: message_sizes.append(len(str(text).encode())))

    app_page.page.on("websocket", count_bytes)
    start_time = time.perf_counter()
    app_page.open_path(f"/explore?run={run_id}")
    seconds = time.perf_counter() - start_time
    results = {
        "first map, with the page load": f"{seconds:.1f} s, {sum(message_sizes) / 1e3:,.0f} kB"
    }
    actions: dict[str, tuple[Callable[[AppPage, int], float], int]] = {
        "pointer": (move_pointer, 20),
        "lasso": (draw_lasso, 5),
        "search": (search_name, 5),
        "colour by a number": (change_colour, 3),
    }
    for name, (action, count) in actions.items():
        latencies, sizes = [], []
        for index in range(count):
            app_page.wait_for_commands()
            app_page.page.wait_for_timeout(100)
            message_sizes.clear()
            latencies.append(action(app_page, index))
            app_page.wait_for_commands()
            sizes.append(sum(message_sizes))
        results[name] = f"{median(latencies):,.0f} ms, {median(sizes) / 1e3:,.0f} kB"
    return results


def measure_size(row_count: int) -> Results:
    with tempfile.TemporaryDirectory() as directory, sync_playwright() as playwright:
        home, browser = Path(directory), launch_chromium(playwright)
        dataset_id = store_dataset(home, generate_table(row_count))
        page = browser.new_page(viewport={"width": 1366, "height": 768})
        with Server(home) as server:
            run_id = train_stored_run(AppPage(page, server.url), dataset_id)
            page.goto("about:blank")
        with Server(home) as server, ThreadPoolExecutor(1) as executor:
            app_page, process = AppPage(page, server.url), psutil.Process(server.process.pid)
            app_page.open_path("/explore?data=spiral")
            initial_bytes, stop_event = process.memory_info().rss, Event()
            peak_bytes = executor.submit(measure_peak_bytes, process, stop_event)
            start_cpu_seconds = server.get_cpu_seconds()
            try:
                results = measure_page(app_page, run_id)
            finally:
                stop_event.set()
            expect(app_page.get_panel("latent")).to_contain_text(f"{row_count:,} examples")
            results["server CPU"] = f"{server.get_cpu_seconds() - start_cpu_seconds:.1f} s"
            memory = f"{(peak_bytes.result() - initial_bytes) / 1e6:,.0f} MB"
            results["peak memory, with the data set"] = memory
    return {f"Explore {row_count:,} rows: {name}": value for name, value in results.items()}


if __name__ == "__main__":
    expect.set_options(timeout=TIMEOUT_MS)
    for size in map(int, sys.argv[1:]) if sys.argv[1:] else (10_000, 100_000, 1_000_000):
        print_results(measure_size(size))
