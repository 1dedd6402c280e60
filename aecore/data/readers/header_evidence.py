"""Tell a header that contains numbers from a data row, by comparing it with the rows below."""

import re
from itertools import pairwise

from aecore.data.readers.numbers import is_number, is_text, parse_cell

CERTAIN_SCORE, AMBIGUOUS_SCORE = 3, 2
MIN_BODY_ROW_COUNT = 5
MIN_AXIS_LENGTH = 4  # a shorter row is often sorted by chance
CERTAIN_AXIS_LENGTH = 10


def score_header_row(row: list[str], body: list[list[str]]) -> int:
    """Count the ways in which `row` is unlike `body`. A repeated category makes it data: 0."""
    if len(body) < MIN_BODY_ROW_COUNT:
        return 0
    columns = [_get_column(body, index) for index in range(len(row))]
    has_text_above_numbers, new_category_count = False, 0
    numeric_indices = []
    for index, (cell, column) in enumerate(zip(row, columns, strict=True)):
        is_numeric = bool(column) and all(map(is_number, column))
        if is_text(cell) and is_numeric:
            has_text_above_numbers |= not re.search(r"\d", cell)
        elif is_text(cell) and cell.strip() in column:
            return 0
        elif is_text(cell) and column and 4 * len(set(column)) <= len(column):
            new_category_count += 1
        elif is_numeric and parse_cell(cell) is not None:
            numeric_indices.append(index)
    axis_score = _score_numbers(row, body, numeric_indices) if len(numeric_indices) > 1 else 0
    return has_text_above_numbers + new_category_count + axis_score


def resembles_data(row: list[str], body: list[list[str]]) -> bool:
    """Return whether a row with no numbers is an example, rather than a row of units."""
    for index, cell in enumerate(row):
        shapes = [_get_shape(other) for other in _get_column(body, index)]
        if is_text(cell) and (_get_shape(cell) in shapes or re.match(r"\s*[<>≤≥] ?\d", cell)):
            return True
    return False


def repeats_categories(row: list[str], body: list[list[str]]) -> bool:
    """Return whether most cells of `row` recur in their columns."""
    return 2 * sum(cell.strip() in _get_column(body, i) for i, cell in enumerate(row)) > len(row)


def _score_numbers(row: list[str], body: list[list[str]], indices: list[int]) -> int:
    def parse_row(cells: list[str]) -> list[float]:
        values = (parse_cell(cells[index]) for index in indices if index < len(cells))
        return [value for value in values if value is not None]

    values = parse_row(row)
    body_values = [other for other in map(parse_row, body) if len(other) == len(values)]
    if len(body_values) < MIN_BODY_ROW_COUNT or len(set(values)) == 1:
        return 0
    ranges = [(min(column), max(column)) for column in zip(*body_values, strict=True)]
    is_far = all(
        max(low - value, value - high) > high - low
        for value, (low, high) in zip(values, ranges, strict=True)
    )
    fraction_count = sum(value % 1 != 0 for other in body_values for value in other)
    has_only_integers = not any(re.search("[.,]", row[index]) for index in indices)
    is_above_fractions = has_only_integers and 4 * fraction_count > 3 * len(values) * len(
        body_values
    )
    direction = _get_direction(values)
    sorted_count = sum(_get_direction(other) == direction for other in body_values)
    is_axis = direction and len(values) >= MIN_AXIS_LENGTH and 4 * sorted_count < len(body_values)
    has_years = bool(direction) and has_only_integers and _are_years(values)
    has_years &= not any(map(_are_years, body_values))
    axis_score = CERTAIN_SCORE if len(values) >= CERTAIN_AXIS_LENGTH else 1
    return is_far + is_above_fractions + 2 * has_years + (axis_score if is_axis else 0)


def _get_column(rows: list[list[str]], index: int) -> list[str]:
    """Return the cells that are not missing."""
    cells = (row[index].strip() for row in rows if index < len(row))
    return [cell for cell in cells if is_text(cell) or is_number(cell)]


def _get_shape(cell: str) -> str:
    return re.sub(r"\d+", "#", cell.strip())


def _get_direction(values: list[float]) -> int:
    """Return 1 if `values` are strictly increasing, -1 if strictly decreasing, else 0."""
    signs = {(right > left) - (right < left) for left, right in pairwise(values)}
    return signs.pop() if len(signs) == 1 else 0


def _are_years(values: list[float]) -> bool:
    return all(1800 <= value <= 2100 for value in values)
