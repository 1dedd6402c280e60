"""Maps in SVG, for drawings with many filled shapes or an animation, which Plotly redraws slowly.

The view box is a square of 2 × RADIUS units around the origin. An element of another aspect ratio
also shows what lies beside that square.
"""

from collections.abc import Callable
from typing import Any

from markupsafe import Markup
from torch import Tensor

from aeui.panels.markup import render_tag

RADIUS = 500
MAX_COORDINATE = 8 * RADIUS
VIEW_BOX = f"{-RADIUS} {-RADIUS} {2 * RADIUS} {2 * RADIUS}"


def fit_view(points: Tensor, margin: int = 45) -> Callable[[Tensor], Tensor]:
    """Return a map to view coordinates that fits `points` [n, 2], with one scale for both axes."""
    points = points.nan_to_num(0, 0, 0).double()
    low, high = points.amin(0), points.amax(0)
    scale = 2 * (RADIUS - margin) / max((high - low).max().item(), 1e-9)
    centre, scales = (low + high) / 2, points.new_tensor([scale, -scale])
    return lambda p: ((p - centre) * scales).nan_to_num().clamp(-MAX_COORDINATE, MAX_COORDINATE)


def format_dots(points: Tensor) -> str:
    """Return path data with a segment of zero length at each of `points` [n, 2]."""
    return "M%d %dh0" * len(points) % tuple(points.round().long().flatten().tolist())


def format_lines(lines: Tensor) -> str:
    """Return path data for the polylines `lines` [n, vertices, 2]."""
    template = "M" + " ".join(["%d %d"] * lines.shape[1])
    return template * len(lines) % tuple(lines.round().long().flatten().tolist())


def render_path(data: str, colour: str, width: float, *children: Any, **attributes: Any) -> Markup:
    """Stroke the path `data`, which holds only numbers and commands. Its dots are `width` wide."""
    return render_tag(
        "path", *children, d=Markup(data), stroke=colour, stroke_width=width, fill="none",
        stroke_linecap="round", stroke_linejoin="round", **attributes,
    )  # fmt: skip


def render_map(*layers: Markup, alt: str) -> Markup:
    """Stack `layers`. Each is an element of its own, so an animation repaints only its layer."""
    elements = (render_tag("svg", layer, viewBox=VIEW_BOX) for layer in layers)
    return render_tag("div", *elements, class_="svg-map", role="img", aria_label=alt)
