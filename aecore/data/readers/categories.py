"""Convert columns of text to category indices."""

import unicodedata
from collections import Counter

import numpy as np

from aecore.data.readers.notes import Note, WarningNote
from aecore.data.schema import MISSING_CATEGORY, CategoricalColumn
from aecore.data.text import format_count, format_names, get_natural_sort_key, quote_name
lazy from aecore.data.readers.numbers import Column

NEW_CATEGORY_INDEX = -1  # one-hot, it is all zeros
MAX_CODE_LENGTH = 4  # in a short code, case is significant: A and a


def merge_spellings(counts: Counter[str], noun: str, notes: list[Note]) -> dict[str, str]:
    """Map 'SETOSA' and 'setosa.' to the most frequent spelling."""
    canonical_by_stem: dict[str, str] = {}
    spellings = {
        name: canonical_by_stem.setdefault(_get_stem(name), name)
        for name, _ in counts.most_common()
    }
    if merged := [name for name, canonical in spellings.items() if name != canonical]:
        notes.append(
            Note(f"Taken as another spelling of a commoner {noun}: {format_names(merged)}.")
        )
    by_loose_stem: dict[str, list[str]] = {}
    for name in canonical_by_stem.values():
        by_loose_stem.setdefault(_normalise_spelling(name), []).append(name)
    if similar := [name for names in by_loose_stem.values() if len(names) > 1 for name in names]:
        notes.append(
            Note(f"Spelt alike, but kept apart as short {noun} codes: {format_names(similar)}.")
        )
    return spellings


def count_categories(column: Column) -> Counter[str]:
    names, codes = column.factorised
    counts: Counter[str] = Counter()
    for name, count in zip(names, np.bincount(codes).tolist(), strict=True):
        counts[name] += count
    del counts[""]
    return counts


def encode_categories(column: Column, notes: list[Note]) -> tuple[np.ndarray, tuple[str, ...]]:
    """Return each cell's category index, NaN if it is missing, and the sorted categories."""
    spellings = merge_spellings(count_categories(column), "category", notes)
    categories = sorted(
        set(spellings.values()), key=lambda name: (get_natural_sort_key(name), name)
    )
    indices = {name: float(index) for index, name in enumerate(categories)}
    names, codes = column.factorised
    values = np.array([indices[spellings[name]] if name else np.nan for name in names])
    return values[codes], tuple(categories)


def match_categories(column: Column, expected: CategoricalColumn, notes: list[Note]) -> np.ndarray:
    """Return each cell's index in the categories of a run, NaN if it is missing."""
    indices = {_get_stem(name): index for index, name in enumerate(expected.categories)}
    for index, name in enumerate(expected.categories):  # a column of only numbers reads 01 as 1
        if name.isdecimal():
            indices.setdefault(name.lstrip("0") or "0", index)
    names, codes = column.factorised
    values = np.array(
        [indices.get(_get_stem(name), NEW_CATEGORY_INDEX) if name else np.nan for name in names]
    )
    if new_names := [names[index] for index in np.flatnonzero(values == NEW_CATEGORY_INDEX)]:
        rows = format_count(int((values[codes] == NEW_CATEGORY_INDEX).sum()), "row")
        notes.append(
            WarningNote(
                f"Column {quote_name(column.name)} has a new category in {rows}: "
                f"{format_names(new_names, 5)}. It is encoded as none of the training categories."
            )
        )
    return values[codes]


def get_fill_index(column: CategoricalColumn) -> int:
    """Return the index of the category that a missing cell gets."""
    has_missing_category = MISSING_CATEGORY in column.categories
    return (
        column.categories.index(MISSING_CATEGORY)
        if has_missing_category
        else column.most_frequent_index
    )


def _normalise_spelling(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold().removesuffix(".")


def _get_stem(name: str) -> str:
    stem = _normalise_spelling(name)
    return name if len(stem) <= MAX_CODE_LENGTH else f"{stem}\0"
