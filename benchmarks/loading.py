"""Load time and peak memory for tables and images, each at several sizes.

Every load has a new process, which first loads a tiny file so that imports are not counted. Memory
is the peak resident size, sampled every 2 ms, minus the resident size before the load.
"""

import tempfile
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor, wait
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import psutil
from PIL import Image

from aecore.data import load_data
from benchmarks.reporting import Results, print_results

COLUMN_COUNT, IMAGE_SIZE = 20, 32
TEXT_COLUMNS = {
    "plan": ["basic", "team", "business"],
    "region": [f"region {index}" for index in range(10)],
    "is_active": ["yes", "no"],
    "label": ["a", "b", "c"],
}


def write_table(output_directory: Path, row_count: int) -> Path:
    """Write an identifier, numbers, categories, a boolean and a label in each row."""
    path, generator = output_directory / f"{row_count}.csv", np.random.default_rng(0)
    values = generator.normal(size=(row_count, COLUMN_COUNT))
    texts = [generator.choice(names, row_count).tolist() for names in TEXT_COLUMNS.values()]
    with path.open("w") as file:
        measures = (f"measure {index}" for index in range(COLUMN_COUNT))
        print("customer_id", *measures, *TEXT_COLUMNS, sep=",", file=file)
        for index, (row, *cells) in enumerate(zip(values, *texts, strict=True)):
            numbers = (f"{value:.4f}" for value in row.tolist())
            file.write(",".join([f"C-{index:07}", *numbers, *cells]) + "\n")
    return path


def write_images(output_directory: Path, image_count: int) -> Path:
    root, generator = output_directory / f"{image_count} images", np.random.default_rng(0)
    for index in range(image_count):
        path = root / "abc"[index % 3] / f"{index}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        pixels = generator.integers(0, 256, (IMAGE_SIZE, IMAGE_SIZE, 3), np.uint8)
        Image.fromarray(pixels).save(path)
    return root


def measure_load(path: Path, warm_up_path: Path) -> str:
    load_data(warm_up_path)
    process = psutil.Process()
    initial_bytes = peak_bytes = process.memory_info().rss
    with ThreadPoolExecutor(1) as executor:
        start_time = time.perf_counter()
        future = executor.submit(load_data, path)
        while wait([future], timeout=0.002).not_done:
            peak_bytes = max(peak_bytes, process.memory_info().rss)
        seconds = time.perf_counter() - start_time
    future.result()
    return f"{seconds:.2f} s, {(peak_bytes - initial_bytes) / 1e6:.0f} MB"


def run_benchmark(
    row_counts: tuple[int, ...] = (10_000, 100_000, 1_000_000),
    image_counts: tuple[int, ...] = (1_000, 10_000),
) -> Results:
    cases = (
        (write_table, f"CSV rows of {COLUMN_COUNT} numbers and 5 text columns", row_counts),
        (write_images, f"colour PNG images of {IMAGE_SIZE}×{IMAGE_SIZE}", image_counts),
    )
    results = {}
    with (
        tempfile.TemporaryDirectory() as directory,
        ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as executor,
    ):
        for write_data, description, counts in cases:
            warm_up_path = write_data(Path(directory), 100)
            for count in counts:
                path = write_data(Path(directory), count)
                label = f"Load {count:,} {description}: time, peak memory"
                results[label] = executor.submit(measure_load, path, warm_up_path).result()
    return results


if __name__ == "__main__":
    print_results(run_benchmark())
