"""Interpret cells that are more than a plain number: booleans, units, bounds and markers."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from aecore.data.readers.notes import Note
from aecore.data.readers.numbers import Column, match_cells, parse_column
from aecore.data.text import format_count, quote_name

TRUE_PATTERN, FALSE_PATTERN = r"(?i)^\s*(true|yes|t|y)\s*$", r"(?i)^\s*(false|no|f|n)\s*$"
# Narrower than MISSING_PATTERN, because "none", "-" and "Na" are the names of real classes.
MISSING_TEXT_PATTERN = r"^\s*(NA|#?N/A|n/a|n\.a\.|NaN|nan|NULL|null|<NA>|\?|[,;]+)\s*$"
BOUND_PATTERN = r"^\s*(?:[<>]=?|[≤≥])\s*([-−+]?[.,]?\d)"
UNIT_PATTERN = r"^\s*([-−+]?\d[\d.,]*)\s*([\pL°][\pL°/²³]{0,7})\s*$"
SUPERSCRIPT_PATTERN = r"\p{No}"  # NFKC would make 13² the number 132
MARKER_PATTERN = r"-99(\.9+)?|-?9{3,}(\.9+)?"
MIN_MARKER_GAP = 5  # between a marker and the other values, as a multiple of their range
MIN_FILL_VALUE_RATIO = 1e9  # of a fill value such as 1e20 to the largest other magnitude


def clear_missing_text(column: Column) -> Column:
    """Blank the cells such as NA and ?, so that they are not classes or categories."""
    if column.text is None or not column.text_count:
        return column
    is_missing = match_cells(column.text, MISSING_TEXT_PATTERN)
    if not is_missing.any():
        return column
    return _reparse_column(column, pc.if_else(is_missing, "", column.text))


def is_boolean(column: Column) -> bool:
    """A single letter counts only beside its opposite: a column of F alone is a category."""
    if column.text is None or column.number_count or not column.text_count:
        return False
    cells = column.text.unique()
    counts = [match_cells(cells, pattern).sum() for pattern in (TRUE_PATTERN, FALSE_PATTERN)]
    has_only_booleans = _count_booleans(column.text) == column.text_count if any(counts) else False
    return has_only_booleans and (all(counts) or len(column.first_text) > 1)


def interpret_numbers(column: Column, is_numeric: bool = False) -> tuple[Column, list[Note]]:
    """Return the column as a feature would use it, and a note on each interpretation.

    With `is_numeric`, booleans are converted even if other cells are text.
    """
    if column.text is None:
        return column, []
    subject, notes = f"Column {quote_name(column.name)}", []
    if is_boolean(column) or (is_numeric and column.text_count and _count_booleans(column.text)):
        text = pc.replace_substring_regex(column.text, TRUE_PATTERN, "1")
        text = pc.replace_substring_regex(text, FALSE_PATTERN, "0")
        return _reparse_column(column, text), [Note(f"{subject} is boolean: true or yes is 1.")]

    text = column.text
    if column.text_count and (bound_count := int(match_cells(text, BOUND_PATTERN).sum())):
        example = quote_name(text.filter(match_cells(text, BOUND_PATTERN))[0].as_py().strip())
        bounds = format_count(bound_count, "bound")
        notes.append(Note(f"{subject} has {bounds}, such as {example}, taken as that number."))
        text = pc.replace_substring_regex(text, BOUND_PATTERN, r"\1")
    if column.text_count and len(units := find_units(text)) == 1:
        is_measurement = match_cells(text, UNIT_PATTERN).sum() > 1 or not column.number_count
        if is_measurement:  # else a typing error, such as 1O for 10
            notes.append(Note(f"{subject} has the unit {quote_name(units[0])} in its cells."))
            text = pc.replace_substring_regex(text, UNIT_PATTERN, r"\1")
    if notes:
        column = _reparse_column(column, text)
    if column.number_count:
        column = _convert_percentages(_reject_superscripts(column, text), text, notes)
    return column, notes


def find_units(text: pa.ChunkedArray) -> list[str]:
    """Return the distinct suffixes of the cells such as 39.1 mm."""
    measurements = text.filter(match_cells(text, UNIT_PATTERN))
    return pc.replace_substring_regex(measurements, UNIT_PATTERN, r"\2").unique().to_pylist()


def find_missing_markers(values: np.ndarray) -> list[float]:
    """Return the extremes, such as -999 and 1e20, that are too far out to be measurements."""
    markers: list[float] = []
    for find_extreme in (np.fmax, np.fmin, np.fmax):  # again, after -999 has left the range
        extreme = float(find_extreme.reduce(values))
        has_marker_digits = re.fullmatch(MARKER_PATTERN, f"{extreme:.15g}")
        if not (has_marker_digits or abs(extreme) >= 1e15):
            continue
        others = values[(values != extreme) & ~np.isnan(values)]
        if not len(others):
            break
        low, high = float(others.min()), float(others.max())
        if has_marker_digits:
            gap = max(low - extreme, extreme - high)
            is_marker = extreme <= -999 < 0 <= low or 0 < MIN_MARKER_GAP * (high - low) < gap
        else:
            is_marker = 0 < MIN_FILL_VALUE_RATIO * max(-low, high) < abs(extreme)
        if is_marker:
            markers.append(extreme)
            values = others
    return markers


def clear_markers(column: Column, markers: list[float]) -> tuple[Column, list[Note]]:
    is_marker = np.isin(column.values, markers)
    if not is_marker.any():
        return column, []
    found = " or ".join(f"{marker:.15g}" for marker in np.unique(column.values[is_marker]))
    note = Note(
        f"Column {quote_name(column.name)} has {format_count(int(is_marker.sum()), 'cell')} of "
        f"{found}, taken as missing. Set missing_values to change that."
    )
    return replace(column, values=np.where(is_marker, np.nan, column.values)), [note]


def _count_booleans(text: pa.ChunkedArray) -> int:
    return int((match_cells(text, TRUE_PATTERN) | match_cells(text, FALSE_PATTERN)).sum())


def _reparse_column(column: Column, text: pa.ChunkedArray) -> Column:
    return parse_column(column.name, text, column.decimal_mark if column.is_numeric else "")


def _reject_superscripts(column: Column, text: pa.ChunkedArray) -> Column:
    """13² may be a power or have a footnote, so it is text."""
    is_rejected = match_cells(text, SUPERSCRIPT_PATTERN) & ~np.isnan(column.values)
    if not is_rejected.any():
        return column
    return replace(
        column,
        values=np.where(is_rejected, np.nan, column.values),
        text_count=column.text_count + int(is_rejected.sum()),
        first_text=text[int(is_rejected.argmax())].as_py().strip(),
    )


def _convert_percentages(column: Column, text: pa.ChunkedArray, notes: list[Note]) -> Column:
    is_percentage = match_cells(text, "[%％]") & ~np.isnan(column.values)
    if not is_percentage.any():
        return column
    values = column.values.astype(np.float64)
    # Rounding gives the float that a workbook stores: 0.007, not 0.006999999999999999.
    values[is_percentage] = (values[is_percentage] / 100).round(14)
    percentages = format_count(int(is_percentage.sum()), "percentage")
    plain_count = column.number_count - int(is_percentage.sum())
    remark = f" Numbers with no % sign are unchanged: {plain_count:,}." if plain_count else ""
    notes.append(Note(f"Column {quote_name(column.name)} has {percentages}: 50% is 0.5.{remark}"))
    return replace(column, values=values)
