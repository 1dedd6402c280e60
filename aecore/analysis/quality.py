"""Measures of a code's quality, computed identically for every run."""

from math import sqrt
from weakref import WeakKeyDictionary

import torch
from torch import Tensor

from aecore.analysis.alignment import find_nearest_neighbours, normalise_codes
from aecore.analysis.dictionary import (
    can_measure_recovery,
    compute_recovered_share,
    measure_recovery,
)
from aecore.analysis.disentanglement import measure_disentanglement
from aecore.data import Dataset
from aecore.models import losses
from aecore.models.quantisation import count_bits, find_tokens
from aecore.training.records import find_active_units
from aecore.training.snapshot import Snapshot

MEASURE_NEIGHBOUR_COUNT = 5  # for both k-NN accuracy and trustworthiness

MEASURE_LABELS = {
    "test_error": "Test error",
    "noisy_error": "Error on noisy inputs",  # only of a sweep over noise_level
    "knn_accuracy": f"{MEASURE_NEIGHBOUR_COUNT}-NN accuracy",
    "trustworthiness": "Trustworthiness",
    "sparsity": "Sparsity (Hoyer)",
    "kl": "KL (nats)",
    "active_units": "Active units",
    "bits": "Bits per example",
    "used_codes": "Codebook vectors in use",
    "mig": "Mutual information gap",
    "recovered_share": "Planted features recovered",
    "accuracy": "Classifier accuracy",
    "seconds": "Training time (s)",
}

_probe_distances: WeakKeyDictionary[Dataset, Tensor] = WeakKeyDictionary()


def get_measure_label(name: str) -> str:
    return MEASURE_LABELS.get(name, name.replace("_", " ").capitalize())


def assess(snapshot: Snapshot) -> dict[str, float]:
    """Every applicable measure, on the probe, except `seconds`, which only a `Run` has."""
    data, codes = snapshot.data, snapshot.codes
    measures = assess_codes(data, codes, snapshot.outputs)
    if snapshot.variational:
        measures["kl"] = losses.compute_gaussian_kl(*snapshot.posterior).sum().item()
        measures["active_units"] = int(find_active_units(codes).sum())
    if snapshot.config.quantised:
        measures["bits"] = count_bits(snapshot.config, snapshot.code_size)
        tokens = find_tokens(codes, snapshot.network.weights["codebook"])
        measures["used_codes"] = len(tokens.unique())
    if data.factors and codes.shape[1] > 1:
        measures["mig"] = measure_disentanglement(snapshot).gap
    if can_measure_recovery(snapshot):
        measures["recovered_share"] = compute_recovered_share(measure_recovery(snapshot))
    if snapshot.stage.supervised and data.probe_labels is not None:
        predictions = snapshot.network.class_scores(codes).argmax(1)
        measures["accuracy"] = predictions.eq(data.probe_labels).double().mean().item()
        del measures["test_error"]  # the decoder is untrained, or no longer matches the encoder
    return measures


def assess_codes(data: Dataset, codes: Tensor, outputs: Tensor) -> dict[str, float]:
    """The measures that need only the probe's codes and reconstructions, as for PCA."""
    measures = {"test_error": losses.compute_squared_error(outputs, data.probe).item()}
    return measures | assess_neighbours(data, codes) | {"sparsity": compute_hoyer_sparsity(codes)}


def assess_neighbours(data: Dataset, codes: Tensor) -> dict[str, float]:
    """The measures that need only the probe's codes, as for t-SNE."""
    if len(codes) <= 2:
        return {}
    if data not in _probe_distances:
        _probe_distances[data] = _compute_distances(data.probe)
    neighbours, measures = _find_code_neighbours(codes), {}
    if data.probe_labels is not None:
        measures["knn_accuracy"] = _compute_knn_accuracy(neighbours, data.probe_labels)
    measures["trustworthiness"] = _compute_trustworthiness(_probe_distances[data], neighbours)
    return measures


def compute_hoyer_sparsity(codes: Tensor) -> float:
    """Hoyer's (√n − ‖z‖₁/‖z‖₂) / (√n − 1), averaged over the items.

    0 when all n units are equally active, 1 when at most one is. A code of one unit counts as 0.
    """
    sqrt_unit_count = sqrt(codes.shape[1])
    ratio = (codes.double().abs().sum(1) / codes.double().norm(dim=1)).nan_to_num(1.0)
    return (
        (sqrt_unit_count - ratio.mean().item()) / (sqrt_unit_count - 1)
        if sqrt_unit_count > 1
        else 0.0
    )


def _find_code_neighbours(codes: Tensor) -> Tensor:
    # Trustworthiness is defined for fewer neighbours than half of the items.
    return find_nearest_neighbours(
        normalise_codes(codes), min(MEASURE_NEIGHBOUR_COUNT, (len(codes) - 1) // 2)
    )


def _compute_distances(x: Tensor) -> Tensor:
    centred = normalise_codes(x)
    return torch.cdist(centred, centred).fill_diagonal_(torch.inf)


def _compute_knn_accuracy(neighbours: Tensor, labels: Tensor) -> float:
    """The fraction of items whose label is their neighbours' mode; the lowest, in a tie."""
    return (labels[neighbours].mode(1).values == labels).double().mean().item()


def _compute_trustworthiness(distances: Tensor, neighbours: Tensor) -> float:
    """1 − 2 / (nk(2n − 3k − 1)) × Σ max(rank − k, 0), ranking the code's neighbours by input."""
    n, k = neighbours.shape
    # Counting the closer items gives only the required ranks, much faster than sorting every row.
    neighbour_distances = distances.gather(1, neighbours).numpy()
    ranks = 1 + (distances.numpy()[:, None, :] < neighbour_distances[:, :, None]).sum(2)
    return 1 - 2 * int((ranks - k).clip(min=0).sum()) / (n * k * (2 * n - 3 * k - 1))
