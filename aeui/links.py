"""Converts between a run and a URL's query parameters."""

from collections.abc import Mapping
from typing import NamedTuple

from aecore.config.presets import PRESETS
from aecore.config.settings import SETTINGS, Config, format_setting
from aecore.config.spec import RunSpec, resolve_config
from aecore.data import Schema
from aecore.errors import LabError
from aecore.training.plan import Change
from aeui.service.assignment import LOCKABLE_NAMES, MAX_TASK_LENGTH, Assignment, AssignmentFields
from aeui.service.metadata import PACE_SECONDS, Pace

ASSIGNMENT_KEYS = ("assignment", "lock", "task")
PAGE_KEYS = {"run", "lesson", "present", "embed", "embed_options", *ASSIGNMENT_KEYS}
RUN_KEYS = {"preset", "data", "pace", "changes", *SETTINGS}


class Link(NamedTuple):
    spec: RunSpec
    changes: tuple[Change, ...] = ()
    pace: Pace | None = None
    assignment: Assignment | None = None  # in the address bar, but not in a link to share

    def resolve_config(self, schema: Schema) -> Config:
        """Locked settings keep their values, even where another setting would adapt them."""
        locked_values = self.assignment.get_locked_values(schema) if self.assignment else {}
        return resolve_config(self.spec.override(**locked_values), schema)


def parse_link(query: Mapping[str, str], default_preset: str) -> tuple[Link, list[str]]:
    """Return the link that the valid parameters describe, and an error for each invalid one."""
    unknown_keys = [key for key in query if key not in RUN_KEYS | PAGE_KEYS]
    errors = [f"There is no setting '{key[:40]}'." for key in unknown_keys]
    preset = query.get("preset", default_preset).lower()
    if preset not in PRESETS:
        errors.append(f"There is no preset '{preset[:40]}'. Choose from {', '.join(PRESETS)}.")
        preset = default_preset
    pace_text = query.get("pace", "").lower()
    pace = next((pace for pace in PACE_SECONDS if pace == pace_text), None)
    if pace_text and not pace:
        errors.append(f"pace cannot be '{pace_text[:40]}': choose from {', '.join(PACE_SECONDS)}.")
    settings = {key: value for key, value in query.items() if key in SETTINGS}
    overrides, setting_errors = _select_valid_overrides(preset, settings)
    try:
        parts = (change.split(":") for change in query.get("changes", "").split(",") if change)
        changes = tuple(Change(int(step), name, float(value)) for step, name, value in parts)
    except ValueError:
        errors.append("changes should look like 120:noise_level:0.5.")
        changes = ()
    spec = RunSpec(preset, overrides, query.get("data", "digits").lower())
    return Link(spec, changes, pace), errors + setting_errors


def _select_valid_overrides(
    preset: str, settings: dict[str, str]
) -> tuple[dict[str, str], list[str]]:
    def find_error(overrides: dict[str, str]) -> str | None:
        try:
            Config.preset(preset, **overrides)
        except LabError as error:
            return str(error)
        return None

    if not find_error(settings):
        return settings, []
    valid: dict[str, str] = {}
    errors = []
    for is_last_pass in (False, True):  # a setting may become valid only after another is applied
        for name, value in settings.items():
            if not (error := find_error(valid | {name: value})):
                valid[name] = value
            elif is_last_pass:
                errors.append(error)
    return valid, errors


def format_link(link: Link) -> dict[str, str]:
    query = {"preset": link.spec.preset, "data": link.spec.dataset_id}
    query |= {name: format_setting(value) for name, value in link.spec.overrides.items()}
    if link.pace not in (None, "watch"):
        query["pace"] = link.pace
    if link.changes:
        parts = (f"{step}:{name}:{format_setting(value)}" for step, name, value in link.changes)
        query["changes"] = ",".join(parts)
    return query


def create_link_assignment(query: Mapping[str, str], spec: RunSpec) -> Assignment:
    """Return the assignment that a link's `task` and `lock` define."""
    return AssignmentFields(
        title="",
        task=query.get("task", "")[:MAX_TASK_LENGTH],
        preset=spec.preset,
        data=spec.dataset_id,
        settings=dict(spec.overrides),
        lock=tuple(name for name in LOCKABLE_NAMES if name in query.get("lock", "").split(",")),
    ).create_assignment("link")


def format_assignment_query(assignment: Assignment | None) -> dict[str, str]:
    if assignment is None or assignment.kind == "review":
        return {}
    if assignment.kind == "stored":
        return {"assignment": assignment.id}
    query = {"lock": ",".join(assignment.lock) or "seed"}
    return query | ({"task": assignment.task} if assignment.task else {})
