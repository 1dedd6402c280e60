"""Find the columns of a table that are the pixels of a square image."""

import re
from collections import Counter

import numpy as np

from aecore.data import limits
from aecore.data.readers.numbers import Column
from aecore.data.readers.pixels import compute_variation, infer_square_shape, reshape_to_images
from aecore.data.text import get_natural_sort_key

PIXEL_NAME_PATTERN = r"(?i)(pixel|pix|px)[ _.]?\d+([_x]\d+)?|\d+x\d+"
COMMON_PIXEL_COUNTS = (28 * 28, 32 * 32, 3 * 32 * 32, 64 * 64)


def find_pixel_columns(columns: list[Column], expect_images: bool) -> list[Column]:
    """Return the columns that form a square image, in pixel order; [] for an ordinary table.

    With `expect_images`, the values are not tested for their range or spatial correlation.
    """
    named_pixels = [column for column in columns if re.fullmatch(PIXEL_NAME_PATTERN, column.name)]
    if infer_square_shape(len(named_pixels)):
        return sorted(named_pixels, key=lambda column: get_natural_sort_key(column.name.lower()))
    series = _find_numbered_series(columns)
    shape = infer_square_shape(len(series))
    if not shape or expect_images:
        return series if shape else []
    sample = np.nan_to_num(np.stack([column.values[:200] for column in series], 1))
    is_integer = (sample == sample.round()).all()
    if sample.min() < 0 or sample.max() > (255 if is_integer else 1):
        return []
    # In an image, vertical neighbours differ less than pixels that are half a row apart.
    images = reshape_to_images(sample, *shape)
    is_smooth = compute_variation(images, -2) < 0.8 * compute_variation(images, -1, shape[1] // 2)
    return series if is_smooth or len(series) in COMMON_PIXEL_COUNTS else []


def _find_numbered_series(columns: list[Column]) -> list[Column]:
    """Return the longest series of names (column 1, V1, 1), without a label at either end."""
    if not columns:
        return []
    stems = [re.sub(r"\d+$", "#", column.name) for column in columns]
    [(series_stem, _)] = Counter(stems).most_common(1)
    series = [
        column
        for column, stem in zip(columns, stems, strict=True)
        if stem == series_stem and not column.text_count
    ]
    series.sort(key=lambda column: get_natural_sort_key(column.name))
    if series and infer_square_shape(len(series) - 1):
        label_candidates = [
            column
            for column in (series[0], series[-1])
            if column.is_integer and column.distinct_count <= limits.MAX_INFERRED_CLASSES
        ]
        if label_candidates:
            series.remove(min(label_candidates, key=_score_uniformity))
    return series


def _score_uniformity(column: Column) -> tuple[int, bool]:
    """A label scores lower than a corner pixel, which is constant in most images and often 0."""
    return int(np.unique(column.values, return_counts=True)[1].max()), not column.values.any()
