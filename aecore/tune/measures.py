"""Each goal's measure of a snapshot, on the test split of the snapshot's dataset.

None of them depends on the loss, so runs with different β, noise or penalties are comparable.
"""

from collections.abc import Callable
from math import nan

import torch
from torch import Tensor

from aecore.analysis.anomalies import compute_auc
from aecore.analysis.generation import sample_labels, select_training_rows
from aecore.analysis.quality import MEASURE_NEIGHBOUR_COUNT
from aecore.data import Dataset
from aecore.data.columns import list_columns
from aecore.data.dataset import PROBE_SIZE
from aecore.randomness import create_generator
from aecore.training.snapshot import Snapshot
from aecore.tune.goals import GoalName

MAX_REFERENCE_COUNT = 2000  # training examples, among which neighbours are searched
SAMPLE_COMPONENT_COUNT = 32  # samples are compared on this many principal components
CHUNK_SIZE = 250


def measure_kept_share(snapshot: Snapshot) -> float:
    """1 − Σ‖x − x̂‖² / Σ‖x − training mean‖²."""
    data, error, variation = snapshot.data, 0.0, 0.0
    for rows in torch.arange(len(data.test)).split(CHUNK_SIZE):
        x, labels = data.test[rows], None if data.test_labels is None else data.test_labels[rows]
        error += (snapshot.reconstruct(x, labels) - x).square().sum().item()
        variation += (x - data.mean).square().sum().item()
    return 1 - error / variation if variation else nan


def measure_knn_accuracy(snapshot: Snapshot) -> float:
    """Classify each example by the nearest training codes. Held-out classes are not counted."""
    data = snapshot.data
    assert data.train_labels is not None and data.test_labels is not None
    is_known = ~find_held_out_examples(data)
    rows = select_training_rows(data, MAX_REFERENCE_COUNT)
    reference, labels = snapshot.encode(data.train[rows]), data.train_labels[rows]
    if not (reference.isfinite().all() and is_known.any()):
        return nan
    centre, count = reference.mean(0), min(MEASURE_NEIGHBOUR_COUNT, len(rows))
    predictions = []
    for x in data.test[is_known].split(CHUNK_SIZE):
        distances = torch.cdist(snapshot.encode(x) - centre, reference - centre)
        predictions.append(labels[distances.topk(count, largest=False).indices].mode(1).values)
    return torch.cat(predictions).eq(data.test_labels[is_known]).double().mean().item()


def measure_sample_score(snapshot: Snapshot) -> float:
    """`compute_sample_score` of draws from the prior, on the leading principal components."""
    data, generator = snapshot.data, create_generator(0, "tuning samples")
    real = data.test[~find_held_out_examples(data)]
    if len(real) < 2:
        return nan
    real = real[torch.randperm(len(real), generator=generator)[:PROBE_SIZE]]
    count = PROBE_SIZE // len(real) * len(real)  # a small split is compared with several draws
    labels, chunks = sample_labels(snapshot, count), []
    for rows in torch.arange(count).split(CHUNK_SIZE):
        condition = None if labels is None else labels[rows]
        x = snapshot.decode(snapshot.sample_codes(len(rows), generator, condition), condition)
        chunks.append(data.pca.encode(x, SAMPLE_COMPONENT_COUNT))
    return compute_sample_score(torch.cat(chunks), data.pca.encode(real, SAMPLE_COMPONENT_COUNT))


def compute_sample_score(samples: Tensor, real: Tensor) -> float:
    """The harmonic mean of precision and coverage, for draws of `len(real)` samples each.

    Each real example has a ball that reaches its 5th nearest neighbour. Precision is the share of
    the samples that are in a ball, and coverage is the share of the balls that contain a sample.
    """
    if not samples.isfinite().all():
        return nan
    neighbour_count = min(MEASURE_NEIGHBOUR_COUNT, len(real) - 1)
    radii = torch.cdist(real, real).topk(neighbour_count + 1, largest=False).values[:, -1]
    is_inside = (torch.cdist(samples, real) <= radii).view(-1, len(real), len(real))
    precision, coverage = (is_inside.any(dim).double().mean().item() for dim in (2, 1))
    return 2 * precision * coverage / (precision + coverage) if precision else 0.0


def measure_auc(snapshot: Snapshot) -> float:
    """Detect the held-out classes. Without any, as in a validation split, detect splices."""
    data = snapshot.data
    x, is_anomaly = data.test, find_held_out_examples(data)
    if not has_real_anomalies(data):
        x = torch.cat([data.probe, splice_examples(data)])
        is_anomaly = torch.arange(len(x)) >= len(data.probe)
    if not snapshot.encode(data.probe).isfinite().all():
        return nan
    return compute_auc(snapshot.scorer.score_examples(x), is_anomaly)


def find_held_out_examples(data: Dataset) -> Tensor:
    """Return the mask of the test examples whose class has no training example."""
    if data.train_labels is None or data.test_labels is None:
        return torch.zeros(len(data.test), dtype=torch.bool)
    return ~torch.isin(data.test_labels, data.train_labels)


def has_real_anomalies(data: Dataset) -> bool:
    return 0 < int(find_held_out_examples(data).sum()) < len(data.test)


def splice_examples(data: Dataset) -> Tensor:
    """Return synthetic anomalies: probe examples, each with half of its values from another one.

    Every value is ordinary, so only a model of how values occur together can detect them. The half
    is a random set of a table's columns, or an image's pixels on one side of its centre.
    """
    schema, generator = data.schema, create_generator(0, "splices")
    rows = torch.arange(max(PROBE_SIZE // len(data.probe), 1) * len(data.probe)) % len(data.probe)
    offsets = torch.randint(1, max(len(data.probe), 2), (len(rows),), generator=generator)
    if schema.kind == "images":
        channel_count, height, width = schema.shape
        pixels = torch.cartesian_prod(torch.linspace(-1, 1, height), torch.linspace(-1, 1, width))
        directions = torch.randn(len(rows), 2, generator=generator)
        mask = (directions @ pixels.T > 0).repeat(1, channel_count)
    else:
        widths = [len(c.categories) or 1 for c in list_columns(schema)] or [1] * schema.features
        ranks = torch.rand(len(rows), len(widths), generator=generator).argsort(1)
        mask = (ranks < len(widths) // 2).repeat_interleave(torch.tensor(widths), dim=1)
    return torch.where(mask, data.probe[(rows + offsets) % len(data.probe)], data.probe[rows])


MEASURES: dict[GoalName, Callable[[Snapshot], float]] = {
    "compress": measure_kept_share,
    "separate": measure_knn_accuracy,
    "generate": measure_sample_score,
    "detect": measure_auc,
}
