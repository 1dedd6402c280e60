"""A small SVG of an architecture, derived from its config alone."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from math import ceil, cos, log, pi, sin
from random import Random
from typing import Any, Literal, NamedTuple

from markupsafe import Markup

from aecore.config.settings import Config
from aeui.panels.markup import render_tag
from aeui.panels.style import (
    CLASS_COLOURS,
    CODE_COLOUR,
    DECODER_COLOUR,
    ENCODER_COLOUR,
    HIDDEN_COLOUR,
    REFERENCE_COLOUR,
    get_term_colour,
)

type ColumnKind = Literal[
    "dense", "maps", "noisy", "masked", "units", "sparse", "gaussian", "contractive", "tokens",
    "factors", "directions", "grid",
]  # fmt: skip

WIDTH, HEIGHT = 180, 60  # SVG units
MARGIN, MAX_SPACING, BAR_WIDTH, MAX_BAR_HEIGHT = 16, 56, 7, 42
CENTRE_Y, LABEL_Y = 24, 57
UNIT_SPACING, MAX_UNIT_COUNT = 7, 8  # a code of up to this many units is drawn unit by unit
HIDDEN_PATCHES = {1, 3, 4, 6, 8, 11, 13, 14}  # of a grid of 4 × 4


class Column(NamedTuple):
    """One layer's output, and the weights that lead to it."""

    size: int
    colour: str
    kind: ColumnKind = "dense"
    weight_colour: str = ""
    is_straight: bool = False  # draw the weights as crossing lines: the layer is linear
    has_label: bool = False  # the class is an input of the next layer
    has_flow: bool = False


def list_columns(config: Config, feature_count: int, class_count: int) -> list[Column]:
    hidden_kind: ColumnKind = "maps" if config.convolutional else "dense"
    is_linear = config.activation == "linear"
    encoder = [Column(size, ENCODER_COLOUR, hidden_kind, ENCODER_COLOUR) for size in config.hidden]
    if config.classifier:
        outputs = [Column(size, DECODER_COLOUR) for size in (*config.head, class_count)]
    else:
        outputs = [*reversed(encoder), Column(feature_count, DECODER_COLOUR)]
    decoder = [c._replace(colour=DECODER_COLOUR, weight_colour=DECODER_COLOUR) for c in outputs]
    noise_kind: ColumnKind = "masked" if config.noise == "patches" else "noisy"
    inputs = Column(feature_count, ENCODER_COLOUR, noise_kind if config.noise_level else "dense")
    code = Column(config.latent, CODE_COLOUR, _select_code_kind(config), ENCODER_COLOUR)
    columns = [
        inputs._replace(has_label=config.conditional),
        *encoder,
        code._replace(has_label=config.conditional, has_flow=config.flow),
        *decoder,
    ]
    return [column._replace(is_straight=is_linear) for column in columns]


def _select_code_kind(config: Config) -> ColumnKind:
    if config.quantised:
        return "tokens"
    if config.layers == "spatial":
        return "grid"
    if config.variational:
        return "factors" if config.disentangle else "gaussian"
    if config.sparsity != "none":
        return "directions" if config.unit_decoder else "sparse"
    if config.contraction:
        return "contractive"
    return "units" if config.latent <= MAX_UNIT_COUNT else "dense"


@lru_cache(maxsize=256)
def draw_architecture(config: Config, feature_count: int, class_count: int) -> Markup:
    """Return a standalone SVG document, whose colours suit a light and a dark background."""
    columns = list_columns(config, feature_count, class_count)
    shapes = draw_columns(columns, max(column.size for column in columns))
    return render_tag(
        "svg", *shapes, xmlns="http://www.w3.org/2000/svg", viewBox=f"0 0 {WIDTH} {HEIGHT}",
        fill=REFERENCE_COLOUR,
    )  # fmt: skip


def draw_columns(columns: Sequence[Column], max_size: int) -> Iterator[Markup]:
    """Yield the shapes of a centred network, in which a layer of `max_size` has the full height."""
    spacing = min((WIDTH - 2 * MARGIN) / (len(columns) - 1), MAX_SPACING)
    xs = [WIDTH / 2 + (index - (len(columns) - 1) / 2) * spacing for index in range(len(columns))]
    heights = [_get_height(column, max_size) for column in columns]
    for column, ends in zip(columns[1:], pairwise(zip(xs, heights, strict=True)), strict=True):
        yield from _draw_weights(column, *ends)
    font = {"font_size": f"{min(0.44 * spacing, 9):.1f}", "font_family": "sans-serif"}
    for column, x, height in zip(columns, xs, heights, strict=True):
        shapes = *_draw_units(column, height), *_draw_additions(column)
        yield render_tag("g", *shapes, **_position_at(x), fill=column.colour)
        yield render_tag("text", column.size, x=f"{x:.1f}", y=LABEL_Y, text_anchor="middle", **font)


def _position_at(x: float) -> dict[str, str]:
    return {"transform": f"translate({x:.1f} {CENTRE_Y})"}


def _get_height(column: Column, max_size: int) -> float:
    if column.kind == "units":
        return min(column.size * UNIT_SPACING, 0.9 * MAX_BAR_HEIGHT)
    if column.kind == "maps":  # more channels have smaller maps
        return MAX_BAR_HEIGHT * 0.9 / max(log(column.size), 1) + 8
    if column.kind in ("masked", "tokens", "factors", "directions", "grid"):  # fixed symbols
        return 26 if column.kind == "masked" else 18
    fraction = 0.5 * log(column.size + 1) / log(max_size + 1) + 0.5 * column.size / max_size
    return MAX_BAR_HEIGHT * max(fraction, 0.3 if column.kind == "gaussian" else 0.14)


def _draw_weights(
    column: Column, start: tuple[float, float], end: tuple[float, float]
) -> Iterator[Markup]:
    """`start` and `end` are the x and the height of the columns on each side."""
    (x0, height0), (x1, height1) = start, end
    corners = [(x0, -height0), (x1, -height1), (x1, height1), (x0, height0)]
    if column.is_straight:
        pairs = (
            (y0 * height0, y1 * height1) for y0 in (-0.9, -0.3, 0.3, 0.9) for y1 in (-0.5, 0.5)
        )
        path = "".join(
            f"M{x0:.1f} {CENTRE_Y + y0 / 2:.1f}L{x1:.1f} {CENTRE_Y + y1 / 2:.1f}"
            for y0, y1 in pairs
        )
        yield render_tag("path", d=path, stroke=column.weight_colour, stroke_width=0.6)
    else:
        points = " ".join(f"{x:.1f},{CENTRE_Y + y / 2:.1f}" for x, y in corners)
        yield render_tag("polygon", points=points, fill=column.weight_colour, fill_opacity=0.24)


def _list_grid_cells(count: int, spacing: float) -> list[dict[str, Any]]:
    """Return the attributes of `count` × `count` squares, centred on the origin."""
    offsets = [f"{(index - count / 2) * spacing + 0.3:.1f}" for index in range(count)]
    side = f"{spacing - 0.6:.1f}"
    return [{"x": x, "y": y, "width": side, "height": side} for y in offsets for x in offsets]


def _draw_additions(column: Column) -> Iterator[Markup]:
    """Yield the symbols of a label and of a flow, around a column at the origin."""
    if column.has_label:
        font = {"font_size": 9, "font_family": "sans-serif", "font_weight": "bold"}
        yield render_tag("circle", cx=8, cy=-17, r=6.5, fill=get_term_colour("classification"))
        yield render_tag("text", "y", x=8, y=-14.5, text_anchor="middle", fill="#fff", **font)
    if column.has_flow:  # paths from points of noise into the code
        colour = get_term_colour("flow")
        for x, y in ((-13, -19), (-4, -22), (5, -21), (13, -18)):
            path = f"M{x} {y}Q{x / 5} {y + 3} 0 -8"
            yield render_tag("path", d=path, fill="none", stroke=colour, stroke_width=1)
            yield render_tag("circle", cx=x, cy=y, r=1.8, fill=colour)


def _draw_units(column: Column, height: float) -> Iterator[Markup]:
    """Yield shapes centred on the origin."""
    match column.kind:
        case "units" | "sparse":
            count = column.size if column.kind == "units" else max(ceil(height / UNIT_SPACING), 5)
            spacing = height / count if column.kind == "units" else UNIT_SPACING
            for index in range(count):
                is_active = column.kind == "units" or index == 1
                y = (index - (count - 1) / 2) * spacing
                circle = {"cy": f"{y:.1f}", "r": f"{0.43 * spacing:.1f}"}
                yield render_tag("circle", **circle, fill_opacity=1 if is_active else 0.3)
        case "gaussian":
            for scale, opacity in ((1, 0.25), (0.65, 0.45), (0.3, 1)):
                radii = {"rx": f"{9 * scale:.1f}", "ry": f"{0.9 * height * scale:.1f}"}
                yield render_tag("ellipse", **radii, fill_opacity=opacity)
        case "maps":
            side = 0.55 * height
            for offset, opacity in ((-3, 0.4), (0, 0.65), (3, 1)):
                corner, size = f"{offset - side / 2:.1f}", f"{side:.1f}"
                box = {"x": corner, "y": corner, "width": size, "height": size}
                yield render_tag("rect", **box, rx=1, fill_opacity=opacity)
        case "noisy":
            random = Random(0)
            for _ in range(46):
                x, y = random.uniform(-7, 4), random.uniform(-height / 2, height / 2)
                yield render_tag("circle", cx=f"{x:.1f}", cy=f"{y:.1f}", r=1.3)
        case "masked":
            for index, cell in enumerate(_list_grid_cells(4, 6.5)):
                colour = HIDDEN_COLOUR if index in HIDDEN_PATCHES else None
                yield render_tag("rect", **cell, fill=colour, fill_opacity=1 if colour else 0.45)
        case "grid":
            for index, cell in enumerate(_list_grid_cells(4, 5.5)):
                yield render_tag("rect", **cell, fill_opacity=0.4 + 0.3 * (index * 5 % 7 % 3))
        case "tokens":
            for index, colour in enumerate(CLASS_COLOURS[:4]):
                yield render_tag(
                    "rect", x=-5, y=11 * index - 21.5, width=10, height=10, rx=2, fill=colour
                )
        case "factors":  # independent sliders
            for y, x in ((-12, 4), (0, -5), (12, 1)):
                yield render_tag("rect", x=-10, y=y - 1, width=20, height=2, rx=1, fill_opacity=0.6)
                yield render_tag("circle", cx=x, cy=y, r=3.5)
        case "directions":
            for angle in (2 * pi * index / 5 for index in range(5)):
                tip_x, tip_y = f"{16 * sin(angle):.1f}", f"{-16 * cos(angle):.1f}"
                yield render_tag(
                    "path", d=f"M0 0L{tip_x} {tip_y}", stroke=CODE_COLOUR, stroke_width=2
                )
                yield render_tag("circle", cx=tip_x, cy=tip_y, r=3)
        case "dense" | "contractive":
            box = {"x": f"{-BAR_WIDTH / 2}", "y": f"{-height / 2:.1f}", "height": f"{height:.1f}"}
            yield render_tag("rect", **box, width=str(BAR_WIDTH), rx=2)
            if column.kind == "contractive":  # two arrowheads that point at the code
                tip = height / 2 + 1
                yield render_tag("path", d=f"M0 {tip:.1f}l5 8h-10zM0 {-tip:.1f}l5-8h-10z")
