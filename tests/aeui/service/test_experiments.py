import pytest

from aecore import LabError
from aeui.service.errors import RunNotFoundError
from tests.support.service import (
    assert_matches_standalone_run,
    create_experiment,
    list_experiment_ids,
    start_experiment,
    take_steps,
    train_experiment,
    train_sweep,
    wait_until,
    wait_until_finished,
)

VAE_WITH_BASELINE = {"bottleneck": "gaussian", "beta": 4, "baseline": {"beta": 1}}


def test_run_is_listed_from_its_first_step(open_workspace, disable_maintenance):
    workspace = open_workspace()
    create_experiment(workspace)
    experiment_id = start_experiment(workspace, pace="slow")
    wait_until(lambda: workspace.experiments.get_run(experiment_id).step)
    workspace.training.pause_training(experiment_id)
    assert [run.id for run in workspace.experiments.list_experiments() if run.step] == [
        experiment_id
    ]
    assert list_experiment_ids(workspace) == [experiment_id]


def test_baseline_is_named_but_is_not_an_experiment(open_workspace):
    experiment_id = train_experiment(open_workspace(), **VAE_WITH_BASELINE)
    workspace = open_workspace()
    experiments = workspace.experiments
    assert list_experiment_ids(workspace) == [experiment_id]
    assert experiments.get_member_names(experiment_id) == ("deep 1", "deep 1 (KL weight β 1)")
    experiments.update_metadata(experiment_id, name="Mine")
    assert experiments.get_member_names(experiment_id) == ("Mine", "Mine (KL weight β 1)")


@pytest.mark.parametrize("restarts", [False, True], ids=["one process", "restarts"])
def test_every_command_acts_on_both_runs(open_workspace, restarts):
    workspace = open_workspace()
    # An extension keeps the record of the original last step, which must be a regular one here.
    experiment_id = create_experiment(workspace, pace="slow", epochs=10, **VAE_WITH_BASELINE)
    run_ids = workspace.experiments.get_experiment(experiment_id).run_ids

    def get_steps(target_id=experiment_id):
        return [run.step for run in workspace.experiments.get_runs(target_id)]

    def reopen_workspace():
        return open_workspace() if restarts else workspace

    workspace.training.start_training(experiment_id)
    wait_until(lambda: min(get_steps()) > 1)
    workspace.training.pause_training(experiment_id)
    wait_until(lambda: not workspace.training.is_active(experiment_id))
    paused_step = get_steps()[0]
    workspace = reopen_workspace()
    workspace.training.renew_subscription(experiment_id)
    assert workspace.training.get_status(experiment_id) == "paused"
    assert get_steps() == [paused_step] * 2

    workspace.training.set_pace(experiment_id, "full")
    workspace.training.start_training(experiment_id)
    wait_until_finished(workspace, experiment_id)
    workspace, last_step = reopen_workspace(), get_steps()[0]
    workspace.training.extend_experiment(experiment_id)
    wait_until_finished(workspace, experiment_id)
    assert get_steps() == [last_step * 3 // 2] * 2

    branch_id = workspace.experiments.branch_experiment(experiment_id, 5)
    workspace = reopen_workspace()
    workspace.training.renew_subscription(branch_id)
    assert workspace.training.get_status(branch_id) == "paused" and get_steps(branch_id) == [5, 5]
    branch_runs = workspace.experiments.get_runs(branch_id)
    assert [(run.config.beta, run.plan.steps) for run in branch_runs] == [
        (4, last_step),
        (1, last_step),
    ]

    workspace.experiments.update_metadata(experiment_id, kept=True)
    workspace = reopen_workspace()
    assert all(workspace.experiments.get_metadata(run_id).kept for run_id in run_ids)

    workspace.deletions.delete_experiment(experiment_id)
    workspace = reopen_workspace()
    for run_id in run_ids:
        with pytest.raises(RunNotFoundError):
            workspace.experiments.get_run(run_id)
    workspace.deletions.restore_experiment(experiment_id)
    workspace = reopen_workspace()
    assert workspace.experiments.get_experiment(experiment_id).run_ids == run_ids
    for run in workspace.experiments.get_runs(experiment_id):
        assert_matches_standalone_run(run)


def test_baseline_added_later_catches_up(open_workspace):
    workspace = open_workspace()
    experiment_id = create_experiment(workspace, noise_level=0.5)
    take_steps(workspace, experiment_id, 5)
    assert workspace.experiments.add_baseline(experiment_id, {"noise_level": 0})
    assert not workspace.experiments.add_baseline(experiment_id, {"noise_level": 0})
    workspace.training.start_training(experiment_id)
    wait_until_finished(workspace, experiment_id)
    runs = open_workspace().experiments.get_runs(experiment_id)
    assert [run.config.noise_level for run in runs] == [0.5, 0]
    for run in runs:
        assert_matches_standalone_run(run)


def test_equal_names_become_distinct(open_workspace):
    workspace = open_workspace()
    run_ids = [train_experiment(workspace, epochs=1) for _ in range(3)]
    for run_id, name in zip(run_ids, ["same", "same", "same (2)"], strict=True):
        workspace.experiments.update_metadata(run_id, name=name)
    names = workspace.experiments.get_run_names()
    assert [names[run_id] for run_id in run_ids] == ["same", "same (3)", "same (2)"]


def test_cell_is_copied_again_only_once_its_copy_differs(open_workspace):
    workspace = open_workspace()
    (cell_id,) = train_sweep(workspace, 1).runs.values()
    copy_id = workspace.experiments.copy_experiment(cell_id)
    workspace = open_workspace()
    assert workspace.experiments.copy_experiment(cell_id) == copy_id
    assert list_experiment_ids(workspace) == [copy_id]
    workspace.training.steer_experiment(copy_id, "noise_level", 0.2)
    assert workspace.experiments.copy_experiment(cell_id) not in (copy_id, cell_id)
    assert not workspace.experiments.get_run(cell_id).changes


def test_experiment_is_not_created_if_its_baseline_is_invalid(open_workspace):
    workspace = open_workspace()
    with pytest.raises(LabError, match="Convolutional layers need images"):
        create_experiment(workspace, baseline={"layers": "convolutional"})
    assert not workspace.repository.metadata and not workspace.memory_bytes
