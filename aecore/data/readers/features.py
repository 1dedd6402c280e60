"""Assemble the columns of a table into examples."""

import re
from collections.abc import Mapping

import numpy as np

from aecore.data.readers.examples import Examples
from aecore.data.readers.notes import ExclusionNote, Note
from aecore.data.readers.numbers import Column
from aecore.data.readers.pixels import convert_image_array, infer_square_shape, reshape_to_images
from aecore.data.schema import Schema
from aecore.data.text import format_count, quote_name
from aecore.errors import LabError


def attach_labels(examples: Examples, column: Column | None) -> Examples:
    if column:
        examples.label_column, examples.labels = column.name, column.to_labels()
        examples.label_spellings = column.to_label_spellings()
    return examples


def attach_identifiers(examples: Examples, column: Column | None) -> Examples:
    if column:
        examples.identifier_column = column.name
        examples.identifiers = tuple(column.to_label_spellings())
    return examples


def create_rows(
    features: list[Column], categories: Mapping[str, tuple[str, ...]], notes: list[Note]
) -> Examples:
    """The columns named in `categories` hold category indices."""
    x = stack_columns(features, np.float64)
    # A footnote in a column of categories is no example, so numbers take precedence.
    measurements = [column for column in features if column.name not in categories] or features
    usable = np.zeros(len(x), bool)
    for column in measurements:
        usable |= ~np.isnan(column.values)
    notes = notes + [
        Note(
            f"Column {quote_name(column.name)} has {format_count(column.text_count, 'cell')} of "
            f"text, such as {quote_name(column.first_text)}, taken as missing."
        )
        for column in features
        if column.text_count
    ]
    if unusable_count := int((~usable).sum()):
        notes.append(
            ExclusionNote(f"Left out {format_count(unusable_count, 'row')} with no numbers to use.")
        )
    names = tuple(column.name for column in features)
    return Examples(x, usable, notes, columns=names, categories=dict(categories))


def create_images(pixels: list[Column], notes: list[Note], schema: Schema | None) -> Examples:
    shape = infer_square_shape(len(pixels))
    assert shape
    name_range = f"{quote_name(pixels[0].name)} to {quote_name(pixels[-1].name)}"
    notes = [*notes, Note(f"The {len(pixels):,} columns from {name_range} are taken as pixels.")]
    images = reshape_to_images(stack_columns(pixels, np.float32), *shape)
    return convert_image_array(images, notes, schema)


def stack_columns(columns: list[Column], dtype: type) -> np.ndarray:
    """Return [rows, columns]. Raise LabError if a column's decimal mark is still ambiguous."""
    for column in columns:
        if cell := column.ambiguous_cell:
            raise LabError(
                f"Column {quote_name(column.name)} has {cell}, which could be "
                f"{re.sub('[.,]', '', cell)} or a number with three decimals: the decimal mark is "
                "ambiguous. Save the table as CSV with commas between columns, decimal points and "
                "no thousands separators."
            )
    return np.stack([column.values for column in columns], dtype=dtype).T
