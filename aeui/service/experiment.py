"""An experiment is a run and an optional baseline, which train and are displayed together."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

from aecore.config.settings import SETTINGS, format_setting
from aecore.run import Run
from aecore.training.plan import MORE_EPOCHS, Plan

Status = Literal["ready", "training", "waiting", "paused", "finished", "failed"]
NOISE_FREE_OVERRIDES = frozendict(noise_level=0)
DISABLED_SETTING_LABELS = {
    "noise_level": "no noise",
    "pretrain": "no pretraining",
    "conditional": "no labels",
    "disentangle": "no correlation penalty",
    "flow": "no flow",
}


class Experiment(NamedTuple):
    """It is identified by `primary_run_id`."""

    primary_run_id: str
    baseline_run_id: str | None = None
    baseline_overrides: Mapping[str, Any] = frozendict()

    @property
    def run_ids(self) -> tuple[str, ...]:
        return tuple(filter(None, (self.primary_run_id, self.baseline_run_id)))


def derive_baseline_plan(
    plan: Plan, overrides: Mapping[str, Any], previous: Plan | None = None
) -> Plan:
    """Return `plan` with `overrides` held constant. It gets every other change and extension.

    `previous`, an earlier plan of the baseline, only saves validating its changes again.
    """
    config = plan.config.replace_settings(**overrides)
    primary, baseline = Plan(plan.config, plan.examples), Plan(config, plan.examples)
    for change in (change for change in plan.changes if change.setting == MORE_EPOCHS):
        # The step is unchanged unless `overrides` give the baseline another length or stages.
        equally_far_from_end = baseline.steps - (primary.steps - change.step)
        step = max(change.step, equally_far_from_end, baseline.last_cycle.start)
        baseline = baseline.append_change(change._replace(step=min(step, baseline.steps)))
        primary = primary.append_change(change)
    shared = (c for c in plan.changes if c.setting != MORE_EPOCHS and c.setting not in overrides)
    changes = tuple(sorted((*shared, *baseline.changes), key=lambda change: change.step))
    if previous is None or previous.config != config:
        return Plan(config, plan.examples, changes)
    first_difference = min((c.step for c in set(changes) ^ set(previous.changes)), default=0)
    validated = [previous.get_config_at(c.step) for c in changes if c.step < first_difference]
    return Plan(config, plan.examples, changes, validated)


def get_latest_step(runs: Sequence[Run]) -> int:
    """Return the latest step that all of an experiment's runs have reached or ended before."""
    if runs[0].failure:
        return runs[0].step
    return min((run.step for run in runs if not run.finished), default=max(r.step for r in runs))


def is_finished(runs: Sequence[Run]) -> bool:
    return runs[0].failure is not None or all(run.finished for run in runs)


def format_baseline_name(primary_name: str, overrides: Mapping[str, Any]) -> str:
    def format_override(name: str, value: Any) -> str:
        if not value and name in DISABLED_SETTING_LABELS:
            return DISABLED_SETTING_LABELS[name]
        label = SETTINGS[name].label
        if not label[:2].isupper():  # an acronym, such as KL, keeps its case
            label = label[0].lower() + label[1:]
        return f"{label} {format_setting(value)}"

    description = ", ".join(format_override(name, value) for name, value in overrides.items())
    return f"{primary_name} ({description})"
