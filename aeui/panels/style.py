"""Colours, number formats, and constructors for Plotly figures and traces."""

import html
from base64 import b64encode
from collections.abc import Sequence
from math import isinf, isnan
from typing import Any

import numpy as np
from torch import Tensor

from aecore.palette import CLASS_COLOURS
from aeui.panels.base import Figure, Trace
from aeui.panels.draft import is_draft
from aeui.static_files import read_css_colour

type Axis = dict[str, Any]

ENCODER_COLOUR, CODE_COLOUR, DECODER_COLOUR = map(read_css_colour, ("encoder", "code", "decoder"))
HIDDEN_COLOUR = read_css_colour("hidden")  # of hidden patches and erased pixels
TERM_COLOURS = {  # a term has the colour of the part that it acts on
    "reconstruction": DECODER_COLOUR,
    "kl": CODE_COLOUR,
    "sparsity": CODE_COLOUR,
    "contraction": ENCODER_COLOUR,
    "codebook": CODE_COLOUR,
    "commitment": ENCODER_COLOUR,
    "classification": "#a55bd6",
    "flow": "#a55bd6",
    "decay": "#9a8f56",
}
DEFAULT_TERM_COLOUR = "#d6457e"
RECONSTRUCTION_COLOUR = TERM_COLOURS["reconstruction"]
KL_COLOUR = TERM_COLOURS["kl"]
SPARSITY_COLOUR = TERM_COLOURS["sparsity"]
REFERENCE_COLOUR = "#868c98"  # PCA, the prior and the data
RUN_COLOURS = ("#2f7fd0", "#d6457e", "#1a9c7b", "#c48a00")
RUN_DASHES = ("solid", "dash", "dashdot", "longdash")
SEQUENTIAL_SCALE = "Viridis"
DIVERGING_SCALE = ("#08306b", "#4292c6", "#f7f7f7", "#f08030", "#7f2704")  # centred on zero
MAX_LARGE_MARKER_COUNT = 200  # a plot with more points uses smaller markers
MIN_DRAFT_ARRAY_LENGTH = 32  # a shorter array saves less than its offset and scale take
DIGIT_BASE, ZERO_DIGIT_CODE = 57, 35  # the ASCII range between the two characters that JSON escapes
ROUNDING_ERROR = 1e-7  # of float32 arithmetic on values near 1

_SUBSCRIPT_DIGITS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")


def get_term_colour(term: str) -> str:
    return TERM_COLOURS.get(term, DEFAULT_TERM_COLOUR)


def get_class_colour(label: int) -> str:
    return CLASS_COLOURS[label % len(CLASS_COLOURS)]


def create_opacity_scale(colour: str, min_opacity: float = 0) -> list[list[Any]]:
    """Return a Plotly colour scale from `colour` ("#rrggbb") at `min_opacity` to opaque."""
    red, green, blue = bytes.fromhex(colour[1:])
    return [[0, f"rgba({red},{green},{blue},{min_opacity})"], [1, colour]]


def escape_plotly_text(text: str) -> str:
    """Escape the characters that Plotly would interpret as HTML tags or TeX."""
    return html.escape(text, quote=False).replace("$", "&#36;")


def format_number(value: float, zero_tolerance: float = ROUNDING_ERROR) -> str:
    """Format to three or more significant digits; as "0" if |value| <= `zero_tolerance`."""
    if abs(value) <= zero_tolerance:
        return "0"
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.{4 if abs(value) >= 100 else 3}g}"


def format_quantity(value: float, as_percentage: bool = False) -> str:
    """Format a number for prose: with a true minus sign, and readable NaN and infinity."""
    if isnan(value):
        return "(not measured)"
    if isinf(value):
        magnitude = "∞"
    elif as_percentage:
        magnitude = f"{100 * abs(value):.1f}".removesuffix(".0") + "%"
    else:
        magnitude = format_number(abs(value))
    return f"−{magnitude}" if value < 0 and magnitude not in ("0", "0%") else magnitude


def format_dimension(index: int, symbol: str = "z") -> str:
    """Return "z₁" for index 0."""
    return symbol + str(index + 1).translate(_SUBSCRIPT_DIGITS)


def shorten_float(value: float) -> float:
    """Return a float that prints as briefly as the float32 `value` does."""
    return float(str(np.float32(value)))


def encode_array(values: Tensor | np.ndarray) -> dict[str, str]:
    """Return `values` as a Plotly typed array: base64-encoded float32."""
    array = np.asarray(values, dtype=np.float32)
    encoded = {"dtype": "f4", "bdata": b64encode(array.tobytes()).decode()}
    return encoded | ({"shape": ",".join(map(str, array.shape))} if array.ndim > 1 else {})


def create_axis(title: str, **options: Any) -> Axis:
    return {"title": {"text": escape_plotly_text(title)}, **options}


def create_figure(traces: Sequence[Trace], x: Axis | str, y: Axis | str, **layout: Any) -> Figure:
    """`x` and `y` are axes, or their titles."""
    x_axis, y_axis = (create_axis(axis) if isinstance(axis, str) else axis for axis in (x, y))
    return {"data": list(traces), "layout": {"xaxis": x_axis, "yaxis": y_axis, **layout}}


def create_spatial_figure(traces: Sequence[Trace], titles: Sequence[str], **layout: Any) -> Figure:
    """Return a 2-D or 3-D figure with one title per axis, and the same scale on each."""
    if len(titles) == 2:
        return create_figure(traces, titles[0], create_axis(titles[1], scaleanchor="x"), **layout)
    axes = {f"{name}axis": create_axis(title) for name, title in zip("xyz", titles, strict=True)}
    margin = dict.fromkeys("lrtb", 0)
    return {"data": list(traces), "layout": {"scene": axes, "margin": margin, **layout}}


def create_line_trace(
    name: str, x: Any, y: Any, colour: str, dash: str = "solid", width: float = 2.5, **options: Any
) -> Trace:
    line = {"color": colour, "dash": dash, "width": width}
    mode = "markers" if len(x) == 1 else "lines"
    trace = {"type": "scatter", "mode": mode, "x": x, "y": y, "line": line}
    return trace | {"name": escape_plotly_text(name), **options}


def create_path_trace(
    name: str, points: Tensor, colour: str, dash: str = "solid", width: float = 2, **options: Any
) -> Trace:
    """Return a polyline through `points` [n, 2 or 3]. A row of NaN leaves a gap."""
    line = {"color": colour, "width": width, "dash": dash}
    trace_type = "scatter3d" if points.shape[1] == 3 else "scatter"
    trace = {"type": trace_type, "mode": "lines", "line": line, "hoverinfo": "skip"}
    return trace | _encode_coordinates(points) | {"name": escape_plotly_text(name), **options}


def create_marker_trace(
    name: str, points: Tensor | np.ndarray, colour: str, size: float = 6, **marker_options: Any
) -> Trace:
    """Return a WebGL scatter trace of `points` [n, 2 or 3]."""
    is_3d = points.shape[1] == 3
    marker = {"color": colour, "size": size / 2 if is_3d else size, **marker_options}
    trace = {"type": "scatter3d" if is_3d else "scattergl", "mode": "markers", "marker": marker}
    trace |= _encode_coordinates(points)
    return trace | {"name": escape_plotly_text(name), "hoverinfo": "none"}


def _encode_coordinates(points: Tensor | np.ndarray) -> dict[str, Any]:
    columns = np.asarray(points).T
    encode = _encode_draft_array if is_draft.get() else encode_array
    return {name: encode(column) for name, column in zip("xyz", columns, strict=False)}


def _encode_draft_array(values: np.ndarray) -> dict[str, Any]:
    """Write each value as two digits of a level. panel.js computes offset + scale × level."""
    if len(values) < MIN_DRAFT_ARRAY_LENGTH or not np.isfinite(values).all():
        return encode_array(values)
    offset, max_level = shorten_float(values.min()), DIGIT_BASE**2 - 1
    scale = float(f"{1.01 * (float(values.max()) - offset) / max_level:.3g}") or 1
    levels = np.rint((values.astype(np.float64) - offset) / scale).clip(0, max_level)
    digits = np.stack(np.divmod(levels, DIGIT_BASE), 1).astype(np.uint8) + ZERO_DIGIT_CODE
    return {"digits": digits.tobytes().decode(), "offset": offset, "scale": scale}
