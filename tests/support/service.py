"""Small experiments on a Workspace, and assertions about them."""

import errno
import os
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest.mock import patch

import torch

from aecore import Config, Run, load_data, train
from aecore.data import Dataset, read_upload
from aecore.sweep.grid import Sweep
from aeui.service.sweeps import SweepRecord
from aeui.service.workspace import Workspace

TIMEOUT_SECONDS = 60


def make_small_config(**settings: Any) -> Config:
    return Config.preset("deep", **{"hidden": (8,), "epochs": 2} | settings)


def make_table_dataset(variant: int = 0) -> Dataset:
    rows = (b"%d,%d,%d\n" % (n, (n * n + variant) % 17, n * 7 % 23) for n in range(60))
    return read_upload([("mine.csv", b"a,b,c\n" + b"".join(rows))], None)


def create_experiment(
    workspace: Workspace,
    pace: str = "full",
    dataset: Dataset | None = None,
    baseline: dict[str, Any] | None = None,
    **settings: Any,
) -> str:
    config, dataset = make_small_config(**settings), dataset or load_data("swiss-roll")
    return workspace.experiments.create_experiment(config, dataset, (), baseline, pace=pace)


def start_experiment(workspace: Workspace, **options: Any) -> str:
    experiment_id = create_experiment(workspace, **options)
    workspace.training.start_training(experiment_id)
    return experiment_id


def train_experiment(workspace: Workspace, **options: Any) -> str:
    experiment_id = start_experiment(workspace, **options)
    wait_until_finished(workspace, experiment_id)
    return experiment_id


def take_steps(workspace: Workspace, experiment_id: str, step_count: int) -> None:
    """Train exactly `step_count` steps, and stay paused."""
    workspace.training.start_training(experiment_id, step_count)
    wait_until(lambda: not workspace.training.is_active(experiment_id))


def start_sweep(
    workspace: Workspace, *code_sizes: int, dataset_id: str = "swiss-roll", **settings: Any
) -> SweepRecord:
    sweep = Sweep(base=make_small_config(**settings), vary={"latent": tuple(map(str, code_sizes))})
    return workspace.sweeps.start_sweep(sweep, "deep", dataset_id)


def train_sweep(workspace: Workspace, *code_sizes: int, **options: Any) -> SweepRecord:
    record = start_sweep(workspace, *code_sizes, **options)
    wait_until(lambda: not record.is_running and not workspace.training.list_training())
    return record


def wait_until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def wait_until_finished(workspace: Workspace, experiment_id: str) -> None:
    """Subscribe to the experiment, as a page does, until it has finished."""

    def is_finished() -> bool:
        workspace.training.renew_subscription(experiment_id)
        return workspace.training.get_status(experiment_id) == "finished"

    wait_until(is_finished)


def has_notification(workspace: Workspace, text: str) -> bool:
    messages = workspace.notifications.list_messages() + workspace.notifications.list_notices()
    return any(text in message for message in messages)


def list_experiment_ids(workspace: Workspace) -> list[str]:
    return [metadata.id for metadata in workspace.experiments.list_experiments()]


def read_stored_files(directory: Path) -> dict[Path, bytes]:
    return {path: path.read_bytes() for path in directory.glob("*/[!.]*")}


def copy_stored_files(source: Path, destination: Path) -> Path:
    """Copy a registry's directory as `kill -9` would leave it."""
    return shutil.copytree(source, destination, ignore=shutil.ignore_patterns(".writing-*"))


@contextmanager
def simulate_full_disk() -> Iterator[None]:
    error = OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    with patch.object(os, "fsync", side_effect=error), patch("os.replace", side_effect=error):
        yield


def assert_matches_standalone_run(run: Run) -> None:
    """It has the weights and the records of the same plan, trained without interruption."""
    expected = train(run.config, run.data, run.changes, threads=run.threads)
    assert run.step == expected.step
    torch.testing.assert_close(run.network.weights, expected.network.weights, rtol=0, atol=0)
    timelines = ([(r.step, r.test) for r in one.snapshot.records] for one in (run, expected))
    actual_timeline, expected_timeline = timelines
    assert actual_timeline == expected_timeline
