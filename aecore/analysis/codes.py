"""The codes of many examples, computed in chunks.

Examples are indexed as in `Dataset.get_example_name`: the training split, then the test split.
"""

from collections.abc import Callable, Iterator
from functools import partial
from math import prod

import torch
from torch import Tensor

from aecore.data import Dataset
from aecore.training.snapshot import Snapshot

VALUES_PER_CHUNK = 2**20  # in the widest layer
MAX_STORED_VALUES = 2**24  # 64 MiB; more codes than this are encoded again for each pass


def count_examples(data: Dataset) -> int:
    return len(data.train) + len(data.test)


def select_rows(train: Tensor, test: Tensor, indices: Tensor) -> Tensor:
    """Return `torch.cat([train, test])[indices]`, without copying the other rows."""
    is_train = indices < len(train)
    if is_train.all():
        return train.index_select(0, indices)
    rows = train.new_empty(len(indices), *train.shape[1:])
    rows[is_train] = train[indices[is_train]]
    rows[~is_train] = test[indices[~is_train] - len(train)]
    return rows


def select_examples(data: Dataset, indices: Tensor) -> Tensor:
    return select_rows(data.train, data.test, indices)


def select_labels(data: Dataset, indices: Tensor) -> Tensor | None:
    if data.train_labels is None or data.test_labels is None:
        return None
    return select_rows(data.train_labels, data.test_labels, indices)


def reconstruct_probe_rows(snapshot: Snapshot, rows: Tensor, x: Tensor | None = None) -> Tensor:
    """Reconstruct `rows` of the probe, or `x`, an altered copy of them, under their own labels."""
    data = snapshot.data
    labels = None if data.probe_labels is None else data.probe_labels[rows]
    return snapshot.reconstruct(data.probe[rows] if x is None else x, labels)


class ExampleCodes:
    """The activations after `layer` layers, with one row for each example in `indices`.

    It does not reference `snapshot`, so it can be cached for the snapshot's lifetime.
    """

    def __init__(
        self, snapshot: Snapshot, indices: Tensor, layer: int, stored: Tensor | None = None
    ) -> None:
        shapes = snapshot.network.shapes
        self.data, self.indices, self.size = snapshot.data, indices, prod(shapes[layer])
        self._encode = partial(snapshot.network.encode, stop=layer)
        self._chunk_size = max(VALUES_PER_CHUNK // max(map(prod, shapes)), 1)
        self.stored = stored
        if stored is None and len(indices) * self.size <= MAX_STORED_VALUES:
            self.stored = self.map_codes(lambda codes: codes)

    def get_codes(self, rows: Tensor | slice) -> Tensor:
        if self.stored is not None:
            return self.stored[rows]
        indices = self.indices[rows]
        x, labels = select_examples(self.data, indices), select_labels(self.data, indices)
        return self._encode(x, condition=labels)

    def iterate_chunks(self) -> Iterator[slice]:
        for start in range(0, len(self.indices), self._chunk_size):
            yield slice(start, start + self._chunk_size)

    def map_codes(self, function: Callable[[Tensor], Tensor]) -> Tensor:
        """Apply a row-wise `function` to all codes."""
        return self.map_chunks(lambda rows: function(self.get_codes(rows)))

    def map_chunks(self, function: Callable[[slice], Tensor]) -> Tensor:
        """Concatenate the results of `function` for each chunk of rows."""
        output = torch.empty(0)
        for rows in self.iterate_chunks():  # `torch.cat` would hold the output twice
            chunk = function(rows)
            if not rows.start:
                output = chunk.new_empty(len(self.indices), *chunk.shape[1:])
            output[rows] = chunk
        return output


def compute_squared_errors(snapshot: Snapshot, codes: ExampleCodes) -> Tensor:
    """Return the squared reconstruction error of each row of `codes`."""

    def compute_chunk(rows: slice) -> Tensor:
        indices = codes.indices[rows]
        x, labels = select_examples(codes.data, indices), select_labels(codes.data, indices)
        return (snapshot.decode(codes.get_codes(rows), labels) - x).square().sum(1)

    return codes.map_chunks(compute_chunk)
