"""The measures of the lessons on disentangling and on dictionaries."""

from collections.abc import Callable
from math import nan

from torch import Tensor

from aecore.analysis.dictionary import (
    can_measure_recovery,
    compute_recovered_share,
    measure_pca_recovery,
    measure_recovery,
)
from aecore.training.snapshot import Snapshot
from aeui.panels.disentangled.factors import get_disentanglement


def _get_factor_gap(snapshot: Snapshot, *names: str) -> float:
    """Return the mean gap of the factors `names`, or NaN if the data lacks one."""
    result = get_disentanglement(snapshot)
    gaps = dict(zip(result.factor_names, result.gaps.tolist(), strict=True))
    return sum(gaps.get(name, nan) for name in names) / len(names)


def _summarise_recovery(snapshot: Snapshot, summarise: Callable[[Tensor], float]) -> float:
    return summarise(measure_recovery(snapshot)) if can_measure_recovery(snapshot) else nan


def _summarise_pca_recovery(snapshot: Snapshot, summarise: Callable[[Tensor], float]) -> float:
    data = snapshot.data
    return nan if data.true_features is None else summarise(measure_pca_recovery(data))


def _compute_mean(values: Tensor) -> float:
    return values.mean().item()


MEASURES: dict[str, Callable[[Snapshot], float]] = {
    "mig": lambda s: get_disentanglement(s).gap,
    "position_gap": lambda s: _get_factor_gap(s, "x position", "y position"),
    "size_gap": lambda s: _get_factor_gap(s, "size"),
    "angle_gap": lambda s: _get_factor_gap(s, "angle"),
    "recovered": lambda s: _summarise_recovery(s, compute_recovered_share),
    "pca_recovered": lambda s: _summarise_pca_recovery(s, compute_recovered_share),
    "best_cosine": lambda s: _summarise_recovery(s, _compute_mean),
    "pca_best_cosine": lambda s: _summarise_pca_recovery(s, _compute_mean),
    "firing_units": lambda s: _compute_mean(s.codes.count_nonzero(1).double()),
}
