import pytest

from aecore import LabError, Run
from tests.support.compatibility import FIXTURE_DIRECTORY
from tests.support.service import (
    assert_matches_standalone_run,
    create_experiment,
    has_notification,
    make_table_dataset,
    read_stored_files,
    simulate_full_disk,
    train_experiment,
    wait_until,
    wait_until_finished,
)


def test_upload_stores_only_a_valid_run_file(open_workspace):
    workspace = open_workspace()
    content = (FIXTURE_DIRECTORY / "runs" / "version-1.aerun").read_bytes()
    with pytest.raises(LabError, match="damaged"):
        workspace.import_run_file("truncated.aerun", content[:-5])
    assert not workspace.repository.metadata
    run_id = workspace.import_run_file("valid.aerun", content)
    assert open_workspace().experiments.get_metadata(run_id).kept


def test_uploaded_vae_gets_the_variational_preset(open_workspace):
    workspace = open_workspace()
    content = (FIXTURE_DIRECTORY / "runs" / "variational.aerun").read_bytes()
    run_id = workspace.import_run_file("mine.aerun", content)
    assert workspace.experiments.get_metadata(run_id).preset == "variational"


def test_full_disk_is_reported_and_loses_nothing(open_workspace, directory):
    workspace = open_workspace(idle_timeout_seconds=0.2, autosave_interval_seconds=0.05)
    old_id = train_experiment(workspace)
    stored_files = read_stored_files(directory / "a")
    with simulate_full_disk():
        new_id = train_experiment(workspace, seed=2)
        assert has_notification(workspace, "No space left on device")
        workspace.training.steer_experiment(old_id, "noise_level", 0.3)
        wait_until_finished(workspace, old_id)
        with pytest.raises(LabError, match="No space left"):
            workspace.experiments.update_metadata(new_id, kept=True)
        with pytest.raises(LabError, match="No space left"):
            workspace.datasets.add_dataset(make_table_dataset())
        assert not workspace.experiments.get_metadata(new_id).kept
        assert not workspace.datasets.schemas
        idle_id = create_experiment(workspace)  # once it is evicted, the others are idle too
        wait_until(lambda: idle_id not in workspace.cache.entries)
        assert workspace.cache.entries.keys() == {old_id, new_id}
        assert read_stored_files(directory / "a") == stored_files
    wait_until(lambda: not workspace.memory_bytes)
    assert Run.open(workspace.repository.get_run_path(old_id)).changes
    for run_id in (old_id, new_id):
        assert_matches_standalone_run(Run.open(workspace.repository.get_run_path(run_id)))
