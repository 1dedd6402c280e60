"""How a code dimension, or membership in a group, varies with each variable and each pixel.

Both are correlations with a signal that has one value for each example. A category enters as its
0/1 indicator. An example whose value is missing is left out of that variable's statistics.
"""

from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor

from aecore.analysis.codes import VALUES_PER_CHUNK, count_examples
from aecore.analysis.variables import Variable, list_variables, read_variable
from aecore.data import Dataset

MIN_RELATIVE_VARIANCE = 1e-10  # below this fraction of the mean square, a column is constant


class Term(NamedTuple):
    """A numeric variable, or the indicator of one category."""

    variable: Variable
    category: int | None = None

    @property
    def name(self) -> str:
        name, categories = self.variable.name, self.variable.categories
        return name if self.category is None else f"{name} = {categories[self.category]}"


class Sums(NamedTuple):
    """Sums over the examples for signals s and columns x. Each is float64 [signals, columns]."""

    n: Tensor
    s: Tensor
    ss: Tensor
    x: Tensor
    xx: Tensor
    sx: Tensor
    offset: Tensor  # the original value is offset + scale × x
    scale: Tensor


class GroupComparison(NamedTuple):
    """By column. The means are in the original units, and NaN if there is no value."""

    group_means: Tensor
    rest_means: Tensor
    effects: Tensor  # the difference of the means, in standard deviations of all examples


def list_terms(data: Dataset) -> list[Term]:
    """Return the terms that the results describe. For images, one column per pixel follows them."""
    variables = sorted(list_variables(data), key=lambda variable: variable.kind == "feature")
    return [
        Term(variable, category)
        for variable in variables
        for category in (range(len(variable.categories)) if variable.categories else [None])
    ]


def compute_correlations(data: Dataset, signals: Tensor) -> Tensor:
    """Return Pearson's r [signals, columns] for `signals` [examples, signals]; 0 if undefined."""
    sums = _compute_sums(data, signals, signals.mean(0))
    covariances = sums.sx / sums.n - sums.s * sums.x / sums.n**2
    deviations = _get_deviation(sums.n, sums.s, sums.ss) * _get_deviation(sums.n, sums.x, sums.xx)
    return torch.where(deviations > 0, covariances / deviations, 0).clamp(-1, 1)


def compare_group(data: Dataset, is_member: Tensor) -> GroupComparison:
    """Compare the examples that the boolean mask `is_member` selects with all others."""
    sums = Sums(*(tensor[0] for tensor in _compute_sums(data, is_member[:, None], torch.zeros(1))))
    has_both = (sums.s > 0) & (sums.s < sums.n)
    group = torch.where(sums.s > 0, sums.sx / sums.s, torch.nan)
    rest = torch.where(sums.s < sums.n, (sums.x - sums.sx) / (sums.n - sums.s), torch.nan)
    deviations = _get_deviation(sums.n, sums.x, sums.xx)
    effects = torch.where(has_both & (deviations > 0), (group - rest) / deviations, 0)
    return GroupComparison(
        sums.offset + sums.scale * group, sums.offset + sums.scale * rest, effects
    )


def _get_deviation(count: Tensor, total: Tensor, square_total: Tensor) -> Tensor:
    mean_square = square_total / count
    variance = mean_square - (total / count) ** 2
    return torch.where(variance > MIN_RELATIVE_VARIANCE * mean_square, variance, 0).sqrt()


def _compute_sums(data: Dataset, signals: Tensor, centre: Tensor) -> Sums:
    variables = (variable for variable in list_variables(data) if variable.kind != "feature")
    parts = [_sum_variable(data, variable, signals, centre) for variable in variables]
    parts.append(_sum_features(data, signals, centre))
    broadcast = (torch.broadcast_tensors(*part) for part in parts)
    return Sums(*(torch.cat(tensors, 1) for tensors in zip(*broadcast, strict=True)))


def _iterate_chunks(
    signals: Tensor, centre: Tensor, *blocks: Tensor
) -> Iterator[tuple[Tensor, ...]]:
    """Yield float64 rows of the centred signals, and the same rows of the stacked `blocks`."""
    chunk_size = max(VALUES_PER_CHUNK // 4 // max(signals.shape[1], blocks[0].shape[1]), 1)
    for block, block_signals in zip(blocks, signals.split(list(map(len, blocks))), strict=True):
        for s, x in zip(block_signals.split(chunk_size), block.split(chunk_size), strict=True):
            yield s.double() - centre, x.double()


def _sum_features(data: Dataset, signals: Tensor, centre: Tensor) -> Sums:
    schema, zero = data.schema, torch.zeros((), dtype=torch.float64)
    s_sum = ss_sum = x_sum = xx_sum = sx_sum = zero
    for s, x in _iterate_chunks(signals, centre, data.train, data.test):
        s_sum, ss_sum = s_sum + s.sum(0)[:, None], ss_sum + s.square().sum(0)[:, None]
        x_sum, xx_sum, sx_sum = x_sum + x.sum(0), xx_sum + x.square().sum(0), sx_sum + s.T @ x
    offset, scale = zero.new_tensor(schema.offset or 0), zero.new_tensor(schema.scale or 1)
    return Sums(zero + len(signals), s_sum, ss_sum, x_sum, xx_sum, sx_sum, offset, scale)


def _sum_variable(data: Dataset, variable: Variable, signals: Tensor, centre: Tensor) -> Sums:
    values = read_variable(data, variable, torch.arange(count_examples(data)))
    zero, column_count = values.new_zeros(()), len(variable.categories) or 1
    offset = zero if variable.categories else values.nanmean()
    n = s_sum = ss_sum = zero
    x_sum, xx_sum = values.new_zeros(column_count), values.new_zeros(column_count)
    sx_sum = values.new_zeros(column_count, signals.shape[1])
    for s, x in _iterate_chunks(signals, centre, values[:, None]):
        is_present = x.isfinite()
        s, x = s * is_present, torch.where(is_present, x - offset, 0)
        n, s_sum, ss_sum = n + is_present.sum(), s_sum + s.sum(0), ss_sum + s.square().sum(0)
        if variable.categories:
            categories = x[:, 0].long()
            counts = categories.bincount(is_present[:, 0].double(), column_count)
            x_sum, xx_sum = x_sum + counts, xx_sum + counts
            sx_sum.index_add_(0, categories, s)
        else:
            x_sum, xx_sum, sx_sum = x_sum + x.sum(), xx_sum + x.square().sum(), sx_sum + x.T @ s
    return Sums(n, s_sum[:, None], ss_sum[:, None], x_sum, xx_sum, sx_sum.T, offset, zero + 1)
