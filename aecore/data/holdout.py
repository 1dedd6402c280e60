"""Built-in datasets with whole classes moved to the test split."""

import re
import threading
from dataclasses import replace
from functools import lru_cache

import torch

from aecore.data.builtin import BUILT_IN, load_built_in
from aecore.data.dataset import Dataset, Reading, SourceIndex, make_data
from aecore.data.options import ReadOptions
from aecore.data.readers.split import describe_holdout, find_holdout_indices
from aecore.errors import LabError

_cache_lock = threading.Lock()  # so that concurrent first calls return the same object

BUILT_IN_OPTIONS = ("label", "holdout_classes", "version")  # a label is accepted, and has no effect


def load_built_in_with_options(name: str, options: ReadOptions) -> Dataset:
    if name not in BUILT_IN:
        raise LabError(f"There is no built-in data set '{name[:40]}'.")
    for option in options.model_dump(exclude_defaults=True):
        if option not in BUILT_IN_OPTIONS:
            argument = "ignore" if option == "roles" else option
            raise LabError(f"{argument} applies to your own data, and {name} is built in.")
    data = load_built_in(name)
    indices = find_holdout_indices(options.holdout_classes, data.schema.classes)
    if not indices:
        return data
    with _cache_lock:
        return _hold_out_classes(name, tuple(indices))


def find_holdout_dataset(fingerprint: str) -> Dataset | None:
    """Return the dataset with a fingerprint such as digits-holdout-7, or None for any other."""
    match = re.fullmatch(r"(.+)-holdout((?:-\d{1,3})+)", fingerprint)
    if not match or match[1] not in BUILT_IN:
        return None
    classes = dict(enumerate(load_built_in(match[1]).schema.classes))
    names = [classes[index] for index in map(int, match[2].split("-")[1:]) if index in classes]
    data = load_built_in_with_options(match[1], ReadOptions(holdout_classes=tuple(names)))
    return data if data.schema.fingerprint == fingerprint else None


@lru_cache(maxsize=2)
def _hold_out_classes(name: str, class_indices: tuple[int, ...]) -> Dataset:
    """The result has no `factors`, because they are unknown for the examples that move."""
    data = load_built_in(name)
    schema = data.schema
    assert data.train_labels is not None and data.test_labels is not None
    labels = torch.cat([data.train_labels, data.test_labels])
    is_test = torch.isin(labels, torch.tensor(class_indices))
    is_test[len(data.train) :] = True
    train_rows, test_rows = (~is_test).nonzero()[:, 0], is_test.nonzero()[:, 0]
    # Shuffled, so that any part of the test split has both kinds of example.
    test_rows = test_rows[
        torch.randperm(len(test_rows), generator=torch.Generator().manual_seed(0))
    ]
    x = schema.original_units(torch.cat([data.train, data.test]))
    class_names = tuple(schema.classes[index] for index in class_indices)
    result = make_data(
        x[train_rows],
        x[test_rows],
        labels[train_rows],
        labels[test_rows],
        standardise=not schema.unit_range,
        fingerprint="-".join([name, "holdout", *map(str, class_indices)]),
        read_options=ReadOptions(holdout_classes=class_names),
        **schema.model_dump(include={"name", "kind", "shape", "built_in", "classes", "columns"}),
    )
    origin = SourceIndex(torch.cat([train_rows, test_rows]), len(labels))
    return replace(result, origin=origin, reading=Reading(lines=(describe_holdout(class_names),)))
