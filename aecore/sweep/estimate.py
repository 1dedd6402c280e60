"""Estimate the duration of a sweep from a few timed steps."""

import time
from collections.abc import Sequence

import numpy as np

from aecore.config.settings import Config
from aecore.data import Dataset
from aecore.models.weights import count_multiplications
from aecore.run import Run
from aecore.run.batching import advance_batch
from aecore.sweep.batches import split_cells
from aecore.sweep.grid import Sweep
from aecore.training.computation import configure_arithmetic
from aecore.training.history import RECORDS_PER_RUN
from aecore.training.plan import Plan


def estimate_seconds(sweep: Sweep, data: Dataset, workers: int) -> float:
    """Time the smallest and the largest batch of cells of each kind, and interpolate between them.

    The size of a batch is its number of multiplications per step.
    """
    batches_by_kind: dict[tuple[str, bool], list[tuple[int, list[Config]]]] = {}
    for cells in split_cells(sweep.cells(), data.schema):
        if configs := [cell.config for cell in cells if cell.config]:
            size = len(configs) * count_multiplications(configs[0], data.schema)
            kind = configs[0].layers, len(configs) > 1
            batches_by_kind.setdefault(kind, []).append((size, configs))
    batch_seconds = []
    for batches in batches_by_kind.values():
        configs_by_size = dict(batches)
        timed_sizes = sorted({min(configs_by_size), max(configs_by_size)})
        timings = [_measure_seconds(configs_by_size[size], data) for size in timed_sizes]
        step_seconds, record_seconds = zip(*timings, strict=True)
        batch_seconds += [
            Plan(configs[0], data.schema.examples).steps
            * np.interp(size, timed_sizes, step_seconds)
            + RECORDS_PER_RUN * np.interp(size, timed_sizes, record_seconds)
            for size, configs in batches
        ]
    return float(max(sum(batch_seconds) / workers, *batch_seconds, 0))


def _measure_seconds(configs: Sequence[Config], data: Dataset) -> tuple[float, float]:
    """Return the duration of a batch's step and of its probe evaluations, on one thread."""
    runs = [Run(config, data, device="cpu", threads=1) for config in configs]
    advance_batch(runs, steps=1)  # the first step also allocates the optimiser state
    run = max(runs, key=lambda run: run.step)  # another may have diverged
    warmup_seconds = run.seconds
    advance_batch(runs, steps=10, seconds=0.03)
    step_seconds = (run.seconds - warmup_seconds) / max(run.step - 1, 1)
    with configure_arithmetic(1):
        start_time = time.perf_counter()
        run.snapshot.reconstruct(data.probe, data.probe_labels)
        return len(runs) * step_seconds, len(runs) * (time.perf_counter() - start_time)
