"""Recognise the columns that name or count the rows."""

import re

from aecore.data.readers.layout import Table, get_default_column_name
from aecore.data.readers.numbers import Column
from aecore.data.readers.roles import ExclusionReason, has_identifier_name, tokenise_name

TIME_NAME_PATTERN = r"(.* )?(year|yr|age)s?( .*)?"
INDEX_NAME_PATTERN = r"index|idx|row|no|nr|unnamed 0"
CONTACT_NAME_PATTERN = r"(zip|post|postal) ?code|zip|phone"
YEAR_RANGE = range(1500, 2201)
MIN_DISTINCT_FRACTION = 0.9
MIN_SERIAL_NUMBER = 10_000


def is_time_axis(column: Column) -> bool:
    """Return whether a column that counts up by one is a measurement, such as a year."""
    if has_identifier_name(column):
        return False
    low, high = column.value_range
    has_years = int(low) in YEAR_RANGE and int(high) in YEAR_RANGE
    return has_years or bool(re.fullmatch(TIME_NAME_PATTERN, tokenise_name(column.name)))


def is_row_index(column: Column, table: Table) -> bool:
    """Return whether the first column is an unnamed index with gaps, or has serial numbers."""
    if column.name != get_default_column_name(0) or not column.is_integer:
        return False
    if table.has_header:
        return _is_distinct(column) and not is_time_axis(column)
    with_serials = [other for other in table.columns if _has_serial_numbers(other)]
    return [other.name for other in with_serials] == [column.name]


def rank_identifier(column: Column, reason: ExclusionReason) -> int | None:
    """Return how well an unused column names the rows, from 0 (best), or None if it does not."""
    name = tokenise_name(column.name)
    if reason is ExclusionReason.IDENTIFIER:
        if re.fullmatch(CONTACT_NAME_PATTERN, name):
            return None
        is_named = has_identifier_name(column) and not re.fullmatch(INDEX_NAME_PATTERN, name)
        if not _is_distinct(column):
            return 4
        return 0 if is_named else 3 if column.is_numeric else 1
    if reason is ExclusionReason.TEXT and 2 * column.filled_count > len(column.values):
        is_repetitive = 2 * column.distinct_count <= column.filled_count
        return None if is_repetitive else 1 if _is_distinct(column) else 5
    return 2 if reason is ExclusionReason.DATE and _is_distinct(column) else None


def _is_distinct(column: Column) -> bool:
    return column.distinct_count >= MIN_DISTINCT_FRACTION * column.filled_count


def _has_serial_numbers(column: Column) -> bool:
    is_large = 2 * (column.values >= MIN_SERIAL_NUMBER).sum() > column.number_count
    return bool(is_large) and column.is_integer and _is_distinct(column)
