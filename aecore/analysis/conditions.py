"""The class indices that a conditional network receives, from a caller's or a file's labels.

Each function returns None for any other network.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

from aecore.data.labels import UNKNOWN_INDEX, Labels, convert_labels, match_labels
from aecore.errors import LabError
from aecore.models.network import Network


def convert_condition(network: Network, labels: Labels | None, row_count: int) -> Tensor | None:
    """Raise LabError for invalid `labels`, or if `network` takes none."""
    if labels is None:
        return None
    if not network.config.conditional:
        raise LabError("This model takes no labels. Omit them, or train it with conditional=true.")
    return convert_labels(labels, row_count, network.schema).to(network.weights["mean"].device)


def require_condition(network: Network, labels: Labels | None, row_count: int) -> Tensor | None:
    """For decoding, where there is no example to infer the labels from."""
    if network.config.conditional and labels is None:
        raise LabError(
            "A conditional model's code does not hold the class. Pass labels, as in "
            f"decode(z, labels={network.schema.classes[0]!r})."
        )
    return convert_condition(network, labels, row_count)


def complete_condition(network: Network, x: Tensor, names: Sequence[str]) -> Tensor | None:
    """`names` has a class name for each row of `x`, or is empty. Unknown classes are inferred."""
    if not network.config.conditional:
        return None
    condition = torch.full((len(x),), UNKNOWN_INDEX)
    if names:
        condition = match_labels(names, network.schema)
    if (is_unknown := condition == UNKNOWN_INDEX).any():
        inferred = network.infer_labels(x[is_unknown].nan_to_num())
        assert inferred is not None
        condition[is_unknown] = inferred
    return condition


def cycle_condition(network: Network, labels: Labels | None, row_count: int) -> Tensor | None:
    """For sampling: without `labels`, row i gets class i, modulo the number of classes."""
    if network.config.conditional and labels is None:
        return torch.arange(row_count) % len(network.schema.classes)
    return convert_condition(network, labels, row_count)
