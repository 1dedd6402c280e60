"""The examples that the view ranks: those of the run's data, or those of an uploaded file."""

from abc import ABC, abstractmethod

import torch
from torch import Tensor

from aecore.analysis.codes import count_examples, select_examples
from aecore.data import Dataset, Inputs, Schema, get_dataset_inputs
from aecore.data.text import find_name_indices

MAX_UNSEEN_CLASSES = 50
NO_LABEL = -1


class ExampleSource(ABC):
    selection_input: str  # the field of the panels' Inputs that selects one of these examples
    count: int
    first_test_index: int  # the network was not trained on the examples from this index on
    classes: tuple[str, ...]
    labels: Tensor  # int64 [count]: indices into `classes`, or NO_LABEL

    @abstractmethod
    def select_examples(self, indices: Tensor) -> Tensor: ...

    @abstractmethod
    def list_names(self, indices: Tensor) -> list[str]: ...

    @abstractmethod
    def get_source_rows(self) -> tuple[Inputs, Tensor]:
        """Return all rows in the order of their file, and the row index of each example."""

    def describe_examples(self, indices: Tensor) -> list[str]:
        """Return each example's class, and whether the network was trained on it."""
        descriptions = []
        for index, label in zip(indices.tolist(), self.labels[indices].tolist(), strict=True):
            parts = [] if label == NO_LABEL else [self.classes[label]]
            descriptions.append(", ".join(parts + ["train"] * (index < self.first_test_index)))
        return descriptions


class DatasetSource(ExampleSource):
    selection_input = "selected_example"

    def __init__(self, data: Dataset) -> None:
        self.data, self.classes = data, data.schema.classes
        self.count, self.first_test_index = count_examples(data), len(data.train)
        if data.train_labels is None or data.test_labels is None:
            self.labels = torch.full((self.count,), NO_LABEL)
        else:
            self.labels = torch.cat([data.train_labels, data.test_labels])

    def select_examples(self, indices: Tensor) -> Tensor:
        return select_examples(self.data, indices)

    def list_names(self, indices: Tensor) -> list[str]:
        return self.data.list_example_names(indices)

    def get_source_rows(self) -> tuple[Inputs, Tensor]:
        origin = self.data.origin
        rows = origin.row_indices if origin else torch.arange(self.count)
        return get_dataset_inputs(self.data), rows


class UploadedSource(ExampleSource):
    """The usable examples of a file, prepared for the runs that have `schema`."""

    selection_input = "selected_upload_example"
    first_test_index = 0

    def __init__(
        self, name: str, inputs: Inputs, schema: Schema, warnings: tuple[str, ...]
    ) -> None:
        self.name, self.inputs, self.schema, self.warnings = name, inputs, schema, warnings
        self.rows = inputs.usable.nonzero().flatten()
        self.count = len(self.rows)
        names = [name for name in dict.fromkeys(inputs.labels) if name]
        indices = dict(zip(names, find_name_indices(names, schema.classes), strict=True))
        unseen = [name for name in names if indices[name] is None][:MAX_UNSEEN_CLASSES]
        self.classes = (*schema.classes, *unseen) if names else ()
        indices |= {name: index for index, name in enumerate(unseen, len(schema.classes))}
        labels = map(indices.get, inputs.labels or [""] * len(inputs.x))
        self.labels = torch.tensor([NO_LABEL if i is None else i for i in labels])[self.rows]

    def select_examples(self, indices: Tensor) -> Tensor:
        return self.inputs.x[self.rows[indices]]

    def list_names(self, indices: Tensor) -> list[str]:
        names, rows = self.inputs.identifiers or self.inputs.files, self.rows[indices].tolist()
        return [(names[row] if names else "") or f"row {row + 1}" for row in rows]

    def get_source_rows(self) -> tuple[Inputs, Tensor]:
        return self.inputs, self.rows
