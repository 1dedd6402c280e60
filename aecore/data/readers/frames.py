"""Convert a DataFrame to a table. Its dtypes are kept, and its index names the rows."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from aecore.data import limits
from aecore.data.limits import enforce_limit, enforce_table_limits
from aecore.data.options import ReadOptions, Role
from aecore.data.readers.layout import Table, get_default_column_name
from aecore.data.readers.notes import ExclusionNote, Note
from aecore.data.readers.numbers import (
    Column,
    create_name_column,
    create_numeric_column,
    parse_column,
    resolve_decimal_marks,
)
from aecore.data.readers.roles import has_repeated_integers
from aecore.data.text import UniqueNames, format_count, format_names, normalise_name
from aecore.errors import LabError

MAX_EXACT_INTEGER = 10**15  # a larger one is rounded when its float is formatted


def convert_frame(frame: pd.DataFrame, options: ReadOptions, subject: str) -> Table:
    size = f"{format_count(len(frame), 'row')} and {format_count(frame.shape[1], 'column')}"
    if frame.empty:
        raise LabError(f"Found no cells in {subject}: it has {size}.")
    notes = [Note(f"Read {subject}, with {size}.")]
    row_count, column_count = frame.shape[:: -1 if options.transpose else 1]
    enforce_table_limits(row_count, column_count, subject)
    if options.transpose:
        frame = _transpose_frame(frame)
        notes.append(Note("It is transposed: each of its columns is an example."))

    has_header = not _is_default_index(frame.columns)
    names = UniqueNames()
    columns, declared_roles, unsupported_names = list[Column](), {}, []
    for index, (key, series) in enumerate(frame.items()):
        name = names.add_name((has_header and _format_key(key)) or get_default_column_name(index))
        cells = _convert_series(series)
        if vectors := _split_vectors(cells, len(columns), subject):
            for number, values in enumerate(vectors, 1):
                columns.append(create_numeric_column(names.add_name(f"{name} {number}"), values))
        elif column := _convert_cells(name, cells):
            columns.append(column)
            # Integers that the frame stores as text are codes, not quantities.
            is_code = _is_text(cells.type) and column.text is None and has_repeated_integers(column)
            if is_code or isinstance(series.dtype, pd.CategoricalDtype):
                declared_roles[name] = Role.CATEGORY
        else:
            unsupported_names.append(name)
    if unsupported_names:
        listed = format_names(unsupported_names)
        notes.append(ExclusionNote(f"Left out as neither numbers nor text: {listed}."))
    table = Table(
        resolve_decimal_marks(columns, ","), has_header, notes, declared_roles=declared_roles
    )
    if _is_default_index(frame.index):
        return table
    index_name = names.add_name(_format_key(tuple(frame.index.names)) or "index")
    index_column = create_name_column(index_name, _format_index(frame.index))
    return replace(
        table,
        columns=[index_column, *table.columns],
        extra_array_names=(index_name,),
        declared_roles=declared_roles | {index_name: Role.IDENTIFIER},
    )


def _transpose_frame(frame: pd.DataFrame) -> pd.DataFrame:
    """With no index, a first column of text has the names of the features."""
    first_column = frame.iloc[:, 0]
    if _is_default_index(frame.index) and not pd.api.types.is_numeric_dtype(first_column):
        frame = frame.iloc[:, 1:].set_axis(first_column.to_numpy())
    return pd.DataFrame(frame.to_numpy().T, frame.columns, frame.index).infer_objects()


def _is_default_index(index: pd.Index) -> bool:
    return index.name is None and index.equals(pd.RangeIndex(len(index)))


def _format_key(key: object) -> str:
    """Join the levels of a MultiIndex."""
    parts = key if isinstance(key, tuple) else (key,)
    return normalise_name(" ".join(str(part) for part in parts if part is not None))


def _format_index(index: pd.Index) -> pa.ChunkedArray:
    names = index.map(_format_key) if isinstance(index, pd.MultiIndex) else index.astype(str)
    return _to_text(pa.chunked_array([pa.array(names.to_numpy(na_value=""), pa.string())]))


def _convert_series(series: pd.Series) -> pa.ChunkedArray:
    if isinstance(series.dtype, pd.SparseDtype):
        series = series.sparse.to_dense()
    is_category_or_time = isinstance(series.dtype, pd.CategoricalDtype | pd.PeriodDtype)
    try:
        cells = pa.array(series.astype(str) if is_category_or_time else series)
    except pa.ArrowException, OverflowError, TypeError, UnicodeError:  # mixed Python objects
        encoded = series.map(lambda cell: str(cell).encode(errors="replace"), na_action="ignore")
        cells = pa.array(encoded.astype(object), pa.string())
    return cells if isinstance(cells, pa.ChunkedArray) else pa.chunked_array([cells])


def _split_vectors(cells: pa.ChunkedArray, column_count: int, subject: str) -> list[np.ndarray]:
    """Return the components of a column of equally long lists of numbers, such as embeddings."""
    is_list = isinstance(cells.type, pa.ListType | pa.LargeListType | pa.FixedSizeListType)
    if not is_list or not _is_number(cells.type.value_type):
        return []
    lengths = pc.list_value_length(cells).drop_null().unique().to_pylist()
    if len(lengths) != 1:
        return []
    [length] = lengths
    enforce_table_limits(len(cells), column_count + length, subject)
    x, is_filled = np.full((length, len(cells)), np.nan), cells.is_valid().to_numpy()
    x[:, is_filled] = _to_floats(pc.list_flatten(cells)).reshape(is_filled.sum(), length).T
    return list(x)


def _convert_cells(name: str, cells: pa.ChunkedArray) -> Column | None:
    if pa.types.is_dictionary(cells.type):
        cells = cells.cast(cells.type.value_type)
    if pa.types.is_duration(cells.type):
        return create_numeric_column(name, cells.to_numpy() / np.timedelta64(1, "s"))
    if _is_number(cells.type):
        column = create_numeric_column(name, _to_floats(cells))
        if pa.types.is_integer(cells.type) and (np.abs(column.values) >= MAX_EXACT_INTEGER).any():
            column.spellings = _to_text(cells)
        return column
    if isinstance(cells.type, pa.UuidType):
        cells = pa.chunked_array([[cell and str(cell) for cell in cells.to_pylist()]], pa.string())
    if pa.types.is_boolean(cells.type):
        cells = pc.if_else(cells, "True", "False")
    if _is_text(cells.type) or pa.types.is_temporal(cells.type) or pa.types.is_null(cells.type):
        enforce_limit(cells.nbytes, limits.MAX_UNPACKED_BYTES, "bytes", "A column of text")
        return parse_column(name, _to_text(cells))
    return None


def _is_number(data_type: pa.DataType) -> bool:
    tests = pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal
    return any(test(data_type) for test in tests)


def _is_text(data_type: pa.DataType) -> bool:
    return data_type in (pa.string(), pa.large_string(), pa.string_view())


def _to_floats(cells: pa.ChunkedArray) -> np.ndarray:
    return cells.cast(pa.float64(), safe=False).to_numpy()


def _to_text(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    return cells.cast(pa.string()).fill_null("")
