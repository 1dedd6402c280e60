"""Extract the table from a sheet, without its titles, units and summary row."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import chain, islice

import pyarrow as pa

from aecore.data import limits
from aecore.data.columns import list_column_names
from aecore.data.limits import enforce_limit
from aecore.data.options import ReadOptions, Role
from aecore.data.readers.header import find_header, has_row_names, join_names
from aecore.data.readers.notes import ExclusionNote, Note
from aecore.data.readers.numbers import Column, is_number, parse_column, resolve_decimal_marks
from aecore.data.readers.rows import SAMPLE_COLUMN_COUNT, SAMPLE_ROW_COUNT, Row, Sheet, read_sheet
from aecore.data.readers.sources import SourceFile
from aecore.data.readers.split_names import GivenSplit
from aecore.data.readers.transposition import transpose_rows
from aecore.data.schema import Schema
from aecore.data.text import UniqueNames, format_count, quote_name
from aecore.errors import LabError

BLOCK_CELL_COUNT = 500_000  # cells held as Python strings at a time
SUMMARY_PATTERN = r"(?i)(grand )?(totals?|sum|summe|gesamt|mean|average):?"
DEFAULT_NAME_PREFIX = "column "


@dataclass(frozen=True)
class Table:
    columns: list[Column]
    has_header: bool
    notes: list[Note]
    extra_array_names: tuple[str, ...] = ()  # columns from the other arrays of an npz
    # By column name, as the format implies them. The user's roles take precedence.
    declared_roles: Mapping[str, Role] = field(default_factory=dict)
    given_split: GivenSplit | None = None
    # For a sheet:
    leading_rows: tuple[tuple[str, ...], ...] = ()  # as written, without the blank ones
    header_rows: int = 0  # how many of them are above the data
    encoding: str = ""
    ambiguity: str = ""  # a message, if the first data row may be a header


def open_sheet(file: SourceFile, options: ReadOptions) -> Sheet:
    sheet = read_sheet(file, options)
    if not options.transpose:
        return sheet
    note = Note(f"{sheet.note.text} It is transposed: each of its columns is an example.")
    rows = transpose_rows(sheet.rows, quote_name(file.name))
    return replace(sheet, rows=rows, note=note, lacks_final_newline=False)


def read_table(file: SourceFile, options: ReadOptions, schema: Schema | None = None) -> Table:
    sheet, subject = open_sheet(file, options), quote_name(file.name)
    enforce_limit(options.header_rows or 0, limits.MAX_HEADER_ROWS, "rows", "header_rows")
    sample_size = SAMPLE_ROW_COUNT + (options.header_rows or 0)
    sample = list(islice(_skip_leading_blank_rows(sheet.rows), sample_size))
    if not sample:
        raise LabError(f"{subject} is empty.")
    enforce_limit(max(len(cells) for _, cells in sample), limits.MAX_COLUMNS, "columns", subject)
    leading_cells = [cells[:SAMPLE_COLUMN_COUNT] for _, cells in sample]
    header = find_header(leading_cells, options, list_column_names(schema) if schema else ())
    data_start, has_header = header.data_start, bool(header.name_indices)
    names = join_names([sample[index][1] for index in header.name_indices])
    data_rows = [cells for _, cells in sample[data_start:] if any(cells)]
    if not data_rows:
        raise LabError(
            f"{subject} has no data rows, only the header {quote_name(' '.join(names))}."
        )
    if sheet.delimiter and names and has_row_names(names, data_rows):
        names.insert(0, "")
    column_count = len(names) if sheet.delimiter and names else max(map(len, [names, *data_rows]))

    notes = [sheet.note]
    line_noun = "column" if options.transpose else "line"
    if has_header:
        numbers = " and ".join(str(sample[index][0]) for index in header.name_indices)
        notes.append(Note(f"The column names are on {line_noun} {numbers}."))
    else:
        notes.append(Note("There is no header, so the columns are numbered."))
    header_rows = sum(bool("".join(cells).strip()) for _, cells in sample[:data_start])
    if skipped_count := header_rows - len(header.name_indices):
        skipped = format_count(skipped_count, line_noun)
        notes.append(ExclusionNote(f"Left out {skipped} of titles or units above the data."))
    ambiguity = ""
    if header.is_ambiguous:
        line_number, cells = sample[data_start]
        ambiguity = (
            f"{line_noun.capitalize()} {line_number} of {subject}, {quote_name(', '.join(cells))}, "
            "is unlike the rest, and could be a header or an example. Set header_rows to "
            f"{header_rows + 1} if it is the last header row, or to {header_rows} if it is data."
        )
    rows = _pad_rows(chain(sample[data_start:], sheet.rows), column_count, sheet, subject)
    names += [""] * (column_count - len(names))
    columns = _parse_columns(names, _clear_summary_row(rows, notes))
    columns = resolve_decimal_marks(columns, sheet.delimiter)
    if any(column.decimal_mark == "," and column.is_numeric for column in columns):
        notes.append(Note("Numbers are written with a decimal comma."))
    return Table(
        columns,
        has_header,
        notes,
        leading_rows=tuple(tuple(cells) for _, cells in sample if "".join(cells).strip()),
        header_rows=header_rows,
        encoding=sheet.encoding,
        ambiguity=ambiguity,
    )


def get_default_column_name(index: int) -> str:
    return f"{DEFAULT_NAME_PREFIX}{index + 1}"


def _skip_leading_blank_rows(rows: Iterator[Row]) -> Iterator[Row]:
    return chain(islice((row for row in rows if "".join(row[1]).strip()), 1), rows)


def _pad_rows(
    rows: Iterable[Row], column_count: int, sheet: Sheet, subject: str
) -> Iterator[list[str]]:
    """Yield rows of exactly `column_count` cells, without the trailing blank rows."""
    pending_blank_count, cell_count = 0, 0
    short_line_numbers = []
    line_number, cells = 0, list[str]()
    for row_count, (line_number, cells) in enumerate(rows, 1):
        cell_count += max(column_count, len(cells))
        if not any(cells):
            pending_blank_count += 1
            if cells:
                enforce_limit(cell_count, limits.MAX_CELLS, "cells", subject)
            continue
        enforce_limit(row_count, limits.MAX_ROWS, "rows", subject)
        enforce_limit(cell_count, limits.MAX_CELLS, "cells", subject)
        if "".join(cells[column_count:]).strip():
            raise LabError(
                f"Line {line_number:,} of {subject} has {len(cells):,} cells, but the table has "
                f"{format_count(column_count, 'column')}. Check it for an extra separator or a "
                "comment, or set header_rows."
            )
        if len(cells) < column_count:
            short_line_numbers.append(line_number)
        yield from ([""] * column_count for _ in range(pending_blank_count))
        pending_blank_count = 0
        yield cells if len(cells) == column_count else (cells + [""] * column_count)[:column_count]
    is_only_last_line_short = short_line_numbers == [line_number]
    if sheet.lacks_final_newline and is_only_last_line_short and any(map(is_number, cells)):
        raise LabError(
            f"{subject} is truncated: its last line, {line_number:,}, has {len(cells):,} of "
            f"{column_count:,} cells. Copy the file again, or delete that line."
        )


def _clear_summary_row(rows: Iterator[list[str]], notes: list[Note]) -> Iterator[list[str]]:
    """Blank a final row of totals, so that it keeps its row index but is not an example.

    A summary keyword that also occurs in an earlier row is ordinary data.
    """
    last_row, has_earlier_keyword = next(rows), False
    for cells in rows:
        has_earlier_keyword = has_earlier_keyword or bool(_find_summary_keyword(last_row))
        yield last_row
        last_row = cells
    if not has_earlier_keyword and (keyword := _find_summary_keyword(last_row)):
        notes.append(
            Note(f"The last row, {quote_name(keyword)}, is a summary, so its numbers are ignored.")
        )
        last_row = [""] * len(last_row)
    yield last_row


def _find_summary_keyword(cells: list[str]) -> str:
    return next((cell for cell in cells[:2] if re.fullmatch(SUMMARY_PATTERN, cell.strip())), "")


def _parse_columns(names: list[str], rows: Iterator[list[str]]) -> list[Column]:
    column_chunks: list[list[pa.Array]] = [[] for _ in names]
    while block := list(islice(rows, max(BLOCK_CELL_COUNT // len(names), 200))):
        for chunks, cells in zip(column_chunks, zip(*block, strict=True), strict=True):
            chunks.append(pa.array(cells, pa.string()))
    columns, unique_names = list[Column](), UniqueNames()
    for name, chunks in zip(names, column_chunks, strict=True):
        column = parse_column(name, pa.chunked_array(chunks))
        chunks.clear()
        if name or not column.is_empty:  # else it comes from a margin or a trailing delimiter
            column.name = unique_names.add_name(name or get_default_column_name(len(columns)))
            columns.append(column)
    return columns
