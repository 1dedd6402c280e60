"""Seeded random number generators. Sampling is on the CPU, so every device gets the same values."""

from zlib import crc32

import torch
from torch import Tensor

from aecore.vectorisation import apply_per_run


def create_generator(seed: int, *stream_key: str | int) -> torch.Generator:
    """Derive a generator from `seed` and `stream_key`, so a checkpoint needs no generator state."""
    return torch.Generator().manual_seed(crc32(repr((seed, *stream_key)).encode()))


@apply_per_run
def sample_normal_like(x: Tensor, generator: torch.Generator) -> Tensor:
    return torch.randn(x.shape, generator=generator).to(x.device, x.dtype)


@apply_per_run
def sample_uniform_like(x: Tensor, generator: torch.Generator) -> Tensor:
    return torch.rand(x.shape, generator=generator).to(x.device)
