"""Every preset, panel and export, on small and large data, through each interface."""

import asyncio
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from aecore import Config, LabError, Run, load_data, train
from aecore.config.presets import PRESETS
from aecore.data import Dataset
from aecore.data.downloads import is_downloaded
from aecore.paths import get_home_directory
from aeui.export.files import EXPORT_FORMATS
from aeui.export.report import create_report
from aeui.panels import pages
from aeui.panels.base import PanelContext, PanelKey, RunView, render_panel
from aeui.panels.layout import PanelSlot, list_panel_keys
from benchmarks.reporting import Results, print_results
from tests.support.client import Browser
from tests.support.server import Server

CONTROL_SLOTS = (PanelSlot("transport"), PanelSlot("settings"))  # these need a session
EXPLORE_PANELS = ["neighbours", "grid", "interpolation", "traversal", "drawing", "worst"]
COLOUR_FILE_NAME = "colour.npz"


def time_call(function: Callable[..., Any], *args: Any) -> float:
    start_time = time.perf_counter()
    function(*args)
    return time.perf_counter() - start_time


def write_colour_images(output_directory: Path) -> Path:
    """Write 2,000 tinted shapes of 64 × 64 pixels."""
    shapes, path = load_data("shapes"), output_directory / COLOUR_FILE_NAME
    grey = shapes.train[:2000].view(-1, 20, 20, 1).numpy().repeat(3, 1).repeat(3, 2)
    tints = np.random.default_rng(0).random((2000, 1, 1, 3))
    images = np.pad(grey, [(0, 0), (2, 2), (2, 2), (0, 0)]) * tints
    assert shapes.train_labels is not None
    np.savez(path, x=(255 * images).astype("u1"), y=shapes.train_labels[:2000])
    return path


def find_slowest_panel(runs: list[Run], keys: list[PanelKey]) -> tuple[float, PanelKey]:
    def time_render(key: PanelKey) -> float:  # on copies of the snapshots, whose caches are empty
        context = PanelContext(tuple(RunView(replace(run.snapshot)) for run in runs))
        return time_call(render_panel, key, context)

    return max((min(time_render(key), time_render(key)), key) for key in keys)


def measure_python_api(dataset: Dataset, output_directory: Path) -> Results:
    results, runs, slowest_panels = {}, [], []
    for preset in (name for name in PRESETS if not name.startswith("paper")):
        try:
            runs.append(run := train(Config.preset(preset, epochs=2), dataset, progress=False))
        except LabError:  # the preset does not apply to this data
            results[f"`{preset}`, an epoch"] = "–"
            continue
        results[f"`{preset}`, an epoch"] = f"{run.seconds / 2:.2f} s"
        layout = (
            *(node for node in pages.build_lab_layout(run.snapshot) if node not in CONTROL_SLOTS),
            *pages.create_applicable_slots(run.snapshot, *EXPLORE_PANELS),
        )
        slowest_panels.append(find_slowest_panel([run], list_panel_keys(layout)))
    comparison_keys = list_panel_keys(pages.build_comparison_layout(list("abcd")))
    for label, (seconds, key) in {
        "Slowest panel of any preset": max(slowest_panels),
        "Slowest panel comparing four runs": find_slowest_panel(runs[:4], comparison_keys),
    }.items():
        results[label] = f"{1000 * seconds:.0f} ms (`{key}`)"
    run, run_path = runs[0], output_directory / "run.aerun"
    operations: dict[str, Callable[[], Any]] = {
        "Save": partial(run.save, run_path),
        "Open": partial(Run.open, run_path),
        "Codes as CSV": partial(EXPORT_FORMATS["codes"].create, run),
        "Report": partial(create_report, [RunView(run.snapshot)], "", False),
        "GIF": partial(EXPORT_FORMATS["animation"].create, run),
        "PyTorch export": partial(EXPORT_FORMATS["model"].create, run),
    }
    return results | {label: f"{time_call(call):.2f} s" for label, call in operations.items()}


def measure_command_line(source: str) -> Results:
    command = [sys.executable, "-m", "aeui.cli", "train", "deep", "--data", source, "--epochs", "2"]
    seconds = time_call(partial(subprocess.run, command, capture_output=True, check=True))
    return {"`aelab train deep`, two epochs": f"{seconds:.1f} s"}


async def measure_page(server: Server, source: str) -> Results:
    browser, dataset_id = Browser(server.url), source
    if Path(source).name == COLOUR_FILE_NAME:
        tab = await browser.open_tab("/data")
        await tab.upload_file("Files", COLOUR_FILE_NAME, Path(source).read_bytes())
        await tab.click_button("Use this data")
        dataset_id = tab.parameters["data"]
    start_time = time.perf_counter()
    tab = await browser.open_tab(f"/?data={dataset_id}&epochs=2&pace=full")
    board = await browser.open_board(tab.view_session_id)
    first_frame_time = time.perf_counter()
    await board.send_command("play")
    await board.wait_for_status("finished")
    end_time = time.perf_counter()
    await browser.close_sockets()
    return {
        "Page: first frame": f"{first_frame_time - start_time:.2f} s",
        "Page: `deep`, two epochs": f"{end_time - first_frame_time:.2f} s",
    }


def measure_source(server: Server, source: str) -> Results:
    results = {"Load": f"{time_call(load_data, source):.2f} s"}
    results |= measure_python_api(load_data(source), server.home) | measure_command_line(source)
    return results | asyncio.run(measure_page(server, source))


def run_benchmark() -> Results:
    with tempfile.TemporaryDirectory() as directory_name:
        home = Path(directory_name)
        sources = ["spiral", "digits", *["fashion-mnist"] * is_downloaded("fashion-mnist")]
        sources.append(str(write_colour_images(home)))
        (home / "data").symlink_to(get_home_directory() / "data")
        with Server(home) as server:
            columns = {Path(source).stem: measure_source(server, source) for source in sources}
    rows = {label: " | ".join(c[label] for c in columns.values()) for label in columns["digits"]}
    return {"": " | ".join(columns)} | rows


if __name__ == "__main__":
    print_results(run_benchmark())
