"""A run file whose data set is not stored, but can be prepared from a source that is."""

import pytest

from aecore import LabError, load_data, train
from tests.support.compatibility import FIXTURE_DIRECTORY
from tests.support.data_files import upload_file
from tests.support.service import make_small_config
from tests.support.tables import create_table, repeat_cells


def read_released_run():
    directory = FIXTURE_DIRECTORY / "tables"
    return (directory / "categories.csv").read_bytes(), (
        directory / "categories.aerun"
    ).read_bytes()


def create_run_with_options():
    table = create_table(c=repeat_cells(1, 5), kind=repeat_cells("u", "v", "w"))
    data = upload_file(table, ignore="c", holdout_classes="w")
    return table, train(make_small_config(), data).to_bytes()


@pytest.mark.parametrize("get_files", [read_released_run, create_run_with_options])
def test_run_file_opens_after_its_table_is_uploaded_with_no_options(open_workspace, get_files):
    table, run_bytes = get_files()
    workspace = open_workspace()
    workspace.datasets.add_dataset(upload_file(create_table()))
    with pytest.raises(LabError, match="This run needs its data"):
        workspace.import_run_file("a.aerun", run_bytes)
    upload_id = workspace.datasets.add_dataset(upload_file(table, name="renamed.csv"))
    run_id = open_workspace().import_run_file("a.aerun", run_bytes)
    workspace = open_workspace()
    run = workspace.cache.get_run(run_id)
    assert run.data.schema.fingerprint == run.schema.fingerprint != upload_id
    for dataset_id in workspace.datasets.schemas:
        workspace.datasets.purge_dataset(dataset_id)
    assert not list((workspace.repository.directory / "data").iterdir())


def test_run_file_with_held_out_built_in_classes_opens(open_workspace):
    data = load_data("spiral", holdout_classes=["outer"])
    run_id = open_workspace().import_run_file(
        "a.aerun", train(make_small_config(), data).to_bytes()
    )
    workspace = open_workspace()
    assert workspace.cache.get_run(run_id).data.test.equal(data.test)
    assert workspace.datasets.get_names() == {data.schema.fingerprint: "spiral, outer held out"}


def test_link_to_held_out_built_in_classes_opens_for_another_user(open_workspace):
    data, datasets = load_data("spiral", holdout_classes=["outer"]), open_workspace().datasets
    assert datasets.load_dataset(data.schema.fingerprint).test.equal(data.test)
    for dataset_id in ("spiral-holdout-9", "spiral-holdout-03", "patches-holdout-0"):
        with pytest.raises(LabError, match="There is no data set"):
            datasets.load_dataset(dataset_id)
