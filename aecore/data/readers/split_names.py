"""Recognise a train/test split in the names of directories or arrays."""

import re
from collections.abc import Collection, Sequence
from enum import Enum
from typing import NamedTuple

import numpy as np

from aecore.data.readers.notes import Note
from aecore.data.text import format_names


class Split(Enum):
    """Each value is the pattern of the split's name."""

    TRAIN = "train(?:ing)?"
    TEST = "test(?:ing)?"
    VALIDATION = "val(?:id(?:ation)?)?|dev"


class GivenSplit(NamedTuple):
    is_test: np.ndarray  # bool, for each example
    note: Note


def find_split(name: str) -> Split | None:
    """Return the split that is a whole word of `name`: 'train', 'seg_train' or 'TrainingSet'."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()
    matches = [split for split in Split if re.search(rf"(?<![a-z])({split.value})(?![a-z])", words)]
    return matches[0] if len(matches) == 1 else None


def select_test_split(splits: Collection[Split | None]) -> Split | None:
    """Return the one of `splits` to test on, or None if they are not a train/test split."""
    if Split.TRAIN not in splits:
        return None
    return next((split for split in (Split.TEST, Split.VALIDATION) if split in splits), None)


def create_given_split(
    source_names: Sequence[str], row_counts: Sequence[int], test_names: Collection[str]
) -> GivenSplit:
    """The examples come from `source_names` in order, `row_counts` from each."""
    train_names = [name for name in dict.fromkeys(source_names) if name and name not in test_names]
    note = Note(
        f"The given split is used: {format_names(train_names)} for training, and "
        f"{format_names(list(test_names))} for testing."
    )
    return GivenSplit(np.repeat([name in test_names for name in source_names], row_counts), note)
