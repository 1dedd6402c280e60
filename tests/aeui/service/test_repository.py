"""A damaged file is quarantined. One that cannot be read at the moment is left unchanged."""

import errno
import threading
from pathlib import Path
from unittest.mock import Mock

import pytest

from aecore import LabError
from aecore.errors import FileUnavailableError
from aecore.storage import dataset_file, run_file
from aeui.service import repository as repository_module
from tests.support.service import (
    assert_matches_standalone_run,
    has_notification,
    list_experiment_ids,
    make_table_dataset,
    read_stored_files,
    start_sweep,
    train_experiment,
    wait_until,
)


def deny_access(monkeypatch, method_name, denied_path):
    method = getattr(Path, method_name)

    def call_or_deny(path, *arguments, **options):
        if path == denied_path:
            raise OSError(errno.EACCES, "Permission denied")
        return method(path, *arguments, **options)

    monkeypatch.setattr(Path, method_name, call_or_deny)


@pytest.mark.parametrize(
    "corrupt",
    [lambda b: b"", lambda b: b[: len(b) // 2], lambda b: b[:-9] + bytes([b[-9] ^ 1]) + b[-8:]],
    ids=["empty", "truncated", "one bit"],
)
def test_damaged_run_is_reported_and_skipped(open_workspace, corrupt):
    workspace = open_workspace()
    damaged_id, intact_id = train_experiment(workspace), train_experiment(workspace, seed=2)
    path = workspace.repository.get_run_path(damaged_id)
    path.write_bytes(corrupt(path.read_bytes()))
    workspace = open_workspace()
    with pytest.raises(LabError, match="deep 1 is damaged"):
        workspace.experiments.get_run(damaged_id)
    assert (
        has_notification(workspace, "deep 1 is damaged") and path.with_suffix(".damaged").exists()
    )
    assert list_experiment_ids(workspace) == [intact_id]
    assert_matches_standalone_run(workspace.experiments.get_run(intact_id))


def test_damaged_metadata_dataset_and_sweep_lose_no_run(open_workspace):
    workspace = open_workspace()
    run_id, repository = train_experiment(workspace), workspace.repository
    for path in (
        repository.get_run_path(run_id).with_suffix(".json"),
        repository.get_dataset_path(workspace.datasets.add_dataset(make_table_dataset())),
        repository.get_sweep_path("truncated"),
    ):
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(b'{"cut')
    workspace = open_workspace()
    assert len(workspace.notifications.list_messages()) == 3
    assert not workspace.datasets.schemas and not workspace.sweeps.records
    assert workspace.training.get_status(run_id) == "finished"
    assert workspace.experiments.get_metadata(run_id).kept


def test_damaged_changes_file_loses_no_run(open_workspace, caplog):
    run_id = train_experiment(open_workspace())
    workspace = open_workspace()
    workspace.repository.get_changes_path(run_id).write_bytes(b"")
    assert_matches_standalone_run(workspace.experiments.get_run(run_id))
    assert has_notification(workspace, "the latest changes to deep 1 is damaged")
    assert caplog.records[0].exc_info


def test_run_of_a_newer_version_is_left_unchanged(open_workspace, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(run_file, "VERSION", run_file.VERSION + 1)
        run_id = train_experiment(open_workspace())
    workspace = open_workspace()
    with pytest.raises(LabError, match="newer"):
        workspace.experiments.get_run(run_id)
    assert workspace.repository.get_run_path(run_id).exists() and list_experiment_ids(workspace)


def test_unavailable_dataset_is_left_unchanged(open_workspace, monkeypatch):
    dataset_id = open_workspace().datasets.add_dataset(make_table_dataset())
    with monkeypatch.context() as patch:
        patch.setattr(dataset_file, "VERSION", "0")
        assert has_notification(open_workspace(), "another version")
    workspace = open_workspace()
    with monkeypatch.context() as patch:
        error = OSError(errno.EMFILE, "Too many")
        patch.setattr(dataset_file, "safe_open", Mock(side_effect=error))
        with pytest.raises(LabError, match="temporarily unavailable"):
            workspace.datasets.load_dataset(dataset_id)
    assert workspace.datasets.load_dataset(dataset_id).schema.name == "mine.csv"


@pytest.mark.parametrize(
    ("method_name", "relative_path"),
    [("stat", "runs/{}.aerun"), ("read_bytes", "runs/{}.json"), ("iterdir", "runs")],
)
def test_file_unreadable_at_startup_is_reported_and_left_unchanged(
    open_workspace, monkeypatch, directory, method_name, relative_path
):
    workspace = open_workspace()
    run_id = train_experiment(workspace, noise_level=0.5, baseline={"noise_level": 0})
    workspace.experiments.update_metadata(run_id, name="Mine")
    stored_files = read_stored_files(directory / "a")
    with monkeypatch.context() as patch:
        deny_access(patch, method_name, directory / "a" / relative_path.format(run_id))
        workspace = open_workspace(idle_timeout_seconds=0)
        workspace.run_maintenance()
        assert has_notification(workspace, "cannot be opened: Permission denied")
    workspace = open_workspace()
    assert read_stored_files(directory / "a") == stored_files
    assert workspace.experiments.get_member_names(run_id) == ("Mine", "Mine (no noise)")


@pytest.mark.parametrize(
    ("method_name", "suffix"), [("stat", ".aerun"), ("read_bytes", ".changes")]
)
def test_file_unreadable_on_load_is_left_unchanged(
    open_workspace, monkeypatch, directory, method_name, suffix
):
    run_id = train_experiment(open_workspace())
    workspace, stored_files = open_workspace(), read_stored_files(directory / "a")
    path = workspace.repository.get_run_path(run_id).with_suffix(suffix)
    with monkeypatch.context() as patch:
        deny_access(patch, method_name, path)
        with pytest.raises(FileUnavailableError, match="Permission denied"):
            workspace.experiments.get_run(run_id)
    assert workspace.experiments.get_run(run_id).finished
    assert read_stored_files(directory / "a") == stored_files


def test_sweep_waits_for_an_unreadable_cell(open_registry, open_workspace, monkeypatch):
    registry = open_registry()
    registry.scheduler.close()
    workspace = registry.get_workspace("a")
    record = start_sweep(workspace, 1)
    with monkeypatch.context() as patch:
        patch.setattr(run_file, "safe_open", Mock(side_effect=OSError(errno.EMFILE, "Too many")))
        workspace = open_workspace()
        wait_until(lambda: has_notification(workspace, "Your sweep is waiting"))
    record = workspace.sweeps.get_record(record.id)
    wait_until(lambda: not record.is_running)
    assert [result.status for result in record.results.values()] == ["done"]


def test_missing_run_file_removes_the_run(open_workspace, directory):
    run_id = train_experiment(open_workspace())
    workspace = open_workspace()
    workspace.repository.get_run_path(run_id).unlink()
    with pytest.raises(LabError, match="no longer exists"):
        workspace.experiments.get_run(run_id)
    assert not list_experiment_ids(workspace) and not read_stored_files(directory / "a")


@pytest.mark.usefixtures("disable_maintenance")
def test_write_in_progress_is_not_retried(open_workspace, monkeypatch):
    workspace = open_workspace()
    run_id, written_paths = train_experiment(workspace), []
    retry_thread = threading.Thread(target=workspace.repository.save_pending_metadata)

    def write_during_retry(path, *arguments, **options):
        written_paths.append(path)
        if len(written_paths) == 1:
            retry_thread.start()
            retry_thread.join(0.1)  # it has selected its runs by then, and waits for this write

    monkeypatch.setattr(repository_module, "write_atomically", write_during_retry)
    workspace.experiments.update_metadata(run_id, name="Renamed")
    retry_thread.join()
    assert len(written_paths) == 1
