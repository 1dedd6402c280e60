"""SVG shapes on a canvas of WIDTH × HEIGHT units, whose y axis points down."""

from collections.abc import Iterable
from math import hypot
from typing import Any

from markupsafe import Markup
from torch import Tensor

from aeui.panels.markup import render_tag
from aeui.panels.style import REFERENCE_COLOUR

type Point = tuple[float, float]

WIDTH, HEIGHT = 800, 520
ARROWHEAD_LENGTH = 14


def _render_shape(name: str, *children: Any, **attributes: Any) -> Markup:
    rounded = {k: f"{v:.4g}" if isinstance(v, float) else v for k, v in attributes.items()}
    return render_tag(name, *children, **rounded)


def _format_points(points: Iterable[Point]) -> str:
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in points)


def draw_text(
    x: float, y: float, text: str, size: int = 23, anchor: str = "middle", is_bold: bool = False
) -> Markup:
    """`y` is the baseline. Text takes the page's colour."""
    return _render_shape(
        "text", text, x=x, y=y, font_size=size, text_anchor=anchor, fill="currentColor",
        font_weight=650 if is_bold else None,
    )  # fmt: skip


def group_annotation(*shapes: Markup) -> Markup:
    """Group a label with the shapes that mean nothing without it. A thumbnail omits them."""
    return render_tag("g", *shapes, class_="annotation")


def draw_box(
    x: float, y: float, width: float, height: float, colour: str, opacity: float = 1
) -> Markup:
    """Draw a box centred on (x, y)."""
    return _render_shape(
        "rect", x=x - width / 2, y=y - height / 2, width=width, height=height,
        rx=min(width / 4, height / 4, 8), fill=colour, fill_opacity=opacity,
    )  # fmt: skip


def draw_dot(x: float, y: float, radius: float, colour: str, opacity: float = 1) -> Markup:
    return _render_shape("circle", cx=x, cy=y, r=radius, fill=colour, fill_opacity=opacity)


def draw_dots(points: Tensor, radius: float, colour: str, opacity: float = 1) -> Markup:
    """Draw `points` [n, 2] as one path, which is far shorter than n circles."""
    path = "".join(f"M{x:.0f} {y:.0f}h0" for x, y in points.tolist())
    return _render_shape(
        "path", d=path, stroke=colour, stroke_width=2 * radius, stroke_linecap="round",
        opacity=opacity,
    )  # fmt: skip


def draw_line(
    points: Iterable[Point],
    colour: str = REFERENCE_COLOUR,
    width: float = 3,
    is_dashed: bool = False,
    fill_opacity: float = 0,
) -> Markup:
    return _render_shape(
        "polyline", points=_format_points(points), stroke=colour, stroke_width=width, fill=colour,
        fill_opacity=fill_opacity, stroke_dasharray="7 8" if is_dashed else None,
        stroke_linejoin="round", stroke_linecap="round",
    )  # fmt: skip


def draw_curve(x: Tensor, y: Tensor, colour: str, **options: Any) -> Markup:
    return draw_line(zip(x.tolist(), y.tolist(), strict=True), colour, **options)


def draw_arrow(*points: Point, colour: str = REFERENCE_COLOUR, is_dashed: bool = False) -> Markup:
    (x0, y0), (x1, y1) = points[-2:]
    scale = ARROWHEAD_LENGTH / hypot(x1 - x0, y1 - y0)
    dx, dy = (x1 - x0) * scale, (y1 - y0) * scale
    x, y = x1 - dx, y1 - dy
    corners = [(x1, y1), (x - dy / 2, y + dx / 2), (x + dy / 2, y - dx / 2)]
    head = _render_shape("polygon", points=_format_points(corners), fill=colour)
    return draw_line([*points[:-1], (x, y)], colour, is_dashed=is_dashed) + head


def draw_trapezoid(
    left: float, right: float, y: float, left_height: float, right_height: float, colour: str
) -> Markup:
    corners = [
        (left, y - left_height / 2), (right, y - right_height / 2),
        (right, y + right_height / 2), (left, y + left_height / 2),
    ]  # fmt: skip
    return _render_shape(
        "polygon", points=_format_points(corners), fill=colour, fill_opacity=0.22, stroke=colour,
        stroke_width=2.5, stroke_linejoin="round",
    )  # fmt: skip


def draw_image(x: float, y: float, size: float, source: str) -> Markup:
    """Draw the data URI `source` in a square centred on (x, y)."""
    return _render_shape(
        "image", x=x - size / 2, y=y - size / 2, width=size, height=size, href=source,
        style="image-rendering:pixelated",
    )  # fmt: skip


def draw_unknown(x: float, y: float, size: float, colour: str = REFERENCE_COLOUR) -> Markup:
    """Draw a question mark in a square, in place of what the experiment will show."""
    frame = _render_shape(
        "rect", x=x - size / 2, y=y - size / 2, width=size, height=size, rx=8, fill=colour,
        fill_opacity=0.08, stroke=colour, stroke_width=2.5, stroke_dasharray="7 6",
    )  # fmt: skip
    return frame + _render_shape(
        "text", "?", x=x, y=y + size * 0.2, font_size=size * 0.6, text_anchor="middle",
        font_weight=650, fill=colour, class_="symbol",
    )  # fmt: skip
