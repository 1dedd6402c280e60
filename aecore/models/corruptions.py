"""Input corruptions. A denoising autoencoder encodes a corrupted x′ and must reconstruct x.

To add one, define a `Corruption` and list it in `CORRUPTIONS` under its `noise` setting value.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from aecore.data.schema import CategoricalColumn
from aecore.randomness import sample_normal_like, sample_uniform_like
from aecore.vectorisation import apply_per_run


class CorruptionContext(NamedTuple):
    """What a corruption may know of its input, besides the values."""

    unit_range: bool  # the values are in 0..1; otherwise they are standardised
    columns: Sequence[CategoricalColumn] = ()  # each is one-hot in its features
    shape: tuple[int, ...] = ()  # of one example
    patches_per_side: int = 4


# Returns a corrupted copy of its first argument. The second is the noise level.
type Corruption = Callable[[Tensor, float, CorruptionContext, torch.Generator], Tensor]


def add_gaussian_noise(
    x: Tensor, level: float, context: CorruptionContext, generator: torch.Generator
) -> Tensor:
    """x′ = x + ε, with ε ~ N(0, level²)."""
    return x.add(sample_normal_like(x, generator), alpha=level)


def mask_features(
    x: Tensor, level: float, context: CorruptionContext, generator: torch.Generator
) -> Tensor:
    """Set each feature to 0 with probability `level`, which makes a category unknown."""
    return x * (sample_uniform_like(x, generator) >= level)


def add_salt_and_pepper_noise(
    x: Tensor, level: float, context: CorruptionContext, generator: torch.Generator
) -> Tensor:
    """Set each feature to the minimum or the maximum, each with probability `level` / 2.

    A category has no extremes: it is drawn again, uniformly, with probability `level`.
    """
    minimum, maximum = (0.0, 1.0) if context.unit_range else (-2.0, 2.0)  # two standard deviations
    uniform = sample_uniform_like(x, generator)
    corrupted = torch.where(uniform < level, torch.where(uniform < level / 2, minimum, maximum), x)
    for column in context.columns:
        draw, count = uniform[:, column.start, None] / level, len(column.categories)
        one_hot = (draw * count).floor() == torch.arange(count, device=x.device)
        corrupted[:, column.features] = torch.where(draw < 1, one_hot, x[:, column.features])
    return corrupted


def mask_patches(
    x: Tensor, level: float, context: CorruptionContext, generator: torch.Generator
) -> Tensor:
    """Set a share `level` of each example's patches to 0."""
    return x.masked_fill(sample_patch_mask(x, level, context, generator), 0)


def sample_patch_mask(
    x: Tensor, level: float, context: CorruptionContext, generator: torch.Generator
) -> Tensor:
    """True for the hidden features. Every example has the same number of hidden patches."""
    patch_indices = assign_patches(x.shape[1], context)
    patch_count = int(patch_indices.max()) + 1
    ranks = torch.rand(x.shape[0], patch_count, generator=generator).argsort(1)
    return (ranks < round(level * patch_count)).index_select(1, patch_indices).to(x.device)


def assign_patches(feature_count: int, context: CorruptionContext) -> Tensor:
    """The patch of each feature: a square of an image in all channels, or a table's column."""
    if len(context.shape) == 3:
        channels, height, width = context.shape
        row_count, column_count = (min(context.patches_per_side, side) for side in (height, width))
        rows = torch.arange(height) * row_count // height
        columns = torch.arange(width) * column_count // width
        return (rows[:, None] * column_count + columns).flatten().repeat(channels)
    starts_patch = torch.ones(feature_count, dtype=torch.int64)
    for column in context.columns:
        starts_patch[column.start + 1 : column.features.stop] = 0
    return starts_patch.cumsum(0) - 1


CORRUPTIONS: dict[str, Corruption] = {
    "gaussian": add_gaussian_noise,
    "masking": mask_features,
    "salt-and-pepper": add_salt_and_pepper_noise,
    "patches": mask_patches,
}


@apply_per_run
def corrupt_input(
    x: Tensor, kind: str, level: float, context: CorruptionContext, generator: torch.Generator
) -> Tensor:
    """Apply `CORRUPTIONS[kind]`. If `level` is 0, return `x` and leave `generator` unchanged."""
    return CORRUPTIONS[kind](x, level, context, generator) if level else x
