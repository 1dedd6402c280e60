import pytest

from aecore import LabError
from aeui.service.transfer import transfer_work
from tests.support.service import (
    assert_matches_standalone_run,
    list_experiment_ids,
    make_table_dataset,
    simulate_full_disk,
    train_experiment,
    train_sweep,
)


def test_runs_baselines_uploads_and_sweeps_move_and_survive_a_restart(open_registry):
    registry = open_registry()
    source, target = map(registry.get_workspace, "ab")
    dataset = source.datasets.load_dataset(source.datasets.add_dataset(make_table_dataset()))
    run_id = train_experiment(source, dataset=dataset, baseline={"latent": 1})
    record, own_id = train_sweep(source, 1, 2), train_experiment(target)
    with simulate_full_disk(), pytest.raises(LabError):
        transfer_work(source, target)
    assert list_experiment_ids(source) == [run_id]

    transfer_work(source, target)
    assert not source.disk_bytes and not source.datasets.schemas
    assert len(target.experiments.get_runs(run_id)) == 2
    target = open_registry().get_workspace("b")
    assert set(list_experiment_ids(target)) == {run_id, own_id}
    for run in target.experiments.get_runs(run_id):
        assert_matches_standalone_run(run)
    assert target.sweeps.get_record(record.id).results.keys() == record.results.keys()
    assert all(target.experiments.get_run(cell_id).step for cell_id in record.runs.values())
