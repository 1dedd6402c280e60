"""The samples of a flow, against those of a Gaussian that is fitted to the same codes."""

from math import nan, sqrt
from typing import Literal, NamedTuple

import torch
from torch import Tensor

from aecore.analysis.geometry import MAX_REFERENCE_CODES, SAMPLE_COUNT, find_holes
from aecore.data import Dataset
from aecore.randomness import create_generator
from aecore.training.snapshot import Snapshot

type Sampler = Literal["flow", "gaussian"]

AGREEMENT_NEIGHBOUR_COUNT = 10
MAX_REFERENCE_EXAMPLES = 4000
MAX_INTEGRATED_VALUES = 2**17  # samples × code size: a flow returns every step of their paths


class Samples(NamedTuple):
    codes: Tensor
    labels: Tensor | None  # None unless the model is conditional


class SamplerQuality(NamedTuple):
    agreement: float  # see compute_class_agreement; NaN without labels
    hole_fraction: float  # see geometry.find_holes
    test_hole_fraction: float  # of the probe's codes: 5%, unless they are few or tied


def select_training_rows(data: Dataset, max_count: int) -> Tensor:
    """Return a fixed random subset. An even spacing could miss a periodic class."""
    return torch.randperm(len(data.train), generator=create_generator(0, "reference"))[:max_count]


def _project_codes(snapshot: Snapshot, z: Tensor) -> Tensor:
    return snapshot.network.get_bottleneck(snapshot.stage).project_code(snapshot.network, z)


def encode_training_examples(snapshot: Snapshot) -> Tensor:
    """The codes of the examples `select_training_rows(data, MAX_REFERENCE_CODES)`.

    They are what the flow is fitted to: the encoder's outputs, before sampling or quantisation.
    """
    data = snapshot.data
    rows = select_training_rows(data, MAX_REFERENCE_CODES)
    labels = None if data.train_labels is None else data.train_labels[rows]
    encode = snapshot.network.encode_continuous if snapshot.config.quantised else snapshot.encode
    return encode(data.train[rows], labels)


def sample_labels(snapshot: Snapshot, count: int) -> Tensor | None:
    """Draw classes with the training frequencies, if the model is conditional."""
    labels = snapshot.data.train_labels
    if labels is None or not snapshot.config.conditional:
        return None
    return labels[torch.randint(len(labels), (count,), generator=create_generator(0, "classes"))]


def sample_fitted_gaussian(codes: Tensor, count: int, generator: torch.Generator) -> Tensor:
    """Draw from the Gaussian with the mean and the full covariance of `codes`.

    A Gaussian combination of the centred codes has that covariance, even if it is singular.
    """
    mean = codes.mean(0)
    coefficients = torch.randn(count, len(codes), generator=generator)
    return mean + coefficients @ (codes - mean) / sqrt(max(len(codes) - 1, 1))


def draw_samples(snapshot: Snapshot, sampler: Sampler, count: int, codes: Tensor) -> Samples:
    """Use the same noise at every step. `codes` are `encode_training_examples(snapshot)`."""
    generator, labels = create_generator(0, f"{sampler} samples"), sample_labels(snapshot, count)
    if sampler == "gaussian":
        z = sample_fitted_gaussian(codes, count, generator)
        return Samples(_project_codes(snapshot, z), labels)
    chunks = [
        snapshot.sample_codes(len(rows), generator, None if labels is None else labels[rows])
        for rows in torch.arange(count).split(max(MAX_INTEGRATED_VALUES // snapshot.code_size, 1))
    ]
    return Samples(torch.cat(chunks), labels)


def compute_class_agreement(x: Tensor, data: Dataset) -> float:
    """The share of a row's nearest training examples that have their commonest class, on average.

    It is 1 if the neighbours of every row are of one class, and NaN if `data` has no labels.
    """
    if data.train_labels is None:
        return nan
    rows = select_training_rows(data, MAX_REFERENCE_EXAMPLES)
    centred = x - data.mean
    # Squared distances minus ‖x‖², which is constant in a row and so keeps the order.
    blocks = (data.train[block] - data.mean for block in rows.split(500))
    distances = torch.cat([b.square().sum(1) - 2 * centred @ b.T for b in blocks], 1)
    nearest = distances.topk(min(AGREEMENT_NEIGHBOUR_COUNT, len(rows)), largest=False).indices
    labels = data.train_labels[rows][nearest]
    return (labels == labels.mode(1, keepdim=True).values).double().mean().item()


def measure_test_agreement(data: Dataset) -> float:
    """The class agreement of real examples, to compare samples with."""
    return compute_class_agreement(data.probe, data)


def assess_sampler(snapshot: Snapshot, sampler: Sampler) -> SamplerQuality:
    """Measure SAMPLE_COUNT samples. For "flow", the snapshot must be in its flow stage."""
    data, codes = snapshot.data, encode_training_examples(snapshot)
    z, labels = draw_samples(snapshot, sampler, SAMPLE_COUNT, codes)
    reference_codes, test_codes = _project_codes(snapshot, codes), snapshot.codes
    in_hole = find_holes(torch.cat([z, test_codes]), reference_codes, test_codes).double()
    hole_fractions = (part.mean().item() for part in in_hole.split([len(z), len(test_codes)]))
    return SamplerQuality(
        compute_class_agreement(snapshot.decode(z, labels), data), *hole_fractions
    )


def fit_discriminant_axes(codes: Tensor, labels: Tensor, anchor: Tensor) -> Tensor:
    """Return the axes [code size, 2] along which the classes are best separated (Fisher's LDA).

    Within their plane, they are rotated to resemble `anchor` [n, 2], another embedding of `codes`,
    so that they do not flip from frame to frame.
    """
    centred = (codes - codes.mean(0)).double()
    variances, directions = torch.linalg.eigh(centred.T @ centred / len(codes))
    whitening = directions * variances.clamp(min=1e-6 * variances[-1].item() + 1e-30).rsqrt()
    white, counts = centred @ whitening, labels.bincount().clamp(min=1)
    sums = white.new_zeros(len(counts), white.shape[1]).index_add(0, labels, white)
    plane = torch.linalg.eigh(sums.T @ (sums / counts[:, None])).eigenvectors[:, -2:]
    u, _, vh = torch.linalg.svd((white @ plane).T @ anchor.double())
    return (whitening @ plane @ u @ vh).float()
