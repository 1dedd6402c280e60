"""A table's row as text: one cell for each column, in the data's original units."""

from torch import Tensor

from aecore.data import Schema
from aecore.data.columns import Column, list_columns
from aeui.panels.style import ROUNDING_ERROR, format_number

MAX_DISPLAYED_FEATURES = 60
UNKNOWN_CATEGORY = "(unknown)"  # no feature of the column is set: it is masked, missing or new


def list_column_names(schema: Schema) -> list[str]:
    return [column.name for column in list_columns(schema)]


def format_features(x: Tensor, schema: Schema, is_difference: bool = False) -> list[str]:
    """Format the displayed columns of one example, or of an output minus its target."""
    values, columns = x.tolist(), list_columns(schema)[:MAX_DISPLAYED_FEATURES]
    format_value = _format_difference if is_difference else format_cell
    return [format_value(values[column.features], column, schema) for column in columns]


def list_hidden_cells(mask: Tensor, schema: Schema) -> list[bool]:
    """Convert one example's mask of features to a flag for each displayed column."""
    flags = mask.tolist()
    return [
        flags[column.features.start] for column in list_columns(schema)[:MAX_DISPLAYED_FEATURES]
    ]


def format_cell(values: list[float], column: Column, schema: Schema) -> str:
    """Format the features of `column`. A predicted category is followed by its probability."""
    if not column.categories:
        offset, scale = schema.offset[column.features.start], schema.scale[column.features.start]
        # A zero returns from standardisation with a rounding error proportional to the offset.
        return format_number(offset + scale * values[0], 2 * ROUNDING_ERROR * abs(offset))
    if not any(values):
        return UNKNOWN_CATEGORY
    largest = max(values)
    category = column.categories[values.index(largest)]
    is_one_hot = values.count(0) == len(values) - 1
    is_distribution = min(values) >= 0 and abs(sum(values) - 1) < 1e-4
    return f"{category} ({largest:.0%})" if is_distribution and not is_one_hot else category


def _format_difference(values: list[float], column: Column, schema: Schema) -> str:
    if not column.categories:  # a difference is scaled, but not offset
        return format_number(schema.scale[column.features.start] * values[0], 0)
    # The difference is p − 1 at the target's category and p elsewhere, so it sums to 0.
    is_likeliest = sum(values) < 0.5 and 1 + min(values) >= max(values)
    return "✓" if is_likeliest else "✗"
