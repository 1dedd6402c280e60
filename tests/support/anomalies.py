"""Anomaly detection tasks on real data, for tests and benchmarks."""

from typing import NamedTuple

import numpy as np
import torch
from sklearn import datasets
from torch import Tensor

from aecore import Config, load_data, train
from aecore.analysis.anomalies import compute_auc, score_with_isolation_forest, score_with_pca
from aecore.data.dataset import Dataset, make_data
from aecore.randomness import create_generator

# scikit-learn's tables, with the classes that are the anomaly in turn.
BUNDLED_TABLES = {"breast_cancer": [0], "wine": range(3), "iris": range(3), "digits": range(10)}


class Aucs(NamedTuple):
    autoencoder: float
    pca: float
    isolation_forest: float


def load_bundled_table(name: str) -> tuple[np.ndarray, np.ndarray]:
    return getattr(datasets, f"load_{name}")(return_X_y=True)


def split_table(values: np.ndarray, is_anomaly: np.ndarray) -> tuple[Dataset, Tensor]:
    """Train on 80% of the normal rows. Return the data, and which test rows are anomalies."""
    normal, anomalous = (torch.tensor(values[mask]).double() for mask in (~is_anomaly, is_anomaly))
    normal = normal[torch.randperm(len(normal), generator=create_generator(0, "split"))]
    train_count = len(normal) * 4 // 5
    test = torch.cat([normal[train_count:], anomalous])
    schema = {"name": "table", "kind": "table", "shape": values.shape[1:]}
    data = make_data(normal[:train_count], test, standardise=True, **schema)
    return data, torch.arange(len(test)) >= len(normal) - train_count


def split_digits(digit: int) -> tuple[Dataset, Tensor]:
    data = load_data("digits", holdout_classes=[str(digit)])
    assert data.test_labels is not None
    return data, data.test_labels == digit


def measure_aucs(data: Dataset, is_anomaly: Tensor) -> Aucs:
    run = train(Config.preset("deep"), data, progress=False)
    all_scores = (
        run.snapshot.scorer.score_examples(data.test),
        score_with_pca(data, data.test, run.config.latent),
        score_with_isolation_forest(data, data.test),
    )
    return Aucs(*(compute_auc(scores, is_anomaly) for scores in all_scores))
