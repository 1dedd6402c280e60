"""Rasterise pen strokes as an example that matches a dataset's images."""

from collections.abc import Sequence
from typing import NamedTuple, cast

import numpy as np
import torch
from PIL import Image, ImageDraw
from torch import Tensor

from aecore.data.dataset import Dataset
from aecore.data.schema import Schema

type Strokes = Sequence[Sequence[tuple[float, float]]]  # (x, y) in 0..1 from the top left

CANVAS_SIDE = 224
# The side of the bounding box and the stroke width of each dataset, in its own pixels.
# MNIST was scaled to 20 × 20 and centred by mass; Fashion-MNIST fills the image.
STROKE_GEOMETRY = {
    "digits": (20, 2.6),
    "mnist": (20, 2.6),
    "fashion": (28, 4),
    "fashion-mnist": (28, 4),
}


class Placement(NamedTuple):
    """A point p of the pad lies at scale × p + offset in the image. Lengths are in sides."""

    stroke_width: float
    scale: float = 1
    offset: np.ndarray | float = 0


def prepare_drawing(strokes: Strokes, data: Dataset) -> Tensor:
    """Convert strokes to one example [1, features]."""
    schema = data.schema
    x = _convert_to_example(
        _rasterise_strokes(strokes, _fit_drawing(strokes, schema), schema), schema
    )
    return 1 - x if has_light_background(data) else x


def prepare_erasure(erasures: Strokes, width: float, strokes: Strokes, schema: Schema) -> Tensor:
    """Return how much of each feature [1, features] lies under `erasures`, from 0 to 1.

    `width` is a fraction of the pad's side. The erasures are scaled and centred with `strokes`.
    """
    placement = _fit_drawing(strokes, schema)
    placement = placement._replace(stroke_width=width * placement.scale)
    return _convert_to_example(_rasterise_strokes(erasures, placement, schema), schema)


def has_light_background(data: Dataset) -> bool:
    return bool(data.mean.view(data.schema.shape)[:, [0, -1]].mean() > 0.5)


def _fit_drawing(strokes: Strokes, schema: Schema) -> Placement:
    _, height, width = schema.shape
    points = np.array([point for stroke in strokes for point in stroke])
    if not (len(points) and schema.built_in and schema.name in STROKE_GEOMETRY):
        return Placement(0.1)
    box_side, stroke_width = STROKE_GEOMETRY[schema.name]
    low, high = points.min(0), points.max(0)
    scale = (box_side - stroke_width) / width / max((high - low).max(), 0.1)
    placement = Placement(stroke_width / width, scale, 0.5 - scale * (low + high) / 2)
    if box_side == width:
        return placement
    pixels = _rasterise_strokes(strokes, placement, schema)
    centre_of_mass = [
        (pixels.sum(1 - axis) * np.arange(pixels.shape[axis])).sum() / pixels.sum()
        for axis in (1, 0)
    ]
    shift = (np.array([width, height]) / 2 - centre_of_mass) / width
    return placement._replace(offset=placement.offset + shift)


def _rasterise_strokes(strokes: Strokes, placement: Placement, schema: Schema) -> np.ndarray:
    canvas = Image.new("L", (CANVAS_SIDE, CANVAS_SIDE))
    draw, radius = ImageDraw.Draw(canvas), placement.stroke_width * CANVAS_SIDE / 2
    for stroke in filter(None, strokes):
        line = (np.array(stroke) * placement.scale + placement.offset) * CANVAS_SIDE
        points = cast(list[tuple[float, float]], list(map(tuple, line.tolist())))
        draw.line(points, 255, round(2 * radius))
        for point in points:
            draw.circle(point, radius, 255)
    _, height, width = schema.shape
    return np.asarray(canvas.resize((width, height), Image.Resampling.BOX), dtype=np.float32) / 255


def _convert_to_example(pixels: np.ndarray, schema: Schema) -> Tensor:
    return torch.from_numpy(pixels).expand(schema.shape[0], -1, -1).reshape(1, -1)
