"""How well the anomaly score detects a class, and the baselines to compare it with."""

from typing import NamedTuple

import torch
from torch import Tensor
lazy from sklearn.ensemble import IsolationForest
lazy from sklearn.metrics import roc_auc_score

from aecore.data import Dataset

FOREST_ROW_COUNT = 20_000  # each of its 100 trees samples 256 of them


class Detection(NamedTuple):
    auc: float
    precision: float  # NaN if nothing is flagged
    recall: float


def score_with_pca(data: Dataset, x: Tensor, code_size: int) -> Tensor:
    """The squared reconstruction error. It needs fewer components than features."""
    pca, size = data.pca, min(code_size, data.schema.features - 1)
    errors = ((pca.decode(pca.encode(rows, size)) - rows).square().sum(1) for rows in x.split(4096))
    return torch.cat(list(errors)).nan_to_num(torch.finfo(torch.float32).max)


def score_with_isolation_forest(data: Dataset, x: Tensor, seed: int = 0) -> Tensor:
    """scikit-learn's Isolation Forest at its defaults, fitted on the training split."""
    train = data.train[:: -(-len(data.train) // FOREST_ROW_COUNT)]
    forest = IsolationForest(random_state=seed).fit(train.numpy())
    return torch.from_numpy(-forest.score_samples(x.numpy()))


def compute_auc(scores: Tensor, is_anomaly: Tensor) -> float:
    """The probability that an anomaly scores higher than a normal example."""
    return float(roc_auc_score(is_anomaly.numpy(), scores.numpy()))


def measure_detection(scores: Tensor, is_anomaly: Tensor, flagged_count: int) -> Detection:
    """Flag the `flagged_count` highest scores. `is_anomaly` must have both values."""
    hit_count = is_anomaly[scores.topk(flagged_count, sorted=False).indices].sum()
    precision, recall = hit_count / flagged_count, hit_count / is_anomaly.sum()
    return Detection(compute_auc(scores, is_anomaly), precision.item(), recall.item())
