"""Select a background on which the transparent images of a set stay visible."""

from collections import Counter

import numpy as np

from aecore.data.options import Background
from aecore.data.readers.notes import Note
from aecore.data.text import format_count

BRIGHTNESS = {Background.WHITE: 1.0, Background.BLACK: 0.0, Background.GREY: 128 / 255}
# An image vanishes on a background if its visible pixels stay below both of these contrasts.
MIN_MEAN_CONTRAST, MIN_PEAK_CONTRAST = 0.2, 0.5
MIN_TRANSPARENT_ALPHA = 0.5  # an image with no pixel below this has no background to select


def count_vanishing_images(x: np.ndarray) -> Counter[Background]:
    """Count, for each background, the images of `x` that have no contrast with it.

    `x` is [n, colour channels + alpha, height, width], in 0..1.
    """
    alpha = x[:, -1]
    is_transparent = alpha.min((1, 2)) < MIN_TRANSPARENT_ALPHA
    counts: Counter[Background] = Counter()
    if is_transparent.any():
        for background, brightness in BRIGHTNESS.items():
            contrast = np.abs(x[:, :-1] - brightness).max(1) * alpha
            is_faint = contrast.sum((1, 2)) < MIN_MEAN_CONTRAST * alpha.sum((1, 2))
            has_no_outline = contrast.max((1, 2)) < MIN_PEAK_CONTRAST * alpha.max((1, 2))
            counts[background] = int((is_transparent & is_faint & has_no_outline).sum())
    return counts


def select_background(
    vanishing_counts: Counter[Background], requested: Background | None, trained: Background | None
) -> tuple[Background, Note]:
    """Select `requested`, or else the background that hides the fewest images.

    Ties go to `trained`, the background of a run's training images, and then to white.
    """
    candidates = [trained, *Background] if trained else list(Background)
    background = requested or min(candidates, key=vanishing_counts.__getitem__)
    text = f"Transparent pixels are {background}"
    if hidden_count := vanishing_counts[background]:
        text += f", which hides the content of {format_count(hidden_count, 'image')}"
    elif not requested and background is not candidates[0]:
        hidden = format_count(vanishing_counts[candidates[0]], "image")
        text += f", because {candidates[0]} would hide the content of {hidden}"
    return background, Note(text + ".")
