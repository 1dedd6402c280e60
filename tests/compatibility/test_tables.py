"""Released runs on tables that are now read differently still accept their original files."""

import shutil
from pathlib import Path

import pytest

from aecore import LabError, Run, load_data
from tests.support.compatibility import FIXTURE_DIRECTORY, TOLERANCE, read_csv_rows

NAMES = ["categories", "cells", "header", "numeric"]
SWEEP_COMMAND = (
    "aelab sweep deep --data categories.csv --hidden 3 --epochs 1 --precision float32"
    " --vary latent=1,2 --workers 1 --out sweep"
)


@pytest.fixture(autouse=True)
def copy_fixtures(tmp_path):
    shutil.copytree(FIXTURE_DIRECTORY / "tables", tmp_path, dirs_exist_ok=True)


@pytest.mark.parametrize("name", NAMES)
def test_run_opens_with_its_file_and_resumes(name):
    data = load_data(f"{name}.csv")
    run = Run.open(f"{name}.aerun", data)
    assert (data.schema.fingerprint == run.schema.fingerprint) == (name == "numeric")
    assert run.data.schema.fingerprint == run.schema.fingerprint
    stored_step = run.step
    run.train_more()
    run.advance()
    assert run.step > stored_step


def test_run_rejects_another_file():
    with pytest.raises(LabError, match="trained on other data"):
        Run.open("cells.aerun", load_data("categories.csv"))


@pytest.mark.parametrize("name", NAMES)
def test_encode_gives_the_released_codes(run_command, name):
    run_command(f"aelab encode {name}.aerun {name}.csv --out codes.csv")
    expected_rows = read_csv_rows(Path(f"{name}-codes.csv"))
    for row, expected in zip(read_csv_rows(Path("codes.csv")), expected_rows, strict=True):
        for column in ("z1", "z2", "reconstruction_error"):
            assert float(row[column] or 0) == pytest.approx(
                float(expected[column] or 0), **TOLERANCE
            )
        assert (row["row"], row.get("label")) == (expected["row"], expected.get("label"))


@pytest.mark.parametrize("deleted_pattern", ["001_*", "*"])
def test_sweep_resumes_with_its_stored_preparation(run_command, deleted_pattern):
    expected = [float(row["test_error"]) for row in read_csv_rows(Path("sweep/results.csv"))]
    for path in Path("sweep/runs").glob(deleted_pattern):
        path.unlink()
    assert "different sweep" in run_command(f"{SWEEP_COMMAND} --ignore a", 1).output
    assert "Left out as text: 'paid', 'plan', 'split'" in run_command(SWEEP_COMMAND).output
    actual = [float(row["test_error"]) for row in read_csv_rows(Path("sweep/results.csv"))]
    assert actual == pytest.approx(expected, **TOLERANCE)
