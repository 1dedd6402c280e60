"""Tables of two numeric columns, a and b, and the columns that a test adds."""

from itertools import cycle, islice

import numpy as np

from aecore.data import get_dataset_inputs
from tests.support.data_files import format_csv

ROW_COUNT = 30
NUMBERS = np.random.default_rng(0).normal(10, 2, (ROW_COUNT, 2)).round(2).tolist()


def repeat_cells(*cells):
    return list(islice(cycle(cells), ROW_COUNT))


def create_table(**columns):
    rows = ([*row, *cells] for row, *cells in zip(NUMBERS, *columns.values(), strict=True))
    return format_csv([["a", "b", *columns], *rows])


def get_column(data, name):
    """Return a feature in its original units and in source order."""
    values = data.schema.original_units(get_dataset_inputs(data).x)
    return values[:, data.schema.columns.index(name)].tolist()
