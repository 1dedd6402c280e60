"""Finding examples: by name, and inside a polygon."""

import numpy as np
import torch
from torch import Tensor

from aecore.analysis.codes import count_examples
from aecore.data import Dataset


def find_points_in_polygon(points: Tensor, vertices: Tensor) -> Tensor:
    """Return a mask of the `points` [n, 2] inside the closed polygon, by the even-odd rule."""
    x, y = points.numpy().T
    (left, bottom), (right, top) = vertices.amin(0).tolist(), vertices.amax(0).tolist()
    candidates = np.flatnonzero((x >= left) & (x <= right) & (y >= bottom) & (y <= top))
    # In the order of y, the points whose horizontal ray can cross an edge are one slice.
    candidates = candidates[y[candidates].argsort()]
    x, y = x[candidates].astype(np.float64), y[candidates].astype(np.float64)
    is_inside = np.zeros(len(candidates), dtype=bool)
    for (x0, y0), (x1, y1) in zip(vertices.tolist(), vertices.roll(1, 0).tolist(), strict=True):
        if y0 != y1:
            rows = slice(*y.searchsorted(sorted((y0, y1))))
            is_inside[rows] ^= x[rows] < x0 + (y[rows] - y0) * (x1 - x0) / (y1 - y0)
    mask = torch.zeros(len(points), dtype=torch.bool)
    mask[candidates[is_inside]] = True
    return mask


class NameIndex:
    """A case-insensitive substring search over the names of all examples."""

    def __init__(self, data: Dataset) -> None:
        names = data.list_example_names(torch.arange(count_examples(data)))
        self._names = np.array([name.casefold() for name in names], dtype=np.dtypes.StringDType())

    def find_examples(self, query: str) -> Tensor:
        """Return the matches: an equal name first, then names that start with `query`."""
        query = query.strip().casefold()
        offsets = np.strings.find(self._names, query)
        matches = np.flatnonzero(offsets >= 0)
        ranks = (offsets[matches] > 0).astype(np.int8) + (self._names == query)[matches] * -1
        return torch.from_numpy(matches[ranks.astype(np.int8).argsort(stable=True)])
