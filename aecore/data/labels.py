"""Convert the labels that a caller or a file gives to indices into a schema's classes."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import torch
from torch import Tensor

from aecore.data.readers.examples import UNLABELLED_CLASS
from aecore.data.schema import Schema
from aecore.data.text import format_count, format_names, normalise_name
from aecore.errors import LabError

type Labels = Any  # a class index or name; or a tensor, an array, a Series or a list of them

UNKNOWN_INDEX = -1


def convert_labels(labels: Labels, row_count: int, schema: Schema) -> Tensor:
    """Return int64 [row_count] from one label for all rows, or from one for each.

    A number is a class index, and anything else a class name. A Series is a column in its original
    units, like a DataFrame, so its numbers are names if the classes have those names.
    """
    array = np.asarray(labels.tolist() if isinstance(labels, Tensor) else labels, dtype=object)
    if array.ndim > 1 or array.size not in (1, row_count):
        raise LabError(
            f"Invalid labels of shape {list(array.shape)}: expected one label, or one for each of "
            f"the {format_count(row_count, 'row')}."
        )
    values = array.ravel().tolist()
    indices = match_labels([_format_label(value) for value in values], schema)
    if not (hasattr(labels, "to_frame") and (indices != UNKNOWN_INDEX).all()):
        pairs = zip(values, indices.tolist(), strict=True)
        indices = torch.tensor([_select_index(*pair, schema) for pair in pairs], dtype=torch.int64)
    return indices.expand(row_count).contiguous()


def _format_label(value: object) -> str:
    return "" if value is None or str(value) in ("nan", "<NA>") else str(value)


def _select_index(value: Any, name_index: int, schema: Schema) -> int:
    is_number = isinstance(value, int | float | np.number) and not isinstance(value, bool)
    if is_number and value in range(len(schema.classes)):
        return int(value)
    if not is_number and name_index != UNKNOWN_INDEX:
        return name_index
    raise LabError(
        f"Invalid label {repr(value)[:60]}: expected a class index from 0 to "
        f"{len(schema.classes) - 1}, or a class name as a string: {format_names(schema.classes)}."
    )


def match_labels(names: Sequence[str], schema: Schema) -> Tensor:
    """Return the class index of each name, or UNKNOWN_INDEX. An exact match takes precedence."""
    exact_indices = {name: index for index, name in enumerate(schema.classes)}
    loose_indices = {_normalise_label(name): index for name, index in exact_indices.items()}
    exact_indices[""] = exact_indices.get(UNLABELLED_CLASS, UNKNOWN_INDEX)
    indices = {
        name: exact_indices.get(name, loose_indices.get(_normalise_label(name), UNKNOWN_INDEX))
        for name in set(names)
    }
    return torch.tensor([indices[name] for name in names], dtype=torch.int64)


def _normalise_label(name: str) -> str | float:
    """The readers merge such spellings: "Setosa." and "setosa"; "01", "1.0" and "1"."""
    name = normalise_name(name)
    with suppress(ValueError):
        return float(name)
    return name.casefold().removesuffix(".")


def describe_unknown_labels(names: Sequence[str], schema: Schema) -> str:
    """Return a remark on those of `names` that are not classes, or "" if there are none."""
    pairs = zip(names, match_labels(names, schema).tolist(), strict=True)
    unknown = [name for name, index in pairs if name and index == UNKNOWN_INDEX]
    if not unknown:
        return ""
    return (
        f"Found a new class in {format_count(len(unknown), 'row')}: "
        f"{format_names(list(dict.fromkeys(unknown)), 5)}. The likeliest training class is used."
    )
