import errno
import json
import os
from pathlib import Path

import pytest

from aecore import Config, LabError, load_data
from aecore.sweep import Sweep
from aeui.cli.sweep_directory import SweepDirectory
from tests.support.sweeps import create_results

DIRECTORY = Path("sweep")
MANIFEST_PATH = DIRECTORY / "sweep.json"


def open_directory(source="spiral", values=("1", "2"), seed_count=2, **settings):
    base = Config.preset("deep", **settings)
    sweep = Sweep(base=base, vary={"latent": values}, seeds=seed_count)
    return SweepDirectory(DIRECTORY, sweep, load_data(source).schema, "test_error")


@pytest.fixture
def stored_results():
    directory = open_directory()
    for result in create_results(directory.sweep, [0.5]):
        directory.add_result(result, b"run")
    return directory.results


def test_manifest_without_a_newer_setting_resumes(stored_results):
    manifest = json.loads(MANIFEST_PATH.read_text())
    del manifest["base"]["settings"]["decoder_rate"]
    MANIFEST_PATH.write_text(content := json.dumps(manifest, sort_keys=True))
    assert open_directory().results == stored_results
    assert MANIFEST_PATH.read_text() == content


def test_override_that_equals_the_adapted_value_resumes(stored_results):
    epochs = Config.preset("deep", latent=1).adapt_to(load_data("spiral").schema).epochs
    assert open_directory(epochs=epochs).results == stored_results


@pytest.mark.parametrize(
    "change",
    [
        {"source": "swiss-roll"},
        {"values": ("2", "1")},
        {"values": ("1", "2", "3")},
        {"seed_count": 3},
        {"seed": 1},
        {"tied": True},
        {"epochs": Config.preset("deep").epochs},  # the stored value, but no longer adaptive
    ],
    ids=str,
)
@pytest.mark.usefixtures("stored_results")
def test_different_sweep_is_rejected(change):
    with pytest.raises(LabError, match="different sweep"):
        open_directory(**change)


@pytest.mark.usefixtures("stored_results")
def test_invalid_manifest_is_rejected_and_not_overwritten():
    valid = MANIFEST_PATH.read_text()
    unknown_setting = valid.replace('"tied"', '"unknown"')
    for content in ("", "[]", "{}", '{"data": "spiral"}', valid[:-9], unknown_setting):
        MANIFEST_PATH.write_text(content)
        with pytest.raises(LabError, match=r"sweep\.json is corrupt"):
            open_directory()
        assert MANIFEST_PATH.read_text() == content


@pytest.mark.parametrize("name", ["sweep.json", "results.csv", "plot.html", "runs"])
def test_inaccessible_file_is_not_treated_as_missing(name):
    DIRECTORY.mkdir()
    (DIRECTORY / name).symlink_to(name)
    with pytest.raises(OSError, check=lambda error: error.errno == errno.ELOOP):
        open_directory()
    assert [(path.name, path.is_symlink()) for path in DIRECTORY.iterdir()] == [(name, True)]


def test_missing_run_is_pending_but_an_inaccessible_run_is_an_error(stored_results):
    [key] = stored_results
    run_path = DIRECTORY / "runs" / f"{key}.aerun"
    run_path.unlink()
    assert open_directory().results == {}
    run_path.symlink_to(run_path.name)
    with pytest.raises(OSError, check=lambda error: error.errno == errno.ELOOP):
        open_directory()


def test_table_that_is_open_in_excel_is_written_under_another_name(monkeypatch, capsys):
    locked_names, replace_file = {"results.csv"}, os.replace

    def replace_unless_locked(source, target):
        if Path(target).name in locked_names:
            raise PermissionError(errno.EACCES, "Access is denied")
        replace_file(source, target)

    monkeypatch.setattr(os, "replace", replace_unless_locked)
    directory = open_directory()
    first, second, third = create_results(directory.sweep, [1, 2, 3])
    (DIRECTORY / "results-2.csv").write_text("original")
    directory.add_result(first, b"run")
    directory.add_result(second, b"run")
    directory.write_summary()
    assert (DIRECTORY / "results-3.csv").read_text().count("done") == 2
    assert f"The current table is {DIRECTORY / 'results-3.csv'}" in capsys.readouterr().err
    locked_names.clear()
    directory.add_result(third, b"run")
    assert (DIRECTORY / "results.csv").read_text().count("done") == 3
    assert (DIRECTORY / "results-2.csv").read_text() == "original"
    assert not (DIRECTORY / "results-3.csv").exists()


def test_sweep_of_release_0_1_0_keeps_its_adaptation():
    """That release had no `revival`, which top-k sparsity now turns on."""
    schema, directory = load_data("spiral").schema, open_directory(sparsity="top-k")
    cell = directory.sweep.cells()[0]
    assert directory.sweep.resolve_cell(cell, schema).config.revival > 0
    manifest = json.loads(MANIFEST_PATH.read_text())
    del manifest["version"], manifest["base"]["settings"]["revival"]
    MANIFEST_PATH.write_text(json.dumps(manifest))
    sweep = open_directory(sparsity="top-k").sweep
    for stored in (sweep, Sweep.model_validate_json(sweep.model_dump_json())):
        config = stored.resolve_cell(stored.cells()[0], schema).config
        assert (config.revival, config.epochs, config.activation) == (0, 48, "elu")
        assert not config.adaptive
