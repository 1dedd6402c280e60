"""Exchange the rows and the columns of a sheet."""

from collections.abc import Iterator
from itertools import dropwhile

import numpy as np
import pyarrow as pa

from aecore.data import limits
from aecore.data.limits import enforce_limit
from aecore.data.readers.rows import Row


def transpose_rows(rows: Iterator[Row], subject: str) -> Iterator[Row]:
    """Yield the columns, numbered from 1. Blank rows and the titles above the table are dropped."""
    subject = f"{subject}, transposed,"
    arrays: list[pa.Array] = []
    width = 0
    for _, cells in dropwhile(lambda row: sum(map(bool, row[1])) < 2, rows):
        if any(cells):
            arrays.append(pa.array(cells, pa.large_string()))
            width = max(width, len(cells))
            enforce_limit(len(arrays), limits.MAX_COLUMNS, "columns", subject)
            enforce_limit(len(arrays) * width, limits.MAX_CELLS, "cells", subject)
    if not arrays:
        return
    empty_cells = pa.array([""] * width, pa.large_string())
    if len(arrays[0]) == width - 1:  # R writes no header cell above the row names
        arrays[0] = pa.concat_arrays([empty_cells[:1], arrays[0]])
    row_starts = np.arange(len(arrays)) * width
    flat = pa.concat_arrays([part for row in arrays for part in (row, empty_cells[len(row) :])])
    arrays.clear()
    for index in range(width):
        yield index + 1, flat.take(row_starts + index).to_pylist()
