"""A dataset in memory."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import torch
from pydantic import BaseModel, ConfigDict
from torch import Tensor

from aecore.data.columns import list_column_names
from aecore.data.options import ReadOptions
from aecore.data.pca import PCA
from aecore.data.schema import Schema
from aecore.data.text import format_names

PROBE_SIZE = 1000


class Reading(BaseModel):
    """How a file was parsed, for the preview. It contains user input: render it as plain text."""

    model_config = ConfigDict(frozen=True)

    lines: tuple[str, ...]
    label: str | None = None
    label_choices: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Attribute:
    """A column that describes the examples and is not a feature."""

    name: str
    values: Tensor  # float64 by row index, NaN if missing; indices into `categories`, if any
    categories: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class SourceIndex:
    """The index of each example among the rows or images of its source."""

    row_indices: Tensor  # int64: of the training examples, then of the test examples
    row_count: int  # of the source, including unusable rows or images
    filenames: tuple[str, ...] = ()  # by row index, for image files
    labels: tuple[str, ...] = ()  # by row index, as the source spells them
    identifiers: tuple[str, ...] = ()  # by row index: a table's identifier column, or row names
    identifier_column: str = ""
    attributes: tuple[Attribute, ...] = ()  # the "colour only" columns


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    schema: Schema
    train: Tensor  # float32 [n, features]; images are flattened, channels first
    test: Tensor
    train_labels: Tensor | None = None  # int64 [n], indices into schema.classes
    test_labels: Tensor | None = None
    factors: dict[str, Tensor] = field(default_factory=dict)  # generative factors of the test split
    reading: Reading | None = None
    origin: SourceIndex | None = None
    # Reads the source again with other options, while the source is available.
    reread: Callable[[ReadOptions], Dataset] | None = field(default=None, repr=False)
    uploaded_files: tuple[tuple[str, bytes], ...] = ()  # (name, content), until they are stored
    train_factors: dict[str, Tensor] = field(default_factory=dict)  # like `factors`, where known
    true_features: Tensor | None = None  # [feature count, features]: planted unit vectors

    def __repr__(self) -> str:
        schema = self.schema
        features = "×".join(map(str, schema.shape)) + (
            " images" if schema.kind == "images" else " features"
        )
        details = [features, f"{len(self.train):,} training and {len(self.test):,} test examples"]
        details += [f"columns {format_names(list_column_names(schema))}"] if schema.columns else []
        details += [f"classes {format_names(schema.classes)}"] if schema.classes else []
        return f"<Dataset {schema.name!r}: {'; '.join(details)}>"

    def get_example_name(self, index: int) -> str:
        """Return the identifier, file name or row number of an example.

        `index` counts the training examples first, then the test examples.
        """
        return self.list_example_names(torch.tensor([index]))[0]

    def list_example_names(self, indices: Tensor) -> list[str]:
        if self.origin is None:
            return [f"#{index + 1}" for index in indices.tolist()]
        rows = self.origin.row_indices[indices].tolist()
        names = self.origin.identifiers or self.origin.filenames
        return [(names[row] if names else "") or f"row {row + 1}" for row in rows]

    @cached_property
    def probe_rows(self) -> Tensor:
        """Evenly spaced indices of the test examples that all live panels and curves use."""
        probe_size = min(len(self.test), PROBE_SIZE)
        return torch.arange(probe_size) * len(self.test) // probe_size

    @cached_property
    def probe(self) -> Tensor:
        return self.test[self.probe_rows]

    @cached_property
    def probe_labels(self) -> Tensor | None:
        return None if self.test_labels is None else self.test_labels[self.probe_rows]

    @cached_property
    def showcase(self) -> Tensor:
        """Indices of ten probe examples to reconstruct on screen, round-robin over the classes."""
        if self.probe_labels is None:
            return torch.arange(min(10, len(self.probe)))
        return interleave_classes(self.probe_labels)[:10]

    @cached_property
    def mean(self) -> Tensor:
        return self.train.mean(0)

    @cached_property
    def pca(self) -> PCA:
        return PCA(self.train, self.probe)


def interleave_classes(labels: Tensor) -> Tensor:
    """Return row indices: the first example of each class, then the second of each, and so on."""
    by_class = labels.argsort(stable=True)
    class_sizes = labels.bincount()
    class_starts = class_sizes.cumsum(0) - class_sizes
    rank_in_class = torch.arange(len(labels)) - class_starts[labels[by_class]]
    return by_class[rank_in_class.argsort(stable=True)]


def compute_standardisation(train: Tensor) -> tuple[Tensor, Tensor]:
    """Return the offset and the scale of each column, in float64."""
    scale, offset = torch.std_mean(train.double(), dim=0, correction=0)
    return offset, torch.where(scale > 0, scale, 1.0)


def make_data(
    train: Tensor,
    test: Tensor,
    train_labels: Tensor | None = None,
    test_labels: Tensor | None = None,
    *,
    standardise: bool = False,
    factors: dict[str, Tensor] | None = None,
    **schema_fields: Any,
) -> Dataset:
    """Create a dataset. `standardise` uses the statistics of the training split only.

    The names and values of `schema_fields` are hashed into the fingerprint, which stored runs use
    to identify their data.
    """
    if standardise:
        offset, scale = compute_standardisation(train)
        train, test = (train - offset) / scale, (test - offset) / scale
        schema_fields |= {"offset": offset.tolist(), "scale": scale.tolist()}
    train, test = train.float().contiguous(), test.float().contiguous()
    if "fingerprint" not in schema_fields:
        digest = hashlib.sha256(repr(sorted(schema_fields.items())).encode())
        for tensor in (train, test, train_labels, test_labels):
            digest.update(b"" if tensor is None else tensor.contiguous().numpy().data)
        schema_fields["fingerprint"] = digest.hexdigest()[:16]
    schema = Schema(examples=len(train), **schema_fields)
    return Dataset(schema, train, test, train_labels, test_labels, factors or {})
