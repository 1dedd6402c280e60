"""Classify the columns of a table as numeric features, the label, or excluded."""

import re
from enum import StrEnum

import numpy as np

from aecore.data import limits
from aecore.data.readers.layout import Table
from aecore.data.readers.numbers import Column

LABEL_NAMES = (
    "label", "labels", "class", "target", "species", "category", "digit", "diagnosis", "variety",
    "outcome", "survived", "y",
)  # fmt: skip
LABEL_WORDS = {"label", "class", "target"}  # as part of a name: class_type
IDENTIFIER_NAME_PATTERN = (
    r"(.* )?(id|uuid)|id .*|(row|sample|serial|record|case|customer|patient|student) (no|nr|number)"
    r"|index|idx|row|rownames|no|nr|unnamed 0|(zip|post|postal) ?code|zip|phone"
)
DATE_NAME_PATTERN = r"(.* )?(date|datetime|timestamp|datum)( .*)?|(created|updated) at"


class ExclusionReason(StrEnum):
    """Why a column is not a feature. Each value is the text shown to the user."""

    EMPTY = "empty"
    DATE = "dates"
    IDENTIFIER = "identifiers"
    TEXT = "text"
    MIXED = "text mixed with numbers"
    MIXED_UNITS = "numbers in mixed units"
    MANY_CATEGORIES = f"text with over {limits.MAX_INFERRED_CLASSES} categories"
    SPARSE = "more than half empty"
    NOT_PIXEL = "not pixels"


def get_exclusion_reason(column: Column, row_count: int, is_first: bool) -> ExclusionReason | None:
    if column.is_empty:
        return ExclusionReason.EMPTY
    if column.is_date or (
        column.is_integer and re.fullmatch(DATE_NAME_PATTERN, tokenise_name(column.name))
    ):
        return ExclusionReason.DATE
    if _is_identifier(column, is_first):
        return ExclusionReason.IDENTIFIER
    if not column.is_numeric:
        return ExclusionReason.TEXT
    return ExclusionReason.SPARSE if 2 * column.number_count < row_count else None


def is_label_candidate(column: Column, max_classes: int = limits.MAX_INFERRED_CLASSES) -> bool:
    return 2 <= column.distinct_count <= max_classes and not column.is_date


def has_label_name(column: Column) -> bool:
    return not LABEL_WORDS.isdisjoint(tokenise_name(column.name).split())


def is_ground_truth(column: Column, has_other_label: bool) -> bool:
    """Return whether a column that is not the label has the name of one."""
    name = tokenise_name(column.name)
    if has_other_label:  # beside a label, a passenger's class or a species is an ordinary category
        return name in ("label", "labels", "target")
    return name in LABEL_NAMES and name != "category"


def has_identifier_name(column: Column) -> bool:
    return bool(re.fullmatch(IDENTIFIER_NAME_PATTERN, tokenise_name(column.name)))


def has_repeated_integers(column: Column, max_classes: int = limits.MAX_INFERRED_CLASSES) -> bool:
    return (
        column.is_integer
        and is_label_candidate(column, max_classes)
        and 4 * column.distinct_count <= column.number_count
    )


def infer_table_label(
    columns: list[Column], table: Table, has_pixels: bool, version: int
) -> Column | None:
    """Extend `infer_label_column` to names such as class_type, pixel tables and extra arrays."""
    label_column = infer_label_column(columns, table.has_header)
    if version > 1 and not (label_column and tokenise_name(label_column.name) in LABEL_NAMES):
        for column in columns:
            is_named = tokenise_name(column.name) in LABEL_WORDS or (
                has_label_name(column) and column is columns[-1]
            )
            is_text = not column.is_numeric and 2 * column.distinct_count <= column.text_count
            if is_named and (
                has_repeated_integers(column, limits.MAX_CLASSES)
                or (is_text and is_label_candidate(column, limits.MAX_CLASSES))
            ):
                return column
    if label_column:
        return label_column
    for column in columns:
        if (
            (has_pixels or column.name in table.extra_array_names)
            and column.is_integer
            and is_label_candidate(column)
            and column.distinct_count < column.number_count
        ):
            return column
    return None


def infer_label_column(columns: list[Column], has_header: bool) -> Column | None:
    """Return the first match of three rules, or None.

    1. A column named in LABEL_NAMES.
    2. The last text column whose values repeat.
    3. With no header, the only column of repeated integers, if it is first or last.
    """
    column_by_name = {tokenise_name(column.name): column for column in columns}
    if "x" in column_by_name:
        column_by_name.pop("y", None)  # a coordinate
    for column in (column_by_name[name] for name in LABEL_NAMES if name in column_by_name):
        if is_label_candidate(column) and (column.is_integer or not column.is_numeric):
            return column
    for column in reversed(columns):
        is_text = not column.is_numeric and not _is_identifier(column, is_first=False)
        if (
            is_text
            and is_label_candidate(column)
            and 2 * column.distinct_count <= column.text_count
        ):
            return column
    if has_header or len(columns) < 3:
        return None
    categorical = [column for column in columns if has_repeated_integers(column)]
    if categorical in ([columns[0]], [columns[-1]]):
        return categorical[0]
    return None


def _is_identifier(column: Column, is_first: bool) -> bool:
    if column.is_numeric and not column.is_integer:
        return False
    if has_identifier_name(column):
        return True
    values = column.values[~np.isnan(column.values)]
    if not column.is_integer or len(values) < limits.MIN_EXAMPLES:
        return False
    increments = np.diff(np.sort(values) if is_first else values)
    return bool((increments == 1).all()) and column.name.lower() not in ("x", "y", "z")


def tokenise_name(name: str) -> str:
    """Convert both 'CustomerID' and 'customer_id' to 'customer id'."""
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).lower()
