"""At each limit the user gets an error, and nothing that is stored is removed."""

import pytest

from aecore import LabError, load_data
from aeui.service import workspace as workspace_module
from aeui.service.errors import QuotaExceededError, TooLargeError
from aeui.service.limits import format_bytes
from aeui.service.memory import estimate_run_memory
from tests.support.service import (
    create_experiment,
    has_notification,
    list_experiment_ids,
    make_small_config,
    make_table_dataset,
    read_stored_files,
    start_experiment,
    start_sweep,
    train_experiment,
    train_sweep,
    wait_until,
)


def test_run_limit_refuses_the_new_run_and_proposes_unprotected_ones(open_workspace, directory):
    workspace = open_workspace()
    kept, posted, oldest, newer = [train_experiment(workspace, seed=seed) for seed in range(4)]
    workspace.experiments.update_metadata(kept, kept=True)
    workspace.experiments.update_metadata(posted, posted_as="Mine")
    assert workspace.propose_cleanup() is None
    workspace, stored_files = open_workspace(max_runs=4), read_stored_files(directory / "a")
    with pytest.raises(QuotaExceededError, match=r"The limit is 4 runs.*My runs"):
        start_experiment(workspace)
    assert read_stored_files(directory / "a") == stored_files

    proposal = workspace.propose_cleanup()
    assert [item.id for item in proposal.candidates] == [oldest, newer]
    assert (proposal.limit, proposal.proposed_ids) == ("4 runs", [oldest])
    for _ in range(2):
        workspace.deletions.purge_items(proposal.proposed_ids)
    assert not workspace.repository.get_run_path(oldest).exists()
    newest = train_experiment(workspace)
    assert set(list_experiment_ids(workspace)) == {kept, posted, newer, newest}

    proposal = workspace.propose_cleanup()
    for run_id in (newer, newest):
        workspace.experiments.update_metadata(run_id, kept=True)
    workspace.deletions.purge_items(proposal.proposed_ids)  # they were kept in the meantime
    with pytest.raises(LabError, match="The limit is 4 runs"):
        start_experiment(workspace)
    assert workspace.propose_cleanup().proposed_ids == []
    workspace.deletions.delete_experiment(kept)
    train_experiment(workspace)
    workspace.deletions.restore_experiment(kept)
    assert workspace.experiments.get_run(kept).finished


def test_disk_limit_keeps_deleted_runs_and_proposes_them_first(open_workspace):
    workspace = open_workspace()
    oldest, deleted = (train_experiment(workspace, hidden=(40, 40)) for _ in range(2))
    workspace.deletions.delete_experiment(deleted)
    workspace = open_workspace(max_disk_bytes=workspace.disk_bytes + 1000)
    assert workspace.propose_cleanup() is None
    with pytest.raises(QuotaExceededError, match="on disk"):
        start_experiment(workspace, hidden=(40, 40))
    assert workspace.repository.get_run_path(deleted).exists()
    assert workspace.propose_cleanup().proposed_ids == [deleted]
    workspace.deletions.purge_items([deleted])
    assert workspace.propose_cleanup() is None
    newest = train_experiment(workspace, hidden=(40, 40))
    assert list_experiment_ids(workspace) == [newest, oldest]


def test_nothing_is_proposed_for_a_run_that_can_never_fit(open_workspace):
    run_id = train_experiment(open_workspace())
    workspace = open_workspace(max_disk_bytes=500_000)
    with pytest.raises(LabError, match=r"The limit is 0\.5 MB on disk"):
        start_experiment(workspace, hidden=(256, 256))
    assert workspace.propose_cleanup().proposed_ids == []
    assert workspace.training.get_status(run_id) == "finished"


def test_disk_limit_for_all_users(open_registry, directory):
    registry = open_registry()
    run_id = train_experiment(registry.get_workspace("a"))
    used_bytes = registry.quotas.total_disk_bytes
    assert used_bytes == sum(path.stat().st_size for path in directory.rglob("*.*"))
    registry = open_registry(max_total_disk_bytes=used_bytes + 100)
    with pytest.raises(LabError, match="on disk for all users"):
        start_experiment(registry.get_workspace("b"))
    with pytest.raises(LabError, match="on disk for all users"):
        registry.get_workspace("b").datasets.add_dataset(make_table_dataset())
    assert registry.get_workspace("a").training.get_status(run_id) == "finished"


def test_memory_limits_per_user_and_for_all_users(open_registry, monkeypatch):
    config, dataset = make_small_config(hidden=(1000, 1000)), load_data("swiss-roll")
    request = estimate_run_memory(config, dataset)
    user_limit = sum(request) + request.resident_bytes // 2
    total_limit = user_limit + request.resident_bytes
    registry = open_registry(
        max_total_memory_bytes=total_limit, max_memory_fraction=user_limit / total_limit
    )
    a, b, c = (registry.get_workspace(owner).experiments for owner in "abc")
    first_id = a.create_experiment(config, dataset, kept=True)
    with pytest.raises(QuotaExceededError, match=f"per user .* of {format_bytes(user_limit)}"):
        a.create_experiment(config, dataset)
    b.create_experiment(config, dataset)
    with pytest.raises(QuotaExceededError, match=f"all users .* of {format_bytes(total_limit)}"):
        c.create_experiment(config, dataset)

    monkeypatch.setattr(workspace_module, "SHORT_IDLE_SECONDS", 0)  # any paused run is now idle
    c.create_experiment(config, dataset)
    assert a.get_run(first_id).config.hidden == (1000, 1000)


def test_activations_count_while_their_run_trains(open_registry):
    settings = {"hidden": (500,), "batch_size": 4096}
    size = sum(estimate_run_memory(make_small_config(**settings), load_data("swiss-roll")))
    registry = open_registry(max_total_memory_bytes=size * 3 // 2)
    registry.scheduler.close()
    workspace = registry.get_workspace("a")
    first_id, second_id = (create_experiment(workspace, **settings) for _ in range(2))
    workspace.training.start_training(first_id)
    with pytest.raises(QuotaExceededError, match="Memory quota"):
        workspace.training.start_training(second_id)
    workspace.training.pause_training(first_id)
    workspace.training.start_training(second_id)
    assert workspace.training.is_active(second_id)


def test_run_upload_and_sweep_whose_activations_cannot_fit_are_refused(open_workspace):
    settings, workspace = {"hidden": (500,), "batch_size": 4096}, open_workspace()
    content = workspace.experiments.get_run(create_experiment(workspace, **settings)).to_bytes()
    workspace = open_workspace(max_total_memory_bytes=20 * 10**6)
    for attempt in (
        lambda: create_experiment(workspace, **settings),
        lambda: create_experiment(workspace, baseline=settings),
        lambda: workspace.import_run_file("large.aerun", content),
        lambda: start_sweep(workspace, 1, 2, **settings),
    ):
        with pytest.raises(TooLargeError, match=r"the limit is 20 MB\. Reduce .* batch_size"):
            attempt()
    assert not workspace.repository.metadata and not workspace.sweeps.records
    train_experiment(workspace, hidden=(500,))


def test_users_training_runs_and_datasets_are_counted(open_registry):
    registry = open_registry(max_active_users=1, max_training_runs=2, max_datasets=1)
    workspace = registry.get_workspace("a")
    for _ in range(2):
        start_experiment(workspace, pace="slow")
    with pytest.raises(LabError, match="2 runs training at once"):
        start_experiment(workspace)
    with pytest.raises(LabError, match="The lab is full"):
        start_experiment(registry.get_workspace("b"))
    dataset_id = workspace.datasets.add_dataset(make_table_dataset())
    with pytest.raises(LabError, match="1 data sets"):
        workspace.datasets.add_dataset(make_table_dataset(1))
    assert list(workspace.datasets.schemas) == [dataset_id]


def test_sweep_waits_at_a_limit_and_loses_neither_run_nor_cell(open_workspace):
    workspace = open_workspace(max_runs=2)
    run_ids = [train_experiment(workspace) for _ in range(2)]
    record = start_sweep(workspace, 1, 2)
    assert has_notification(workspace, "Your sweep is waiting. The limit is 2 runs")
    assert not record.results and list_experiment_ids(workspace) == run_ids[::-1]
    for run_id in run_ids:
        workspace.deletions.delete_experiment(run_id)
    wait_until(lambda: not record.is_running)
    assert [result.status for result in record.results.values()] == ["done", "done"]


def test_finished_sweep_is_proposed_as_one_item(open_workspace, directory):
    workspace = open_workspace(max_runs=2)
    record = train_sweep(workspace, 1, 2)
    assert workspace.propose_cleanup().proposed_ids == [record.id]
    workspace.deletions.purge_items([record.id])
    assert workspace.disk_bytes == 0 and not read_stored_files(directory / "a")
