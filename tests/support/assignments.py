"""A small assignment, and finished runs for it."""

from typing import Any

from aecore import Config, Run, load_data, train
from aeui.assignments.definition import validate_assignment
from aeui.service.assignment import Assignment, AssignmentFields
from aeui.service.experiment import derive_baseline_plan


def make_assignment(**fields: Any) -> Assignment:
    defaults = {
        "title": "Roll",
        "task": "Beat the mean.",
        "data": "swiss-roll",
        "settings": {"hidden": "8", "epochs": 2, "batch_size": 512, "seed": 7},
        "lock": ("data", "epochs", "noise_level"),
        "goal": "latent <= 2 and error < blank_error",
        "leaderboard": "lowest error",
    }
    return validate_assignment(AssignmentFields(**defaults | fields))


def train_assignment(assignment: Assignment, changes=(), data=None, **settings: Any) -> list[Run]:
    """Train without a service, so `settings`, `changes` and `data` may violate the locks."""
    config = Config.preset(assignment.preset, **assignment.settings | settings)
    runs = [train(config, data or load_data(assignment.data), changes, progress=False)]
    if assignment.baseline:
        plan = derive_baseline_plan(runs[0].plan, assignment.baseline)
        runs.append(train(plan.config, runs[0].data, plan.changes, progress=False))
    return runs
