"""A sweep's trade-off: a measure against a cost, and the combinations on its Pareto frontier."""

from collections.abc import Collection, Sequence
from math import hypot
from typing import NamedTuple

from aecore.sweep.grid import Sweep
from aecore.sweep.results import Result, Summary, summarise

CODE_SIZE = "latent"  # the one cost that is a setting; all others are measures
MAXIMISED_MEASURES = frozenset({
    "knn_accuracy", "trustworthiness", "sparsity", "active_units", "used_codes", "mig",
    "recovered_share", "accuracy", "elbo",
})  # fmt: skip


class Estimate(NamedTuple):
    mean: float
    spread: float  # the sample standard deviation over the seeds
    loss: float  # `mean`, negated for a maximised measure, so that lower is always better


class Point(NamedTuple):
    """A combination with a finished seed, and none that diverged."""

    combination_index: int
    values: dict[str, str]
    measure: Estimate
    cost: Estimate
    is_collapsed: bool  # in any seed
    is_complete: bool  # otherwise it omits seeds, and must not be ranked


def compute_loss(name: str, value: float) -> float:
    return -value if name in MAXIMISED_MEASURES else value


def list_points(
    sweep: Sweep, results: Collection[Result], measure: str, cost: str | None
) -> list[Point]:
    """If `cost` is None, all points have a cost of 0."""
    cells, points = sweep.cells(), []
    collapsed_keys = {result.key for result in results if result.is_collapsed}
    summaries = summarise(sweep, results, measure)
    costs = _list_costs(sweep, results, cost)
    for index, (summary, cost_estimate) in enumerate(zip(summaries, costs, strict=True)):
        if cost_estimate and (estimate := _create_estimate(measure, summary)):
            seed_cells = cells[index * sweep.seeds : (index + 1) * sweep.seeds]
            is_collapsed = any(cell.key in collapsed_keys for cell in seed_cells)
            points.append(
                Point(
                    index,
                    summary.values,
                    estimate,
                    cost_estimate,
                    is_collapsed,
                    summary.is_complete,
                )
            )
    return points


def _list_costs(
    sweep: Sweep, results: Collection[Result], cost: str | None
) -> list[Estimate | None]:
    if cost not in (None, CODE_SIZE):
        return [_create_estimate(cost, summary) for summary in summarise(sweep, results, cost)]
    configs = (cell.config for cell in sweep.cells()[:: sweep.seeds])
    sizes = (config.latent if config and cost else 0 for config in configs)
    return [Estimate(size, 0, size) for size in sizes]


def _create_estimate(name: str, summary: Summary) -> Estimate | None:
    if summary.mean is None or summary.diverged:
        return None
    return Estimate(summary.mean, summary.spread, compute_loss(name, summary.mean))


def find_frontier(points: Sequence[Point]) -> list[Point]:
    """Return the complete, uncollapsed points that no other dominates, cheapest first."""
    frontier: list[Point] = []
    candidates = (point for point in points if point.is_complete and not point.is_collapsed)
    for point in sorted(candidates, key=lambda point: (point.cost.loss, point.measure.loss)):
        if not frontier or point.measure.loss < frontier[-1].measure.loss:
            frontier.append(point)
    return frontier


def is_within_seed_noise(a: Estimate, b: Estimate) -> bool:
    """Compare the means' difference with the standard deviation of one seed's difference."""
    return abs(a.mean - b.mean) < hypot(a.spread, b.spread)
