from itertools import permutations

import pytest

from aecore import LabError
from aeui.service import deletions as deletions_module
from aeui.service.errors import RunNotFoundError
from tests.support.service import (
    copy_stored_files,
    has_notification,
    list_experiment_ids,
    make_table_dataset,
    read_stored_files,
    simulate_full_disk,
    start_experiment,
    start_sweep,
    train_experiment,
    train_sweep,
    wait_until,
)


def add_dataset_with_run(workspace):
    dataset = make_table_dataset()
    return workspace.datasets.add_dataset(dataset), train_experiment(workspace, dataset=dataset)


def list_visible_ids(workspace):
    sweep_ids = [record.id for record in workspace.sweeps.records.values() if not record.deleted]
    return {*list_experiment_ids(workspace), *sweep_ids, *workspace.datasets.schemas}


def test_deletions_are_idempotent_and_can_be_undone_in_any_order_after_a_restart(
    open_workspace, directory, tmp_path
):
    workspace = open_workspace()
    dataset_id, run_id = add_dataset_with_run(workspace)
    dependent_id = add_dataset_with_run(workspace)[1]
    sweep_id, dependent_sweep_id = (
        train_sweep(workspace, code_size, dataset_id=dataset_id).id for code_size in (1, 2)
    )
    unrelated_ids = {train_experiment(workspace), train_sweep(workspace, 1).id}
    targets = {"experiment": run_id, "sweep": sweep_id, "dataset": dataset_id}
    for kind, target_id in [*targets.items()] * 2:
        getattr(workspace.deletions, f"delete_{kind}")(target_id)
    assert list_visible_ids(workspace) == unrelated_ids

    for index, kinds in enumerate(permutations(targets)):
        workspace = open_workspace(copy_stored_files(directory, tmp_path / f"order-{index}"))
        expected_ids = set(unrelated_ids)
        assert list_visible_ids(workspace) == expected_ids
        for kind in kinds * 2:
            getattr(workspace.deletions, f"restore_{kind}")(targets[kind])
            expected_ids |= {targets[kind], dataset_id, dependent_id, dependent_sweep_id}
            assert list_visible_ids(workspace) == expected_ids
        workspace = open_workspace(tmp_path / f"order-{index}")
        assert list_visible_ids(workspace) == expected_ids
        for restored_id in (run_id, *workspace.sweeps.get_record(sweep_id).runs.values()):
            assert workspace.experiments.get_run(restored_id).finished


def test_deleted_items_are_purged_after_the_undo_period(open_workspace, directory, monkeypatch):
    workspace = open_workspace()
    dataset_id, run_id = add_dataset_with_run(workspace)
    train_sweep(workspace, 1, dataset_id=dataset_id)
    workspace.experiments.update_metadata(run_id, kept=True)
    with pytest.raises(LabError, match="is kept, and needs this data"):
        workspace.deletions.delete_dataset(dataset_id)
    workspace.deletions.delete_experiment(run_id)
    workspace.deletions.delete_dataset(dataset_id)
    workspace.run_maintenance()
    kinds = [item.kind for item in workspace.deletions.list_removable_items()]
    assert kinds == ["run", "sweep", "dataset"]

    monkeypatch.setattr(deletions_module, "UNDO_SECONDS", 0)
    workspace.run_maintenance()
    assert workspace.disk_bytes == 0 and not list((directory / "a").glob("*/*"))
    with pytest.raises(RunNotFoundError):
        workspace.deletions.restore_experiment(run_id)


def test_deleted_dataset_is_unusable_until_it_is_uploaded_again(open_workspace):
    workspace = open_workspace()
    dataset_id, run_id = add_dataset_with_run(workspace)
    workspace.deletions.delete_dataset(dataset_id)
    with pytest.raises(LabError, match="There is no data set"):
        workspace.datasets.load_dataset(dataset_id)
    assert workspace.datasets.add_dataset(make_table_dataset()) == dataset_id
    workspace = open_workspace()
    assert list_visible_ids(workspace) == {dataset_id}
    workspace.deletions.restore_experiment(run_id)
    assert workspace.experiments.get_run(run_id).finished


def test_deletion_stops_training_and_undo_resumes_a_sweep(open_workspace):
    workspace = open_workspace()
    run_id = start_experiment(workspace, pace="slow")
    record = start_sweep(workspace, 1, 2, epochs=4000)
    workspace.deletions.delete_experiment(run_id)
    workspace.deletions.delete_sweep(record.id)
    wait_until(lambda: not workspace.training.list_training())
    workspace.deletions.restore_experiment(run_id)
    workspace.deletions.restore_sweep(record.id)
    training_ids = {run.id for run, _ in workspace.training.list_training()}
    assert training_ids == set(record.runs.values())
    assert list_experiment_ids(workspace) == [run_id]


def test_kept_cell_outlives_its_sweep(open_workspace):
    workspace = open_workspace()
    record = train_sweep(workspace, 1, 2)
    kept_id, _ = record.runs.values()
    workspace.experiments.update_metadata(kept_id, kept=True)
    workspace.deletions.delete_sweep(record.id)
    workspace.deletions.purge_items([record.id])
    workspace.experiments.update_metadata(kept_id, kept=False)
    workspace = open_workspace()
    assert list(workspace.repository.metadata) == list_experiment_ids(workspace) == [kept_id]


def test_failed_save_purges_nothing_until_the_owner_asks(open_workspace, directory):
    workspace = open_workspace(autosave_interval_seconds=0)
    restored_id, purged_id = (train_experiment(workspace) for _ in range(2))
    workspace.deletions.delete_experiment(restored_id)
    stored_files = read_stored_files(directory / "a")
    with simulate_full_disk():
        train_experiment(workspace)
        workspace.deletions.delete_experiment(purged_id)
        workspace.run_maintenance()
        assert has_notification(workspace, "My runs")
        assert read_stored_files(directory / "a") == stored_files
        workspace.deletions.restore_experiment(restored_id)
        workspace.deletions.purge_items([restored_id, purged_id], deleted_only=True)
    assert not workspace.repository.get_run_path(purged_id).exists()
    assert open_workspace().experiments.get_run(restored_id).finished
