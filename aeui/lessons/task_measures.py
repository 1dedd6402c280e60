"""Measures of detection, inpainting, conditional generation and gradient estimation.

Each is NaN for a run to which it does not apply.
"""

from collections.abc import Callable
from functools import partial
from math import nan

import torch

from aecore.analysis.anomalies import compute_auc
from aecore.analysis.quality import MEASURE_NEIGHBOUR_COUNT, assess_codes
from aecore.randomness import create_generator
from aecore.training.snapshot import Snapshot
from aeui.panels.anomalies.comparison import submit_baselines
from aeui.panels.anomalies.holdout import find_holdout_mask
from aeui.panels.base import PanelContext, RunView, cache_per_object, is_autoencoder
from aeui.panels.variational.gradients import get_gradient_estimates

SAMPLE_COUNT, MAX_REFERENCE_COUNT = 500, 4000  # of `sample_accuracy`


@cache_per_object
def _compute_aucs(snapshot: Snapshot) -> tuple[float, ...]:
    """Return the AUCs on the test split of the run's score, of PCA and of Isolation Forest."""
    data = snapshot.data
    mask = find_holdout_mask(data, data.test_labels)
    if mask is None or not is_autoencoder(snapshot):
        return nan, nan, nan
    baselines = submit_baselines(PanelContext((RunView(snapshot),))).result()
    all_scores = snapshot.scorer.score_examples(data.test), *baselines.values()
    return tuple(compute_auc(scores, mask) for scores in all_scores)


def _compute_group_error(snapshot: Snapshot, is_held_out: bool) -> float:
    mask = find_holdout_mask(snapshot.data, snapshot.data.probe_labels)
    return nan if mask is None else snapshot.errors[mask == is_held_out].mean().item()


def _compute_code_accuracy(snapshot: Snapshot) -> float:
    return assess_codes(snapshot.data, snapshot.codes, snapshot.outputs).get("knn_accuracy", nan)


def _compute_sample_accuracy(snapshot: Snapshot) -> float:
    """Return the fraction of samples whose nearest training examples have the requested class."""
    data = snapshot.data
    if not (snapshot.config.conditional and snapshot.has_prior) or data.train_labels is None:
        return nan
    classes = data.train_labels.unique()
    labels = classes[torch.arange(SAMPLE_COUNT) % len(classes)]
    generator = create_generator(snapshot.config.seed, "class samples")
    samples = snapshot.decode(snapshot.sample_codes(SAMPLE_COUNT, generator, labels), labels)
    rows = slice(None, None, -(-len(data.train) // MAX_REFERENCE_COUNT))
    distances = torch.cdist(samples, data.train[rows])
    neighbour_count = min(MEASURE_NEIGHBOUR_COUNT, distances.shape[1])
    neighbours = distances.topk(neighbour_count, largest=False).indices
    return data.train_labels[rows][neighbours].mode(1).values.eq(labels).double().mean().item()


def _compute_variance(snapshot: Snapshot, estimator: str) -> float:
    if not snapshot.variational:
        return nan
    return float(getattr(get_gradient_estimates(snapshot), estimator).var())


MEASURES: dict[str, Callable[[Snapshot], float]] = {
    "auc": lambda snapshot: _compute_aucs(snapshot)[0],
    "pca_auc": lambda snapshot: _compute_aucs(snapshot)[1],
    "forest_auc": lambda snapshot: _compute_aucs(snapshot)[2],
    "holdout_error": partial(_compute_group_error, is_held_out=True),
    "normal_error": partial(_compute_group_error, is_held_out=False),
    "code_accuracy": _compute_code_accuracy,
    "sample_accuracy": _compute_sample_accuracy,
    "pathwise_variance": partial(_compute_variance, estimator="pathwise"),
    "score_variance": partial(_compute_variance, estimator="score"),
    "centred_score_variance": partial(_compute_variance, estimator="centred_score"),
}
