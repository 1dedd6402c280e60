"""The loss terms' labels, and their values at the displayed step."""

from aecore.training.objective import describe_loss_term
from aecore.training.records import evaluate_network
from aecore.training.snapshot import Snapshot
from aeui.panels.base import cache_per_object


def get_term_label(snapshot: Snapshot, term: str) -> str:
    return describe_loss_term(snapshot.network, snapshot.stage, term).label


@cache_per_object
def get_current_values(snapshot: Snapshot) -> dict[str, float]:
    """Return the probe's loss terms and measures at `snapshot.step`, under `snapshot.config`."""
    record, data = snapshot.records[-1], snapshot.data
    # A stored record predates the changes made at its own step.
    has_changed = any(change.step == snapshot.step for change in snapshot.plan.changes)
    if record.step == snapshot.step and not has_changed:
        return record.test
    return evaluate_network(snapshot.network, snapshot.stage, data.probe, data.probe_labels)
