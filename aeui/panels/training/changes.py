"""A run's changes as plots and reports list them: one entry per drag of a slider."""

from typing import NamedTuple

from aecore.config.settings import format_setting
from aecore.training.plan import MORE_EPOCHS
from aecore.training.snapshot import Snapshot

# The longest gap within a burst, as a fraction of the planned steps: about 0.5 s at the default
# pace, and too narrow on a plot for two labels.
MAX_BURST_GAP_FRACTION = 0.04
MAX_LISTED_VALUE_COUNT = 4


class ChangeBurst(NamedTuple):
    """One or more changes of a setting in quick succession."""

    first_step: int
    last_step: int
    setting: str
    value: float  # of the last change


def list_change_bursts(snapshot: Snapshot) -> list[ChangeBurst]:
    """Return the changes up to `snapshot.step`, merged into bursts and sorted by `last_step`."""
    plan = snapshot.plan
    max_gap = max(MAX_BURST_GAP_FRACTION * plan.config.epochs * plan.steps_per_epoch, 1)
    bursts: list[ChangeBurst] = []
    for step, setting, value in plan.changes:
        if step > snapshot.step:
            break
        first_step = step
        previous = next((burst for burst in reversed(bursts) if burst.setting == setting), None)
        # Extensions accumulate, so a later one does not replace an earlier one.
        if previous and setting != MORE_EPOCHS and step - previous.last_step <= max_gap:
            bursts.remove(previous)
            first_step = previous.first_step
        bursts.append(ChangeBurst(first_step, step, setting, value))
    return bursts


def list_setting_history(snapshot: Snapshot, setting: str) -> tuple[float, ...]:
    """Return the first value, each turning point, and the value at `snapshot.step`.

    A drag in one direction thus adds one value, and a change that was undone adds two.
    """
    plan = snapshot.plan
    values = [getattr(plan.get_config_at(0), setting)]
    for step, name, value in plan.changes:
        if name != setting or not 0 < step <= snapshot.step or value == values[-1]:
            continue
        if len(values) > 1 and (value > values[-1]) == (values[-1] > values[-2]):
            values.pop()
        values.append(value)
    return tuple(values)


def format_setting_history(values: tuple[float, ...]) -> str:
    if len(values) <= MAX_LISTED_VALUE_COUNT:
        return ", then ".join(map(format_setting, values))
    low, high, last = map(format_setting, (min(values), max(values), values[-1]))
    return f"{low} to {high}, last {last}"
