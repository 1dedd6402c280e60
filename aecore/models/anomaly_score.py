"""The anomaly score: how unlike the training data an example's residual and its code are.

    score = (Σⱼ (xⱼ − x̂ⱼ)² / σⱼ²  −  2 Σ log p(category)  +  (z − μ)ᵀ Σ⁻¹ (z − μ)) / term count

σⱼ, μ and Σ are measured on the training data, so a typical example scores 1 or less. The residual
alone misses an extreme example that lies near the learned surface; the code's distance finds it.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from math import prod
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from aecore.data.columns import count_columns
from aecore.models.memory import get_chunk_size
from aecore.models.network import Network
from aecore.randomness import create_generator

FIT_ROW_COUNT = 2000  # the statistics are fitted whenever a run is saved, so they must be cheap
SYNTHETIC_ROW_COUNT = 500
BATCH_SIZE = 512
MAX_COVARIANCE_SIZE = 64  # the dimensions of a larger code are treated as independent
# Each variance is raised by this fraction of the mean one, so that no constant feature dominates.
VARIANCE_FLOOR = 0.05
MIN_VARIANCE = 1e-6


class ScoreStatistics(NamedTuple):
    """All that the score needs of the training data. A run file stores it."""

    residual_scale: Tensor  # [features]: σ
    code_mean: Tensor  # [code size]
    code_whitening: Tensor  # [code size, code size], or its diagonal: ‖(z − μ) W‖² is the distance


class ScoreTerms(NamedTuple):
    output: Tensor  # [n, features]
    features: Tensor  # [n, features]; a categorical column's term is at its first feature
    code: Tensor  # [n]


def get_statistics_shapes(feature_count: int, code_size: int) -> list[tuple[int, ...]]:
    """The shape of each field of ScoreStatistics."""
    whitening = (code_size,) * (2 if code_size <= MAX_COVARIANCE_SIZE else 1)
    return [(feature_count,), (code_size,), whitening]


def fit_statistics(
    network: Network, depth: int, train: Tensor, labels: Tensor | None = None
) -> ScoreStatistics:
    """Measure the first `depth` layers of `network` on evenly spaced rows of `train`."""
    row_count = min(len(train), FIT_ROW_COUNT)
    rows = torch.arange(row_count) * len(train) // row_count
    x = train[rows]
    condition = network.infer_labels(x) if labels is None else labels[rows]
    z = network.encode(x, depth, condition)
    variances = (network.decode(z, depth, condition) - x).square().mean(0)
    if network.schema.kind == "images":  # with a σ of its own, a rarely lit pixel would dominate
        variances = variances.mean().expand_as(variances)
    return ScoreStatistics(_add_floor(variances).sqrt(), *_fit_code_distribution(z))


def estimate_statistics(network: Network, depth: int, squared_error: float) -> ScoreStatistics:
    """For a run file without statistics, from its recorded `squared_error` and without its data.

    All features get an equal share of the error. Independent unit Gaussians around the training
    mean, which match each column of a standardised table, stand in for the training rows.
    """
    mean, generator = network.weights["mean"], create_generator(0, "anomaly score")
    x = mean + torch.randn(SYNTHETIC_ROW_COUNT, len(mean), generator=generator)
    scale = _add_floor(torch.full_like(mean, squared_error / len(mean))).sqrt()
    return ScoreStatistics(scale, *_fit_code_distribution(network.encode(x, depth)))


def _add_floor(variances: Tensor) -> Tensor:
    return variances + VARIANCE_FLOOR * variances.mean() + MIN_VARIANCE


def _fit_code_distribution(z: Tensor) -> tuple[Tensor, Tensor]:
    mean = z.mean(0)
    centred = (z - mean).nan_to_num()
    if len(mean) > MAX_COVARIANCE_SIZE:
        return mean, _add_floor(centred.square().mean(0)).rsqrt()
    variances, axes = torch.linalg.eigh(centred.double().T @ centred.double() / len(z))
    return mean, (axes * _add_floor(variances).rsqrt()).float().contiguous()


@dataclass(frozen=True)
class AnomalyScorer:
    network: Network
    depth: int  # the number of encoder layers in use
    statistics: ScoreStatistics

    @property
    def term_count(self) -> int:
        return count_columns(self.network.schema) + prod(self.network.shapes[self.depth])

    def score_examples(self, x: Tensor) -> Tensor:
        """Return float32 scores [n]. Only an example that contains NaN has a non-finite one."""
        sums = [terms.features.sum(1) + terms.code for terms in self._iterate_terms(x)]
        maximum = torch.finfo(torch.float32).max
        scores = (torch.cat(sums)[: len(x)] / self.term_count).nan_to_num(maximum, maximum)
        return scores.masked_fill(x.isnan().any(1), torch.nan)

    def compute_terms(self, x: Tensor) -> ScoreTerms:
        """Return the terms that each example's score sums."""
        fields = zip(*self._iterate_terms(x), strict=True)
        return ScoreTerms(*(torch.cat(batches)[: len(x)] for batches in fields))

    def _iterate_terms(self, x: Tensor) -> Iterator[ScoreTerms]:
        # The rounding of a matrix product depends on its shape, so every batch is padded to one
        # size. An example's score is then independent of the examples that it is scored with.
        batch_size = get_chunk_size(self.network.shapes, BATCH_SIZE)
        for batch in x.split(batch_size):
            yield self._compute_batch_terms(F.pad(batch, (0, 0, 0, batch_size - len(batch))))

    def _compute_batch_terms(self, x: Tensor) -> ScoreTerms:
        network, (scale, code_mean, whitening) = self.network, self.statistics
        condition = network.infer_labels(x)
        z = network.encode(x, self.depth, condition)
        output = network.decode(z, self.depth, condition)
        terms = ((x - output) / scale).square()
        for column in network.schema.categorical_columns:
            one_hot, frequencies = x[:, column.features], network.weights["mean"][column.features]
            # An unknown category is as likely as in the training data, or as one unseen row.
            unknown_probability = max(1 - frequencies.sum().item(), 1 / network.schema.examples)
            known_probability = (one_hot * output[:, column.features]).sum(1).clamp(min=1e-30)
            probability = torch.where(one_hot.any(1), known_probability, unknown_probability)
            terms[:, column.features] = 0
            terms[:, column.start] = -2 * probability.log()
        centred = z - code_mean
        whitened = centred @ whitening if whitening.ndim == 2 else centred * whitening
        return ScoreTerms(output, terms, whitened.square().sum(1))
