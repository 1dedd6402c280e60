"""An assignment, and its locks. Each run made for an assignment stores it in its metadata."""

import hashlib
import json
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from aecore.config.settings import SETTINGS, format_setting
from aecore.config.spec import RunSpec, resolve_config
from aecore.data import Schema
from aecore.errors import LabError
from aecore.training.plan import MORE_EPOCHS, Plan

MAX_TITLE_LENGTH, MAX_TASK_LENGTH = 70, 1000  # characters
LOCKABLE_NAMES = ("data", *SETTINGS)

# "stored" has a file and accepts hand-ins; "link" is defined by a URL's `task` and `lock`;
# "review" makes the teacher's copy of a hand-in read-only.
type AssignmentKind = Literal["stored", "link", "review"]
type SettingValues = dict[str, bool | int | float | str | tuple[int, ...]]


class LockedSettingError(LabError):
    def __init__(self, name: str) -> None:
        label = SETTINGS[name].label if name in SETTINGS else name.capitalize()
        super().__init__(f"{label} is locked by the assignment.")


class AssignmentFields(BaseModel):
    """The field names are the keys of an assignment's TOML file."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    title: str = Field(max_length=MAX_TITLE_LENGTH)
    task: str = ""
    preset: str = "deep"
    data: str = "digits"  # a built-in name or a fingerprint, never a path
    settings: SettingValues = {}
    baseline: SettingValues = {}  # the baseline's overrides; empty if the goal needs none
    lock: tuple[str, ...] = ("data",)
    goal: str = ""  # a condition in the lessons' expression language
    leaderboard: str = ""  # "lowest" or "highest", followed by an expression

    def create_assignment(self, kind: AssignmentKind = "stored") -> Assignment:
        """The ID is a hash of the fields, so equal files are one assignment on any machine."""
        fields = self.model_dump(exclude_defaults=True, exclude={"id", "kind"})
        digest = hashlib.sha256(json.dumps([kind, fields], sort_keys=True).encode())
        return Assignment(**fields, id=digest.hexdigest()[:12], kind=kind)


class Assignment(AssignmentFields):
    id: str
    kind: AssignmentKind

    def __hash__(self) -> int:
        return hash(self.id)

    @property
    def spec(self) -> RunSpec:
        return RunSpec(self.preset, self.settings, self.data)

    @property
    def locked_names(self) -> frozenset[str]:
        return frozenset(("seed", *self.lock))

    def get_locked_values(self, schema: Schema) -> dict[str, Any]:
        """Return the value that each locked setting must have on the data of `schema`."""
        values = resolve_config(self.spec, schema).get_values()
        return {name: value for name, value in values.items() if name in self.locked_names}

    def find_violations(self, plan: Plan, schema: Schema) -> dict[str, str]:
        """Return a description of each lock that a run violates, by the locked name."""
        if "data" in self.lock and schema.fingerprint != self.data:
            return {"data": f"data is {schema.fingerprint}, but is locked at {self.data}"}
        violations = {}
        for name, expected in self.get_locked_values(schema).items():
            if (value := getattr(plan.config, name)) != expected:
                actual_text, expected_text = format_setting(value), format_setting(expected)
                violations[name] = f"{name} is {actual_text}, but is locked at {expected_text}"
        for step, setting, value in plan.changes:
            name = "epochs" if setting == MORE_EPOCHS else setting
            if name in self.locked_names:
                text = f"{name} is locked, but step {step} sets {setting}={value:g}"
                violations.setdefault(name, text)
        return violations

    def check_locks(self, plan: Plan, schema: Schema) -> None:
        for name in self.find_violations(plan, schema):
            raise LockedSettingError(name)
