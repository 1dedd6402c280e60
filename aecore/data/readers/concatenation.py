"""Join the tables of a given split, such as train.csv and test.csv."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from aecore.data.limits import enforce_table_limits
from aecore.data.readers.layout import Table
from aecore.data.readers.notes import Note
from aecore.data.readers.numbers import Column, create_numeric_column, parse_column
from aecore.data.readers.split_names import create_given_split
from aecore.data.text import format_names, quote_name
from aecore.errors import LabError


def concatenate_tables(tables: dict[str, Table], test_name: str) -> Table:
    """`tables` are keyed by file name, and the first has all columns. Others may lack the label."""
    (first_name, first), *_ = tables.items()
    names = [column.name for column in first.columns]
    notes = list(dict.fromkeys(note for table in tables.values() for note in table.notes))
    columns_by_table = []
    for filename, table in tables.items():
        columns = {column.name: column for column in table.columns}
        missing = [name for name in names if name not in columns]
        unknown = [name for name in columns if name not in set(names)]
        if not columns or unknown or len(missing) > table.has_header:
            raise LabError(
                f"{quote_name(filename)} and {quote_name(first_name)} are one train/test split, "
                f"but they differ in the columns {format_names(missing + unknown)}."
            )
        if missing:
            notes.append(Note(f"{quote_name(filename)} lacks {format_names(missing)}."))
        empty_values = np.full(len(table.columns[0].values), np.nan)
        columns_by_table.append([columns.get(name) or Column(name, empty_values) for name in names])
    row_counts = [len(columns[0].values) for columns in columns_by_table]
    enforce_table_limits(sum(row_counts), len(names), "The joined table")
    return replace(
        first,
        columns=[_concatenate_columns(parts) for parts in zip(*columns_by_table, strict=True)],
        notes=notes,
        ambiguity=next((table.ambiguity for table in tables.values() if table.ambiguity), ""),
        given_split=create_given_split(list(tables), row_counts, [test_name]),
    )


def _concatenate_columns(parts: tuple[Column, ...]) -> Column:
    first = parts[0]
    if all(part.text is None and part.spellings is None for part in parts):
        return create_numeric_column(first.name, np.concatenate([part.values for part in parts]))
    cells = pa.chunked_array([chunk for part in parts for chunk in _get_cells(part).chunks])
    column = parse_column(first.name, cells)
    if column.ambiguous_cell and not any(part.ambiguous_cell for part in parts):
        column.values = np.concatenate([part.values for part in parts])
        column.ambiguous_cell = ""
    return replace(column, text=cells, is_verbatim=True) if first.is_verbatim else column


def _get_cells(column: Column) -> pa.ChunkedArray:
    cells = column.spellings if column.text is None else column.text
    if cells is None:
        cells = pa.chunked_array([pa.array(column.values.astype(np.float64), from_pandas=True)])
    return cells.cast(pa.string()).fill_null("")
