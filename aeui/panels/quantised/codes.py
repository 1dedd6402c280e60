"""The tokenised examples, and each code's position and colour, for all panels of a codebook."""

import torch
from torch import Tensor

from aecore.analysis.codebook import CodebookUse, measure_codebook_use, sample_tokens
from aecore.data.pca import fit_stable_plane
from aecore.training.snapshot import Snapshot
from aeui.panels.base import cache_per_object

get_token_sample = cache_per_object(sample_tokens)


def is_quantised(snapshot: Snapshot) -> bool:
    return snapshot.config.quantised


def get_codebook(snapshot: Snapshot) -> Tensor:
    return snapshot.network.weights["codebook"]


@cache_per_object
def get_codebook_use(snapshot: Snapshot) -> CodebookUse:
    return measure_codebook_use(snapshot, get_token_sample(snapshot))


@cache_per_object
def get_token_axes(snapshot: Snapshot) -> Tensor:
    """Return the axes [token size, 2] of the plane on which tokens are drawn."""
    codebook = get_codebook(snapshot)
    if codebook.shape[1] <= 2:
        return torch.eye(codebook.shape[1], 2)
    return fit_stable_plane(codebook, codebook[:, :2])


@cache_per_object
def list_code_colours(snapshot: Snapshot) -> list[str]:
    """Return CSS colours. Nearby vectors get similar ones, and all suit dark text."""
    points = get_codebook(snapshot) @ get_token_axes(snapshot)
    x, y = (points - points.mean(0)).T
    radii, hues = _rank_values(x.hypot(y)), y.atan2(x).rad2deg() % 360
    if snapshot.config.token_size == 1:
        hues = 30 + 270 * _rank_values(x)
    return [
        f"oklch({0.81 - 0.12 * radius:.2f} {0.07 + 0.09 * radius:.2f} {hue:.0f})"
        for radius, hue in zip(radii.tolist(), hues.tolist(), strict=True)
    ]


def _rank_values(values: Tensor) -> Tensor:
    """Return each value's rank, scaled to [0, 1]."""
    return values.argsort().argsort() / (len(values) - 1)
