"""Locate the header and the first data row among the leading rows of a sheet."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise, zip_longest

from aecore.data.options import ReadOptions
from aecore.data.readers import header_evidence as evidence
from aecore.data.readers.numbers import is_number, is_text
from aecore.data.readers.rows import SAMPLE_COLUMN_COUNT
from aecore.data.text import normalise_name

UNIT_PATTERN = (
    r"(?i)|-|[(\[].*[)\]]|units?|[cmkµn]m|[mk]g|m[ls]|min|sec|°[cf]?|%|[$€£]|eur|usd|\w+/\w+"
)
MAX_NUMERIC_HEADER_ROWS = 5  # that contain numbers, and are inferred


@dataclass(frozen=True)
class Header:
    name_indices: tuple[int, ...]  # of the rows whose cells are joined into the column names
    data_start: int
    is_ambiguous: bool = False  # the first data row may be a header


def find_header(
    rows: list[list[str]], options: ReadOptions, expected_names: tuple[str, ...] = ()
) -> Header:
    """Locate the header. Rows that have `expected_names`, a run's columns, take precedence."""
    name_index, data_start = _find_text_header(rows)
    header = Header(() if name_index is None else (name_index,), data_start)
    if options.version > 1:
        header = _compare_with_data(header, rows)
    if options.header_rows is not None:
        header = _apply_header_rows(header, rows, options.header_rows)
    if not expected_names or options.version == 1:
        return header
    expected = {name.casefold() for name in expected_names}
    stops = range(1, min(len(rows), MAX_NUMERIC_HEADER_ROWS + 1))
    for candidate in (
        header,
        *(Header((stop - 1,), stop) for stop in stops),
        *(Header(tuple(range(stop)), stop) for stop in stops),
    ):
        names = {name.casefold() for name in join_names([rows[i] for i in candidate.name_indices])}
        # `rows` lack the later columns of a wide table.
        if 2 * len(expected & names) > min(len(expected), SAMPLE_COLUMN_COUNT):
            below = rows[candidate.data_start : candidate.data_start + 1]
            has_units = candidate is not header and any(map(_is_unit_row, below))
            return Header(candidate.name_indices, candidate.data_start + has_units)
    return header


def join_names(rows: list[list[str]]) -> list[str]:
    """Return a name for each column, from its cells in `rows`."""
    return [normalise_name(" ".join(cells)) for cells in zip_longest(*rows, fillvalue="")]


def _apply_header_rows(inferred: Header, rows: list[list[str]], header_rows: int) -> Header:
    filled_indices = [index for index, row in enumerate(rows) if _is_filled(row)]
    above = filled_indices[:header_rows]
    if inferred.name_indices and above == [i for i in filled_indices if i < inferred.data_start]:
        return inferred
    return Header(_select_name_rows(rows, above), above[-1] + 1 if above else 0)


def _is_unit_row(row: list[str]) -> bool:
    return all(re.fullmatch(UNIT_PATTERN, cell.strip()) for cell in row)


def _is_filled(row: list[str]) -> bool:
    return bool("".join(row).strip())


def _compare_with_data(header: Header, rows: list[list[str]]) -> Header:
    """Correct a header that was found by its text alone."""
    start = header.data_start
    body = [row for row in rows[start:] if _is_filled(row)]
    if header.name_indices:
        [name_index] = header.name_indices
        if not _find_numeric_columns(rows) and evidence.repeats_categories(rows[0], body):
            return Header((), 0)
        below = range(name_index + 1, start)
        data_rows = (index for index in below if evidence.resembles_data(rows[index], body))
        return Header(header.name_indices, next(data_rows, start))

    # Scored against the later rows only, because the next ones may belong to the header.
    body = body[min(MAX_NUMERIC_HEADER_ROWS, max(1, len(body) - evidence.MIN_BODY_ROW_COUNT)) :]
    scores: list[int] = []
    stop = start
    for row in rows[start : start + MAX_NUMERIC_HEADER_ROWS]:
        if scores and not any(map(is_number, row)):  # more names, or units
            if not any(map(is_text, row)) or evidence.resembles_data(row, body):
                break
        elif (score := evidence.score_header_row(row, body)) >= evidence.AMBIGUOUS_SCORE:
            scores.append(score)
        else:
            break
        stop += 1
    if not scores:
        return Header((), start)
    text_row_count = stop - start - len(scores)
    is_certain = max(scores) + text_row_count >= evidence.CERTAIN_SCORE
    # Several unusual rows with no titles may be the start of a time series.
    is_header_like = len(scores) == 1 or all(is_text(row[0]) for row in rows[start:stop])
    if is_certain and is_header_like:
        return Header(_select_name_rows(rows, list(range(start, stop))), stop)
    return Header((), start, is_ambiguous=is_certain or is_header_like)


def _select_name_rows(rows: list[list[str]], indices: list[int]) -> tuple[int, ...]:
    """Return the first row with a distinct name for each column, else all but titles and units."""
    names = {index: [cell for cell in rows[index] if cell.strip()] for index in indices}
    indices = [index for index in indices if len(names[index]) > 1]  # a title has one cell
    selected = [index for index in indices if not _is_unit_row(rows[index])]
    width = max(map(len, names.values()), default=0)
    complete = [index for index in selected if len(set(names[index])) == width]
    return tuple(complete[:1] or selected or indices[-1:])


def _find_text_header(rows: list[list[str]]) -> tuple[int | None, int]:
    """Return the index in `rows` of the header, or None, and the index of the first data row."""
    numeric_columns = _find_numeric_columns(rows)
    if not numeric_columns:
        return 0, 1

    # Each row is classified by its cells in the numeric columns only.
    projected = [[row[index] for index in numeric_columns if index < len(row)] for row in rows]
    number_counts = [sum(map(is_number, cells)) for cells in projected]
    text_counts = [sum(map(is_text, cells)) for cells in projected]
    typical_count = sorted(number_counts)[3 * len(rows) // 4] or max(number_counts)
    numeric_rows = [index for index, count in enumerate(number_counts) if 2 * count > typical_count]
    first_numeric = next(
        (index for index in numeric_rows if number_counts[index] >= text_counts[index]),
        numeric_rows[0],
    )
    if _is_numeric_header(projected[first_numeric : first_numeric + 4]):
        return first_numeric, first_numeric + 1

    def score_header(index: int) -> tuple[bool, int, int]:
        names = {cell for cell in rows[index] if not re.fullmatch(UNIT_PATTERN, cell.strip())}
        return text_counts[index] > number_counts[index], len(names), index

    preamble = range(first_numeric)
    candidates = [
        index
        for index in preamble
        if text_counts[index]
        and 2 * (text_counts[index] + number_counts[index]) > len(numeric_columns)
    ]
    if candidates:
        header_index = max(candidates, key=score_header)
        text_rows = (index for index in preamble if text_counts[index] and not number_counts[index])
        return header_index, max([header_index, *text_rows]) + 1
    sparse_rows = (index for index in preamble if number_counts[index] and not text_counts[index])
    return None, next(sparse_rows, first_numeric)


def has_row_names(header: list[str], data_rows: list[list[str]]) -> bool:
    """Detect R's format: a unique name before each row, with no header cell for those names."""
    has_extra_cell = all(len(cells) == len(header) + 1 for cells in data_rows)
    is_unique = len({cells[0] for cells in data_rows}) == len(data_rows)
    return has_extra_cell and is_unique and any(cells[-1] for cells in data_rows)


def _find_numeric_columns(rows: list[list[str]]) -> list[int]:
    """Return column indices, by a vote of the second half of the non-empty rows."""
    filled_rows = [cells for cells in rows if any(cells)]
    votes: Counter[int] = Counter()
    for cells in filled_rows[len(filled_rows) // 2 :]:
        votes.update(
            {index: 2 * is_number(cell) - is_text(cell) for index, cell in enumerate(cells)}
        )
    return [index for index, vote in votes.items() if vote > 0]


def _is_numeric_header(rows: list[list[str]]) -> bool:
    """Return whether only rows[0] is a sequence such as 0, 1, 2, or of years or wavelengths."""
    if len(rows) > 2 and _is_increasing(rows[0]) and not any(map(_is_increasing, rows[1:])):
        return True
    increments, *increments_below = map(_get_integer_increments, rows)
    is_arithmetic = len(increments) == 1 and min(increments) > 0
    if not is_arithmetic or not increments_below or increments in increments_below:
        return False
    has_fractions_below = not any(increments_below)
    return (
        sum(map(is_number, rows[0])) >= 5
        or (has_fractions_below and increments == {1})
        or any(map(is_text, rows[0]))
    )


def _is_increasing(cells: list[str]) -> bool:
    """Return whether `cells` has at least 10 unsigned decimals, strictly increasing."""
    decimals = [cell for cell in cells if re.fullmatch(r"\d+([.,]\d+)?", cell.strip())]
    values = [float(cell.replace(",", ".")) for cell in decimals]
    return len(values) >= 10 and all(left < right for left, right in pairwise(values))


def _get_integer_increments(cells: list[str]) -> set[int]:
    """Return the differences of consecutive numbers; empty unless all are unsigned integers."""
    numbers = [cell.strip() for cell in cells if is_number(cell)]
    if not all(re.fullmatch(r"\d{1,9}", cell) for cell in numbers):
        return set()
    return {int(right) - int(left) for left, right in pairwise(numbers)}
