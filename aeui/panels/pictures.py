"""Tensors as raster images. Small multiples are rasterised: browsers limit WebGL contexts."""

import io
from base64 import b64encode
from functools import cache
from typing import Literal, NamedTuple

import numpy as np
import torch
from PIL import Image, ImageColor
from torch import Tensor

from aecore.data import Schema
from aeui.panels.draft import is_draft
from aeui.panels.style import (
    CLASS_COLOURS,
    DIVERGING_SCALE,
    HIDDEN_COLOUR,
    MAX_LARGE_MARKER_COUNT,
    REFERENCE_COLOUR,
)

type ColourMap = Literal["pixels", "error", "signed"]

LEVEL_COUNT = 255  # the palette entry after these is transparent, for the gaps between tiles
DRAFT_LEVEL_COUNTS, DRAFT_SILHOUETTE_LEVELS = {"pixels": 31, "error": 15, "signed": 15}, 3
ACTIVATION_LEVELS, SILHOUETTE_LEVELS = 15, 7  # few levels keep the images small
CLASS_RGB = np.array([ImageColor.getrgb(colour) for colour in CLASS_COLOURS], dtype=np.uint8)
_COLOUR_STOPS = {
    "pixels": ["#000000", "#ffffff"],
    "error": ["#000004", "#56106e", "#bb3754", "#f98c0a", "#fcffa4"],
    "signed": DIVERGING_SCALE,
}


class Marking(NamedTuple):
    """The features of some examples that were hidden from the network."""

    mask: Tensor  # [n, features]
    is_filled: bool = False  # they hold the network's predictions, which stay visible


@cache
def _create_palette(colour_map: ColourMap, level_count: int) -> bytes:
    stops = np.array([ImageColor.getrgb(colour) for colour in _COLOUR_STOPS[colour_map]])
    stop_indices = np.linspace(0, level_count - 1, len(stops))
    channels = [np.interp(range(level_count + 1), stop_indices, channel) for channel in stops.T]
    return np.stack(channels, 1).astype(np.uint8).tobytes()


def convert_to_images(x: Tensor, schema: Schema, colour_map: ColourMap = "pixels") -> Tensor:
    """Return examples [n, features] as images [n, channels, height, width] in [0, 1]."""
    images = x.reshape(-1, *schema.shape)
    if colour_map == "error":
        return images.abs().mean(1, keepdim=True) / (1 if schema.unit_range else 3)
    if colour_map == "signed":
        return normalise_signed_images(images)
    return images if schema.unit_range else 0.5 + images / 6


def mark_images(images: Tensor, marking: Marking | None) -> Tensor:
    """Give hidden pixels HIDDEN_COLOUR. It replaces only the black of those that are filled in."""
    if marking is None or (marking.is_filled and images.shape[1] == 3):  # keep predicted colours
        return images
    colour = torch.tensor(ImageColor.getrgb(HIDDEN_COLOUR)).view(3, 1, 1) / 255
    marked = (0.7 * colour).lerp(torch.ones(1), images) if marking.is_filled else colour
    return torch.where(marking.mask.view_as(images), marked, images)


def normalise_signed_images(images: Tensor) -> Tensor:
    """Scale each image separately into [0, 1], with zero at 0.5."""
    return 0.5 + images / (2 * images.abs().amax((1, 2, 3), keepdim=True).clamp(min=1e-12))


def tile_images(images: Tensor, column_count: int, colour_map: ColourMap = "pixels") -> Image.Image:
    count, channels, height, width = images.shape
    row_count, gap = -(-count // column_count), 1 + width // 20
    level_count = DRAFT_LEVEL_COUNTS[colour_map] if is_draft.get() else LEVEL_COUNT
    levels = images.nan_to_num().clamp_(0, 1).mul_(level_count - 1).round_()
    gap_value = level_count
    if channels == 3:  # without a palette, the levels must span the whole range
        levels, gap_value = levels.mul_((LEVEL_COUNT - 1) / (level_count - 1)).round_(), LEVEL_COUNT
    tiles_shape = (row_count * column_count, height + gap, width + gap, channels)
    tiles = np.full(tiles_shape, gap_value, dtype=np.uint8)
    tiles[:count, :height, :width] = levels.byte().numpy().transpose(0, 2, 3, 1)
    pixels = tiles.reshape(row_count, column_count, height + gap, -1, channels).swapaxes(1, 2)
    pixels = pixels.reshape(row_count * (height + gap), -1, channels)[:-gap, :-gap]
    image = Image.fromarray(pixels if channels == 3 else pixels[..., 0])
    if channels == 1:
        image.putpalette(_create_palette(colour_map, level_count))
    image.info["transparency"] = (gap_value,) * 3 if channels == 3 else gap_value
    return image


def shade_activations(tiles: Tensor, column_count: int, colour: str) -> Image.Image:
    """Tile activations [n, height, width], with opacity by magnitude. Negative ones are grey."""
    count, height, width = tiles.shape
    row_count, gap = -(-count // column_count), int(height * width > 1)
    values = tiles.nan_to_num().numpy()
    levels = np.rint(values / max(np.abs(values).max(), 1e-6) * ACTIVATION_LEVELS)
    padded = np.zeros((row_count * column_count, height + gap, width + gap), np.uint8)
    padded[:count, :height, :width] = levels + ACTIVATION_LEVELS + 1  # index 0 is transparent
    pixels = padded.reshape(row_count, column_count, height + gap, -1).swapaxes(1, 2)
    image = Image.fromarray(pixels.reshape(row_count * (height + gap), -1))
    image.putpalette(_create_activation_palette(colour), "RGBA")
    return image


@cache
def _create_activation_palette(colour: str) -> bytes:
    entries = [(0, 0, 0, 0)]
    for level in range(-ACTIVATION_LEVELS, ACTIVATION_LEVELS + 1):
        red, green, blue = ImageColor.getrgb(colour if level >= 0 else REFERENCE_COLOUR)[:3]
        entries.append((red, green, blue, round(44 + 211 * abs(level) / ACTIVATION_LEVELS)))
    return bytes(channel for entry in entries for channel in entry)


def tile_silhouettes(images: Tensor, column_count: int) -> Image.Image:
    """Tile images in grey, with opacity by brightness, to lie behind a plot in either theme."""
    count, _, height, width = images.shape
    max_level = DRAFT_SILHOUETTE_LEVELS if is_draft.get() else SILHOUETTE_LEVELS
    levels = (images.mean(1).nan_to_num().clamp(0, 1) * max_level).round().byte().numpy()
    pixels = levels.reshape(count // column_count, column_count, height, width).swapaxes(1, 2)
    image = Image.fromarray(pixels.reshape(-1, column_count * width))
    grey = ImageColor.getrgb(REFERENCE_COLOUR)[:3]
    opacities = (255 * level // max_level for level in range(max_level + 1))
    image.putpalette(bytes(value for opacity in opacities for value in (*grey, opacity)), "RGBA")
    return image


def map_to_pixels(points: Tensor, size: int, margin: int) -> tuple[Tensor, Tensor, float]:
    """Fit `points` [n, 2] on a square canvas of `size` pixels.

    Return each point's (column, row), and the canvas's centre and side length in data units.
    """
    low, high = points.amin(0), points.amax(0)
    extent = max((high - low).max().item(), 1e-9) * size / (size - 2 * margin)
    centre = (low + high) / 2
    pixels = ((points - centre) / extent * torch.tensor([1, -1]) + 0.5) * size
    return pixels.nan_to_num().long().clamp(margin, size - margin - 1), centre, extent


def rasterise_scatter(points: Tensor, labels: Tensor | None, size: int = 160) -> Image.Image:
    columns, rows = map_to_pixels(points, size, 4)[0].numpy().T
    canvas = np.zeros((size, size, 4), np.uint8)
    colours = CLASS_RGB[0 if labels is None else labels.numpy() % len(CLASS_RGB)]
    marker_size = max(size // 80, 2) if len(points) > MAX_LARGE_MARKER_COUNT else 5
    for dx in range(-1, marker_size - 1):
        for dy in range(-1, marker_size - 1):
            canvas[rows + dy, columns + dx, :3] = colours
            canvas[rows + dy, columns + dx, 3] = 255
    return Image.fromarray(canvas)


def encode_data_uri(image: Image.Image) -> str:
    file = io.BytesIO()
    image.save(file, "PNG", compress_level=6 if is_draft.get() else 1)
    return "data:image/png;base64," + b64encode(file.getvalue()).decode()
