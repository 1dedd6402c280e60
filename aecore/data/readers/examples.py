"""The output of every reader, and its conversion to a dataset with a train/test split."""

import hashlib
from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from aecore.data import limits
from aecore.data.dataset import Attribute, Dataset, Reading, SourceIndex, make_data
from aecore.data.options import Background, ReadOptions
from aecore.data.readers.categories import merge_spellings
from aecore.data.readers.notes import Note, format_exclusions
from aecore.data.readers.preprocessing import preprocess_rows
from aecore.data.readers.split import describe_holdout, find_holdout_indices, split_examples
from aecore.data.readers.split_names import GivenSplit
from aecore.data.text import format_count, format_names, get_natural_sort_key, quote_name
from aecore.errors import LabError

UNLABELLED_CLASS = "(no label)"


@dataclass
class Examples:
    """Every row or image of a source, in source order."""

    # Images [n, channels, height, width], 8-bit or in 0..1; or rows [n, columns], NaN if missing.
    x: np.ndarray
    usable: np.ndarray  # bool [n]
    notes: list[Note]
    labels: list[str] | None = None  # class names
    label_spellings: list[str] | None = None  # if the source writes them otherwise: 01 for 1
    label_column: str | None = None
    label_choices: tuple[str, ...] = ()
    filenames: tuple[str, ...] = ()
    columns: tuple[str, ...] = ()
    source_columns: tuple[str, ...] = ()
    pixel_range: tuple[float, float] | None = None
    background: Background | None = None
    is_test: np.ndarray | None = None  # bool [n], if a column marks the split
    given_split: GivenSplit | None = None  # if directories, files or arrays do
    identifiers: tuple[str, ...] = ()
    identifier_column: str = ""
    attributes: tuple[Attribute, ...] = ()
    # By column name. In `x`, such a column has indices into its categories.
    categories: dict[str, tuple[str, ...]] = field(default_factory=dict)
    boolean_columns: tuple[str, ...] = ()
    missing_markers: tuple[tuple[str, float], ...] = ()

    @property
    def source_labels(self) -> tuple[str, ...]:
        return tuple(self.label_spellings or self.labels or ())

    def select_rows(self, indices: Tensor) -> Tensor:
        """Return the examples at `indices`, flattened, with 8-bit pixels scaled to 0..1."""
        x = torch.from_numpy(self.x[indices.numpy()]).flatten(1)
        return x.float().div_(255) if x.dtype == torch.uint8 else x


def require_min_examples(count: int, noun: str, explanation: str = "") -> None:
    if count < limits.MIN_EXAMPLES:
        raise LabError(
            f"Found {format_count(count, 'usable ' + noun)}, expected at least "
            f"{limits.MIN_EXAMPLES} for a training and a test split. {explanation}".strip()
        )


def create_dataset(examples: Examples, name: str, options: ReadOptions) -> Dataset:
    is_table = examples.x.ndim != 4
    noun = "row" if is_table else "image"
    usable_indices = torch.from_numpy(np.flatnonzero(examples.usable))
    require_min_examples(len(usable_indices), noun, format_exclusions(examples.notes))
    notes = list(examples.notes)
    classes, labels = _encode_labels(examples, usable_indices, notes)
    splits = _split_usable_examples(examples, classes, labels, options, notes)
    train, test = (examples.select_rows(usable_indices[split]) for split in splits)
    schema_fields: dict[str, Any] = {"kind": "images", "shape": examples.x.shape[1:]}
    source_fields: dict[str, Any] = {}
    if is_table:
        train, test, schema_fields, constant_columns = preprocess_rows(
            train, test, examples.columns, examples.categories, notes
        )
        used_columns = set(schema_fields["columns"])
        source_fields = {
            "max_deviation": max(float(abs(value)) for x in (train, test) for value in x.aminmax()),
            "constant_columns": constant_columns,
            "boolean_columns": tuple(filter(used_columns.__contains__, examples.boolean_columns)),
            "missing_markers": examples.missing_markers,
        }
    notes.append(
        Note(
            f"Kept {len(usable_indices):,} of {format_count(len(examples.x), noun)}: "
            f"{len(train):,} for training and {len(test):,} for testing."
        )
    )
    train_labels, test_labels = (None if labels is None else labels[split] for split in splits)
    # The name is set afterwards, so that the fingerprint depends only on the contents.
    data = make_data(
        train, test, train_labels, test_labels, name="", classes=classes, **schema_fields
    )
    label_column = examples.label_column if classes else None
    source_fields |= {
        "name": name,
        "test_examples": len(test),
        "label_column": label_column or "",
        "identifier_column": examples.identifier_column,
        "source_columns": examples.source_columns,
        "pixel_range": examples.pixel_range,
        "background": examples.background,
        "read_options": options,
    }
    origin = SourceIndex(
        usable_indices[torch.cat(splits)],
        len(examples.x),
        examples.filenames,
        examples.source_labels if classes else (),
        examples.identifiers,
        examples.identifier_column,
        examples.attributes,
    )
    source_fields["source_id"] = _hash_source(origin, source_fields)
    lines = tuple(note.text for note in notes)
    return replace(
        data,
        schema=data.schema.model_copy(update=source_fields),
        reading=Reading(lines=lines, label=label_column, label_choices=examples.label_choices),
        origin=origin,
    )


def _split_usable_examples(
    examples: Examples,
    classes: tuple[str, ...],
    labels: Tensor | None,
    options: ReadOptions,
    notes: list[Note],
) -> tuple[Tensor, Tensor]:
    strata = (
        torch.zeros(int(examples.usable.sum()), dtype=torch.int64) if labels is None else labels
    )
    is_given_test = None
    if options.version > 1 and not options.resplit:
        if examples.is_test is not None:
            is_given_test = torch.from_numpy(examples.is_test[examples.usable])
        elif examples.given_split:
            is_given_test = torch.from_numpy(examples.given_split.is_test[examples.usable])
            notes.append(examples.given_split.note)
    holdout_indices = find_holdout_indices(options.holdout_classes, classes)
    if holdout_indices:
        notes.append(Note(describe_holdout([classes[index] for index in holdout_indices])))
    is_held_out = torch.isin(strata, torch.tensor(holdout_indices, dtype=torch.int64))
    train, test = split_examples(strata, is_given_test, is_held_out)
    if len(train) < 2 or not len(test):
        cause = "holdout_classes" if holdout_indices else "The given train/test split"
        raise LabError(
            f"{cause} leaves {len(train):,} usable examples for training and {len(test):,} for "
            "testing, expected at least 2 and 1."
        )
    return train, test


def _hash_source(origin: SourceIndex, source_fields: dict[str, Any]) -> str:
    names = origin.filenames, origin.labels, origin.identifiers
    digest = hashlib.sha256(ascii((source_fields, origin.row_count, names)).encode())
    digest.update(origin.row_indices.numpy().tobytes())
    for attribute in origin.attributes:
        digest.update(ascii((attribute.name, attribute.categories)).encode())
        digest.update(attribute.values.numpy().tobytes())
    return digest.hexdigest()[:16]


def _encode_labels(
    examples: Examples, indices: Tensor, notes: list[Note]
) -> tuple[tuple[str, ...], Tensor | None]:
    """Return the class names, and the class index of each example at `indices`."""
    if examples.labels is None:
        notes.append(Note("No labels are used."))
        return (), None
    labels = [examples.labels[index] or UNLABELLED_CLASS for index in indices.tolist()]
    spellings = merge_spellings(Counter(labels), "class", notes)
    labels = [spellings[label] for label in labels]
    class_sizes, column = Counter(labels), quote_name(examples.label_column or "")
    if len(class_sizes.keys() - {UNLABELLED_CLASS}) > limits.MAX_CLASSES:
        notes.append(
            Note(
                f"No labels are used: {column} has {len(class_sizes):,} different values, and the "
                f"limit is {limits.MAX_CLASSES} classes."
            )
        )
        return (), None
    classes = sorted(
        class_sizes, key=lambda name: (name == UNLABELLED_CLASS, get_natural_sort_key(name), name)
    )
    notes.append(Note(f"The labels come from {column}: {format_names(classes)}."))
    if unlabelled_count := class_sizes[UNLABELLED_CLASS]:
        size = format_count(unlabelled_count, "example")
        notes.append(Note(f"The class '{UNLABELLED_CLASS}' holds {size}."))
    class_indices = {name: index for index, name in enumerate(classes)}
    return tuple(classes), torch.tensor([class_indices[label] for label in labels])
