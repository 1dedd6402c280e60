"""The memory that a run is charged for, which is known before anything is allocated."""

from typing import NamedTuple

from aecore.config.settings import Config
from aecore.data import Dataset
from aecore.models.layers import get_code_size
from aecore.models.memory import (
    BYTES_PER_VALUE,
    estimate_display_bytes,
    estimate_evaluation_bytes,
    estimate_training_bytes,
)
from aecore.models.weights import count_multiplications, count_parameters
from aecore.run import Run
from aecore.training.checkpoints import BYTES_PER_PARAMETER

# On one core, a record or a step then takes about 0.2 s.
HEAVY_PARAMETER_COUNT, HEAVY_MULTIPLICATION_COUNT = 4 * 10**6, 2 * 10**9


class MemoryRequest(NamedTuple):
    resident_bytes: int  # for as long as the run is loaded
    activation_bytes: int  # only while a thread computes with it


def get_state_bytes(run: Run) -> int:
    return BYTES_PER_PARAMETER * run.parameter_count


def is_heavy_run(run: Run) -> bool:
    """Return whether work on `run` would delay the other users of a thread noticeably."""
    multiplication_count = count_multiplications(run.config, run.schema)
    return (
        run.parameter_count >= HEAVY_PARAMETER_COUNT
        or multiplication_count >= HEAVY_MULTIPLICATION_COUNT
    )


def estimate_run_memory(config: Config, dataset: Dataset) -> MemoryRequest:
    """The memory to train, measure and display a run."""
    schema, config = dataset.schema, config.adapt_to(dataset.schema)
    state_bytes = BYTES_PER_PARAMETER * count_parameters(config, schema)
    activation_bytes = max(
        estimate_time_slice_bytes(config, dataset),
        estimate_evaluation_bytes(config, schema, len(dataset.test)),
        estimate_display_bytes(config, schema, len(dataset.probe_rows)),
    )
    return MemoryRequest(2 * state_bytes, activation_bytes)  # the state and its working copy


def estimate_time_slice_bytes(config: Config, dataset: Dataset) -> int:
    """The activations of a training step, of a record's evaluation, or of a flow's first step."""
    schema = dataset.schema
    sizes = [
        estimate_training_bytes(config, schema),
        estimate_evaluation_bytes(config, schema, len(dataset.probe_rows)),
    ]
    if config.flow:  # it measures the codes of the whole training split
        code_bytes = BYTES_PER_VALUE * schema.examples * get_code_size(config, schema)
        sizes.append(estimate_evaluation_bytes(config, schema, schema.examples) + code_bytes)
    return max(sizes)
