from unittest.mock import Mock

import pytest
from torch.testing import assert_close

from aecore import LabError
from aecore.run.batching import advance_batch
from aecore.sweep.grid import Sweep
from aeui.service import batch_jobs
from aeui.service import sweeps as sweeps_module
from aeui.service.sweeps import MAX_CELLS
from tests.support.service import (
    assert_matches_standalone_run,
    has_notification,
    make_small_config,
    make_table_dataset,
    simulate_full_disk,
    start_sweep,
    train_experiment,
    train_sweep,
    wait_until,
)


def test_sweep_starves_no_live_run_and_the_teacher_can_stop_it(open_registry):
    registry = open_registry()
    workspace = registry.get_workspace("a")
    record = start_sweep(workspace, 1, 2, 3, epochs=4000)
    for owner in "ab":
        train_experiment(registry.get_workspace(owner))
    assert not record.results

    workspace.stop_training(workspace.training.list_training()[0][0].id, "Your teacher")
    assert record.cancelled and has_notification(workspace, "stopped your sweep")
    wait_until(lambda: not workspace.training.list_training())  # a time slice may be in progress
    assert not record.results


def test_sweep_resumes_after_a_restart(open_registry):
    registry = open_registry()
    sweep = Sweep(base=make_small_config(epochs=30), vary={"latent": ("1", "2", "3")}, seeds=2)
    workspace = registry.get_workspace("a")
    dataset_id = workspace.datasets.add_dataset(make_table_dataset())
    record = workspace.sweeps.start_sweep(sweep, "deep", dataset_id)
    wait_until(lambda: record.results)
    registry.close()
    earlier_results = record.results
    assert len(earlier_results) < 6

    (workspace,) = open_registry().list_workspaces()
    record = workspace.sweeps.get_record(record.id)
    wait_until(lambda: not record.is_running)
    assert [result.status for result in record.results.values()] == ["done"] * 6
    assert earlier_results.items() <= record.results.items()
    for run_id in record.runs.values():
        assert_matches_standalone_run(workspace.experiments.get_run(run_id))


def test_batched_cells_pause_together_and_open_with_a_true_timeline(open_workspace, monkeypatch):
    def advance_and_cancel(runs, seconds):
        advance_batch(runs, steps=5)
        if runs[0].step == 5 and not states:
            states.update((run.config, run.state) for run in runs)
            workspace.sweeps.set_cancelled(next(iter(workspace.sweeps.records)), True)

    states, workspace = {}, open_workspace()
    workspace.sweeps.worker_count = 1
    monkeypatch.setattr(batch_jobs, "advance_batch", advance_and_cancel)
    vary = {"learning_rate": ("0.01", "0.02", "0.03")}
    sweep = Sweep(base=make_small_config(batch_size=1000), vary=vary, seeds=3)
    record = workspace.sweeps.start_sweep(sweep, "deep", "swiss-roll")
    wait_until(lambda: record.cancelled and not workspace.training.list_training())
    assert len(states) == 3 and not record.results
    assert [workspace.training.get_status(key) for key in record.runs.values()] == ["paused"] * 3

    workspace.sweeps.set_cancelled(record.id, False)
    wait_until(lambda: not record.is_running and not workspace.training.list_training())
    assert [result.status for result in record.results.values()] == ["done"] * 9
    experiments = open_workspace().experiments
    for run_id in list(record.runs.values())[:3]:
        copied_run = experiments.get_run(experiments.copy_experiment(run_id))
        rewound = copied_run.rewind(5)
        assert copied_run.finished and not rewound.is_rerun
        assert_close(rewound.state, states[copied_run.config], atol=0, rtol=0)


def test_starting_an_equal_sweep_returns_the_existing_one(open_workspace):
    record = train_sweep(open_workspace(), 1)
    workspace = open_workspace()
    assert start_sweep(workspace, 1).id == record.id
    assert start_sweep(workspace, 1, seed=7).id != record.id
    workspace.deletions.delete_sweep(record.id)
    assert start_sweep(workspace, 1).id != record.id


def test_sweep_with_too_many_cells_is_refused(open_workspace):
    rates = tuple(str(n / 10_000) for n in range(1, 14))
    sweep = Sweep(base=make_small_config(), vary={"learning_rate": rates}, seeds=10)
    with pytest.raises(LabError, match=f"the limit here is {MAX_CELLS}"):
        open_workspace().sweeps.start_sweep(sweep, "deep", "swiss-roll")


def test_measurement_error_is_logged_and_ends_the_cell(open_workspace, monkeypatch, caplog):
    monkeypatch.setattr(sweeps_module, "result_of", Mock(side_effect=RuntimeError))
    record = train_sweep(open_workspace(), 1)
    assert [result.status for result in record.results.values()] == ["invalid"]
    assert {log_record.exc_info[0] for log_record in caplog.records} == {RuntimeError}


def test_record_is_written_once_the_disk_has_space(open_workspace):
    workspace = open_workspace()
    record = train_sweep(workspace, 1)
    with simulate_full_disk():
        workspace.deletions.delete_sweep(record.id)
    workspace.run_maintenance()
    assert open_workspace().sweeps.records[record.id].deleted
