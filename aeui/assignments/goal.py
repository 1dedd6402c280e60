"""Measures runs against an assignment's goal, from their weights alone."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from math import nan
from typing import NamedTuple

from pydantic import BaseModel, ConfigDict

from aecore import LabError, Run
from aecore.training.history import History
from aecore.training.records import Record
from aeui.lessons.expressions import evaluate_condition, evaluate_expression, list_names
from aeui.lessons.measures import resolve_name
from aeui.panels.base import PanelContext, RunView
from aeui.service.assignment import Assignment

DEFAULT_MEASURE = "error"  # reported if neither the goal nor the leaderboard names anything

logger = logging.getLogger(__name__)


class Ranking(NamedTuple):
    expression: str
    is_ascending: bool


class GoalResult(BaseModel):
    model_config = ConfigDict(frozen=True, ser_json_inf_nan="constants")

    is_met: bool | None  # None if the assignment has no goal
    values: dict[str, float | str]  # by the entries of `list_reported_expressions`


def parse_ranking(leaderboard: str) -> Ranking | None:
    if not leaderboard:
        return None
    direction, _, expression = leaderboard.strip().partition(" ")
    if direction.lower() not in ("lowest", "highest") or not expression.strip():
        raise LabError("expected 'lowest' or 'highest' and an expression, such as 'lowest error'")
    return Ranking(expression.strip(), direction.lower() == "lowest")


def list_reported_expressions(assignment: Assignment) -> list[str]:
    """Return the leaderboard's expression, and each name in the goal."""
    ranking = parse_ranking(assignment.leaderboard)
    expressions = [ranking.expression] if ranking else []
    expressions += list_names(assignment.goal) if assignment.goal else []
    return list(dict.fromkeys(expressions)) or [DEFAULT_MEASURE]


def resolve_name_or_nan(context: PanelContext, name: str) -> float | str:
    """Unlike a lesson's, a student's network may be one for which a measure is undefined."""
    try:
        return resolve_name(context, name)
    except RuntimeError, LookupError, ValueError:
        logger.debug("Measure %s is undefined for this network.", name, exc_info=True)
        return nan


def measure_runs(assignment: Assignment, runs: Sequence[Run]) -> GoalResult:
    """Nothing that the runs recorded is read: each value is computed from the weights and data."""
    history = History((Record(-1, {}),))  # makes `Snapshot.records` evaluate the network
    snapshots = (replace(run.snapshot, history=history, stored_statistics=None) for run in runs)
    resolver = cache(partial(resolve_name_or_nan, PanelContext(tuple(map(RunView, snapshots)))))
    expressions = list_reported_expressions(assignment)
    return GoalResult(
        is_met=evaluate_condition(assignment.goal, resolver) if assignment.goal else None,
        values={
            expression: evaluate_expression(expression, resolver) for expression in expressions
        },
    )
