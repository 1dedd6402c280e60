"""Convert a table to examples: decide its features for training, or match them to a schema."""

import torch

from aecore.data import limits
from aecore.data.dataset import Attribute
from aecore.data.options import ReadOptions, Role
from aecore.data.readers.categories import encode_categories
from aecore.data.readers.cells import is_boolean
from aecore.data.readers.decisions import (
    UNIQUE_ROLES,
    USER_REASON,
    Decision,
    count_numeric_rows,
    decide_roles,
)
from aecore.data.readers.examples import Examples, require_min_examples
from aecore.data.readers.features import (
    attach_identifiers,
    attach_labels,
    create_images,
    create_rows,
)
from aecore.data.readers.layout import Table
from aecore.data.readers.matching import match_table
from aecore.data.readers.notes import ExclusionNote, Note, format_exclusions
from aecore.data.readers.numbers import Column
from aecore.data.readers.pixel_columns import find_pixel_columns
from aecore.data.readers.roles import has_repeated_integers, is_label_candidate
from aecore.data.readers.split import parse_split_column
from aecore.data.schema import Schema
from aecore.data.text import format_names, quote_name
from aecore.errors import LabError

ROLE_NOTES = {
    Role.IDENTIFIER: "Left out as identifiers: {}. It names the examples.",
    Role.COLOUR: "Used only for colour: {}.",
    Role.SPLIT: "The train/test split comes from {}.",
}


def convert_table(table: Table, options: ReadOptions, schema: Schema | None) -> Examples:
    if not table.columns:
        raise LabError("The table has no columns.")
    if schema:
        return match_table(table, options, schema)
    if table.ambiguity:
        raise LabError(table.ambiguity)
    return apply_decisions(table, decide_roles(table, options), options)


def apply_decisions(table: Table, decisions: list[Decision], options: ReadOptions) -> Examples:
    _validate_requested_roles(decisions)
    notes = [*table.notes, *_describe_roles(decisions, options)]
    features = _select_decisions(decisions, Role.NUMBER, Role.CATEGORY)
    numeric_row_count = count_numeric_rows(decisions)
    if not numeric_row_count and not features:
        names = format_names([column.name for column in table.columns], 5)
        raise LabError(f"The table has no numbers or categories in any of its columns: {names}.")
    if not _select_decisions(decisions, Role.CATEGORY):
        require_min_examples(numeric_row_count, "row")
    if not features:
        raise LabError(
            f"The table has no usable columns of numbers. {format_exclusions(notes)}".strip()
        )
    if pixels := [decision.column for decision in decisions if decision.is_pixel]:
        if others := [decision.column.name for decision in features if not decision.is_pixel]:
            raise LabError(
                f"The table holds images, so only pixels are features, not {format_names(others)}."
            )
        examples = create_images(find_pixel_columns(pixels, expect_images=True), notes, None)
    else:
        examples = _create_feature_rows(features, notes)
        examples.source_columns = tuple(column.name for column in table.columns)
    examples.label_choices = tuple(
        decision.column.name
        for decision in decisions
        if not decision.is_pixel
        and (decision.role is Role.LABEL or is_label_candidate(decision.column, limits.MAX_CLASSES))
    )
    examples.attributes = tuple(map(_create_attribute, _select_decisions(decisions, Role.COLOUR)))
    examples.given_split = table.given_split
    if split_column := _find_column(decisions, Role.SPLIT):
        examples.is_test = parse_split_column(split_column, is_requested=True)
    attach_identifiers(examples, _find_column(decisions, Role.IDENTIFIER))
    return attach_labels(examples, _find_column(decisions, Role.LABEL))


def _select_decisions(decisions: list[Decision], *roles: Role) -> list[Decision]:
    return [decision for decision in decisions if decision.role in roles]


def _find_column(decisions: list[Decision], role: Role) -> Column | None:
    return next((decision.column for decision in _select_decisions(decisions, role)), None)


def _validate_requested_roles(decisions: list[Decision]) -> None:
    for role in UNIQUE_ROLES:
        names = [decision.column.name for decision in _select_decisions(decisions, role)]
        if len(names) > 1:
            raise LabError(f"Only one column can be the {role}, not {format_names(names)}.")
    for decision in decisions:
        is_checked = decision.reason == USER_REASON and decision.role is not Role.IGNORE
        if is_checked and decision.role not in decision.allowed_roles:
            count = f"it has {decision.column.distinct_count:,} distinct values, and the limit is"
            cause = {
                Role.NUMBER: "it has no numbers",
                Role.CATEGORY: f"{count} {limits.MAX_CATEGORIES:,} categories",
                Role.SPLIT: "expected both train and test, or both true and false",
            }.get(decision.role, f"{count} {limits.MAX_CLASSES} classes")
            raise LabError(
                f"Invalid {decision.role} column {quote_name(decision.column.name)}: "
                f"{'it is empty' if decision.column.is_empty else cause}."
            )


def _describe_roles(decisions: list[Decision], options: ReadOptions) -> list[Note]:
    excluded_names: dict[str, list[str]] = {}
    for decision in _select_decisions(decisions, Role.IGNORE):
        excluded_names.setdefault(decision.reason, []).append(decision.column.name)
    notes: list[Note] = [
        ExclusionNote(f"Left out as {reason}: {format_names(names)}.")
        for reason, names in excluded_names.items()
    ]
    for role, template in ROLE_NOTES.items():
        if names := [decision.column.name for decision in _select_decisions(decisions, role)]:
            notes.append(ExclusionNote(template.format(format_names(names))))
    last = decisions[-1]
    is_label_open = options.label is None and not _find_column(decisions, Role.LABEL)
    is_inferred_number = last.role is Role.NUMBER and last.reason != USER_REASON
    is_last_open = is_label_open and is_inferred_number and not last.is_pixel
    if is_last_open and has_repeated_integers(last.column, limits.MAX_CLASSES):
        notes.append(
            Note(
                f"The last column, {quote_name(last.column.name)}, is a feature with only "
                f"{last.column.distinct_count} distinct integers. If it is a class, choose it as "
                "the label."
            )
        )
    return notes


def _create_feature_rows(features: list[Decision], notes: list[Note]) -> Examples:
    columns, categories, boolean_names = [], {}, []
    for decision in features:
        name = decision.column.name
        if decision.role is Role.CATEGORY:
            values, categories[name] = encode_categories(decision.column, notes)
            columns.append(Column(name, values))
            continue
        columns.append(decision.numbers)
        if is_boolean(decision.column):
            boolean_names.append(name)
        else:
            notes += decision.notes
    if boolean_names:
        notes.append(Note(f"Read as 1 for true or yes, else 0: {format_names(boolean_names)}."))
    examples = create_rows(columns, categories, notes)
    examples.boolean_columns = tuple(boolean_names)
    examples.missing_markers = tuple(
        (decision.column.name, marker)
        for decision in _select_decisions(features, Role.NUMBER)
        for marker in decision.markers
    )
    return examples


def _create_attribute(decision: Decision) -> Attribute:
    column = decision.column
    if decision.numbers.is_numeric and not is_boolean(column):
        return Attribute(column.name, torch.tensor(decision.numbers.values, dtype=torch.float64))
    values, categories = encode_categories(column, [])
    return Attribute(column.name, torch.from_numpy(values), categories)
