import weakref
from unittest.mock import Mock

import pytest
import torch

from aecore import Run
from aecore.training.trainer import Trainer
from aeui.service.metadata import PACE_SECONDS
from tests.support.service import (
    assert_matches_standalone_run,
    copy_stored_files,
    create_experiment,
    has_notification,
    list_experiment_ids,
    start_experiment,
    take_steps,
    train_experiment,
    wait_until,
    wait_until_finished,
)

NOISE_WITH_BASELINE = {"noise_level": 0.5, "baseline": {"noise_level": 0}}


def test_weights_depend_on_neither_pace_nor_other_jobs(open_registry, monkeypatch):
    monkeypatch.setitem(PACE_SECONDS, "watch", 0.5)
    registry, settings = (
        open_registry(),
        {"noise_level": 0.2, "bottleneck": "gaussian", "epochs": 4},
    )
    workspaces = [registry.get_workspace(owner) for owner in "abcd"]
    run_ids = [
        start_experiment(workspace, pace=pace, **settings)
        for workspace, pace in zip(workspaces, ("full", "watch", "slow", "full"), strict=True)
    ]
    start_experiment(workspaces[0], seed=9)

    workspace, slow_id = workspaces[2], run_ids[2]
    wait_until(lambda: workspace.experiments.get_run(slow_id).step)
    workspace.training.pause_training(slow_id)
    take_steps(workspace, slow_id, 3)
    workspace.training.set_pace(slow_id, "full")
    workspace.training.start_training(slow_id)
    runs = []
    for workspace, run_id in zip(workspaces, run_ids, strict=True):
        wait_until_finished(workspace, run_id)
        runs.append(workspace.experiments.get_run(run_id))
    assert_matches_standalone_run(runs[0])
    weights = [run.network.weights for run in runs]
    torch.testing.assert_close(weights[1:], weights[:1] * 3, rtol=0, atol=0)


def test_experiment_steered_during_training_matches_its_plans_trained_alone(open_workspace):
    workspace = open_workspace()
    experiment_id = start_experiment(workspace, epochs=8, **NOISE_WITH_BASELINE)
    for index in range(1, 9):  # some of these arrive during a time slice
        setting = "noise_level" if index % 2 else "learning_rate"
        step = workspace.training.steer_experiment(experiment_id, setting, index / 1000)
        wait_until(lambda step=step: workspace.experiments.get_run(experiment_id).step > step)
    wait_until_finished(workspace, experiment_id)
    primary, baseline = workspace.experiments.get_runs(experiment_id)
    assert sum(change.setting != "more_epochs" for change in primary.changes) == 8
    assert baseline.changes == tuple(c for c in primary.changes if c.setting != "noise_level")
    assert primary.step == baseline.step
    for run in (primary, baseline):
        assert_matches_standalone_run(run)


def test_exception_ends_only_its_own_run_and_is_logged(open_workspace, monkeypatch, caplog):
    take_step = Trainer.take_step

    def take_step_or_fail(trainer, plan):
        if plan.config.seed == 13 and trainer.step == 3:
            raise MemoryError
        return take_step(trainer, plan)

    monkeypatch.setattr(Trainer, "take_step", take_step_or_fail)
    workspace = open_workspace()
    failing_ids = [start_experiment(workspace, seed=13) for _ in range(3)]
    healthy_id = start_experiment(workspace)
    wait_until(lambda: list(map(workspace.training.get_status, failing_ids)) == ["failed"] * 3)
    failure = workspace.experiments.get_run(failing_ids[0]).failure
    assert "stopped on an error (MemoryError)" in failure
    assert [record.exc_info[0] for record in caplog.records] == [MemoryError] * 3
    wait_until_finished(workspace, healthy_id)
    assert_matches_standalone_run(workspace.experiments.get_run(healthy_id))


def test_failing_job_is_not_resubmitted_by_a_subscription(open_workspace, monkeypatch, caplog):
    workspace = open_workspace()
    monkeypatch.setattr(workspace.training, "_advance_experiment", Mock(side_effect=RuntimeError))
    experiment_id = start_experiment(workspace)
    wait_until(lambda: not workspace.training.is_active(experiment_id))
    workspace.training.renew_subscription(experiment_id)
    assert not workspace.training.is_active(experiment_id)
    assert has_notification(workspace, "paused by an internal error")
    assert [record.exc_info[0] for record in caplog.records] == [RuntimeError]


def test_run_without_subscriber_is_evicted_and_resumes_only_on_subscription(open_workspace):
    workspace = open_workspace(idle_timeout_seconds=0.3)
    experiment_id = start_experiment(workspace, pace="slow", epochs=10)
    wait_until(lambda: workspace.experiments.get_run(experiment_id).step)
    wait_until(lambda: not workspace.training.is_active(experiment_id))
    run_reference = weakref.ref(workspace.experiments.get_run(experiment_id))
    wait_until(lambda: run_reference() is None)
    assert workspace.memory_bytes == 0 and not workspace.training.list_training()
    stored = Run.open(workspace.repository.get_run_path(experiment_id))
    assert stored.step and not stored.finished

    assert workspace.experiments.get_run(experiment_id).step == stored.step
    assert workspace.training.get_status(experiment_id) == "paused"
    assert not workspace.training.is_active(experiment_id)

    workspace.experiments.update_metadata(experiment_id, pace="full")
    wait_until_finished(workspace, experiment_id)
    assert_matches_standalone_run(workspace.experiments.get_run(experiment_id))


def test_started_run_is_stored_before_its_first_step(
    open_registry, open_workspace, disable_maintenance, directory, tmp_path
):
    registry = open_registry()
    registry.scheduler.close()
    experiment_id = start_experiment(registry.get_workspace("a"), **NOISE_WITH_BASELINE)
    workspace = open_workspace(copy_stored_files(directory, tmp_path / "killed"))
    assert list_experiment_ids(workspace) == [experiment_id]
    assert [run.step for run in workspace.experiments.get_runs(experiment_id)] == [0, 0]
    workspace.training.renew_subscription(experiment_id)
    wait_until_finished(workspace, experiment_id)


@pytest.mark.parametrize("command", ["steer", "steer a branch", "steer at the end", "extend"])
def test_acknowledged_change_survives_a_kill(
    open_registry, open_workspace, disable_maintenance, directory, tmp_path, command
):
    registry = open_registry()
    workspace = registry.get_workspace("a")
    if command in ("steer at the end", "extend"):
        experiment_id = train_experiment(workspace, **NOISE_WITH_BASELINE)
    else:
        experiment_id = create_experiment(workspace, **NOISE_WITH_BASELINE)
        take_steps(workspace, experiment_id, 6)
    if command == "steer a branch":
        experiment_id = workspace.experiments.branch_experiment(experiment_id, 3, pace="full")
    registry.scheduler.close()
    stored_weights = {path: path.stat().st_ino for path in directory.rglob("*.aerun")}
    if command == "extend":
        workspace.training.extend_experiment(experiment_id)
    else:
        workspace.training.steer_experiment(experiment_id, "noise_level", 0.1)
        workspace.training.steer_experiment(experiment_id, "learning_rate", 0.002)
    assert {path: path.stat().st_ino for path in directory.rglob("*.aerun")} == stored_weights
    expected_changes = [run.changes for run in workspace.experiments.get_runs(experiment_id)]
    assert all(expected_changes)

    workspace = open_workspace(copy_stored_files(directory, tmp_path / "killed"))
    assert [
        run.changes for run in workspace.experiments.get_runs(experiment_id)
    ] == expected_changes
    assert experiment_id in list_experiment_ids(workspace)
    assert workspace.experiments.get_metadata(experiment_id).playing == (
        command in ("steer at the end", "extend")
    )
    workspace.training.start_training(experiment_id)
    wait_until_finished(workspace, experiment_id)
    assert not workspace.repository.get_changes_path(experiment_id).exists()
    for run in workspace.experiments.get_runs(experiment_id):
        assert_matches_standalone_run(run)


@pytest.mark.parametrize(
    ("settings", "baseline", "setting"),
    [
        ({"bottleneck": "vq", "flow": True}, {"flow": False}, "commitment"),
        (
            {"bottleneck": "gaussian", "disentangle": True, "conditional": True},
            {"conditional": False},
            "correlation_weight",
        ),
    ],
    ids=["vq with a flow", "conditional, disentangled"],
)
def test_steering_extension_and_a_branch_replay_with_a_baseline(
    open_workspace, settings, baseline, setting
):
    workspace = open_workspace()
    experiment_id = create_experiment(workspace, baseline=baseline, batch_size=1000, **settings)
    take_steps(workspace, experiment_id, 1)
    workspace.training.steer_experiment(experiment_id, setting, 2)
    workspace.training.start_training(experiment_id)
    wait_until_finished(workspace, experiment_id)
    workspace.training.extend_experiment(experiment_id)
    wait_until_finished(workspace, experiment_id)
    workspace = open_workspace()
    branch_id = workspace.experiments.branch_experiment(experiment_id, 5)
    workspace.training.start_training(branch_id)
    wait_until_finished(workspace, branch_id)
    for runs in map(workspace.experiments.get_runs, (experiment_id, branch_id)):
        for run in runs:
            assert getattr(run.snapshot.config, setting) == 2
            assert_matches_standalone_run(run)


def test_autosave_interval_grows_with_the_cost_of_saving(open_registry, disable_maintenance):
    registry = open_registry()
    registry.scheduler.close()
    workspace = registry.get_workspace("a")
    experiment_id, _ = (start_experiment(workspace) for _ in range(2))
    for save_seconds, expected_interval in [(0.01, 10), (0.5, 20), (100, 60)]:
        workspace.cache.entries[experiment_id].save_seconds = save_seconds
        interval = workspace.training.select_autosave_interval(experiment_id, 10)
        assert interval == pytest.approx(expected_interval)
