"""Normalise, match and format the names of columns, classes and files."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence

from aecore.errors import LabError


class UniqueNames:
    """Numbers a name that is taken: 'a', 'a (2)', 'a (3)'."""

    def __init__(self, names: Iterable[str] = ()) -> None:
        self._names = set(names)
        self._duplicate_counts: Counter[str] = Counter()

    def add_name(self, name: str) -> str:
        unique_name = name
        while unique_name in self._names:
            self._duplicate_counts[name] += 1
            unique_name = f"{name} ({self._duplicate_counts[name] + 1})"
        self._names.add(unique_name)
        return unique_name


def normalise_name(name: str) -> str:
    """Apply Unicode NFC, replace control characters with spaces, and collapse whitespace."""
    return " ".join(re.sub(r"[\0-\x1f]", " ", unicodedata.normalize("NFC", name)).split())


def get_natural_sort_key(name: str) -> list[str | int]:
    """Return a key that sorts "2" before "10"."""
    parts = re.split(r"(\d{1,18})", name)
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def find_name_indices(queries: Sequence[str], names: Sequence[str]) -> list[int | None]:
    """Return the index in `names` of each query, or None.

    An exact match takes precedence over a case-insensitive one.
    """
    exact_indices = {name: index for index, name in enumerate(names)}
    query_set = set(queries)
    casefolded_indices = {
        name.casefold(): index for name, index in exact_indices.items() if name not in query_set
    }
    return [
        exact_indices.get(query, casefolded_indices.get(query.casefold()))
        for query in map(normalise_name, queries)
    ]


def find_label_index(label: str, names: Sequence[str]) -> int:
    """Return the index of `label` in `names`, or raise LabError with the valid choices."""
    [index] = find_name_indices([label], names)
    if index is None:
        choices = f"Choose from {format_names(names)}." if names else "This data has no labels."
        raise LabError(f"There is no label column {quote_name(label)}. {choices}")
    return index


def quote_name(name: str) -> str:
    return f"'{name}'" if len(name) <= 60 else f"'{name[:30]}…{name[-29:]}'"


def format_names(names: Sequence[str], max_count: int = 12) -> str:
    text = ", ".join(quote_name(name) for name in names[:max_count])
    return text if len(names) <= max_count else f"{text} and {len(names) - max_count:,} more"


def format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
