"""Version 1 metadata, from the frozen home directory."""

import json
import shutil

import pytest

from aeui.service.metadata import METADATA_VERSION
from tests.support.compatibility import FIXTURE_DIRECTORY, read_expected
from tests.support.service import list_experiment_ids

RUN_IDS = {name: run["id"] for name, run in read_expected("home")["runs"].items()}


@pytest.fixture(autouse=True)
def copy_stored_runs(directory):
    source = FIXTURE_DIRECTORY / "home" / "people" / "local" / "runs"
    shutil.copytree(source, directory / "a" / "runs")


@pytest.mark.parametrize(
    ("name", "expected_overrides"),
    [
        ("denoising", {"noise_level": 0}),
        ("pretraining", {"pretrain": False}),
        ("lesson", {"beta": 1}),
    ],
)
def test_twin_becomes_a_baseline(open_workspace, name, expected_overrides):
    workspace, baseline_id = open_workspace(), RUN_IDS[f"{name}-baseline"]
    experiment = workspace.experiments.get_experiment(RUN_IDS[name])
    assert experiment == (RUN_IDS[name], baseline_id, expected_overrides)
    assert baseline_id not in list_experiment_ids(workspace)


def test_baseline_is_renamed_only_if_its_name_was_generated(open_workspace, directory):
    path = directory / "a" / "runs" / f"{RUN_IDS['denoising-baseline']}.json"
    path.write_text(json.dumps(json.loads(path.read_bytes()) | {"name": "Mine"}))
    get_names = open_workspace().experiments.get_member_names
    assert get_names(RUN_IDS["lesson"])[1] == "variational 2 (KL weight β 1)"
    assert get_names(RUN_IDS["denoising"])[1] == "Mine"


@pytest.mark.parametrize("fields", [{"kept": True}, {"posted_as": "Ada"}])
def test_protected_twin_stays_a_run_of_its_own(open_workspace, directory, fields):
    baseline_id = RUN_IDS["denoising-baseline"]
    path = directory / "a" / "runs" / f"{baseline_id}.json"
    path.write_text(json.dumps(json.loads(path.read_bytes()) | fields))
    assert baseline_id in list_experiment_ids(open_workspace())


def test_upload_gets_its_preset_and_is_stored_as_the_current_version(open_workspace, directory):
    run_id = RUN_IDS["uploaded"]
    open_workspace().experiments.update_metadata(run_id, name="Renamed")
    stored = json.loads((directory / "a" / "runs" / f"{run_id}.json").read_bytes())
    assert (
        stored.items()
        >= {"version": METADATA_VERSION, "preset": "variational", "kept": True}.items()
    )
