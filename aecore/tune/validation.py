"""The validation split, which is taken from the training split."""

from weakref import WeakKeyDictionary

import torch

from aecore.data import Dataset
from aecore.data.dataset import PROBE_SIZE
from aecore.data.readers.split import split_examples

_validation_datasets: WeakKeyDictionary[Dataset, Dataset] = WeakKeyDictionary()


def split_validation(data: Dataset) -> Dataset:
    """Return a dataset whose two splits partition `data.train`. It has nothing of `data.test`.

    Its test split is a fifth of each class, and at most PROBE_SIZE examples.
    """
    labels, row_count = data.train_labels, len(data.train)
    strata = torch.zeros(row_count, dtype=torch.int64) if labels is None else labels
    train_rows, candidates = split_examples(strata, None, torch.zeros(row_count, dtype=torch.bool))
    # A class with a single example stays in the training split.
    validation_rows = candidates[torch.isin(strata[candidates], strata[train_rows])][:PROBE_SIZE]
    is_train = torch.ones(row_count, dtype=torch.bool).index_fill(0, validation_rows, False)
    fields = {
        "examples": int(is_train.sum()),
        "test_examples": len(validation_rows),
        "fingerprint": f"{data.schema.fingerprint}-validation",
        "built_in": False,
    }
    return Dataset(
        data.schema.model_copy(update=fields),
        data.train[is_train],
        data.train[validation_rows],
        *(() if labels is None else (labels[is_train], labels[validation_rows])),
    )


def get_validation_dataset(data: Dataset) -> Dataset:
    """Like `split_validation`, but cached for as long as `data` is in memory."""
    if data not in _validation_datasets:
        _validation_datasets[data] = split_validation(data)
    return _validation_datasets[data]
