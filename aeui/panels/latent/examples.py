"""Which examples a map covers, and their codes, which are computed once for each step."""

from typing import Literal

import torch
from torch import Tensor

from aecore.analysis.codes import ExampleCodes, compute_squared_errors, count_examples
from aecore.data import Dataset
from aecore.randomness import create_generator
from aecore.training.snapshot import Snapshot
from aeui.panels.base import PanelContext, cache_large_results, cache_per_object

type Scope = Literal["probe", "sample", "all"]

SAMPLE_SIZE = 2000


def get_scope(context: PanelContext) -> Scope:
    """Return the examples that can be pointed at, selected and listed."""
    return "all" if context.is_in_explore else "probe"


def get_drawn_scope(context: PanelContext) -> Scope:
    """The map is animated during training, so it then encodes only a fixed sample."""
    is_sampled = context.is_training and count_examples(context.data) > SAMPLE_SIZE
    return "sample" if context.is_in_explore and is_sampled else get_scope(context)


@cache_per_object
def get_example_indices(data: Dataset, scope: Scope) -> Tensor:
    """Return the examples in `scope` in ascending order, as `Dataset.get_example_name` counts."""
    if scope == "probe":
        return len(data.train) + data.probe_rows
    if scope == "sample":
        return shuffle_rows(count_examples(data))[:SAMPLE_SIZE].sort().values
    return torch.arange(count_examples(data))


def shuffle_rows(row_count: int) -> Tensor:
    """Return a fixed random order to sample from. An even spacing could miss a periodic class."""
    return torch.randperm(row_count, generator=create_generator(0, "map sample"))


def get_codes(snapshot: Snapshot, scope: Scope, layer: int = 0) -> ExampleCodes:
    """`layer` is counted as in Inputs: 0 selects the code."""
    return _encode_layer(snapshot, scope, layer) if layer else _encode_examples(snapshot, scope)


@cache_per_object
def _encode_examples(snapshot: Snapshot, scope: Scope) -> ExampleCodes:
    indices, stored = get_example_indices(snapshot.data, scope), None
    if scope == "probe":
        stored = snapshot.codes
    return ExampleCodes(snapshot, indices, snapshot.depth, stored)


def _encode_layer(snapshot: Snapshot, scope: Scope, layer: int) -> ExampleCodes:
    """Not cached: only a hidden layer's projections are, since it can be very wide."""
    data, indices = snapshot.data, get_example_indices(snapshot.data, scope)
    stored = (
        snapshot.network.encode(data.probe, layer, data.probe_labels) if scope == "probe" else None
    )
    return ExampleCodes(snapshot, indices, layer, stored)


@cache_large_results
def get_squared_errors(snapshot: Snapshot, scope: Scope) -> Tensor:
    if scope == "probe":
        return snapshot.errors
    return compute_squared_errors(snapshot, get_codes(snapshot, scope))
