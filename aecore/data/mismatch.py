"""Detect inputs so unlike a run's training data that their codes are meaningless.

Only the schema and the training mean are needed, and every run file has both.
"""

import warnings
from dataclasses import dataclass
from math import sqrt
from pathlib import Path

import torch
from torch import Tensor

from aecore.data.schema import Schema
from aecore.data.text import format_count, quote_name

MAX_PIXEL_MAGNITUDE = 10  # pixels are in 0..1, plus Gaussian noise with a deviation of at most 1
MIN_DEVIATION_LIMIT = 50
BACKGROUND_MARGIN = 0.2  # a background pixel's training mean is this close to black or white
MIN_BACKGROUND_FRACTION = 0.05  # of the pixels; photographs have no background to test
MIN_INVERTED_FRACTION = 0.02  # of a batch
MIN_INVERTED_RATIO = 4  # to the images with the opposite background that correlate positively


class InputMismatchWarning(UserWarning):
    """Inputs are unlike the run's training data, so their codes are not meaningful."""


@dataclass(frozen=True)
class Mismatch:
    message: str


class InvertedImages(Mismatch):
    """A mismatch that 1 − x corrects."""


def find_mismatch(x: Tensor, mean: Tensor, schema: Schema) -> Mismatch | None:
    """Compare `x` [n, features] with training data whose mean is `mean` [features]."""
    mismatch = _find_extreme_values(x, schema)
    if mismatch is None and schema.kind == "images" and schema.unit_range:
        return _find_inverted_images(x, mean)
    return mismatch


def warn_of_mismatch(x: Tensor, mean: Tensor, schema: Schema) -> None:
    if mismatch := find_mismatch(x, mean, schema):
        advice = " Pass 1 - x to invert them." if isinstance(mismatch, InvertedImages) else ""
        warn_caller(mismatch.message + advice)


def warn_caller(message: str) -> None:
    """Issue an InputMismatchWarning, attributed to the first caller outside aecore."""
    prefixes = (str(Path(__file__).parents[1] / "_")[:-1],)  # with a trailing separator
    warnings.warn(message, InputMismatchWarning, skip_file_prefixes=prefixes)


def _find_extreme_values(x: Tensor, schema: Schema) -> Mismatch | None:
    limit = MAX_PIXEL_MAGNITUDE if schema.unit_range else _get_deviation_limit(schema)
    is_extreme = torch.maximum(x.amax(1), -x.amin(1)) > limit
    if not is_extreme.any():
        return None
    extreme_rows = x[is_extreme]
    row, column = divmod(int(extreme_rows.abs().argmax()), x.shape[1])
    value = float(extreme_rows[row, column])
    if schema.unit_range:
        detail = f"a value is {value:,.4g}, expected 0..1"
    else:
        name = quote_name(schema.columns[column]) if schema.columns else f"feature {column + 1}"
        detail = f"{name} is {abs(value):,.0f} standard deviations from its training mean"
    return Mismatch(
        f"Values far outside the training range in {len(extreme_rows):,} of "
        f"{format_count(len(x), 'example')}: {detail}. Their codes are not meaningful. "
        "Check the units and the scaling."
    )


def _get_deviation_limit(schema: Schema) -> float:
    if schema.max_deviation is None:  # no standardised value of n training rows exceeds √n
        return max(MIN_DEVIATION_LIMIT, sqrt(schema.examples))
    return MIN_DEVIATION_LIMIT + schema.max_deviation


def _find_inverted_images(x: Tensor, mean: Tensor) -> InvertedImages | None:
    """An inverted image has the opposite background, and anticorrelates with the mean image.

    Noise can replace a background too, but it does not anticorrelate.
    """
    is_dark, is_light = mean < BACKGROUND_MARGIN, mean > 1 - BACKGROUND_MARGIN
    has_light_background = bool(is_light.sum() > is_dark.sum())
    is_background = is_light if has_light_background else is_dark
    if is_background.sum() < MIN_BACKGROUND_FRACTION * len(mean):
        return None
    weights, background = is_background / is_background.sum(), float(has_light_background)
    candidates = x[(x @ weights - background).abs() > 0.5]
    correlations = torch.cosine_similarity(
        candidates - candidates.mean(1, keepdim=True), (mean - mean.mean())[None]
    )
    # The correlation of pure noise has a standard deviation of 1 / √features.
    threshold = 4 / sqrt(len(mean))
    inverted_count = int((correlations < -threshold).sum())
    # Hidden patches exceed that by chance, but with either sign.
    if inverted_count <= MIN_INVERTED_RATIO * (correlations > threshold).sum():
        return None
    # By Markov's inequality, at most this fraction of the training images are candidates.
    training_fraction = abs(float(mean @ weights) - background) / 0.5
    if inverted_count <= max(training_fraction, MIN_INVERTED_FRACTION) * len(x):
        return None
    polarities = ["dark on light", "light on dark"]
    found, expected = reversed(polarities) if has_light_background else polarities
    return InvertedImages(
        f"Found {inverted_count:,} of {format_count(len(x), 'image')} to be {found}, but the run "
        f"was trained on {expected}. Their codes are not meaningful."
    )
