"""Decide the role of each column of a table: from the user's options, else from its contents."""

from dataclasses import dataclass, field

import numpy as np

from aecore.data import limits
from aecore.data.options import ReadOptions, Role
from aecore.data.readers import cells
from aecore.data.readers.identifiers import is_row_index, is_time_axis, rank_identifier
from aecore.data.readers.layout import Table
from aecore.data.readers.notes import Note
from aecore.data.readers.numbers import Column
from aecore.data.readers.pixel_columns import find_pixel_columns
from aecore.data.readers.roles import (
    ExclusionReason,
    get_exclusion_reason,
    has_label_name,
    infer_table_label,
    is_ground_truth,
)
from aecore.data.readers.split import parse_split_column
from aecore.data.text import find_label_index, find_name_indices, format_names, quote_name
from aecore.errors import LabError

USER_REASON = "requested"
DECLARED_REASON = "as the source declares"
MAX_NUMERIC_CATEGORIES = 10  # a text column with more distinct numbers is a damaged measurement
UNIQUE_ROLES = (Role.LABEL, Role.IDENTIFIER, Role.SPLIT)


@dataclass(eq=False)
class Decision:
    column: Column  # as written: for a label, a category or an identifier
    numbers: Column  # with its booleans, units and markers interpreted
    notes: list[Note] = field(default_factory=list)  # on `numbers`
    markers: list[float] = field(default_factory=list)
    role: Role = Role.IGNORE
    reason: str = ""  # a phrase that follows "Left out as", if the role is IGNORE
    is_pixel: bool = False

    def set_role(self, role: Role, reason: str) -> None:
        self.role, self.reason = role, reason

    @property
    def allowed_roles(self) -> tuple[Role, ...]:
        has_numbers, distinct_count = self.numbers.number_count > 0, self.column.distinct_count
        is_allowed = {
            Role.NUMBER: has_numbers,
            Role.CATEGORY: 1 <= distinct_count <= limits.MAX_CATEGORIES,
            Role.LABEL: 1 <= distinct_count <= limits.MAX_CLASSES,
            Role.COLOUR: self.numbers.is_numeric or 1 <= distinct_count <= limits.MAX_CLASSES,
            Role.SPLIT: parse_split_column(self.column, is_requested=True) is not None,
        }
        return tuple(role for role in Role if is_allowed.get(role, True))


def decide_roles(table: Table, options: ReadOptions) -> list[Decision]:
    """Return a decision for each column. Requested roles are not checked against the contents."""
    requested = _find_requested_roles(table, options)
    decisions = [
        interpret_column(column, options, is_numeric=requested.get(index) is Role.NUMBER)
        for index, column in enumerate(table.columns)
    ]
    for index, role in requested.items():
        decisions[index].set_role(role, USER_REASON)
    _apply_declared_roles(decisions, table, Role.IDENTIFIER in requested.values())
    candidates = [d for d in decisions if not d.reason or d.role is Role.NUMBER]
    pixels = set(find_pixel_columns([d.column for d in candidates], expect_images=False))
    for decision in decisions:
        if decision.column in pixels:
            decision.set_role(Role.NUMBER, "a pixel")
            decision.is_pixel = True
    if options.version > 1 and Role.SPLIT not in requested.values():
        for decision in _select_undecided(decisions):
            if parse_split_column(decision.column) is not None:
                decision.set_role(Role.SPLIT, "marks training and test rows")
                break
    if options.label is None and Role.LABEL not in requested.values():
        undecided = {decision.column: decision for decision in _select_undecided(decisions)}
        if label := infer_table_label(list(undecided), table, bool(pixels), options.version):
            undecided[label].set_role(Role.LABEL, "looks like a class")

    for decision in decisions:
        if decision.role is Role.SPLIT and options.resplit:
            decision.set_role(Role.IGNORE, "the given split, which resplit discards")

    row_count = count_numeric_rows(decisions)
    for decision in _select_undecided(decisions):
        decision.set_role(*_infer_role(decision, table, row_count, options))
        declared_role = table.declared_roles.get(decision.column.name)
        if declared_role and declared_role in decision.allowed_roles:
            decision.set_role(declared_role, DECLARED_REASON)
        elif declared_role is Role.COLOUR and decision.role in (Role.NUMBER, Role.CATEGORY):
            decision.set_role(Role.IGNORE, "metadata")
        if pixels and decision.role in (Role.NUMBER, Role.CATEGORY):
            decision.set_role(Role.IGNORE, ExclusionReason.NOT_PIXEL)
    if all(decision.role is not Role.IDENTIFIER for decision in decisions):
        _select_identifier(decisions)
    return decisions


def interpret_column(
    column: Column, options: ReadOptions, is_numeric: bool = False, infer_markers: bool = True
) -> Decision:
    if options.version == 1 or column.is_verbatim:
        return Decision(column, column)
    column = cells.clear_missing_text(column)
    numbers, notes = cells.interpret_numbers(column, is_numeric)
    markers = list(options.missing_values or ())
    if options.missing_values is None and infer_markers and numbers.number_count:
        markers = cells.find_missing_markers(numbers.values)
    if markers:
        numbers, marker_notes = cells.clear_markers(numbers, markers)
        notes += marker_notes
    return Decision(column, numbers, notes, markers)


def count_numeric_rows(decisions: list[Decision]) -> int:
    has_number = np.zeros(len(decisions[0].column.values), bool)
    for decision in decisions:
        has_number |= ~np.isnan(decision.numbers.values)
    return int(has_number.sum())


def _apply_declared_roles(decisions: list[Decision], table: Table, has_identifier: bool) -> None:
    """A declared category or colour stays undecided, because it may be the label."""
    for decision in _select_undecided(decisions):
        role = table.declared_roles.get(decision.column.name)
        if role is Role.IDENTIFIER and has_identifier:
            decision.set_role(Role.IGNORE, ExclusionReason.IDENTIFIER)
        elif role is Role.IDENTIFIER or role is Role.NUMBER:
            decision.set_role(role, DECLARED_REASON)


def _select_undecided(decisions: list[Decision]) -> list[Decision]:
    return [decision for decision in decisions if not decision.reason]


def _find_requested_roles(table: Table, options: ReadOptions) -> dict[int, Role]:
    """Return the user's roles by column index."""
    names = [column.name for column in table.columns]
    indices = find_name_indices([name for name, _ in options.roles], names)
    requested = {}
    for (name, role), index in zip(options.roles, indices, strict=True):
        if index is None:
            action = "ignore" if role is Role.IGNORE else f"use as {role}"
            raise LabError(
                f"There is no column {quote_name(name)} to {action}. "
                f"Choose from {format_names(names)}."
            )
        requested[index] = role
    if options.label:
        index = find_label_index(options.label, names)
        # A label is never an input, so ignoring it as well is no conflict.
        if requested.get(index, Role.LABEL) not in (Role.LABEL, Role.IGNORE):
            raise LabError(
                f"Column {quote_name(names[index])} has two roles: label and {requested[index]}."
            )
        requested[index] = Role.LABEL
    return requested


def _infer_role(
    decision: Decision, table: Table, row_count: int, options: ReadOptions
) -> tuple[Role, str]:
    column, numbers = decision.column, decision.numbers
    is_first = column.name == table.columns[0].name
    reason = get_exclusion_reason(numbers, row_count, is_first)
    if options.version == 1:
        return (Role.IGNORE, reason) if reason else (Role.NUMBER, "numbers")
    if reason is ExclusionReason.IDENTIFIER and is_time_axis(numbers):
        reason = None
    if reason is None and is_first and is_row_index(column, table):
        reason = ExclusionReason.IDENTIFIER
    if reason is None:
        if options.label is None and has_label_name(column) and _has_too_many_classes(column):
            return Role.COLOUR, f"a label with over {limits.MAX_CLASSES} classes"
        return Role.NUMBER, "booleans" if cells.is_boolean(column) else "numbers"
    if reason is not ExclusionReason.TEXT:
        return Role.IGNORE, reason
    if len(np.unique(numbers.values[~np.isnan(numbers.values)])) > MAX_NUMERIC_CATEGORIES:
        return Role.IGNORE, ExclusionReason.MIXED
    if column.text is not None and column.distinct_count > MAX_NUMERIC_CATEGORIES:
        has_units = 2 * cells.match_cells(column.text, cells.UNIT_PATTERN).sum() > column.text_count
        if has_units and len(cells.find_units(column.text)) > 1:
            return Role.IGNORE, ExclusionReason.MIXED_UNITS
    filled_count = column.filled_count
    if 2 * column.distinct_count > filled_count:
        return Role.IGNORE, ExclusionReason.TEXT
    if column.distinct_count > limits.MAX_INFERRED_CLASSES:
        return Role.IGNORE, ExclusionReason.MANY_CATEGORIES
    if 2 * filled_count < row_count:
        return Role.IGNORE, ExclusionReason.SPARSE
    if is_ground_truth(column, has_other_label=options.label != ""):
        return Role.COLOUR, "named like a label, so not an input"
    return Role.CATEGORY, "repeated text"


def _has_too_many_classes(column: Column) -> bool:
    return column.is_integer and limits.MAX_CLASSES < column.distinct_count <= (
        column.number_count / 4
    )


def _select_identifier(decisions: list[Decision]) -> None:
    """Name the examples by the best of the columns that are not otherwise used."""
    ranks = {
        decision: rank
        for decision in decisions
        if isinstance(decision.reason, ExclusionReason)
        and (rank := rank_identifier(decision.column, decision.reason)) is not None
    }
    if ranks:
        min(ranks, key=ranks.__getitem__).set_role(Role.IDENTIFIER, "names the rows")
