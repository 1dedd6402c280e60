"""Split examples into training and test examples."""

import re
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from aecore.data.text import find_name_indices, format_names, quote_name
from aecore.errors import LabError
lazy from aecore.data.readers.numbers import Column

TEST_STRIDE = 5  # one example in this many is held out
TRAIN_VALUES = {"train", "training"}
TEST_VALUES = {"test", "testing", "val", "valid", "validation", "dev", "eval", "holdout"}
TRUE_VALUES, FALSE_VALUES = {"1", "true", "t", "yes", "y"}, {"0", "false", "f", "no", "n"}
FLAG_NAME_PATTERN = r"(?i)(is[ _.]?)?train(ing)?|is[ _.]?test"
MAX_SPLIT_VALUES = 10


def parse_split_column(column: Column, is_requested: bool = False) -> np.ndarray | None:
    """Return the mask of test rows, or None if `column` does not mark both splits.

    A boolean column marks the test rows if its name contains "test", else the training rows.
    """
    is_flag = is_requested or re.fullmatch(FLAG_NAME_PATTERN, column.name)
    if not (is_flag or column.text_count) or column.distinct_count > MAX_SPLIT_VALUES:
        return None
    names, codes = column.factorised
    values = [name.casefold() for name in names]
    vocabularies = [(TRAIN_VALUES, TEST_VALUES)]
    if is_flag:
        marks_test = "test" in column.name.casefold()
        vocabularies.append(
            (FALSE_VALUES, TRUE_VALUES) if marks_test else (TRUE_VALUES, FALSE_VALUES)
        )
    for train_values, test_values in vocabularies:
        found = set(values) - {""}
        if found <= train_values | test_values and found & train_values and found & test_values:
            return np.array([value in test_values for value in values])[codes]
    return None


def split_examples(
    strata: Tensor, is_given_test: Tensor | None, is_held_out: Tensor
) -> tuple[Tensor, Tensor]:
    """Return shuffled train and test indices.

    With no given split, the test split has 1 / TEST_STRIDE ± 1 example of each stratum.
    """
    shuffled = torch.randperm(len(strata), generator=torch.Generator().manual_seed(0))
    is_test = is_held_out[shuffled]
    if is_given_test is None:
        is_test[strata[shuffled].argsort(stable=True)[TEST_STRIDE - 1 :: TEST_STRIDE]] = True
    else:
        is_test |= is_given_test[shuffled]
    return shuffled[~is_test], shuffled[is_test]


def find_holdout_indices(holdout_classes: Sequence[str], classes: Sequence[str]) -> list[int]:
    """Return the sorted indices in `classes`, or raise LabError with the valid choices."""
    indices = set()
    for name in holdout_classes:
        [index] = find_name_indices([name], classes)
        if index is None:
            choices = f"Choose from {format_names(classes)}." if classes else "There are no labels."
            raise LabError(f"There is no class {quote_name(name)} to hold out. {choices}")
        indices.add(index)
    if indices and len(indices) == len(classes):
        raise LabError("holdout_classes names every class, so no example is left for training.")
    return sorted(indices)


def describe_holdout(class_names: Sequence[str]) -> str:
    return f"Held out, with every example in the test split: {format_names(class_names)}."
