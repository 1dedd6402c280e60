"""Vector quantisation: the code is a few tokens, each the nearest vector of a learned codebook."""

from math import log2

import torch
from torch import Tensor
from torch.nn import functional as F

from aecore.config.settings import Config

DISTANCES_PER_CHUNK = 2**22


def split_tokens(z: Tensor, token_size: int) -> Tensor:
    """[n, code size] → [n, tokens, token_size]. In a spatial code, a token is one position."""
    return z.unflatten(1, (token_size, -1)).transpose(1, 2)


def join_tokens(vectors: Tensor) -> Tensor:
    """The inverse of `split_tokens`."""
    return vectors.transpose(1, 2).flatten(1)


def find_tokens(z: Tensor, codebook: Tensor) -> Tensor:
    """The index of the nearest codebook vector for each token of `z`: int64 [n, tokens]."""
    codebook = codebook.detach()
    vectors, norms = split_tokens(z.detach(), codebook.shape[1]), codebook.square().sum(1)
    # ‖v − e‖² = ‖v‖² − 2 v·e + ‖e‖², whose first term is the same for every e.
    chunks = vectors.split(max(DISTANCES_PER_CHUNK // len(codebook) // max(len(z), 1), 1), dim=1)
    return torch.cat([(norms - 2 * chunk @ codebook.T).argmin(2) for chunk in chunks], 1)


def look_up_tokens(tokens: Tensor, codebook: Tensor) -> Tensor:
    """[n, tokens] → [n, code size]."""
    return join_tokens(F.embedding(tokens, codebook))


def quantise_code(z: Tensor, codebook: Tensor) -> Tensor:
    """The nearest code that tokens can express. It is differentiable in `codebook` only."""
    return look_up_tokens(find_tokens(z, codebook), codebook)


def count_bits(config: Config, code_size: int) -> float:
    """The bits that store one example's tokens."""
    return code_size // config.token_size * log2(config.codebook_size)
