"""A 5×5 `aelab sweep` with 3 seeds on a table, and the PyTorch export, against release 0.1.0.

It takes that release from this repository's history, so it needs a Git checkout.
"""

import argparse
import io
import os
import subprocess
import sys
import tarfile
import tempfile
import time
from pathlib import Path

import numpy as np

from aecore.resources import count_usable_cpus
from benchmarks.reporting import Results, print_results

REPOSITORY_DIRECTORY, BASELINE_COMMIT = Path(__file__).parent.parent, "238d2fd"
COLUMN_COUNT, FACTOR_COUNT = 21, 4
SWEEP_COMMAND = (
    "-m aeui.cli sweep deep --data table.csv --vary latent=2,3,4,6,8 "
    "--vary learning_rate=0.001,0.002,0.003,0.005,0.01 --seeds 3"
)
# The first export of a process, with the imports that it adds.
EXPORT_SCRIPT = """
import time
from aecore import Config, load_data, train

run = train(Config.preset("deep", epochs=1), load_data("digits"))
start_time = time.perf_counter()
from aecore.portable import export_bytes
export_bytes(run)
print(time.perf_counter() - start_time)
"""


def write_table(path: Path, row_count: int) -> None:
    """Write noisy, nonlinear functions of FACTOR_COUNT factors."""
    generator = np.random.default_rng(0)
    factors = generator.normal(size=(row_count, FACTOR_COUNT))
    values = np.tanh(factors @ generator.normal(size=(FACTOR_COUNT, COLUMN_COUNT)))
    values += 0.1 * generator.normal(size=values.shape)
    header = ",".join(f"sensor_{index}" for index in range(COLUMN_COUNT))
    np.savetxt(path, values, "%.4f", ",", header=header, comments="")


def extract_baseline(output_directory: Path) -> None:
    archive = subprocess.check_output(["git", "archive", BASELINE_COMMIT], cwd=REPOSITORY_DIRECTORY)
    with tarfile.open(fileobj=io.BytesIO(archive)) as file:
        file.extractall(output_directory)
    subprocess.run([sys.executable, "-m", "compileall", "-q", output_directory], check=True)


def run_python(source_directory: Path, working_directory: Path, *arguments: str) -> str:
    """Run the release in `source_directory`, and return its output."""
    environment = os.environ | {"PYTHONPATH": str(source_directory)}
    return subprocess.check_output(
        [sys.executable, *arguments],
        cwd=working_directory,
        env=environment,
        stderr=subprocess.PIPE,
        text=True,
    )


def run_benchmark(row_count: int = 5000) -> Results:
    sweep_seconds, export_seconds = [], []
    with tempfile.TemporaryDirectory() as directory_name:
        directory = Path(directory_name)
        write_table(directory / "table.csv", row_count)
        extract_baseline(directory / "baseline")
        for index, source in enumerate((REPOSITORY_DIRECTORY, directory / "baseline")):
            export_seconds.append(float(run_python(source, directory, "-c", EXPORT_SCRIPT)))
            start_time = time.perf_counter()
            run_python(source, directory, *SWEEP_COMMAND.split(), "--out", f"sweep-{index}")
            sweep_seconds.append(time.perf_counter() - start_time)
    sweep_label = (
        f"A 5×5 sweep with 3 seeds on a {row_count:,} × {COLUMN_COUNT} table, "
        f"on {count_usable_cpus()} cores, start-up included"
    )
    return {
        label: f"{current:.3g} s, {baseline / current:.1f}× faster than 0.1.0's {baseline:.1f} s"
        for label, (current, baseline) in {
            sweep_label: sweep_seconds,
            "PyTorch model export": export_seconds,
        }.items()
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", dest="row_count", type=int, default=5000)
    print_results(run_benchmark(**vars(parser.parse_args())))
