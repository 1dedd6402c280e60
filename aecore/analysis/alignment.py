"""Similarity measures and Procrustes alignment for two codes of the same items."""

from dataclasses import dataclass

import torch
from torch import Tensor

from aecore.errors import LabError

NEIGHBOUR_COUNT = 10
MAX_QUERY_COUNT = 2000  # neighbours are searched among all items, for at most this many


@dataclass(frozen=True)
class Comparison:
    cka: float  # linear centred kernel alignment: 1 for the same geometry
    neighbour_overlap: float  # the fraction of an item's nearest neighbours common to both codes
    procrustes_error: float  # the residual of the best similarity transform: 0 to 1


def compare(a: Tensor, b: Tensor, neighbours: int = NEIGHBOUR_COUNT) -> Comparison:
    """Compare two codes, [n, size] each, of the same n items. Their sizes may differ."""
    a, b = (torch.as_tensor(codes).detach().double() for codes in (a, b))
    if a.ndim != 2 or b.ndim != 2 or len(a) != len(b) or len(a) < 2:
        raise LabError(
            f"Invalid code shapes {list(a.shape)} and {list(b.shape)}: expected [n, size] for "
            "both, with the same n of at least 2."
        )
    if not (a.isfinite().all() and b.isfinite().all()):
        raise LabError("Invalid codes: expected finite values, got NaN or infinity.")
    a, b = normalise_codes(a), normalise_codes(b)
    cross_covariance = a.T @ b
    normaliser = (a.T @ a).norm() * (b.T @ b).norm()
    overlap = compute_neighbour_overlap(
        find_nearest_neighbours(a, neighbours), find_nearest_neighbours(b, neighbours)
    )
    return Comparison(
        cka=(cross_covariance.square().sum() / normaliser).item() if normaliser else 0.0,
        neighbour_overlap=overlap.mean().item(),
        procrustes_error=max(1 - torch.linalg.svdvals(cross_covariance).sum().item() ** 2, 0.0),
    )


def normalise_codes(codes: Tensor) -> Tensor:
    """Centred, with a total sum of squares of 1. A constant code becomes all zeros."""
    centred = codes - codes.mean(0)
    return centred / centred.norm().clamp(min=1e-30)


def find_nearest_neighbours(codes: Tensor, count: int = NEIGHBOUR_COUNT) -> Tensor:
    """The row indices of each item's nearest other items, nearest first."""
    chunks = []
    for query_indices in torch.arange(0, len(codes), -(-len(codes) // MAX_QUERY_COUNT)).split(250):
        # Squared distances minus ‖query‖², which is constant in a row and so keeps the order.
        distances = codes.square().sum(1) - 2 * codes[query_indices] @ codes.T
        distances[torch.arange(len(query_indices)), query_indices] = torch.inf
        chunks.append(distances.topk(min(count, len(codes) - 1), largest=False).indices)
    return torch.cat(chunks)


def compute_neighbour_overlap(a: Tensor, b: Tensor) -> Tensor:
    """For each item, the fraction of its neighbour indices that are in both `a` and `b`."""
    return (a[:, :, None] == b[:, None, :]).any(2).double().mean(1)


class Alignment:
    """The translation, rotation, reflection and scaling that best align `points` to `reference`."""

    def __init__(self, points: Tensor, reference: Tensor) -> None:
        u, _, vh = torch.linalg.svd(normalise_codes(points).T @ normalise_codes(reference))
        self._rotation, self._centre = u @ vh, points.mean(0)
        # Scale to unit RMS radius: the least-squares scale of an unrelated code is near zero.
        self._scale = (points - self._centre).square().sum(1).mean().sqrt().clamp(min=1e-12)

    def transform(self, points: Tensor) -> Tensor:
        return (points - self._centre) @ self._rotation / self._scale

    def inverse_transform(self, aligned_points: Tensor) -> Tensor:
        return aligned_points * self._scale @ self._rotation.T + self._centre
