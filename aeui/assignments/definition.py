"""An assignment's TOML file: parsing, validation and formatting."""

lazy import tomlkit

from aecore import Config, LabError
from aecore.data import BUILT_IN, Schema
from aecore.models.weights import get_weight_shapes
from aeui.assignments.goal import parse_ranking
from aeui.lessons.expressions import (
    evaluate_condition,
    evaluate_expression,
    list_names,
    split_conjunction,
)
from aeui.lessons.lesson import DATA_CONTROL_LABELS, Lesson
from aeui.lessons.measures import BASELINE_PREFIX, get_setting_value
from aeui.lessons.validation import (
    create_placeholder_resolver,
    create_unknown_name_error,
    parse_toml,
    prefix_errors,
)
from aeui.service.assignment import LOCKABLE_NAMES, MAX_TASK_LENGTH, Assignment, AssignmentFields

HISTORY_MEASURES = ("gradient_share",)  # the final weights do not determine these


def parse_assignment(content: bytes) -> Assignment:
    """Raise LabError, naming the key, if `content` is not a valid assignment."""
    return validate_assignment(parse_toml(AssignmentFields, content))


def format_assignment(assignment: Assignment) -> bytes:
    fields = assignment.model_dump(exclude={"id", "kind"})
    return tomlkit.dumps({k: v for k, v in fields.items() if v or k == "lock"}).encode()


def is_built_in_data(dataset_id: str) -> bool:
    """True also with held-out classes, as in digits-holdout-7."""
    return dataset_id.partition("-holdout-")[0] in BUILT_IN


def validate_assignment(fields: AssignmentFields) -> Assignment:
    """Check everything that does not depend on the data."""
    if not fields.title.strip():
        raise LabError("title: an assignment needs a title.")
    if len(fields.task) > MAX_TASK_LENGTH:
        raise LabError(f"task: the limit is {MAX_TASK_LENGTH:,} characters.")
    with prefix_errors("data"):
        is_fingerprint = len(fields.data) == 16 and set(fields.data) <= set("0123456789abcdef")
        if not is_fingerprint and not is_built_in_data(fields.data):
            raise create_unknown_name_error("data set", fields.data[:40], BUILT_IN)
    with prefix_errors("lock"):
        for name in fields.lock:
            if name not in LOCKABLE_NAMES:
                raise create_unknown_name_error("setting", name[:40], LOCKABLE_NAMES)
    with prefix_errors("preset"):
        Config.preset(fields.preset)
    with prefix_errors("settings"):
        configs = [Config.preset(fields.preset, **fields.settings)]
    with prefix_errors("baseline"):
        configs += [configs[0].replace_settings(**fields.baseline)] if fields.baseline else []
    with prefix_errors("goal"):
        if fields.goal and not isinstance(_validate_expression(fields.goal, configs), bool):
            raise LabError("expected a condition, such as error < 20")
    with prefix_errors("leaderboard"):
        ranking = parse_ranking(fields.leaderboard)
        if ranking and isinstance(_validate_expression(ranking.expression, configs), str):
            raise LabError("expected a number to rank by, such as error")
    return fields.create_assignment()


def _validate_expression(expression: str, configs: list[Config]) -> float | str:
    """Return the value of `expression` for placeholder measures, which shows its type."""
    for name in list_names(expression):
        if name.startswith(BASELINE_PREFIX) and len(configs) == 1:
            raise LabError(f"'{name}' needs a baseline, but the assignment has none")
        if name.removeprefix(BASELINE_PREFIX) in HISTORY_MEASURES:
            raise LabError(f"'{name}' cannot be graded, because the weights do not determine it")
    return evaluate_expression(expression, create_placeholder_resolver(configs))


def check_feasibility(assignment: Assignment, schema: Schema) -> None:
    """Raise LabError if the network does not fit the data, or a lock contradicts the goal."""
    config = Config.preset(assignment.preset, **assignment.settings).adapt_to(schema)
    get_weight_shapes(config, schema)
    values = {
        name: get_setting_value(config, name) for name in assignment.get_locked_values(schema)
    }
    values |= {"data": schema.name} if "data" in assignment.lock else {}
    for clause in split_conjunction(assignment.goal):
        names = list_names(clause)
        if values.keys() >= set(names) and not evaluate_condition(clause, values.__getitem__):
            locks = ", ".join(f"{name} is locked at {values[name]}" for name in names)
            raise LabError(f"goal: '{clause}' cannot be met: {locks or 'it is always false'}.")


def create_lesson_fields(lesson: Lesson, run_fields: AssignmentFields) -> AssignmentFields:
    """Return a lesson's challenge as an assignment. Data that the lesson varies is not locked."""
    varies_data = any(name in lesson.experiment.controls for name in DATA_CONTROL_LABELS)
    fields = {
        "title": lesson.title,
        "task": lesson.challenge.text.replace("**", ""),
        "goal": lesson.challenge.when,
        "baseline": lesson.experiment.twin,
        "lock": () if varies_data else ("data",),
    }
    return run_fields.model_copy(update=fields)
