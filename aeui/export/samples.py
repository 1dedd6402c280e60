"""Generated examples as a file. Each format takes the examples, their labels and the schema."""

import io
from collections.abc import Callable, Iterator, Sequence
from math import ceil, sqrt

from torch import Tensor

from aecore.data import Schema
from aecore.data.columns import list_columns
from aecore.errors import LabError
from aecore.storage.codes_csv import (
    BATCH_SIZE,
    encode_csv,
    escape_formula,
    format_feature_columns,
    make_header_unique,
)
from aeui.panels.pictures import convert_to_images, tile_images


def create_samples_csv(x: Tensor, labels: Tensor | None, schema: Schema) -> bytes:
    """Numbers are in their original units. A categorical cell is the likeliest category."""
    return encode_csv(_iterate_rows(x, labels, schema))


def _iterate_rows(x: Tensor, labels: Tensor | None, schema: Schema) -> Iterator[Sequence[str]]:
    if not schema.columns:
        prefix = "pixel" if schema.kind == "images" else "x"
        names = tuple(f"{prefix}{index + 1}" for index in range(schema.features))
        schema = schema.model_copy(update={"columns": names})
    header = [column.name for column in list_columns(schema)]
    yield make_header_unique(header + [schema.label_column or "label"] * (labels is not None))
    for start in range(0, len(x), BATCH_SIZE):
        rows = slice(start, start + BATCH_SIZE)
        columns = list(format_feature_columns(x[rows], schema))
        if labels is not None:
            columns.append([schema.classes[index] for index in labels[rows].tolist()])
        yield from ([*map(escape_formula, cells)] for cells in zip(*columns, strict=True))


def create_samples_png(x: Tensor, labels: Tensor | None, schema: Schema) -> bytes:
    """If `labels` cycle through the classes, each class gets a column."""
    if schema.kind != "images":
        raise LabError(f"A .png file needs images, and {schema.name} has none. Write a .csv file.")
    class_count = 1 if labels is None else len(labels.unique())
    column_count = class_count * ceil(sqrt(len(x)) / class_count)
    file = io.BytesIO()
    tile_images(convert_to_images(x, schema), column_count).save(file, "PNG")
    return file.getvalue()


SAMPLE_FORMATS: dict[str, Callable[[Tensor, Tensor | None, Schema], bytes]] = {
    ".csv": create_samples_csv,
    ".png": create_samples_png,
}
