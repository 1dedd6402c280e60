"""The anomaly scores of a source's examples in descending order, and the threshold on them."""

from collections.abc import Callable, Iterator
from functools import cached_property
from math import log10
from weakref import WeakKeyDictionary

import torch
from torch import Tensor

from aecore.data.text import find_name_indices
from aecore.models.anomaly_score import BATCH_SIZE
from aecore.models.memory import get_chunk_size
from aecore.training.snapshot import Snapshot
from aeui.panels.anomalies.sources import DatasetSource, ExampleSource, UploadedSource
from aeui.panels.base import PanelContext, cache_per_object

MAX_TRAINING_EXAMPLES = 5000  # ranked while the weights change with each frame
THRESHOLD_SAMPLE_SIZE, THRESHOLD_QUANTILE = 5000, 0.99
MIN_SCORE = 1e-6  # a score is positive, but can underflow
SOURCE_INPUT_NAMES = ("anomaly_source",)
THRESHOLD_INPUT_NAMES = (*SOURCE_INPUT_NAMES, "anomaly_threshold")

# An entry lives only as long as both its source and its snapshot.
_rankings: WeakKeyDictionary[ExampleSource, WeakKeyDictionary[Snapshot, dict[int, Ranking]]]
_rankings = WeakKeyDictionary()


class Ranking:
    """It references neither the snapshot nor the source, which key the caches."""

    def __init__(self, indices: Tensor, scores: Tensor) -> None:
        self.scores, order = scores.sort(descending=True, stable=True)
        self.indices = indices[order]  # of the example at each rank

    def __len__(self) -> int:
        return len(self.indices)

    @cached_property
    def log_scores(self) -> Tensor:
        return self.scores.clamp(min=MIN_SCORE).log10()

    def count_flagged(self, log_threshold: float) -> int:
        return int((self.log_scores > log_threshold).sum())

    def find_rank(self, index: int) -> int | None:
        """Return the rank, from 0, of example `index`, or None if it is not ranked."""
        return next(iter((self.indices == index).nonzero().flatten().tolist()), None)


def get_upload(context: PanelContext) -> UploadedSource | None:
    """Return the page's uploaded file, if it was prepared for the displayed run's data."""
    upload = context.subject
    is_usable = isinstance(upload, UploadedSource) and upload.schema == context.data.schema
    return upload if is_usable else None


def get_source(context: PanelContext) -> ExampleSource:
    upload = get_upload(context) if context.inputs.anomaly_source == "upload" else None
    return upload or _get_dataset_source(context.snapshot)


@cache_per_object
def _get_dataset_source(snapshot: Snapshot) -> DatasetSource:
    return DatasetSource(snapshot.data)


def get_ranking(context: PanelContext) -> Ranking:
    """Rank every example or, during training, an evenly spaced sample of a large source."""
    source, snapshot = get_source(context), context.snapshot
    count = min(source.count, MAX_TRAINING_EXAMPLES) if context.is_training else source.count
    cache = _rankings.setdefault(source, WeakKeyDictionary()).setdefault(snapshot, {})
    if count not in cache:
        indices = torch.arange(count) * source.count // count
        score_examples = snapshot.scorer.score_examples
        cache[count] = Ranking(indices, map_examples(score_examples, snapshot, source, indices))
    return cache[count]


def split_indices(snapshot: Snapshot, indices: Tensor) -> Iterator[Tensor]:
    """Split `indices` into the scorer's batches, so that few examples are copied at once."""
    return iter(indices.split(get_chunk_size(snapshot.network.shapes, BATCH_SIZE)))


def map_examples(
    function: Callable[[Tensor], Tensor], snapshot: Snapshot, source: ExampleSource, indices: Tensor
) -> Tensor:
    chunks = split_indices(snapshot, indices)
    return torch.cat([function(source.select_examples(chunk)) for chunk in chunks])


def get_log_threshold(context: PanelContext) -> float:
    """Return log₁₀ of the threshold. By default, 1% of the training examples exceed it."""
    chosen = context.inputs.anomaly_threshold
    return get_default_log_threshold(context.snapshot) if chosen is None else chosen


@cache_per_object
def get_default_log_threshold(snapshot: Snapshot) -> float:
    train = snapshot.data.train
    scores = snapshot.scorer.score_examples(train[:: -(-len(train) // THRESHOLD_SAMPLE_SIZE)])
    return log10(max(scores.double().quantile(THRESHOLD_QUANTILE).item(), MIN_SCORE))


def get_anomaly_mask(context: PanelContext) -> Tensor | None:
    """Return which of the source's examples are in the chosen class, or in a held-out one."""
    source, chosen = get_source(context), context.inputs.anomaly_class
    classes = [chosen] if 0 <= chosen < len(source.classes) else list_holdout_indices(context)
    return torch.isin(source.labels, torch.tensor(classes)) if classes else None


def list_holdout_indices(context: PanelContext) -> list[int]:
    schema = context.data.schema
    if not get_source(context).classes:
        return []
    indices = find_name_indices(schema.get_read_options().holdout_classes, schema.classes)
    return [index for index in indices if index is not None]
