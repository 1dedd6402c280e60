import csv
from pathlib import Path

import numpy as np
import pytest
from distributed import LocalCluster

from aecore import Run
from aeui.cli.tune_directory import TuneDirectory
from tests.support.sweeps import open_thread_pool
from tests.support.tuning import make_planted_rows

TUNE_COMMAND = (
    "tune linear --data planted.npy --epochs 30 --goal compress --vary latent=1,2,3,4,8 "
    "--seconds 600 --out best"
)


@pytest.fixture(autouse=True)
def write_data_and_use_threads(use_empty_directory, monkeypatch):
    np.save("planted.npy", make_planted_rows(3))
    monkeypatch.setattr("aeui.cli.workers.open_local_pool", lambda count: open_thread_pool())
    monkeypatch.setattr("aeui.cli.workers.start_fork_server", lambda: None)


def read_trial_rows():
    return list(csv.DictReader(Path("best/results.csv").read_text().splitlines()))


def test_interrupted_search_resumes_and_finds_the_planted_code_size(run_aelab, monkeypatch):
    save_tuning = TuneDirectory.save_tuning

    def save_and_interrupt(directory):
        save_tuning(directory)
        if len(directory.tuning.trials) == 3:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(TuneDirectory, "save_tuning", save_and_interrupt)
        run_aelab(TUNE_COMMAND, exit_status=130)
    early_rows = read_trial_rows()
    result = run_aelab(TUNE_COMMAND)
    rows = read_trial_rows()
    assert "Resuming: 3 trials" in result.stderr
    assert [row["seconds"] for row in rows[:3]] == [row["seconds"] for row in early_rows]
    assert [int(row["trial"]) for row in rows] == list(range(len(rows)))

    run = Run.open("best/best.aerun", "planted.npy")
    kept_share = (
        1 - run.metrics()["test_error"] / (run.data.test - run.data.mean).square().sum(1).mean()
    )
    [chosen] = [row for row in rows if row["chosen"] == "true"]
    assert run.finished and run.config.latent == int(chosen["latent"]) == 3
    assert float(chosen["test_kept_share"]) == pytest.approx(kept_share.item(), abs=1e-4)
    assert result.stdout.splitlines()[-1].startswith("3 numbers keep 9")

    assert run_aelab(TUNE_COMMAND).stdout == result.stdout and read_trial_rows() == rows
    for flags, message in [("--goal detect", "its goal is compress"), ("--seed 1", "settings")]:
        assert message in run_aelab(f"{TUNE_COMMAND} {flags}", exit_status=1).stderr


def test_search_runs_on_a_dask_cluster(run_aelab):
    options = {"processes": False, "n_workers": 2, "threads_per_worker": 1, "protocol": "tcp://"}
    with LocalCluster(host="127.0.0.1", dashboard_address=None, **options) as cluster:
        run_aelab(f"{TUNE_COMMAND} --trials 2 --cluster {cluster.scheduler_address}")
    assert [row["purpose"] for row in read_trial_rows()].count("search") == 2
    assert Run.open("best/best.aerun").config.latent == 3


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("deep --goal generate", "needs a prior"),
        ("stacked --goal compress", "needs a trained decoder"),
        ("conditional --goal separate", "is given the class"),
        ("deep --goal separate --data superposition", "has no classes"),
        ("deep --goal compress --seconds nan", "Invalid --seconds nan"),
        ("deep --goal compress --vary latent=2,x", "latent cannot be 'x'"),
        ("deep --goal compress --vary latent=0,1", "outside the limits"),
        ("deep --goal compress --vary size", "no setting 'size'"),
        ("deep --goal compress --vary seed", "seed cannot be searched"),
        ("deep --goal compress --vary beta", "--beta has no effect"),
        ("deep --goal compress --vary latent --latent 2", "given twice"),
        ("linear --goal compress --latent 1 --learning-rate 0.1", "no setting to search"),
    ],
)
def test_invalid_input_is_reported_in_one_line(run_aelab, arguments, message):
    result = run_aelab(f"tune --data spiral {arguments} --out best", exit_status=1)
    assert message in result.stderr and len(result.stderr.splitlines()) == 1
    assert not Path("best").exists()


def test_existing_results_are_not_overwritten(run_aelab):
    Path("best").mkdir()
    Path("best/results.csv").write_text("mine")
    assert "already contains results.csv" in run_aelab(TUNE_COMMAND, exit_status=1).stderr
    assert Path("best/results.csv").read_text() == "mine"
