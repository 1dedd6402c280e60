"""Read image files as an image viewer displays them, with one range and background for the set."""

import io
from collections import Counter
from dataclasses import dataclass
from functools import partial
from statistics import median_low

import numpy as np
from PIL import Image, ImageCms, ImageOps

from aecore.data import limits
from aecore.data.limits import enforce_limit
from aecore.data.options import Background, ReadOptions
from aecore.data.readers.directories import label_by_directory, label_by_parent
from aecore.data.readers.examples import Examples
from aecore.data.readers.notes import ExclusionNote, Note
from aecore.data.readers.pages import (
    Page,
    decode_pages,
    format_failures,
    list_pages,
    require_readable_page,
)
from aecore.data.readers.pixels import (
    STANDARD_RANGES,
    UINT8_RANGE,
    UINT16_RANGE,
    UNIT_RANGE,
    PixelRange,
    Size,
    convert_channels,
    describe_images,
    describe_pixel_range,
    get_target_size,
    infer_pixel_range,
    require_image_schema,
    resize_image,
)
from aecore.data.readers.sources import SourceFile
from aecore.data.readers.transparency import count_vanishing_images, select_background
from aecore.data.schema import Schema
from aecore.data.text import format_count, quote_name
from aecore.errors import LabError

MAX_SURVEY_SIDE = 256  # a larger image is subsampled to test its contrast
MAX_12_BIT_UPPER_BYTE = 15


@dataclass(frozen=True)
class Conversion:
    """The decisions that apply to every image of a set."""

    # Of the images with more than 8 bits, by whether they are floats. Version 1 has none.
    ranges: dict[bool, PixelRange]
    background: Background | None = None


def read_images(files: list[SourceFile], options: ReadOptions, schema: Schema | None) -> Examples:
    is_version_1 = options.version == 1
    if schema:
        require_image_schema(schema)
    pages = list_pages(files, first_page_only=is_version_1)
    require_readable_page(pages)
    filenames = [page.file.name for page in pages]
    if is_version_1:
        directories = label_by_parent(filenames, None if schema else options.label, schema)
    else:
        directories = label_by_directory(filenames, options, schema)
    used = [page for index, page in enumerate(pages) if index not in directories.cover_indices]
    require_readable_page(used)
    notes = list(directories.notes)
    if page_count := sum(page.name != page.file.name for page in used):
        notes.append(Note(f"Each page of a TIFF is an image: {format_count(page_count, 'page')}."))
    conversion = Conversion({}) if is_version_1 else _survey_images(used, options, schema, notes)

    widths, heights = zip(*(page.size for page in used if not page.failure), strict=True)
    size = get_target_size((median_low(widths), median_low(heights)), schema)
    channel_count = schema.shape[0] if schema else 1
    enforce_limit(
        len(pages) * channel_count * size[0] * size[1], limits.MAX_VALUES, "values", "The data"
    )
    decoded = {}
    for page, pixels in decode_pages(used, partial(_decode_image, conversion, size)):
        decoded[page] = pixels
        channel_count = channel_count if schema else max(channel_count, len(pixels))
        value_count = len(pages) * channel_count * size[0] * size[1]
        enforce_limit(value_count, limits.MAX_VALUES, "values", "The data")
    require_readable_page(used)
    if not is_version_1:
        _reject_truncated_colour(decoded)

    has_floats = any(pixels.dtype != np.uint8 for pixels in decoded.values())
    x = np.zeros(
        (len(pages), channel_count, size[1], size[0]), np.float32 if has_floats else np.uint8
    )
    for index, page in enumerate(pages):
        if page in decoded:
            pixels = convert_channels(decoded[page], channel_count)
            x[index] = pixels if pixels.dtype == x.dtype else pixels / 255
    notes = describe_images(x, sum(page.size != size for page in decoded)) + notes
    if failures := format_failures(used):
        notes.append(ExclusionNote(f"Left out as {failures}."))
    return Examples(
        x,
        np.array([page in decoded for page in pages]),
        notes,
        labels=directories.labels,
        label_column=directories.label_column,
        label_choices=directories.label_choices,
        filenames=tuple(page.name for page in pages),
        pixel_range=next(iter(conversion.ranges.values()), None),
        background=conversion.background,
        given_split=directories.given_split,
    )


def _survey_images(
    pages: list[Page], options: ReadOptions, schema: Schema | None, notes: list[Note]
) -> Conversion:
    """Decode the images that have more than 8 bits or transparency, to decide for all of them."""
    extrema: dict[bool, list[float]] = {}
    for _, (is_float, values) in decode_pages([p for p in pages if p.is_deep], _find_extrema):
        extrema.setdefault(is_float, []).extend(values)
    ranges = {}
    for is_float, values in sorted(extrema.items(), key=lambda item: -len(item[1])):
        low, high = min(values, default=0), max(values, default=0)
        is_uint16 = not is_float and low >= 0 and high <= UINT16_RANGE[1]
        ranges[is_float] = infer_pixel_range(low, high, is_uint16, schema)
        notes.append(describe_pixel_range(ranges[is_float]))

    vanishing_counts: Counter[Background] = Counter()
    for _, counts in decode_pages([p for p in pages if p.has_transparency], _test_backgrounds):
        vanishing_counts.update(counts)
    require_readable_page(pages)
    trained_background = schema.background if schema else None
    background, note = select_background(vanishing_counts, options.background, trained_background)
    if not vanishing_counts:
        return Conversion(ranges)
    notes.append(note)
    return Conversion(ranges, background)


def _find_extrema(image: Image.Image) -> tuple[bool, list[float]]:
    """Return whether `image` has floats, and its least and greatest finite values, if any."""
    values = np.asarray(image)
    values = values[np.isfinite(values)]
    return image.mode == "F", [float(values.min()), float(values.max())] if values.size else []


def _test_backgrounds(image: Image.Image) -> Counter[Background]:
    size = min(image.width, MAX_SURVEY_SIDE), min(image.height, MAX_SURVEY_SIDE)
    pixels = np.asarray(image.resize(size, Image.Resampling.NEAREST).convert("RGBA"))
    return count_vanishing_images(pixels.transpose(2, 0, 1)[None].astype(np.float32, "C") / 255)


def _reject_truncated_colour(decoded: dict[Page, np.ndarray]) -> None:
    maxima = {page: int(pixels.max()) for page, pixels in decoded.items() if page.is_deep_colour}
    if maxima and max(maxima.values()) <= MAX_12_BIT_UPPER_BYTE:
        raise LabError(
            f"{quote_name(next(iter(maxima)).name)} and the other 16-bit colour TIFFs use only "
            "their lower 12 bits, and only the upper 8 of a colour TIFF can be read. Save the "
            "images as one npy array, or with 8 bits for each channel."
        )


def _decode_image(conversion: Conversion, size: Size, image: Image.Image) -> np.ndarray:
    """Apply the EXIF rotation, the range and the background. Return [channels, height, width]."""
    image.draft(None, (4 * max(size),) * 2)  # a JPEG decodes faster at a smaller scale
    ImageOps.exif_transpose(image, in_place=True)
    if image.mode.startswith(("I", "F")):  # Pillow's conversion would clip these at 255
        image = _scale_deep_image(image, conversion.ranges.get(image.mode == "F"))
    elif image.mode == "CMYK" and (profile := image.info.get("icc_profile")):
        srgb = ImageCms.createProfile("sRGB")
        converted = ImageCms.profileToProfile(image, io.BytesIO(profile), srgb, outputMode="RGB")
        image = converted or image
    elif image.has_transparency_data:
        backdrop = Image.new("RGBA", image.size, conversion.background or Background.WHITE)
        image = Image.alpha_composite(backdrop, image.convert("RGBA"))
    if image.mode == "F":
        return resize_image(image, size).clip(0, 1)
    return resize_image(image if image.mode in ("L", "RGB") else image.convert("RGB"), size)


def _scale_deep_image(image: Image.Image, pixel_range: PixelRange | None) -> Image.Image:
    """Return 8 bits for a standard range, as stored fingerprints require; else floats in 0..1."""
    values = np.asarray(image, np.float32)
    transparent_value = image.info.get("transparency", np.nan if pixel_range else -1)
    if pixel_range is None:  # version 1 decides for each image
        float_range = UNIT_RANGE if values.max() <= 1 else UINT8_RANGE
        pixel_range = float_range if image.mode == "F" else UINT16_RANGE
    black, white = pixel_range
    values = np.where(values == transparent_value, white, np.nan_to_num(values, nan=black)) - black
    if pixel_range in STANDARD_RANGES:
        return Image.fromarray((values * (255 / white)).round().clip(0, 255).astype(np.uint8))
    return Image.fromarray((values / (white - black)).clip(0, 1))
