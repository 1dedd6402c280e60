import pytest

from aecore import LabError, load_data
from aecore.tune.search import create_search
from aeui.service.errors import QuotaExceededError
from tests.support.service import (
    assert_matches_standalone_run,
    list_experiment_ids,
    make_small_config,
    make_table_dataset,
    wait_until,
)
from tests.support.tuning import AMPLE_SECONDS

# It has more combinations than its budget allows, so it runs until the test ends it.
LARGE_VARY = dict.fromkeys(("learning_rate", "noise_level", "activation", "weight_decay"), ())


def start_search(workspace, vary, dataset=None):
    schema = (dataset or load_data("swiss-roll")).schema
    search = create_search(make_small_config(), "compress", schema, vary)
    workspace.tuning.start_search(search, "deep", schema.fingerprint, AMPLE_SECONDS)
    return workspace.tuning.record


def test_search_survives_a_restart_and_ends_in_a_stored_run(open_workspace):
    workspace = open_workspace()
    record = start_search(workspace, LARGE_VARY)
    wait_until(lambda: len(record.tuning.trials) > 2)
    assert workspace.memory_bytes > 0
    with pytest.raises(LabError, match="already running"):
        start_search(workspace, LARGE_VARY)

    workspace = open_workspace()
    resumed = workspace.tuning.record
    wait_until(lambda: len(resumed.tuning.trials) > len(record.tuning.trials))
    workspace.tuning.finish_search()
    wait_until(lambda: not resumed.is_running)
    assert resumed.tuning.trials[:2] == record.tuning.trials[:2]

    workspace = open_workspace()
    assert workspace.tuning.record == resumed and not workspace.tuning.memory_bytes
    assert list_experiment_ids(workspace) == [resumed.run_id]
    run = workspace.experiments.get_run(resumed.run_id)
    assert run.config.activation == resumed.tuning.conclusion.values["activation"]
    assert_matches_standalone_run(run)


def test_discarded_search_leaves_nothing(open_workspace):
    workspace = open_workspace()
    record = start_search(workspace, LARGE_VARY)
    wait_until(lambda: record.tuning.trials)
    workspace.tuning.discard_search()
    assert not workspace.tuning.memory_bytes
    workspace = open_workspace()
    assert workspace.tuning.record is None and not workspace.disk_bytes


def test_quotas_refuse_a_search_and_reject_its_oversized_trials(open_workspace):
    workspace = open_workspace(max_runs=1, max_total_memory_bytes=100 * 10**6)
    record = start_search(workspace, {"hidden": ["8", "2500-2500"]})
    wait_until(lambda: not record.is_running)
    assert record.tuning.conclusion.values == {"hidden": "8"}
    [invalid] = [trial for trial in record.tuning.trials if trial.status == "invalid"]
    assert "of memory" in invalid.message
    with pytest.raises(QuotaExceededError, match="limit is 1 runs"):
        workspace.tuning.continue_search(10)


def test_deleting_its_data_pauses_a_search_until_that_is_undone(open_workspace):
    workspace, dataset = open_workspace(), make_table_dataset()
    workspace.datasets.add_dataset(dataset)
    record = start_search(workspace, LARGE_VARY, dataset)
    workspace.deletions.delete_dataset(dataset.schema.fingerprint)
    wait_until(lambda: not record.is_running)
    assert "has been deleted" in record.error
    workspace.deletions.restore_dataset(dataset.schema.fingerprint)
    workspace.tuning.continue_search()
    workspace.tuning.finish_search()
    wait_until(lambda: workspace.tuning.record.run_id)
