"""Read an embedding that was made elsewhere, and match its rows to a dataset's examples."""

import re
from collections import Counter
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from aecore.data.dataset import Dataset
from aecore.data.limits import enforce_limit
from aecore.data.options import ReadOptions
from aecore.data.readers.dispatch import parse_files
from aecore.data.readers.identifiers import INDEX_NAME_PATTERN, MIN_DISTINCT_FRACTION
from aecore.data.readers.layout import DEFAULT_NAME_PREFIX, Table, get_default_column_name
from aecore.data.readers.numbers import Column
from aecore.data.readers.roles import has_identifier_name, is_ground_truth, tokenise_name
from aecore.data.readers.sources import list_uploaded_files
from aecore.data.text import find_name_indices, format_names, normalise_name, quote_name
from aecore.errors import LabError

MAX_EMBEDDING_SIZE = 4096
# The columns of an exported table of codes that are not coordinates, and a clustering's result.
ANNOTATION_NAME_PATTERN = r"reconstruction error|anomaly score|token ?\d+|condition|split|cluster"


class MatchedEmbedding(NamedTuple):
    codes: Tensor  # float32 [probe size, embedding size]
    description: str  # how the rows were matched, and which columns were used


def read_embedding(file_name: str, content: bytes, data: Dataset) -> MatchedEmbedding:
    """Return the embedding of `data.probe`. Raise LabError if the file does not match `data`."""
    subject = quote_name(file_name)
    table = parse_files(list_uploaded_files([(file_name, content)]), ReadOptions())
    if not isinstance(table, Table):
        raise LabError(f"{subject} holds images: expected a row of numbers for each example.")
    examples = len(data.train) + data.probe_rows
    if identifiers := _find_identifier_column(table, data, subject):
        rows = _match_identifiers(identifiers, data, examples, subject)
        method = f"by {quote_name(identifiers.name)}"
    else:
        rows, method = _match_order(table, data, examples, subject)
    _verify_labels(table, data, rows, subject, method)
    columns = [c for c in table.columns if c is not identifiers and _is_coordinate(c, table, data)]
    if not columns:
        names = format_names([column.name for column in table.columns], 5)
        raise LabError(f"{subject} has no column of coordinates among {names}.")
    enforce_limit(len(columns), MAX_EMBEDDING_SIZE, "columns", subject)
    codes = torch.from_numpy(np.stack([column.values[rows] for column in columns], 1)).double()
    for row, column in codes.isnan().nonzero()[:1].tolist():
        raise LabError(
            f"{subject} has no finite number in {quote_name(columns[column].name)} for the "
            f"example {quote_name(data.get_example_name(int(examples[row])))}."
        )
    codes -= codes.mean(0)  # an offset or an extreme scale would not survive float32
    if not codes.any():
        raise LabError(f"{subject} has the same coordinates for every test example.")
    description = f"Matched {method}."
    if table.has_header:
        description += f" Columns {format_names([column.name for column in columns], 3)}."
    return MatchedEmbedding((codes / codes.abs().max()).float(), description)


def _list_identifiers(data: Dataset) -> list[str]:
    """Return the dataset's identifiers or file names, or [] if it has none or they repeat."""
    names = (data.origin.identifiers or data.origin.filenames) if data.origin else ()
    filled = [normalise_name(name) for name in names if name]
    is_complete = data.origin and all(names[r] for r in data.origin.row_indices.tolist() if names)
    return filled if is_complete and len(set(filled)) == len(filled) else []


def _has_index_name(column: Column) -> bool:
    return bool(re.fullmatch(INDEX_NAME_PATTERN, tokenise_name(column.name)))


def _find_identifier_column(table: Table, data: Dataset, subject: str) -> Column | None:
    if not (names := _list_identifiers(data)):
        return None
    expected_name = data.schema.identifier_column.casefold()
    candidates = []
    for column in table.columns:
        if table.has_header and column.name.casefold() == expected_name:
            return column
        if column.is_empty or (column.is_numeric and not column.is_integer):
            continue
        is_counter = column.is_numeric and _has_index_name(column)
        if is_counter or column.distinct_count < MIN_DISTINCT_FRACTION * column.filled_count:
            continue
        indices = find_name_indices(list(filter(None, column.to_label_spellings())), names)
        matched_fraction = 1 - indices.count(None) / len(indices)
        # An unnamed column of integers may be a row index, whose range overlaps the identifiers.
        if matched_fraction == 1 or not column.is_numeric or has_identifier_name(column):
            candidates.append((matched_fraction, column))
    return max(candidates, key=lambda candidate: candidate[0])[1] if candidates else None


def _match_identifiers(column: Column, data: Dataset, examples: Tensor, subject: str) -> np.ndarray:
    cells, names = column.to_label_spellings(), data.list_example_names(examples)
    rows = find_name_indices(names, cells)
    if missing := [name for name, row in zip(names, rows, strict=True) if row is None]:
        raise LabError(
            f"{subject} lacks {len(missing):,} of the {len(names):,} test examples that are "
            f"compared: {format_names(missing, 3)}. Its column {quote_name(column.name)} starts "
            f"with {format_names(cells[:2])}."
        )
    counts = Counter(filter(None, cells))
    if repeated := [name for name, count in counts.items() if count > 1]:
        raise LabError(f"{subject} has more than one row for {format_names(repeated, 3)}.")
    return np.array(rows)


def _match_order(
    table: Table, data: Dataset, examples: Tensor, subject: str
) -> tuple[np.ndarray, str]:
    """The file has a row for each row of the source, each example, or each test example."""
    example_count = len(data.train) + len(data.test)
    rows_by_count = {len(data.test): (data.probe_rows, "the test split")}
    if data.origin is None:
        rows_by_count[example_count] = examples, "the training split, then the test split"
    else:
        source_rows = data.origin.row_indices
        rows_by_count[example_count] = source_rows.argsort().argsort()[examples], "the data's rows"
        rows_by_count[data.origin.row_count] = source_rows[examples], "the data's rows"
    filled_rows = _list_filled_rows(table)
    # An empty row is a placeholder for an unusable row of the source, or else it is skipped.
    for file_rows in (filled_rows, np.arange(len(table.columns[0].values))):
        if len(file_rows) in rows_by_count:
            rows, order = rows_by_count[len(file_rows)]
            if (counter := _find_row_counter(table, file_rows)) is None:
                return file_rows[rows.numpy()], f"in the order of {order}"
            sorted_rows = file_rows[counter.values[file_rows].argsort()]
            return sorted_rows[rows.numpy()], f"by row number, in the order of {order}"
    expected = ", or ".join(f"{count:,} for {order}" for count, (_, order) in rows_by_count.items())
    message = f"{subject} has {len(filled_rows):,} rows: expected {expected}."
    if names := _list_identifiers(data):
        message += f" Or add a column of identifiers, such as {format_names(names[:2])}."
    raise LabError(message)


def _list_filled_rows(table: Table) -> np.ndarray:
    numeric_values = [column.values for column in table.columns if column.is_numeric]
    is_filled = np.zeros(len(table.columns[0].values), dtype=bool)
    for values in numeric_values:
        is_filled |= ~np.isnan(values)
    return np.flatnonzero(is_filled | (not numeric_values))


def _is_row_counter(column: Column, table: Table) -> bool:
    """Return whether the column numbers the rows from 0 or from 1, in any order."""
    is_unnamed_first = column.name == get_default_column_name(0) and len(table.columns) > 1
    if not (column.is_integer and (is_unnamed_first or _has_index_name(column))):
        return False
    numbers = np.sort(column.values[~np.isnan(column.values)])
    return numbers[0] in (0, 1) and bool((np.diff(numbers) == 1).all())


def _find_row_counter(table: Table, rows: np.ndarray) -> Column | None:
    counters = (column for column in table.columns if _is_row_counter(column, table))
    return next((column for column in counters if column.number_count == len(rows)), None)


def _is_label(column: Column, data: Dataset) -> bool:
    is_named = column.name.casefold() == data.schema.label_column.casefold()
    return is_named or is_ground_truth(column, has_other_label=False)


def _is_coordinate(column: Column, table: Table, data: Dataset) -> bool:
    if re.fullmatch(ANNOTATION_NAME_PATTERN, tokenise_name(column.name)):
        return False
    if column.is_empty:  # a dimension that failed, unless it is a sheet's trailing separator
        is_padding = table.leading_rows and column.name.startswith(DEFAULT_NAME_PREFIX)
        return not (is_padding or _is_label(column, data))
    if not column.is_numeric or _is_row_counter(column, table):
        return False
    is_index = table.has_header and column.name == get_default_column_name(0)
    is_annotation = is_index or has_identifier_name(column) or _is_label(column, data)
    return not (column.is_integer and is_annotation)


def _verify_labels(
    table: Table, data: Dataset, rows: np.ndarray, subject: str, method: str
) -> None:
    """Raise LabError if the file has the data's classes, but not on the matched rows."""
    if data.probe_labels is None:
        return
    for column in table.columns:
        if not _is_label(column, data) or (column.is_numeric and not column.is_integer):
            continue
        cells = np.array(column.to_label_spellings())[rows].tolist()
        labels = find_name_indices(cells, data.schema.classes)
        pairs = zip(labels, data.probe_labels.tolist(), strict=True)
        mismatch_count = sum(actual != expected for actual, expected in pairs)
        if mismatch_count and None not in labels:
            raise LabError(
                f"{subject} does not match the data: matched {method}, {mismatch_count:,} of "
                f"{len(labels):,} test examples have another class in {quote_name(column.name)}."
            )
