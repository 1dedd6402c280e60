"""Match the columns of a new table to those that a run was trained on."""

from dataclasses import replace

import numpy as np

from aecore.data.columns import list_column_names
from aecore.data.options import ReadOptions
from aecore.data.readers.categories import count_categories, match_categories
from aecore.data.readers.cells import clear_markers
from aecore.data.readers.decisions import interpret_column
from aecore.data.readers.examples import Examples
from aecore.data.readers.features import (
    attach_identifiers,
    attach_labels,
    create_images,
    create_rows,
)
from aecore.data.readers.identifiers import rank_identifier
from aecore.data.readers.layout import DEFAULT_NAME_PREFIX, Table, get_default_column_name
from aecore.data.readers.notes import Note, WarningNote
from aecore.data.readers.numbers import Column, is_number
from aecore.data.readers.pixel_columns import find_pixel_columns
from aecore.data.readers.roles import get_exclusion_reason, infer_table_label
from aecore.data.schema import MISSING_CATEGORY, Schema
from aecore.data.text import find_name_indices, format_count, format_names, quote_name
from aecore.errors import LabError


def match_table(table: Table, options: ReadOptions, schema: Schema) -> Examples:
    notes = [*table.notes, *([WarningNote(table.ambiguity)] if table.ambiguity else [])]
    is_images = schema.kind == "images" and schema.unit_range
    match_features = _match_pixels if is_images else _match_rows
    examples, label_column, unused = match_features(table, options, schema, notes)
    identifier = (
        _find_column(schema.identifier_column, unused)
        or next((column for column in unused if column.is_verbatim), None)
        or _infer_identifier(unused, table, schema)
    )
    label_column = label_column and interpret_column(label_column, options).column
    return attach_labels(attach_identifiers(examples, identifier), label_column)


def _match_pixels(
    table: Table, options: ReadOptions, schema: Schema, notes: list[Note]
) -> tuple[Examples, Column | None, list[Column]]:
    """Return the examples, the label column, and the other columns."""
    label_column = _find_column(schema.label_column, table.columns) if table.has_header else None
    ignored = [_find_column(name, table.columns) for name, _ in options.roles]
    pixels = find_pixel_columns(
        _exclude_columns(table.columns, label_column, *ignored), expect_images=True
    ) or find_pixel_columns(_exclude_columns(table.columns, label_column), expect_images=True)
    if not pixels:
        raise LabError(
            f"This run was trained on images of {schema.features:,} values, but the table's "
            f"{format_count(len(table.columns), 'column')} do not form a square image."
        )
    others = _exclude_columns(table.columns, *pixels)
    label_column = label_column or infer_table_label(others, table, True, options.version)
    examples = create_images(pixels, notes, schema)
    return examples, label_column, _exclude_columns(others, label_column)


def _match_rows(
    table: Table, options: ReadOptions, schema: Schema, notes: list[Note]
) -> tuple[Examples, Column | None, list[Column]]:
    """Return the examples, the label column, and the other columns."""
    expected = list_column_names(schema) or tuple(
        map(get_default_column_name, range(schema.features))
    )
    columns = table.columns
    has_all_names = None not in find_name_indices(expected, _get_names(columns))
    expects_default_names = all(name.startswith(DEFAULT_NAME_PREFIX) for name in expected)
    if not table.has_header or (expects_default_names and not has_all_names):
        columns = _rename_by_position(table, expected, schema.source_columns)
        notes.append(Note("With no names to go by, the columns are matched by position."))
    indices = find_name_indices(expected, _get_names(columns))
    if missing := [name for name, index in zip(expected, indices, strict=True) if index is None]:
        raise LabError(
            f"The table lacks {format_count(len(missing), 'column')} that this run was trained on: "
            f"{format_names(missing)}. It has {format_names(_get_names(columns))}."
        )
    matched = [columns[index] for index in indices if index is not None]
    features = _convert_features(dict(zip(expected, matched, strict=True)), options, schema, notes)
    categories = {column.name: column.categories for column in schema.categorical_columns}
    examples = create_rows(features, categories, notes)
    _describe_missing_cells(examples)
    unused = _exclude_columns(columns, *matched)
    constant_indices = find_name_indices(
        [name for name, _ in schema.constant_columns], _get_names(unused)
    )
    for (_, value), index in zip(schema.constant_columns, constant_indices, strict=True):
        if index is not None:
            examples.notes += _describe_changed_constant(unused[index], value, options)
    label_column = _find_column(schema.label_column, unused) or _find_column("label", unused)
    return examples, label_column, _exclude_columns(unused, label_column)


def _convert_features(
    columns: dict[str, Column], options: ReadOptions, schema: Schema, notes: list[Note]
) -> list[Column]:
    """`columns` are keyed by their names in `schema`."""
    categorical = {column.name: column for column in schema.categorical_columns}
    features, boolean_names = [], set(schema.boolean_columns)
    markers: dict[str, list[float]] = {}
    for name, marker in schema.missing_markers:
        markers.setdefault(name, []).append(marker)
    for name, column in columns.items():
        decision = interpret_column(column, options, name not in categorical, infer_markers=False)
        if name in categorical:
            values = match_categories(decision.column, categorical[name], notes)
            features.append(Column(name, values))
        else:
            numbers, marker_notes = clear_markers(decision.numbers, markers.get(name, []))
            notes += [] if name in boolean_names else decision.notes + marker_notes
            features.append(numbers)
    if text_only := [
        column for column in features if column.text_count and not column.number_count
    ]:
        raise LabError(
            f"Expected numbers, but found only text in {format_names(_get_names(text_only))}."
        )
    return features


def _describe_missing_cells(examples: Examples) -> None:
    counts = {"the training mean": 0, "the most frequent training category": 0}
    column_counts = np.isnan(examples.x)[examples.usable].sum(0).tolist()
    for name, count in zip(examples.columns, column_counts, strict=True):
        if name not in examples.categories:
            counts["the training mean"] += count
        elif MISSING_CATEGORY not in examples.categories[name]:
            counts["the most frequent training category"] += count
    examples.notes += [
        WarningNote(f"Filled {format_count(count, 'missing cell')} with {value}.")
        for value, count in counts.items()
        if count
    ]


def _describe_changed_constant(column: Column, value: str, options: ReadOptions) -> list[Note]:
    decision = interpret_column(column, options, is_number(value), infer_markers=False)
    counts = count_categories(decision.numbers if is_number(value) else decision.column)
    changed = {name: count for name, count in counts.items() if name.casefold() != value.casefold()}
    if not changed:
        return []
    return [
        WarningNote(
            f"Column {quote_name(column.name)} is {format_names(list(changed), 3)} in "
            f"{format_count(sum(changed.values()), 'row')}, where training saw only "
            f"{quote_name(value)}. It is not a feature, so the codes and scores do not reflect it."
        )
    ]


def _infer_identifier(columns: list[Column], table: Table, schema: Schema) -> Column | None:
    """A column that the training data had keeps the role that it had there."""
    known_names = set(schema.source_columns if schema.get_read_options().version > 1 else ())
    known_names |= {name for name, _ in schema.get_read_options().roles}
    ranks = {}
    for column in columns:
        reason = get_exclusion_reason(column, 0, is_first=column is table.columns[0])
        rank = (
            rank_identifier(column, reason) if reason and column.name not in known_names else None
        )
        if rank is not None:
            ranks[column] = rank
    return min(ranks, key=ranks.__getitem__, default=None)


def _rename_by_position(
    table: Table, feature_names: tuple[str, ...], source_names: tuple[str, ...]
) -> list[Column]:
    """Rename the columns to the first of the two name lists that has the same length."""
    extra_columns = [column for column in table.columns if column.name in table.extra_array_names]
    columns = _exclude_columns(table.columns, *extra_columns)
    own_names = tuple(name for name in source_names if name not in table.extra_array_names)
    for names in (feature_names, source_names, own_names):
        if len(names) == len(columns):
            pairs = zip(columns, names, strict=True)
            return [replace(column, name=name) for column, name in pairs] + extra_columns
    raise LabError(
        f"The table has {format_count(len(columns), 'column')} and no matching header. Expected "
        f"the run's {len(feature_names):,} columns in order: {format_names(feature_names)}."
    )


def _get_names(columns: list[Column]) -> list[str]:
    return [column.name for column in columns]


def _find_column(name: str, columns: list[Column]) -> Column | None:
    [index] = find_name_indices([name], _get_names(columns))
    return None if index is None else columns[index]


def _exclude_columns(columns: list[Column], *excluded: Column | None) -> list[Column]:
    excluded_set = set(excluded)
    return [column for column in columns if column not in excluded_set]
