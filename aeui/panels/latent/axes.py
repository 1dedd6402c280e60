"""The axes of a linear map: a layer's dimensions, or its principal components."""

from math import prod

import torch
from torch import Tensor

from aecore.data.pca import PCA
from aecore.training.snapshot import Plane, Snapshot
from aeui.panels.base import cache_large_results
from aeui.panels.latent.examples import Scope, get_codes
from aeui.panels.style import format_dimension

MAX_COMPONENT_COUNT = 10


class AxisPlane(Plane):
    """Two chosen axes, which need not be orthogonal. A point maps to the nearest code to `mean`."""

    def __init__(self, mean: Tensor, axes: Tensor, offset: Tensor) -> None:
        self.size, self.centre, self.axes, self._offset = len(mean), mean, axes, offset

    def project_codes(self, codes: Tensor) -> Tensor:
        return super().project_codes(codes) + self._offset

    def unproject_points(self, points: Tensor) -> Tensor:
        inverse: Tensor = torch.linalg.pinv(self.axes, rtol=1e-3)
        return (points - self._offset) @ inverse + self.centre


def get_layer_size(snapshot: Snapshot, layer: int) -> int:
    return prod(snapshot.network.shapes[layer or snapshot.depth])


def get_layer_symbol(snapshot: Snapshot, layer: int) -> str:
    return "z" if (layer or snapshot.depth) == snapshot.network.depth else "h"


def list_axis_titles(snapshot: Snapshot, layer: int) -> dict[str, str]:
    """Return the axes that can be chosen, by key. A hidden layer offers its components only."""
    size, symbol = get_layer_size(snapshot, layer), get_layer_symbol(snapshot, layer)
    if size < 2:
        return {}
    titles = {f"pc{i + 1}": f"PC {i + 1}" for i in range(min(size, MAX_COMPONENT_COUNT))}
    dimension_count = size if not layer or size <= MAX_COMPONENT_COUNT else 0
    return titles | {f"z{i + 1}": format_dimension(i, symbol) for i in range(dimension_count)}


def resolve_axes(snapshot: Snapshot, layer: int, x: str, y: str) -> tuple[str, str] | None:
    """Return None for the default axes. A single choice is paired with another of its kind."""
    titles = list_axis_titles(snapshot, layer) if x or y else {}
    if x not in titles and y not in titles:
        return None
    chosen = x if x in titles else y
    other = next(key for key in titles if key != chosen and key[0] == chosen[0])
    return x if x in titles else other, y if y in titles else other


def create_axis_plane(snapshot: Snapshot, layer: int, keys: tuple[str, str], scope: Scope) -> Plane:
    """`scope` selects the examples that give the mean and the principal components."""
    codes = _get_fitted_codes(snapshot, layer, scope)
    mean, axes, offset = codes.mean(0), torch.zeros(codes.shape[1], 2), torch.zeros(2)
    for axis, key in enumerate(keys):
        if key.startswith("pc"):
            axes[:, axis] = _fit_components(snapshot, layer, scope)[int(key[2:]) - 1]
        else:
            dimension = int(key[1:]) - 1
            axes[dimension, axis], offset[axis] = 1, mean[dimension]
    return AxisPlane(mean, axes, offset)


def _get_fitted_codes(snapshot: Snapshot, layer: int, scope: Scope) -> Tensor:
    """A hidden layer, and codes that are too many to store, are represented by the sample."""
    if scope == "all" and (layer or get_codes(snapshot, scope).stored is None):
        scope = "sample"
    return get_codes(snapshot, scope, layer).map_codes(lambda codes: codes)


@cache_large_results
def _fit_components(snapshot: Snapshot, layer: int, scope: Scope) -> Tensor:
    """Each component's largest coefficient is positive, so that frames agree on its sign."""
    codes = _get_fitted_codes(snapshot, layer, scope)
    components = PCA(codes, codes[:0]).components[:MAX_COMPONENT_COUNT]
    return components * components.gather(1, components.abs().argmax(1, keepdim=True)).sign()
