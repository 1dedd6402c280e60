"""What a run's settings do not show, but makes its results incomparable with another run's."""

from aecore.config.settings import SETTINGS
from aecore.training.plan import MORE_EPOCHS, Plan
from aecore.training.snapshot import Snapshot
from aeui.panels.base import RunView
from aeui.panels.comparison.spaces import get_measures, is_trained
from aeui.panels.training.changes import list_setting_history

CHANCE_LEVEL = 0.56  # the trustworthiness of shuffled rows is about 0.5


def list_caveats(run: RunView) -> list[str]:
    """Return a phrase for each way that `run` is not one whole, unchanged, unlabelled run."""
    snapshot, plan = run.snapshot, run.snapshot.plan
    if not is_trained(run):
        is_random = run.space and get_measures(run).get("trustworthiness", 1) < CHANCE_LEVEL
        return ["its neighbours are near chance, so check the order of its rows"] * bool(is_random)
    caveats = []
    if run.failure:
        caveats.append(f"failed at step {snapshot.step:,}")
    elif run.latest_step <= snapshot.step < plan.steps:
        caveats.append(f"unfinished (step {snapshot.step:,} of {plan.steps:,})")
    if any(c.setting == MORE_EPOCHS and c.step <= snapshot.step for c in plan.changes):
        initial_steps = Plan(plan.config, plan.examples).steps
        caveats.append(f"extended (from {initial_steps:,} steps to {plan.steps:,})")
    if names := list_steered_settings(snapshot):
        caveats.append(f"steered ({', '.join(SETTINGS[name].label for name in names)})")
    if snapshot.config.conditional:
        caveats.append("given each example's class, which its code need not hold")
    return caveats


def list_steered_settings(snapshot: Snapshot) -> list[str]:
    """Return the settings that had more than one value up to `snapshot.step`."""
    names = dict.fromkeys(c.setting for c in snapshot.plan.changes if c.setting != MORE_EPOCHS)
    return [name for name in names if len(list_setting_history(snapshot, name)) > 1]
