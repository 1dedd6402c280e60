"""Categorical columns. Each is one-hot in the input, and a softmax in the output."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor

from aecore.data.schema import CategoricalColumn


def split_features(x: Tensor, columns: Sequence[CategoricalColumn]) -> tuple[Tensor, list[Tensor]]:
    """Return the numeric features of `x`, and a [batch, categories] tensor for each column."""
    segments = _split_segments(x, columns)
    return torch.cat(segments[::2], 1), segments[1::2]


def apply_column_softmax(logits: Tensor, columns: Sequence[CategoricalColumn]) -> Tensor:
    """Turn each column's logits into probabilities. Numeric features are unchanged."""
    segments = _split_segments(logits, columns)
    segments[1::2] = [segment.softmax(1) for segment in segments[1::2]]
    return torch.cat(segments, 1)


def compute_column_cross_entropies(logits: Sequence[Tensor], x: Sequence[Tensor]) -> Tensor:
    """−log softmax(logits)[category], as [batch, columns]. It is 0 for an all-zero, unknown one."""
    pairs = zip(logits, x, strict=True)
    return -torch.stack([(scores.log_softmax(1) * one_hot).sum(1) for scores, one_hot in pairs], 1)


def _split_segments(x: Tensor, columns: Sequence[CategoricalColumn]) -> list[Tensor]:
    """Numeric segments, which may be empty, alternate with the categorical columns."""
    bounds = [bound for column in columns for bound in (column.start, column.features.stop)]
    return list(x.split([stop - start for start, stop in pairwise([0, *bounds, x.shape[1]])], 1))
