import csv
import json
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
from click.testing import CliRunner
from distributed import Client

from aecore import Run
from aecore.sweep import runner
from aecore.sweep.executors import open_cluster_pool
from aeui.cli import main
from tests.support.sweeps import open_thread_pool

SWEEP_COMMAND = "sweep deep --data spiral --hidden 16 --epochs 8 --vary latent=1,2,x --seeds 3"
TIMEOUT_SECONDS = 120


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not condition():
        assert time.monotonic() < deadline, f"The condition was false for {TIMEOUT_SECONDS} s."
        time.sleep(0.01)


def read_result_rows(directory):
    """Return the rows of results.csv, without their nondeterministic durations."""
    rows = csv.DictReader(Path(directory, "results.csv").read_text().splitlines())
    return [row | {"seconds": ""} for row in rows]


def list_result_files(directory):
    return sorted(Path(directory).glob("runs/*.json"))


def has_exited(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.fixture(scope="module")
def reference_directory(tmp_path_factory):
    """The output of SWEEP_COMMAND, trained locally without interruption."""
    directory = tmp_path_factory.mktemp("reference")
    arguments = [*SWEEP_COMMAND.split(), "--workers", "2", "--out", str(directory)]
    result = CliRunner().invoke(main, arguments)
    assert result.exit_code == 0, result.output
    assert "6 done, 3 invalid" in result.stdout
    assert "latent cannot be 'x'" in result.stderr
    return directory


def test_sweep_writes_a_table_the_runs_and_an_offline_plot(reference_directory):
    rows = read_result_rows(reference_directory)
    expected_cells = [(latent, seed) for latent in "12x" for seed in "012"]
    assert [(row["latent"], row["seed"]) for row in rows] == expected_cells
    run = Run.open(reference_directory / "runs" / f"{rows[4]['key']}.aerun")
    assert (run.config.latent, run.config.seed, run.finished) == (2, 1, True)
    assert float(rows[4]["test_error"]) == pytest.approx(run.metrics()["test_error"])
    html = (reference_directory / "plot.html").read_text("utf-8")
    assert "Code size" in html
    assert len(html) > 1_000_000  # it embeds plotly.js
    assert not re.search(r"<script[^>]*src=", html)
    assert not (reference_directory / "worker-errors.log").exists()


def test_directory_with_other_results_is_not_modified(run_aelab, reference_directory):
    expected = read_result_rows(reference_directory)
    other_command = SWEEP_COMMAND.replace("--epochs 8", "--epochs 9")
    result = run_aelab(f"{other_command} --out '{reference_directory}'", exit_status=1)
    assert "different sweep" in result.stderr
    assert read_result_rows(reference_directory) == expected
    Path("results.csv").write_text("original")
    assert "already contains" in run_aelab(f"{SWEEP_COMMAND} --out .", exit_status=1).stderr
    assert Path("results.csv").read_text() == "original"


def test_worker_traceback_is_written_to_the_log_file_only(run_aelab, monkeypatch, caplog):
    def raise_runtime_error(*args, **kwargs):
        raise RuntimeError("injected")

    monkeypatch.setattr(runner, "train_runs", raise_runtime_error)
    monkeypatch.setattr("aeui.cli.workers.open_local_pool", open_thread_pool)
    result = run_aelab(f"{SWEEP_COMMAND} --workers 1 --out s", exit_status=1)
    log_path = Path("s", "worker-errors.log")
    assert f"6 of 9 runs failed: see {log_path}" in result.stderr
    assert "RuntimeError injected" in result.stderr
    assert "Traceback" not in result.output + caplog.text
    assert log_path.read_text("utf-8").count("in raise_runtime_error") == 6


@pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")
@pytest.mark.parametrize(("signal_name", "exit_status"), [("SIGKILL", -9), ("SIGINT", 130)])
def test_interrupted_sweep_resumes(
    run_aelab, start_module, reference_directory, signal_name, exit_status
):
    process = start_module(f"aeui.cli {SWEEP_COMMAND} --workers 1 --out s")
    wait_until(lambda: list_result_files("s"))
    workers = psutil.Process(process.pid).children(recursive=True)
    process.send_signal(signal.Signals[signal_name])
    assert "Traceback" not in process.communicate(timeout=TIMEOUT_SECONDS)[1]
    assert process.returncode == exit_status
    wait_until(lambda: all(map(has_exited, workers)))
    mtimes = {path: path.stat().st_mtime_ns for path in list_result_files("s")}
    assert len(mtimes) < 6
    assert f"Resuming: {len(mtimes)} of 9" in run_aelab(f"{SWEEP_COMMAND} --out s").stderr
    assert read_result_rows("s") == read_result_rows(reference_directory)
    assert all(path.stat().st_mtime_ns == mtime for path, mtime in mtimes.items())


def test_cluster_gives_the_same_results_even_if_a_worker_is_killed(
    run_aelab, start_module, reference_directory
):
    expected = read_result_rows(reference_directory)
    loopback = "--host 127.0.0.1 --no-dashboard --dashboard-address 127.0.0.1:0"
    Path("cluster").mkdir()
    options = {"cwd": "cluster", "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    start_module(f"dask scheduler {loopback} --port 0 --scheduler-file scheduler.json", **options)
    scheduler_file = Path("cluster/scheduler.json")
    wait_until(
        lambda: scheduler_file.exists() and scheduler_file.read_text().rstrip().endswith("}")
    )
    address = json.loads(scheduler_file.read_text())["address"]
    worker_command = f"dask worker {address} {loopback} --no-nanny --nthreads 1 --local-directory ."
    statuses = []
    with open_cluster_pool(address, statuses.append):
        wait_until(lambda: statuses)
        first_worker = start_module(f"{worker_command} --name first", **options)
        wait_until(lambda: len(statuses) > 1)
    assert statuses == [
        f"Waiting for a worker: the cluster at {address} has none.",
        "A worker has joined.",
    ]
    start_module(f"{worker_command} --name second", **options)
    with Client(address, set_as_default=False) as client:
        client.wait_for_workers(2, timeout=TIMEOUT_SECONDS)
        run_aelab(f"{SWEEP_COMMAND} --cluster {address} --out uninterrupted")
        assert read_result_rows("uninterrupted") == expected

        process = start_module(f"aeui.cli {SWEEP_COMMAND} --cluster {address} --out interrupted")
        wait_until(
            lambda: list_result_files("interrupted") and any(client.processing(["first"]).values())
        )
        first_worker.kill()
        assert "6 done" in process.communicate(timeout=TIMEOUT_SECONDS)[0]
    assert read_result_rows("interrupted") == expected
    assert not list(Path("cluster").rglob("*.aerun"))


def test_invalid_cluster_address_is_reported(run_aelab):
    result = run_aelab(f"{SWEEP_COMMAND} --cluster nonsense://127.0.0.1 --out s", exit_status=1)
    assert "Cannot connect to a Dask scheduler" in result.stderr
