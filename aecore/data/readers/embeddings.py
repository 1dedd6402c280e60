"""Read word vectors, and the Embedding Projector's pair of vectors and metadata."""

import io
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import batched, islice, pairwise, zip_longest

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from aecore.data import limits
from aecore.data.limits import enforce_limit, enforce_table_limits
from aecore.data.options import ReadOptions, Role
from aecore.data.readers.layout import (
    BLOCK_CELL_COUNT,
    Table,
    get_default_column_name,
    read_table,
)
from aecore.data.readers.notes import Note
from aecore.data.readers.numbers import create_name_column, create_numeric_column, parse_column
from aecore.data.readers.rows import SAMPLE_ROW_COUNT, decode_text
from aecore.data.readers.sources import SourceFile
from aecore.data.text import UniqueNames, format_count, normalise_name, quote_name
from aecore.errors import LabError

WORD_COLUMN = "word"
COUNT_LINE_PATTERN = r"(\d{1,9}) (\d{1,9})"
FLOAT_PATTERN = r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?"
METADATA_NAME_PATTERN = r"(?i)(.*/)?[^/]*(meta|labels?)[^/]*\.tsv"
MIN_DISTINCT_FRACTION = 0.9  # of the words, or of a metadata column that names the examples


def read_word_vectors(file: SourceFile, options: ReadOptions) -> Table | None:
    """Read GloVe's or word2vec's text format. Return None for a .txt file that is another table."""
    subject = quote_name(file.name)
    text, encoding = decode_text(file.read_bytes(), file.name, options.encoding)
    if file.suffix == ".vec":
        text = text.replace(b"\t", b" ")
    elif text.find(b"\n", 0, limits.MAX_LINE_LENGTH) < 0:
        return None  # its lines may end in carriage returns
    sample = [line for _, line in islice(_iterate_lines(text, subject), SAMPLE_ROW_COUNT)]
    declared_count, dimension = _parse_count_line(sample)
    if declared_count is None:
        dimension = sample[0].count(" ") if sample else 0
        if file.suffix != ".vec" and not _has_word_vectors(sample, dimension):
            return None
    if not dimension:
        raise LabError(f"{subject} has no word vectors: expected a word and numbers on each line.")

    lines = islice(_iterate_lines(text, subject), int(declared_count is not None), None)
    words, blocks = list[str](), []
    for block in batched(lines, max(BLOCK_CELL_COUNT // dimension, 1), strict=False):
        enforce_table_limits(len(words) + len(block), dimension + 1, subject)
        try:
            block_words, values = _parse_vectors(block, dimension, subject)
        except LabError:
            if file.suffix == ".vec" or declared_count is not None:
                raise
            return None  # a table with missing cells
        words += block_words
        blocks.append(values)
    # The word is the first column, as it is for any table with no header.
    columns = [
        create_numeric_column(get_default_column_name(index + 1), np.concatenate(parts))
        for index, parts in enumerate(zip(*blocks, strict=True))
    ]
    size = f"{format_count(len(words), 'word vector')} of {format_count(dimension, 'number')}"
    notes = [Note(f"Read {subject} as {encoding} text: {size}.")]
    if declared_count not in (None, len(words)):
        notes.append(Note(f"Its first line announces {declared_count:,} words."))
    return Table(
        [create_name_column(WORD_COLUMN, pa.chunked_array([words], pa.string())), *columns],
        False,
        notes,
        (WORD_COLUMN,),
        encoding=encoding,
        declared_roles={column.name: Role.NUMBER for column in columns}
        | {WORD_COLUMN: Role.IDENTIFIER},
    )


def find_projector_pair(files: list[SourceFile]) -> list[SourceFile]:
    """Return the vectors and the metadata if `files` are such a pair, else []."""
    metadata = [file for file in files if re.fullmatch(METADATA_NAME_PATTERN, file.name)]
    vectors = [file for file in files if file.suffix == ".tsv" and file not in metadata]
    return vectors + metadata if (len(files), len(vectors), len(metadata)) == (2, 1, 1) else []


def read_projector_pair(vectors: SourceFile, metadata: SourceFile, options: ReadOptions) -> Table:
    """The metadata are never features by default. They have a header if they have a line more."""
    header_rows = options.header_rows or 0
    table = read_table(vectors, options.model_copy(update={"header_rows": header_rows}))
    subject, row_count = (
        quote_name(metadata.name),
        len(table.columns[0].values) if table.columns else 0,
    )
    text, encoding = decode_text(metadata.read_bytes(), metadata.name, options.encoding)
    enforce_limit(text.count(b"\n") - 1, limits.MAX_ROWS, "rows", subject)
    lines = text.decode().replace("\r\n", "\n").removesuffix("\n").split("\n")
    width = max(line.count("\t") for line in lines) + 1
    enforce_table_limits(row_count, len(table.columns) + width, subject)
    while len(lines) > row_count and not lines[-1]:
        lines.pop()
    has_header = len(lines) == row_count + 1
    if not has_header and len(lines) != row_count:
        raise LabError(
            f"{subject} has {format_count(len(lines), 'line')}, expected one for each of the "
            f"{row_count:,} vectors in {quote_name(vectors.name)}, and at most one of column names."
        )

    names = UniqueNames(column.name for column in table.columns)
    columns, roles = [], {column.name: Role.NUMBER for column in table.columns}
    for cells in zip_longest(*(line.split("\t") for line in lines), fillvalue=""):
        name, values = normalise_name(cells[0]) if has_header else "", cells[has_header:]
        column = parse_column(name, text_cells := pa.chunked_array([values], pa.string()))
        is_distinct = len(set(values)) >= MIN_DISTINCT_FRACTION * row_count
        is_identifier = (
            is_distinct and not column.is_numeric and Role.IDENTIFIER not in roles.values()
        )
        name = names.add_name(name or ("name" if is_distinct else "label"))
        columns.append(
            create_name_column(name, text_cells) if is_identifier else replace(column, name=name)
        )
        roles[name] = Role.IDENTIFIER if is_identifier else Role.COLOUR
    note = Note(f"Read {subject} as {encoding} text: the metadata of those vectors.")
    return replace(
        table,
        columns=columns + table.columns,
        notes=[*table.notes, note],
        extra_array_names=tuple(column.name for column in columns),
        encoding=encoding,
        declared_roles=roles,
    )


def _iterate_lines(text: bytes, subject: str) -> Iterator[tuple[int, str]]:
    """Yield numbered lines. Only a line feed ends one: a word may be any other character."""
    enforce_limit(text.count(b"\n") - SAMPLE_ROW_COUNT, limits.MAX_ROWS, "rows", subject)
    stream = io.TextIOWrapper(io.BytesIO(text), encoding="utf-8", newline="\n")
    line_number = 0
    while line := stream.readline(limits.MAX_LINE_LENGTH + 1):
        line_number += 1
        enforce_limit(len(line), limits.MAX_LINE_LENGTH, "characters", f"A line of {subject}")
        if line := line.rstrip(" \r\n"):
            yield line_number, line


def _parse_count_line(sample: list[str]) -> tuple[int | None, int]:
    """Return the word count and the dimension from a first line such as '400000 300'."""
    match = re.fullmatch(COUNT_LINE_PATTERN, sample[0]) if len(sample) > 1 else None
    if match and sample[1].count(" ") == int(match[2]) > 1:
        return int(match[1]), int(match[2])
    return None, 0


def _has_word_vectors(sample: list[str], dimension: int) -> bool:
    """Return whether each line is a distinct word and numbers, and the first is not a header."""
    rows = [line.rsplit(" ", dimension) for line in sample]
    if dimension < 2 or any(len(cells) <= dimension for cells in rows):
        return False
    if not all(re.fullmatch(FLOAT_PATTERN, cell) for cells in rows for cell in cells[1:100]):
        return False
    words = {cells[0] for cells in rows}
    text_count = sum(not re.fullmatch(FLOAT_PATTERN, word) for word in words)
    first_values = [float(cell) for cell in rows[0][1:100]]
    is_header = all(0 < left < right for left, right in pairwise(first_values))
    # A column of integers may be a label, a count or an identifier.
    has_integers = any(
        "." not in "".join(cells) for cells in islice(zip(*rows, strict=True), 1, 100)
    )
    is_distinct = len(words) >= MIN_DISTINCT_FRACTION * len(rows)
    return is_distinct and 2 * text_count > len(words) and not is_header and not has_integers


def _parse_vectors(
    block: tuple[tuple[int, str], ...], dimension: int, subject: str
) -> tuple[list[str], np.ndarray]:
    """Return the words, which may contain spaces, and the values [dimension, words]."""
    rows = pc.split_pattern([line for _, line in block], " ", max_splits=dimension, reverse=True)
    try:
        values = pc.list_slice(rows, 1).flatten().cast(pa.float64()).to_numpy()
        return pc.list_element(rows, 0).to_pylist(), values.reshape(len(block), dimension).T
    except ValueError:  # includes ArrowInvalid
        if len(block) == 1:
            raise LabError(
                f"Line {block[0][0]:,} of {subject} is not a word and {dimension:,} numbers. "
                "The file may be truncated."
            ) from None
        for half in batched(block, (len(block) + 1) // 2, strict=False):  # bisect to the line
            _parse_vectors(half, dimension, subject)
        raise
