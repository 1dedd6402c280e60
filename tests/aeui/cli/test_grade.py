import csv
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from aecore import load_data
from aeui.assignments.definition import format_assignment
from aeui.assignments.hand_in import create_hand_in
from tests.support.assignments import make_assignment, train_assignment

ASSIGNMENT = make_assignment(baseline={"latent": 1}, goal="latent <= 2 and twin_error > 0")


def write_hand_in(file_name, runs, name="Ann", assignment=ASSIGNMENT, run_id=""):
    """The student's copy of the assignment has no locks, as if they had edited it."""
    settings = assignment.settings | {"seed": runs[0].config.seed}
    edited = assignment.model_copy(update={"lock": (), "settings": settings})
    path = Path("in", file_name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(create_hand_in(edited, run_id or file_name, runs, name, "=notes"))
    return path


@pytest.fixture
def grade_directory(run_aelab):
    def run_grade(assignment=ASSIGNMENT, flags=""):
        Path("task.toml").write_bytes(format_assignment(assignment))
        run_aelab(f"grade task.toml in --out in/grades.csv {flags}")
        with Path("in/grades.csv").open(encoding="utf-8-sig", newline="") as file:
            return {row["file"]: row for row in csv.DictReader(file)}

    return run_grade


def test_measures_come_from_the_weights_and_not_from_the_records(grade_directory):
    runs = train_assignment(ASSIGNMENT)
    errors = [
        (r.reconstruct(r.data.probe) - r.data.probe).square().sum(1).mean().item() for r in runs
    ]
    for run in runs:
        records = tuple(replace(record, test={"error": 1e-9}) for record in run.history.records)
        run.history = run.history._replace(records=records)
    path = write_hand_in("a.handin", runs, "=Ann")
    write_hand_in("b.handin", train_assignment(ASSIGNMENT, latent=3))
    rows = grade_directory()
    row = rows["a.handin"]
    assert [float(row["error"]), float(row["twin_error"])] == pytest.approx(errors, rel=1e-4)
    assert (row["name"], row["status"], row["rank"], row["notes"]) == (
        "'=Ann",
        "met",
        "1",
        "'=notes",
    )
    assert (rows["b.handin"]["status"], rows["b.handin"]["rank"]) == ("not met", "2")
    assert path.stat().st_size < sum(len(run.to_bytes()) for run in runs) + 500
    assert grade_directory() == rows  # the gradebook in the directory is not graded


def test_each_violation_is_named(grade_directory):
    other_baseline = ASSIGNMENT.model_copy(update={"baseline": {"latent": 2}})
    cases = {
        "epochs is 3, but is locked at 2": {"epochs": 3},
        "seed is 1, but is locked at 7": {"seed": 1},
        "step 9 sets more_epochs=1": {"changes": [(9, "more_epochs", 1)]},
        "step 5 sets noise_level=0.1": {"changes": [(5, "noise_level", 0.1)]},
        "data is spiral": {"data": load_data("spiral")},
    }
    for index, options in enumerate(cases.values()):
        write_hand_in(f"{index}.handin", train_assignment(ASSIGNMENT, **options))
    write_hand_in("8.handin", train_assignment(other_baseline), assignment=other_baseline)
    other = ASSIGNMENT.model_copy(update={"title": "Last week"})
    write_hand_in("9.handin", train_assignment(other), assignment=other)
    messages = [*cases, "baseline is not the assignment's", "assignment 'Last week'"]
    for message, row in zip(messages, grade_directory().values(), strict=True):
        assert (row["status"], row["rank"]) == ("invalid", "") and message in row["problems"]


def test_a_copied_file_is_flagged_but_an_equal_independent_run_is_not(grade_directory):
    runs = train_assignment(ASSIGNMENT)
    shutil.copy(write_hand_in("a.handin", runs), "in/b.handin")
    write_hand_in("moodle/c.HANDIN", runs, "Renamed", run_id="a.handin")
    write_hand_in("d.handin", runs, "Independent")
    rows = grade_directory()
    assert rows["a.handin"]["duplicate_of"] == "b.handin | moodle/c.HANDIN"
    assert rows["moodle/c.HANDIN"]["duplicate_of"] == "a.handin | b.handin"
    assert not rows["d.handin"]["duplicate_of"]


def test_each_damaged_file_has_its_own_row(grade_directory):
    content = write_hand_in("good.handin", train_assignment(ASSIGNMENT)).read_bytes()
    middle = len(content) // 2
    flipped = content[:middle] + bytes([content[middle] ^ 1]) + content[middle + 1 :]
    files = {"cut.handin": content[:middle], "flip.handin": flipped, "empty.handin": b""}
    for name, damaged in (files | {"report.html": b"<html>", ".DS_Store": b"x"}).items():
        Path("in", name).write_bytes(damaged)
    statuses = {name: row["status"] for name, row in grade_directory().items()}
    assert statuses == dict.fromkeys([*files, "report.html"], "damaged") | {"good.handin": "met"}


def test_own_data_needs_its_path(grade_directory, run_aelab, table_path):
    data = load_data(table_path, label="site")
    assignment = make_assignment(data=data.schema.fingerprint, goal="error > 0")
    write_hand_in("a.handin", train_assignment(assignment, data=data), assignment=assignment)
    assert grade_directory(assignment, "--data plants.csv")["a.handin"]["status"] == "met"
    assert "--data" in run_aelab("grade task.toml in", 1).output
    table_path.write_text(table_path.read_text().replace("0.11", "0.12"))
    assert (
        "not the assignment's data" in run_aelab("grade task.toml in --data plants.csv", 1).output
    )
    assert (
        "not a .csv"
        in run_aelab("grade task.toml in --data plants.csv --out in/a.handin", 1).output
    )
