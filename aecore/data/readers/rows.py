"""Read delimited text and Excel workbooks as numbered rows of strings."""

import codecs
import csv
import io
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from bs4 import UnicodeDammit
lazy from openpyxl import load_workbook

from aecore.data import limits
from aecore.data.limits import enforce_limit
from aecore.data.options import ReadOptions
from aecore.data.readers.notes import Note
from aecore.data.readers.numbers import is_number
from aecore.data.readers.sources import SourceFile, list_archive_members
from aecore.data.text import format_names, quote_name
from aecore.errors import LabError

type Row = tuple[int, list[str]]  # the 1-based line number, and the cells

DELIMITER_NAMES = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars", " ": "spaces"}
SAMPLE_ROW_COUNT = 60  # the leading rows from which the delimiter and the header are inferred
SAMPLE_COLUMN_COUNT = 100


@dataclass(frozen=True)
class Sheet:
    rows: Iterator[Row]
    note: Note
    delimiter: str = ""  # empty for a workbook
    lacks_final_newline: bool = False
    encoding: str = ""


def read_sheet(file: SourceFile, options: ReadOptions) -> Sheet:
    if file.suffix == ".xlsx":
        return _read_workbook(file.read_bytes(), file.name)
    return _read_delimited(file.read_bytes(), file.name, options)


def _check_line_count(line_count: int, name: str) -> None:
    """Allow SAMPLE_ROW_COUNT extra lines for titles and the header, which are not data rows."""
    enforce_limit(line_count - SAMPLE_ROW_COUNT, limits.MAX_ROWS, "rows", quote_name(name))


def _read_delimited(content: bytes, name: str, options: ReadOptions) -> Sheet:
    text, encoding = decode_text(content, name, options.encoding)
    text = text.removeprefix(b"# ")  # numpy.savetxt writes its header as a comment
    _check_line_count(max(text.count(b"\n"), text.count(b"\r")), name)
    delimiter = max(DELIMITER_NAMES, key=lambda candidate: _score_delimiter(text, candidate, name))
    if delimiter == " " and options.version > 1:
        text = text.replace(b"\t", b" ")
    description = (
        f"Read {quote_name(name)} as {encoding} text separated by {DELIMITER_NAMES[delimiter]}."
    )
    if not options.encoding and not encoding.startswith("utf"):
        description += " If names look wrong, set the encoding, such as cp1250 or cp1251."
    return Sheet(
        _parse_rows(text, delimiter, name),
        Note(description),
        delimiter,
        lacks_final_newline=not text.endswith((b"\n", b"\r")),
        encoding=encoding,
    )


def decode_text(content: bytes, name: str, encoding: str | None) -> tuple[bytes, str]:
    """Return `content` in UTF-8, and the encoding used. A byte-order mark overrides `encoding`."""
    try:
        "".encode(encoding or "utf-8")
        requested = [codecs.lookup(encoding).name] if encoding else []
    except LookupError, ValueError:
        raise LabError(
            f"There is no encoding {quote_name(encoding or '')}. Examples: utf-8, cp1250, cp1251."
        ) from None
    decoded = UnicodeDammit(content, user_encodings=requested or ["utf-8", "cp1252"])
    text = (decoded.unicode_markup or "").encode(errors="replace")
    used = codecs.lookup(decoded.original_encoding or "utf-8").name
    is_other_encoding = requested not in ([], [used]) and not decoded.detector.sniffed_encoding
    is_binary = b"\0" in text[:32] or text.startswith(b"%PDF")
    if decoded.contains_replacement_characters or is_other_encoding or is_binary:
        raise LabError(
            f"{quote_name(name)} is not text in {encoding or 'UTF-8, UTF-16 or Windows-1252'}. "
            "If it has another encoding, set that."
        )
    return text, used


def _score_delimiter(text: bytes, delimiter: str, name: str) -> tuple[bool, int, bool]:
    """Return whether `delimiter` splits most sample rows, and how many numeric cells it yields.

    The third element decides for a table with no numbers.
    """
    sample: list[list[str]] = []
    with suppress(LabError):  # a wrong delimiter can cause a quoting error
        rows = islice(_parse_rows(text, delimiter, name), SAMPLE_ROW_COUNT)
        sample.extend(cells for _, cells in rows if cells)
    split_rows = [cells for cells in sample if len(cells) > 1]
    number_count = sum(
        is_number(cell) for cells in split_rows for cell in cells[:SAMPLE_COLUMN_COUNT]
    )
    splits_most_rows = 2 * len(split_rows) > len(sample) and delimiter != " "
    return splits_most_rows and number_count > 0, number_count, splits_most_rows


def _parse_rows(text: bytes, delimiter: str, name: str) -> Iterator[Row]:
    lines = _iterate_lines(text, name)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    line_number = 1
    try:
        for cells in reader:
            if len(cells) > 1 or "".join(cells).strip():
                yield line_number, cells
            line_number = reader.line_num + 1
    except csv.Error as error:
        raise LabError(
            f"Line {line_number:,} of {quote_name(name)} has an unmatched quotation mark, or a "
            f"cell of over {csv.field_size_limit():,} characters. The file may be truncated."
        ) from error


def _iterate_lines(text: bytes, name: str) -> Iterator[str]:
    stream = io.TextIOWrapper(io.BytesIO(text), encoding="utf-8", newline="")
    subject = f"A line of {quote_name(name)}"
    while line := stream.readline(limits.MAX_LINE_LENGTH + 1):
        enforce_limit(len(line), limits.MAX_LINE_LENGTH, "characters", subject)
        yield line


def _read_workbook(content: bytes, name: str) -> Sheet:
    list_archive_members(content, name, limits.MAX_WORKBOOK_BYTES)  # enforces the size limits
    corrupt_error = LabError(f"{quote_name(name)} is corrupt, or is not an Excel workbook.")
    try:
        workbook = load_workbook(io.BytesIO(content), read_only=True, data_only=True)
        sheets = {
            sheet.title: sheet for sheet in workbook.worksheets if sheet.sheet_state == "visible"
        }
    except Exception as error:  # openpyxl propagates the exceptions of its parsers
        raise corrupt_error from error

    def iterate_rows(title: str) -> Iterator[Row]:
        sheets[title].reset_dimensions()  # some programs store incorrect dimensions
        try:
            for line_number, values in enumerate(sheets[title].iter_rows(values_only=True), 1):
                _check_line_count(line_number, name)
                yield line_number, ["" if value is None else str(value) for value in values]
        except LabError:
            raise
        except Exception as error:
            raise corrupt_error from error

    def count_numeric_rows(title: str) -> int:
        """The count is capped, so that the first sheet with enough rows is selected."""
        sample = islice(iterate_rows(title), SAMPLE_ROW_COUNT)
        return min(sum(sum(map(is_number, cells)) > 1 for _, cells in sample), limits.MIN_EXAMPLES)

    if not sheets:
        raise corrupt_error
    selected_title = max(sheets, key=count_numeric_rows)
    description = f"Read sheet {quote_name(selected_title)} of {quote_name(name)}."
    if other_titles := [title for title in sheets if title != selected_title]:
        description += f" Sheets left out: {format_names(other_titles)}."
    return Sheet(iterate_rows(selected_title), Note(description))
