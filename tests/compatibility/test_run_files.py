"""Released run files open, replay and resume to the values that the released code computed."""

import json
import runpy
import shutil
import sys
from pathlib import Path

import pytest

from aecore import LabError, Run, train
from tests.support.compatibility import (
    FIXTURE_DIRECTORY,
    assert_matches,
    assert_sweep_results_match,
    load_fixture_data,
    measure_run,
    measure_snapshot,
    read_csv_rows,
    read_expected,
)

EXPECTED_RUNS = read_expected("runs")
RESUMABLE_NAMES = [name for name, expected in EXPECTED_RUNS.items() if "resumed" in expected]
SWEEP_COMMAND = (
    "aelab sweep variational --data swiss-roll --hidden 6 --batch-size 500 --precision float32"
    " --vary beta=1,4 --vary epochs=2,12 --seeds 2 --workers 1 --out sweep"
)


def open_fixture_run(name):
    data = load_fixture_data(EXPECTED_RUNS[name]["data"])
    run = Run.open(FIXTURE_DIRECTORY / "runs" / f"{name}.aerun", data)
    return run, run.data


@pytest.mark.parametrize("name", EXPECTED_RUNS)
def test_run_opens_and_survives_another_save(name):
    (run, data), expected = open_fixture_run(name), EXPECTED_RUNS[name]
    run.save("copy.aerun")
    for opened_run in (run, Run.open("copy.aerun", data)):
        assert [list(change) for change in opened_run.changes] == expected["changes"]
        assert (opened_run.failure is not None) == (name == "diverged")
        assert_matches(measure_run(opened_run, data), expected["stored"])


@pytest.mark.parametrize("name", EXPECTED_RUNS)
def test_run_replays_an_earlier_step(name):
    (run, data), expected = open_fixture_run(name), EXPECTED_RUNS[name]
    assert_matches(measure_snapshot(run.at(expected["replay_step"])), expected["snapshot"])
    assert_matches(measure_run(run.branch(expected["replay_step"]), data), expected["branch"])


@pytest.mark.parametrize("name", RESUMABLE_NAMES)
def test_run_resumes_and_equals_training_from_its_config(name):
    (run, data), expected = open_fixture_run(name), EXPECTED_RUNS[name]
    if expected["finished"]:
        run.train_more()
    run.advance()
    assert_matches(measure_run(run, data), expected["resumed"])
    assert_matches(measure_run(train(run.config, data, run.changes), data), expected["resumed"])


def test_diverged_run_cannot_be_extended():
    run, _ = open_fixture_run("diverged")
    with pytest.raises(LabError, match="diverged"):
        run.train_more()


@pytest.mark.parametrize(("name", "row_count"), [("own-table", 90), ("own-images", 30)])
def test_encode_command_prepares_inputs_from_the_stored_schema(run_command, name, row_count):
    run, data = open_fixture_run(name)
    shutil.copy(FIXTURE_DIRECTORY / "runs" / f"{name}.aerun", "run.aerun")
    source = shutil.copy(FIXTURE_DIRECTORY / "data" / EXPECTED_RUNS[name]["data"], ".")
    run_command(f"aelab encode run.aerun {Path(source).name} --out codes.csv")
    codes = [[float(row["z1"]), float(row["z2"])] for row in read_csv_rows(Path("codes.csv"))]
    assert len(codes) == row_count
    for expected_code in run.encode(data.test).tolist():
        assert pytest.approx(expected_code, abs=1e-4) in codes


@pytest.mark.parametrize("name", ["steered", "half-done", "own-table"])
def test_exported_script_repeats_its_run(monkeypatch, capsys, name):
    expected = EXPECTED_RUNS[name]
    monkeypatch.setattr(sys, "argv", ["repeat.py", str(FIXTURE_DIRECTORY / "data" / "flowers.csv")])
    script = (FIXTURE_DIRECTORY / "scripts" / f"{name}.py.txt").read_text("utf-8")
    # The changelog's upgrade step for a table with a categorical column.
    Path("repeat.py").write_text(script.replace("'species'", "'species', ignore=['soil']"), "utf-8")
    variables = runpy.run_path("repeat.py")
    assert json.loads(capsys.readouterr().out)["steps"] == expected["step"]
    assert_matches(measure_run(variables["run"], variables["data"]), expected["stored"])


def test_interrupted_sweep_resumes_without_repeating_finished_runs(run_command):
    shutil.copytree(FIXTURE_DIRECTORY / "sweep", "sweep")
    finished_files = {path: path.read_bytes() for path in Path("sweep/runs").glob("*.aerun")}
    assert len(finished_files) == 3
    run_command(SWEEP_COMMAND.replace("beta=1,4", "beta=1,5"), expected_exit_code=1)
    run_command(SWEEP_COMMAND)
    assert_sweep_results_match(Path("sweep/results.csv"), "sweep")
    # A repeated run would differ in its `seconds` field.
    assert {path: path.read_bytes() for path in finished_files} == finished_files
