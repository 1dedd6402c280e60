"""Examples to encode, in source order, preprocessed like a run's training data."""

from dataclasses import dataclass, replace
from functools import partial
from os import PathLike

import torch
from torch import Tensor

from aecore.data.builtin import BUILT_IN
from aecore.data.dataset import Dataset, SourceIndex
from aecore.data.loading import (
    Source,
    expand_home_directory,
    find_stored_dataset,
    load_data,
    load_source,
    match_dataset,
)
from aecore.data.options import ReadOptions
from aecore.data.readers.examples import Examples
from aecore.data.readers.notes import WarningNote
from aecore.data.readers.preprocessing import apply_preprocessing
from aecore.data.readers.sources import list_files
from aecore.data.readers.split import TEST_STRIDE
from aecore.data.schema import Schema
from aecore.data.text import format_names
from aecore.errors import LabError
lazy from aecore.data.readers.dispatch import read_examples
lazy from aecore.data.readers.memory import read_object


@dataclass(frozen=True, eq=False)
class Inputs:
    x: Tensor  # float32 [n, features], in the units of Dataset.train; zeros where not usable
    usable: Tensor  # bool [n]
    # Each of files, labels and splits has one entry per example, or is empty.
    files: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()
    splits: tuple[str, ...] = ()  # "train", "test", or "" for an unusable example
    lines: tuple[str, ...] = ()  # how the source was parsed
    identifiers: tuple[str, ...] = ()  # like `files`, for a table
    identifier_column: str = ""
    remarks: tuple[str, ...] = ()  # those of `lines` that warn: a new category, a changed constant


def load_inputs(source: Source, schema: Schema, options: ReadOptions | None = None) -> Inputs:
    """Load a built-in dataset or read a path. Only the training data of `schema` has `splits`."""
    if not (isinstance(source, str) and source in BUILT_IN):
        inputs = read_inputs(source, schema, options)
        return replace(inputs, splits=_find_splits(source, inputs, schema))
    data = load_data(source)
    data = match_dataset(data, schema) or data
    if (data.schema.shape, data.schema.scale) != (schema.shape, schema.scale):
        raise LabError(
            f"{source} {data.schema.shape} differs in shape or scale from the run's training "
            f"data, {schema.name} {schema.shape}."
        )
    inputs = get_dataset_inputs(data)
    return inputs if data.schema.fingerprint == schema.fingerprint else replace(inputs, splits=())


def invert_images(inputs: Inputs, schema: Schema) -> Inputs:
    """Swap black and white. The result has no `splits`, because it is not the training data."""
    if schema.kind != "images" or not schema.unit_range:
        raise LabError(
            f"Only images with pixels in 0..1 can be inverted, and {schema.name} has none."
        )
    return replace(inputs, x=(1 - inputs.x) * inputs.usable[:, None], splits=())


def read_inputs(source: Source, schema: Schema, options: ReadOptions | None = None) -> Inputs:
    """Read a path, a DataFrame, an array or a tensor, in its original units, to match `schema`.

    `options` default to those that the training data were read with.
    """
    options = options or schema.get_read_options()
    if isinstance(source, str | PathLike):
        examples = read_examples(list_files(expand_home_directory(source)), options, schema)
    else:
        examples = read_object(source, options, schema)
    return prepare_inputs(examples, schema)


def prepare_inputs(examples: Examples, schema: Schema) -> Inputs:
    """Preprocess `examples`, which a reader has matched to `schema`."""
    usable = torch.from_numpy(examples.usable)
    if not usable.any():
        raise LabError(
            "No row has a number in the columns that this run was trained on: "
            f"{format_names(examples.columns)}."
        )
    x = examples.select_rows(torch.arange(len(usable)))
    if not schema.unit_range:
        x = apply_preprocessing(x, schema)
        x[~usable] = 0
    return Inputs(
        x.contiguous(),
        usable,
        examples.filenames,
        examples.source_labels,
        lines=tuple(note.text for note in examples.notes),
        identifiers=examples.identifiers,
        identifier_column=examples.identifier_column,
        remarks=tuple(note.text for note in examples.notes if isinstance(note, WarningNote)),
    )


def get_dataset_inputs(data: Dataset) -> Inputs:
    """Return all examples in source order. For a built-in dataset, training examples are first."""
    train_count, example_count = len(data.train), len(data.train) + len(data.test)
    source = data.origin or SourceIndex(torch.arange(example_count), example_count)
    x = torch.zeros(source.row_count, data.schema.features)
    splits, labels = [""] * source.row_count, [""] * source.row_count
    for split, row_indices, values, class_indices in (
        ("train", source.row_indices[:train_count], data.train, data.train_labels),
        ("test", source.row_indices[train_count:], data.test, data.test_labels),
    ):
        x[row_indices] = values
        for row in row_indices.tolist():
            splits[row] = split
        if class_indices is not None:
            for row, class_index in zip(row_indices.tolist(), class_indices.tolist(), strict=True):
                labels[row] = data.schema.classes[class_index]
    usable = torch.tensor([bool(split) for split in splits])
    source_labels = source.labels or (tuple(labels) if any(labels) else ())
    return Inputs(
        x,
        usable,
        source.filenames,
        source_labels,
        tuple(splits),
        identifiers=source.identifiers,
        identifier_column=source.identifier_column,
    )


def _find_splits(source: Source, inputs: Inputs, schema: Schema) -> tuple[str, ...]:
    """Read the source again as training data. Return its splits if the fingerprint matches."""
    # Where the size of the test split is not stored, it is at most a quarter of the training split.
    max_count = schema.examples + (schema.test_examples or schema.examples // (TEST_STRIDE - 1))
    if schema.built_in or len(inputs.x) <= schema.examples or inputs.usable.sum() > max_count:
        return ()
    data = find_stored_dataset(partial(load_source, source), schema)
    splits = get_dataset_inputs(data).splits if data else ()
    return splits if len(splits) == len(inputs.x) else ()
