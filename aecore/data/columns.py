"""A table's columns as the user knows them: a categorical one spans several features."""

from typing import NamedTuple

from aecore.data.schema import Schema


class Column(NamedTuple):
    name: str
    features: slice
    categories: tuple[str, ...] = ()  # empty for a number


def list_columns(schema: Schema) -> list[Column]:
    """Return the columns of a table or of points, in the order of their features."""
    categorical = {column.start: column for column in schema.categorical_columns}
    columns, index = [], 0
    while index < len(schema.columns):
        if column := categorical.get(index):
            columns.append(Column(column.name, column.features, column.categories))
        else:
            columns.append(Column(schema.columns[index], slice(index, index + 1)))
        index = columns[-1].features.stop
    return columns


def list_column_names(schema: Schema) -> tuple[str, ...]:
    return tuple(column.name for column in list_columns(schema))


def count_numeric_features(schema: Schema) -> int:
    return schema.features - sum(len(column.categories) for column in schema.categorical_columns)


def count_columns(schema: Schema) -> int:
    return count_numeric_features(schema) + len(schema.categorical_columns)
