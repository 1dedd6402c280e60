"""Trains runs of one shape together, where that is faster than one by one."""

import time
from collections.abc import Hashable, Iterable, Sequence
from itertools import pairwise
from math import inf
from typing import Any

from aecore.config.settings import Config
from aecore.data import Dataset, Schema
from aecore.models.memory import estimate_training_bytes
from aecore.models.weights import count_multiplications
from aecore.run.facade import Run
from aecore.run.timeline import MAX_SLICE_SECONDS
from aecore.training.computation import MAX_RUN_COUNT, select_accelerated_backend
from aecore.training.train_steps import train_batch_steps

MIN_RUN_COUNT = 3
# In a larger step, the arithmetic outweighs the cost of the calls, which is all that a batch saves.
MAX_MULTIPLICATIONS, MAX_ACTIVATION_BYTES = 6_000_000, 4_000_000
# The settings in which the runs of a batch may differ. They change no shape and select no code.
PER_RUN_SETTINGS = frozenset({
    "seed", "learning_rate", "decoder_rate", "noise_level", "beta", "kl_warmup", "commitment",
    "correlation_weight", "sparsity_weight", "optimiser",
})  # fmt: skip
# These may differ too, unless one is 0, which removes its loss term.
OPTIONAL_TERM_WEIGHTS = frozenset({"weight_decay", "revival", "continuity"})


def train_runs(configs: Iterable[Config], data: Dataset, **options: Any) -> list[Run]:
    """Train each config to the end, like `train`, with small networks of one shape together."""
    runs = [Run(config, data, **options) for config in configs]
    advance_batch(runs)
    return runs


def split_into_batches(
    configs: Sequence[Config], schema: Schema, max_run_count: int = MAX_RUN_COUNT
) -> list[list[int]]:
    """Partition the indices of `configs`, which are adapted to `schema`, into near-equal batches.

    A config that a batch would not make faster is alone in its list.
    """
    keys = (_get_shape_key(config, schema) for config in configs)
    return _split_by_key(keys, max_run_count)


def advance_batch(runs: Sequence[Run], steps: float = inf, seconds: float = inf) -> None:
    """`Run.advance` for each of `runs`. Those of one shape, at one step, train together."""
    runs = [run for run in runs if not run.finished]
    batches = _split_by_key(map(_get_run_key, runs), MAX_RUN_COUNT)
    for indices in batches:
        batch = [runs[index] for index in indices]
        stop_step = int(min(batch[0].step + steps, batch[0].plan.steps))
        deadline = time.perf_counter() + seconds / len(batches)
        while batch := [run for run in batch if not run.failure and run.step < stop_step]:
            _train_slice(batch, stop_step, deadline - time.perf_counter())
            if time.perf_counter() > deadline:
                break


def _train_slice(runs: Sequence[Run], stop_step: int, seconds: float) -> None:
    first = runs[0]
    if len(runs) == 1:
        return first.advance(stop_step - first.step, seconds)
    computation = first.computation._replace(run_count=len(runs))
    results = train_batch_steps(
        [run.plan for run in runs],
        [run.state for run in runs],
        first.data,
        stop_step,
        computation=computation,
        histories=[run.history for run in runs],
        timeout_seconds=min(seconds, MAX_SLICE_SECONDS),
    )
    for index, (run, result) in enumerate(zip(runs, results, strict=True)):
        run.accept_result(result, computation._replace(run_index=index))
    return None


def _split_by_key(keys: Iterable[Hashable | None], max_run_count: int) -> list[list[int]]:
    groups: dict[Hashable, list[int]] = {}
    for index, key in enumerate(keys):
        groups.setdefault(index if key is None else key, []).append(index)
    batches = []
    for indices in groups.values():
        batch_count = -(-len(indices) // max_run_count)
        bounds = (number * len(indices) // batch_count for number in range(batch_count + 1))
        for start, stop in pairwise(bounds):
            batch = indices[start:stop]
            batches += [batch] if len(batch) >= MIN_RUN_COUNT else [[index] for index in batch]
    return sorted(batches)


def _get_run_key(run: Run) -> Hashable | None:
    shape_key = _get_shape_key(run.config, run.schema)
    if shape_key is None or run.device != "cpu":
        return None
    return shape_key, run.data, run.step, run.changes, run.threads


def _get_shape_key(config: Config, schema: Schema) -> Hashable | None:
    """Return a value that is equal for configs that can share a batch, or None if it cannot."""
    if (
        config.convolutional
        or config.contraction  # it calls autograd within the forward pass
        or count_multiplications(config, schema) > MAX_MULTIPLICATIONS
        or estimate_training_bytes(config, schema) > MAX_ACTIVATION_BYTES
        or select_accelerated_backend(config, schema) != "default"
    ):
        return None
    return tuple(
        value > 0 if name in OPTIONAL_TERM_WEIGHTS else value
        for name, value in config.get_values().items()
        if name not in PER_RUN_SETTINGS
    )
