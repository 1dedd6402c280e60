"""Any embedding of a dataset's probe, in the form in which embeddings are compared."""

from functools import cached_property

import torch
from torch import Tensor

from aecore.analysis.alignment import Alignment, find_nearest_neighbours, normalise_codes
from aecore.analysis.quality import assess_neighbours
from aecore.data import Dataset
from aecore.training.snapshot import Plane

MAX_UNREDUCED_SIZE = 1024
OUTLIER_FRACTION = 0.01  # of the points at each end of an axis
MAX_OUTLIER_DISTANCE = 0.2  # beyond the other points, as a fraction of their extent


class Space:
    """It does not reference `data`, so it can be cached for the dataset's lifetime."""

    def __init__(self, codes: Tensor, data: Dataset, description: str = "") -> None:
        self.size, self.description = codes.shape[1], description
        self.codes = _reduce_to_rank(codes.nan_to_num(0, 0, 0))
        self.labels = data.probe_labels
        self.plane = Plane(self.codes, data)
        self._measures: dict[str, float] | None = None

    @cached_property
    def neighbours(self) -> Tensor:
        return find_nearest_neighbours(normalise_codes(self.codes))

    def get_measures(self, data: Dataset) -> dict[str, float]:
        """Return the measures that need no decoder."""
        if self._measures is None:
            self._measures = assess_neighbours(data, self.codes)
        return self._measures


def _reduce_to_rank(codes: Tensor) -> Tensor:
    """Return coordinates with the same distances, in at most as many columns as there are rows."""
    if codes.shape[1] <= max(len(codes), MAX_UNREDUCED_SIZE):
        return codes
    return torch.linalg.qr((codes - codes.mean(0)).T, mode="r").R.T.contiguous()


class SquareView:
    """`points` [n, 2], rotated and mirrored to match `reference`, and fitted to [-1, 1]².

    Both axes have one scale. Far outliers do not set it: they are moved to the square's edge.
    """

    def __init__(self, points: Tensor, reference: Tensor) -> None:
        self._alignment = Alignment(points, reference)
        aligned = self._alignment.transform(points)
        low, high = aligned.quantile(torch.tensor([OUTLIER_FRACTION, 1 - OUTLIER_FRACTION]), 0)
        margin = MAX_OUTLIER_DISTANCE * (high - low).max()
        is_inlier = ((aligned >= low - margin) & (aligned <= high + margin)).all(1)
        if not (margin > 0 and is_inlier.any()):  # nearly all points coincide
            is_inlier[:] = True
        low, high = aligned[is_inlier].aminmax(dim=0)
        self._centre, self._radius = (low + high) / 2, ((high - low).max() / 2).clamp(min=1e-6)
        scaled = (aligned - self._centre) / self._radius
        self.points = scaled.clamp(-1, 1)
        self.outlier_count = int((scaled.abs() > 1.001).any(1).sum())

    def inverse_transform(self, positions: Tensor) -> Tensor:
        return self._alignment.inverse_transform(positions * self._radius + self._centre)
