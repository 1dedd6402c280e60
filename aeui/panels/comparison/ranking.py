"""Which space is best on each measure, and whether a change of seed explains its lead."""

from collections.abc import Sequence
from math import isfinite
from typing import NamedTuple

from aeui.panels.base import RunView
from aeui.panels.comparison.spaces import get_measures, is_decodable, is_trained
from aeui.panels.style import format_number
from aeui.service.summaries import SeedResult, differ_only_by_seed

# 1 if more is better, -1 if less is. The KL and the active units have no best value.
MEASURE_SIGNS = {
    "test_error": -1, "knn_accuracy": 1, "trustworthiness": 1, "sparsity": 1, "bits": -1,
    "used_codes": 1, "mig": 1, "recovered_share": 1, "accuracy": 1, "seconds": -1,
}  # fmt: skip


class SeedNoise(NamedTuple):
    range: float  # the largest value minus the smallest
    seed_count: int


class Ranking(NamedTuple):
    """The spaces that have a measure, as indices into the compared runs."""

    values: dict[int, float]  # the best first
    best_indices: list[int]  # those whose printed value equals the best
    indices_within_noise: list[int]  # the others that seed noise does not separate from the best
    noise: SeedNoise | None  # of the best two; None if neither has been trained with two seeds


def rank_runs(runs: Sequence[RunView], measure: str) -> Ranking | None:
    """Return None if the measure has no direction, or fewer than two healthy spaces have it."""
    values = {
        index: value
        for index, run in enumerate(runs)
        if not run.failure and isfinite(value := get_measures(run).get(measure, float("nan")))
    }
    if measure not in MEASURE_SIGNS or len(values) < 2:
        return None
    best, *others = sorted(values, key=lambda index: -MEASURE_SIGNS[measure] * values[index])
    noises = {index: measure_seed_noise(runs[index], runs, measure) for index in values}

    def get_pair_noise(index: int) -> SeedNoise | None:
        return max(filter(None, (noises[best], noises[index])), default=None)

    tied = [i for i in others if format_number(values[i]) == format_number(values[best])]
    within_noise = [
        index
        for index in others
        if (noise := get_pair_noise(index)) and abs(values[index] - values[best]) <= noise.range
    ]
    sorted_values = {index: values[index] for index in (best, *others)}
    return Ranking(sorted_values, [best, *tied], within_noise, get_pair_noise(others[0]))


def measure_seed_noise(run: RunView, runs: Sequence[RunView], measure: str) -> SeedNoise | None:
    """Measure `run` with the compared and the stored runs that differ from it only by seed."""
    if not is_trained(run) or measure == "seconds":  # time varies with the load, not the seed
        return None
    plan, step = run.snapshot.plan, run.snapshot.step
    results = [*run.other_seeds] if is_decodable(run) else []
    results += [
        SeedResult(other.snapshot.plan, other.snapshot.step, get_measures(other))
        for other in runs
        if is_trained(other) and other.layer == run.layer and not other.failure
    ]
    values_by_seed = {
        result.plan.config.seed: result.measures[measure]
        for result in results
        if result.step == step and measure in result.measures
        if differ_only_by_seed(result.plan, plan)
    }
    values = list(filter(isfinite, values_by_seed.values()))
    return SeedNoise(max(values) - min(values), len(values)) if len(values) > 1 else None
