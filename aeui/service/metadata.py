"""What is known about a run without opening its file."""

import secrets
import time
from collections import Counter
from collections.abc import Mapping
from typing import Any, Literal

from pydantic import BaseModel, Field

from aecore.run import Run
from aeui.service.assignment import Assignment

Pace = Literal["slow", "watch", "full"]
PACE_SECONDS: dict[Pace, float] = {"slow": 60, "watch": 12, "full": 0}  # the duration of a run
SWEEP_ORIGIN_PREFIX = "sweep "
METADATA_VERSION = 2


def generate_id() -> str:
    return secrets.token_hex(6)


class RunMetadata(BaseModel):
    """Stored as JSON beside the run file, so the field names are part of the format."""

    version: int = 1  # version 1 did not write this field
    id: str = Field(default_factory=generate_id)
    name: str = "Recovered run"
    preset: str = "deep"
    data: str = ""  # the data set's fingerprint
    data_name: str = ""
    created: float = Field(default_factory=time.time)
    origin: str = ""  # the page, lesson or sweep that created the run
    previous: str | None = None  # the ID of the run that this one replaced on its page
    copy_of: str | None = None  # identifies the sweep cell or hand-in that this run is a copy of
    twin_of: str | None = None  # for a baseline, the ID of its primary run
    baseline_overrides: dict[str, Any] = {}  # for a baseline, the settings that define it
    # The assignment that a primary run was made for. Its locks apply on every page.
    assignment: Assignment | None = Field(default=None, exclude_if=lambda value: value is None)
    pace: Pace = "watch"
    playing: bool = False  # the run trains whenever it has a subscriber
    kept: bool = False
    posted_as: str | None = None  # the run's name on the class board
    deleted: float | None = None  # the time of deletion, which can be undone for a while
    decodes: bool = True  # False for a classifier trained from scratch
    has_history: bool = False  # it was trained or steered, even if its file is still at step 0
    seed: int | None = None  # None in version 1, until the run is loaded
    step: int = 0
    steps: int = 0

    @property
    def sweep_id(self) -> str | None:
        is_cell = self.origin.startswith(SWEEP_ORIGIN_PREFIX)
        return self.origin.removeprefix(SWEEP_ORIGIN_PREFIX) if is_cell else None

    @property
    def is_sweep_cell(self) -> bool:
        return self.sweep_id is not None and not self.is_protected

    @property
    def is_protected(self) -> bool:
        return self.kept or self.posted_as is not None

    @property
    def is_started(self) -> bool:
        """False for a run that only exists because a page displays it."""
        return bool(self.step) or self.has_history or self.playing or self.is_protected

    def update_from_run(self, run: Run) -> None:
        self.data, self.data_name = run.schema.fingerprint, run.schema.name
        self.step, self.steps, self.decodes = run.step, run.plan.steps, run.config.reconstructs
        self.has_history |= run.step > 0
        self.seed = run.config.seed


def make_labels_unique(labels: Mapping[str, str]) -> dict[str, str]:
    """Add " (2)", " (3)" and so on to repeated labels, in the order of `labels`."""
    counts: Counter[str] = Counter()
    used, unique = set(labels.values()), {}
    for key, label in labels.items():
        counts[label] += 1
        while counts[label] > 1 and f"{label} ({counts[label]})" in used:
            counts[label] += 1
        unique[key] = f"{label} ({counts[label]})" if counts[label] > 1 else label
        used.add(unique[key])
    return unique
