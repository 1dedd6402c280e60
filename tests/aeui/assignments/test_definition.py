import re
from pathlib import Path

import pytest

from aecore import LabError, load_data
from aecore.config.spec import RunSpec, infer_spec, resolve_config
from aeui.assignments.definition import (
    check_feasibility,
    create_lesson_fields,
    format_assignment,
    parse_assignment,
    validate_assignment,
)
from aeui.lessons.catalogue import load_catalogue
from aeui.service.assignment import AssignmentFields
from tests.support.assignments import make_assignment

LESSONS = {key: e.lesson for key, e in load_catalogue().items() if e.lesson.experiment.preset}


def test_file_round_trip_keeps_the_id():
    task, settings = 'Line one\n"two" \\ ünï', {"hidden": (8, 4), "tied": True, "beta": 0.5}
    assignment = make_assignment(task=task, settings=settings, lock=())
    content = format_assignment(assignment)
    assert parse_assignment(content) == assignment
    assert parse_assignment(b"\xef\xbb\xbf" + content.replace(b"\n", b"\r\n")) == assignment


def test_documented_file_is_valid():
    page = (Path(__file__).parents[3] / "docs" / "assignments.md").read_text("utf-8")
    assignment = parse_assignment(re.search(r"```toml\n(.*?)```", page, re.DOTALL)[1].encode())
    check_feasibility(assignment, load_data(assignment.data).schema)
    assert assignment.goal and assignment.leaderboard


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("locks = []", "locks: There is no such key"),
        ("lock = ['epoch']", "lock: .*the nearest is 'epochs'"),
        ("data = '/etc/passwd'", "data: there is no data set"),
        ("preset = 'deeep'", "preset: There is no preset"),
        ("settings = { latent = 0 }", "settings: "),
        ("goal = 'eror < 3'", "goal: .*the nearest is 'error'"),
        ("goal = 'error'", "goal: expected a condition"),
        ("goal = 'twin_error > error'", "goal: 'twin_error' needs a baseline"),
        ("goal = 'gradient_share > 1'", "goal: .*cannot be graded"),
        ("goal = 'open(1)'", "goal: .*not allowed"),
        ("leaderboard = 'error'", "leaderboard: expected 'lowest' or 'highest'"),
        ("leaderboard = 'lowest data'", "leaderboard: expected a number"),
    ],
)
def test_error_names_the_key(line, message):
    with pytest.raises(LabError, match=message):
        parse_assignment(f"title = 'T'\n{line}".encode())


def test_goal_that_a_lock_contradicts_is_refused():
    assignment = make_assignment(goal="data == 'digits' and error < 3")
    with pytest.raises(LabError, match="cannot be met: data is locked at swiss-roll"):
        check_feasibility(assignment, load_data("swiss-roll").schema)


@pytest.mark.parametrize("lesson_id", [3, 12])
def test_default_assignment_of_a_lesson_has_its_baseline_and_no_contradicting_lock(lesson_id):
    experiment = LESSONS[lesson_id].experiment
    schema = experiment.load_dataset().schema
    config = resolve_config(RunSpec(experiment.preset, experiment.settings, ""), schema)
    settings = dict(infer_spec(experiment.preset, schema, config).overrides)
    fields = AssignmentFields(
        title="", preset=experiment.preset, data=experiment.data, settings=settings
    )
    assignment = validate_assignment(create_lesson_fields(LESSONS[lesson_id], fields))
    check_feasibility(assignment, schema)
    assert assignment.baseline == experiment.twin
    assert assignment.locked_names.isdisjoint(experiment.controls)


def test_every_challenge_is_a_valid_goal():
    for lesson in LESSONS.values():
        experiment = lesson.experiment
        fields = AssignmentFields(title="", preset=experiment.preset, settings=experiment.settings)
        assert validate_assignment(create_lesson_fields(lesson, fields)).goal
