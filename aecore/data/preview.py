"""Describe a column and the decision on it, so that the user can correct that decision."""

from dataclasses import dataclass

import numpy as np

from aecore.data.options import Role
from aecore.data.readers.categories import count_categories
from aecore.data.readers.cells import is_boolean
from aecore.data.readers.decisions import Decision
from aecore.data.readers.numbers import Column, format_label

PREVIEW_ROW_COUNT = 6  # below the header
BIN_COUNT = 20
MAX_INTEGER_BIN_COUNT = 30  # a narrower range of integers gets a bin for each
TOP_CATEGORY_COUNT = 8


@dataclass(frozen=True)
class ColumnPreview:
    """It has a histogram (`bin_counts` over `value_range`) or `top_categories`."""

    name: str
    role: Role
    reason: str  # a short phrase: "numbers", "repeated text", "dates", "requested"
    allowed_roles: tuple[Role, ...]  # includes `role`
    missing_count: int
    distinct_count: int
    cells: tuple[str, ...]  # of the first data rows
    bin_counts: tuple[int, ...] = ()
    value_range: tuple[float, float] | None = None
    top_categories: tuple[tuple[str, int], ...] = ()  # with their counts, most frequent first
    bin_width: float = 1


def _format_cells(column: Column) -> tuple[str, ...]:
    cells = column.spellings if column.text is None else column.text
    if cells is None:
        return tuple(map(format_label, column.values[:PREVIEW_ROW_COUNT].tolist()))
    return tuple(cells[:PREVIEW_ROW_COUNT].to_pylist())


def preview_column(decision: Decision) -> ColumnPreview:
    column, numbers, role = decision.column, decision.numbers, decision.role
    has_histogram = (numbers.is_numeric or role is Role.NUMBER) and numbers.number_count > 0
    has_histogram &= role not in (Role.CATEGORY, Role.LABEL, Role.SPLIT) and not is_boolean(column)
    bin_counts: tuple[int, ...] = ()
    top_categories: tuple[tuple[str, int], ...] = ()
    value_range = None
    bin_width = 1.0
    if has_histogram:
        low, high = value_range = numbers.value_range
        values = numbers.values[~np.isnan(numbers.values)].astype(np.float64)
        if numbers.is_integer and high - low < MAX_INTEGER_BIN_COUNT:
            bin_counts = tuple(np.bincount((values - low).astype(int)).tolist())
        else:
            bin_width = (high - low) / BIN_COUNT
            fractions = (values - low) / (high - low or 1)
            bin_counts = tuple(np.histogram(fractions, BIN_COUNT, (0, 1))[0].tolist())
    else:
        top_categories = tuple(count_categories(column).most_common(TOP_CATEGORY_COUNT))
    is_constant = role in (Role.NUMBER, Role.CATEGORY) and column.distinct_count == 1
    allowed_roles = decision.allowed_roles
    return ColumnPreview(
        column.name,
        role,
        "constant, so it is left out" if is_constant else str(decision.reason),
        allowed_roles if role in allowed_roles else (role, *allowed_roles),
        len(column.values) - (numbers.number_count if has_histogram else column.filled_count),
        column.distinct_count,
        _format_cells(column),
        bin_counts,
        value_range,
        top_categories,
        bin_width,
    )
