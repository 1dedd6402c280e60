"""Whether a run has a flow, and whether it has begun to learn."""

from aecore.analysis.generation import encode_training_examples
from aecore.training.snapshot import Snapshot
from aeui.panels.base import cache_per_object
from aeui.panels.style import format_number

get_training_codes = cache_per_object(encode_training_examples)


def has_flow(snapshot: Snapshot) -> bool:
    return snapshot.config.flow


def has_flow_begun(snapshot: Snapshot) -> bool:
    return snapshot.step > 0 and snapshot.stage.task == "flow"


def describe_flow_start(snapshot: Snapshot) -> str:
    epoch = format_number(snapshot.plan.stages[-1].start / snapshot.plan.steps_per_epoch)
    return f"The flow waits for the autoencoder, until epoch {epoch}."
