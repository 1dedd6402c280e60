"""t-SNE, on a background thread. It is fitted to a sample, and other examples are interpolated."""

import weakref
from concurrent.futures import Future, ThreadPoolExecutor

import torch
from torch import Tensor

from aecore.analysis.baselines import fit_tsne
from aecore.training.snapshot import Snapshot
from aeui.panels.base import cache_per_object
from aeui.panels.latent.examples import Scope, get_codes, get_example_indices

INTERPOLATION_NEIGHBOUR_COUNT = 4
INTERPOLATION_CHUNK_SIZE = 1024

_tsne_executor = ThreadPoolExecutor(1, "t-SNE", torch.set_num_threads, (1,))


@cache_per_object
def submit_tsne(snapshot: Snapshot, scope: Scope, layer: int) -> Future[Tensor]:
    snapshot_reference = weakref.ref(snapshot)
    count = len(get_example_indices(snapshot.data, scope))

    def compute_if_displayed() -> Tensor:
        displayed = snapshot_reference()
        return _compute_tsne(displayed, scope, layer) if displayed else torch.zeros(count, 2)

    return _tsne_executor.submit(compute_if_displayed)


def _compute_tsne(snapshot: Snapshot, scope: Scope, layer: int) -> Tensor:
    sample = get_codes(snapshot, "sample" if scope == "all" else scope, layer)
    fitted_codes = sample.map_codes(lambda codes: codes)
    fitted_points = fit_tsne(fitted_codes)
    if len(fitted_codes) == len(get_example_indices(snapshot.data, scope)):
        return fitted_points

    def interpolate_chunk(codes: Tensor) -> Tensor:
        parts = codes.split(INTERPOLATION_CHUNK_SIZE)
        return torch.cat([interpolate_points(part, fitted_codes, fitted_points) for part in parts])

    points = get_codes(snapshot, scope, layer).map_codes(interpolate_chunk)
    points[sample.indices] = fitted_points
    return points


def interpolate_points(codes: Tensor, fitted_codes: Tensor, fitted_points: Tensor) -> Tensor:
    """Return a weighted mean of the points of the nearest fitted codes.

    A neighbour that lies far from the nearest one on the map has almost no weight, so no example
    falls into the gap between two clusters.
    """
    centre = fitted_codes.mean(0)
    all_distances = torch.cdist(codes - centre, fitted_codes - centre)
    distances, neighbours = all_distances.topk(INTERPOLATION_NEIGHBOUR_COUNT, largest=False)
    points = fitted_points[neighbours]
    map_distances = (points - points[:, :1]).norm(dim=2)
    weights = 1 / (distances.clamp(min=1e-12) * (1 + (map_distances / 3) ** 4))
    return (points * (weights / weights.sum(1, keepdim=True))[..., None]).sum(1)
