"""Convert pixels from any source to a common range, size and channel count."""

from math import isqrt

import numpy as np
from PIL import Image, ImageOps

from aecore.data import limits
from aecore.data.limits import enforce_limit
from aecore.data.options import Background
from aecore.data.readers.examples import Examples
from aecore.data.readers.notes import ExclusionNote, Note
from aecore.data.readers.transparency import BRIGHTNESS, count_vanishing_images, select_background
from aecore.data.schema import Schema
from aecore.errors import LabError

type Size = tuple[int, int]  # width, height
type PixelRange = tuple[float, float]  # the values of black and white

UNIT_RANGE, UINT8_RANGE, UINT16_RANGE = (0.0, 1.0), (0.0, 255.0), (0.0, 65535.0)
STANDARD_RANGES = (UNIT_RANGE, UINT8_RANGE, UINT16_RANGE)
MAX_OVERSHOOT = 0.25  # of resampled or filtered images in 0..1
MIN_SQUARE_SIDE = 8  # for a table row to be interpreted as an image
LUMA_WEIGHTS = np.array([0.299, 0.587, 0.114], np.float32)


def require_image_schema(schema: Schema) -> None:
    if schema.kind != "images":
        raise LabError("This run was trained on a table, so it cannot encode images.")
    if not schema.unit_range:
        raise LabError(
            "This run was trained on whitened patches, so it cannot encode ordinary images. "
            f"Expected an array with {schema.features} whitened values per row."
        )


def get_target_size(source_size: Size, schema: Schema | None) -> Size:
    if schema:
        return schema.shape[2], schema.shape[1]
    scale = min(1, limits.MAX_SIDE / max(source_size))
    return max(1, round(source_size[0] * scale)), max(1, round(source_size[1] * scale))


def resize_image(image: Image.Image, size: Size) -> np.ndarray:
    """Scale and centre-crop an L, F or RGB image to `size`. A grey image gets one channel."""
    if image.size != size:
        image = ImageOps.fit(image, size, Image.Resampling.LANCZOS)
    return _collapse_equal_channels(np.atleast_3d(np.asarray(image)).transpose(2, 0, 1))


def convert_channels(x: np.ndarray, channel_count: int) -> np.ndarray:
    """Convert images [..., 1 or 3, height, width] to grey (1) or colour (3)."""
    if x.shape[-3] <= channel_count:
        return np.broadcast_to(x, (*x.shape[:-3], channel_count, *x.shape[-2:]))
    grey = np.einsum("...chw,c->...hw", x, LUMA_WEIGHTS)
    return (grey.round() if x.dtype == np.uint8 else grey).astype(x.dtype)[..., None, :, :]


def describe_images(x: np.ndarray, resized_count: int) -> list[Note]:
    _, channel_count, height, width = x.shape
    colour_mode = "grey" if channel_count == 1 else "in colour"
    notes = [Note(f"The images are {colour_mode}, {width}×{height} pixels.")]
    if resized_count:
        notes.append(
            Note(f"Resized {resized_count:,} to that, cropping about the centre where need be.")
        )
    return notes


def infer_square_shape(value_count: int) -> tuple[int, int] | None:
    """Return the channel count and the side of a square image with `value_count` values."""
    for channel_count in (1, 3):
        side = isqrt(value_count // channel_count)
        if channel_count * side * side == value_count and side >= MIN_SQUARE_SIDE:
            return channel_count, side
    return None


def reshape_to_images(rows: np.ndarray, channel_count: int, side: int) -> np.ndarray:
    """Reshape rows to square images, with the channel order that minimises total variation."""
    channels_first = rows.reshape(-1, channel_count, side, side)
    channels_last = rows.reshape(-1, side, side, channel_count).transpose(0, 3, 1, 2)
    return min(
        channels_first,
        channels_last,
        key=lambda x: compute_variation(x, -1) + compute_variation(x, -2),
    )


def compute_variation(x: np.ndarray, axis: int, distance: int = 1) -> float:
    """Return the mean absolute difference of pixels `distance` apart, in the first 200 images."""
    sample = np.nan_to_num(x[:200].astype(np.float32))
    return float(np.abs(sample - np.roll(sample, distance, axis)).mean())


def convert_image_array(
    x: np.ndarray, notes: list[Note], schema: Schema | None, background: Background | None = None
) -> Examples:
    """Convert images [n, 1 to 4 channels, height, width] in any value range to examples."""
    if schema:
        require_image_schema(schema)
    notes = list(notes)
    x, usable = _fill_missing_pixels(x, notes)
    black, white = infer_pixel_range(float(x.min()), float(x.max()), x.dtype == np.uint16, schema)
    notes.append(describe_pixel_range((black, white)))
    has_alpha = x.shape[1] in (2, 4)
    if x.dtype != np.uint8 or (black, white) != UINT8_RANGE or has_alpha:
        x = np.subtract(x, black, dtype=np.float32)
        x /= white - black
        x.clip(0, 1, out=x)
    x, background = _remove_alpha(x, background, schema, notes) if has_alpha else (x, None)

    source_size = x.shape[3], x.shape[2]
    size = get_target_size(source_size, schema)
    x = _collapse_equal_channels(x)
    channel_count = schema.shape[0] if schema else x.shape[1]
    value_count = len(x) * channel_count * size[0] * size[1]
    enforce_limit(value_count, limits.MAX_VALUES, "values", "The data")
    resized_count = len(x) if size != source_size else 0
    if resized_count:
        resized = (resize_image(_to_pillow_image(image), size) for image in x)
        x = np.stack([convert_channels(image, channel_count) for image in resized])
    x = convert_channels(x, channel_count)
    notes += describe_images(x, resized_count)
    return Examples(x, usable, notes, pixel_range=(black, white), background=background)


def _fill_missing_pixels(x: np.ndarray, notes: list[Note]) -> tuple[np.ndarray, np.ndarray]:
    """Return `x` with non-finite values set to black, and a mask of images with a finite value."""
    if x.dtype.kind != "f" or (is_finite := np.isfinite(x)).all():
        return x, np.ones(len(x), bool)
    usable = is_finite.any((1, 2, 3))
    if not usable.any():
        raise LabError("The images contain no finite values: every pixel is missing.")
    if missing_count := (~is_finite[usable]).sum():
        notes.append(
            Note(f"Missing pixels are taken as the darkest value: {missing_count:,} in all.")
        )
    if unusable_count := (~usable).sum():
        notes.append(
            ExclusionNote(f"Left out for having no pixels: {unusable_count:,} of the images.")
        )
    return np.where(is_finite, x, min(0, x[is_finite].min())), usable


def infer_pixel_range(
    low: float, high: float, is_uint16: bool, schema: Schema | None
) -> PixelRange:
    """Return the range of a set of images whose values run from `low` to `high`."""
    trained_range = schema.pixel_range if schema else None
    if trained_range and trained_range not in STANDARD_RANGES:
        return trained_range
    if is_uint16 and (high > 4095 or trained_range == UINT16_RANGE):
        return UINT16_RANGE
    if low >= 0 and high <= 1.001:  # resampling overshoots slightly
        return UNIT_RANGE
    if schema and low >= -MAX_OVERSHOOT and high <= 1 + MAX_OVERSHOOT:
        return UNIT_RANGE
    if low >= 0 and high <= 255 and (schema or high > 32):  # else a low bit depth, such as 0..16
        return UINT8_RANGE
    if trained_range == UINT16_RANGE and low >= 0:
        return UINT16_RANGE
    if schema:
        raise LabError(f"Pixel values range from {low:g} to {high:g}, expected 0..1 or 0..255.")
    return min(low, 0.0), max(high, 0.0)


def describe_pixel_range(pixel_range: PixelRange) -> Note:
    return Note("Pixel values run from {:g} (black) to {:g} (white).".format(*pixel_range))


def _remove_alpha(
    x: np.ndarray, requested: Background | None, schema: Schema | None, notes: list[Note]
) -> tuple[np.ndarray, Background | None]:
    """Composite `x`, in 0..1, over one background. That is None if no image is transparent."""
    counts = count_vanishing_images(x)
    background, note = select_background(counts, requested, schema.background if schema else None)
    if counts:
        notes.append(note)
    x = x[:, :-1] * x[:, -1:] + BRIGHTNESS[background] * (1 - x[:, -1:])
    return x, background if counts else None


def _to_pillow_image(x: np.ndarray) -> Image.Image:
    pixels = x if x.dtype == np.uint8 else (x * 255).round().astype(np.uint8)
    return Image.fromarray(pixels[0] if len(x) == 1 else pixels.transpose(1, 2, 0))


def _collapse_equal_channels(x: np.ndarray) -> np.ndarray:
    first_channel = x[..., :1, :, :]
    return first_channel if x.shape[-3] == 1 or (x == first_channel).all() else x
