"""A panel's figure as a Plotly object, with the theme and overlays that a page's scripts add."""

from base64 import b64decode
from textwrap import wrap
from typing import Any

import numpy as np
import plotly.graph_objects as go

from aeui.panels.base import PanelOutput
from aeui.panels.style import escape_plotly_text

TEXT_COLOUR, MUTED_TEXT_COLOUR, GRID_COLOUR = "#1c2330", "#575c66", "#e7e8ea"
PLOT_HEIGHT, TITLE_HEIGHT, NOTE_LINE_HEIGHT, LEGEND_HEIGHT = 400, 56, 16, 20  # in pixels
NOTE_LINE_LENGTH = 100  # characters; Plotly does not wrap text
BACKDROP_OPACITY = 0.45

_AXIS = {"gridcolor": GRID_COLOUR, "zerolinecolor": GRID_COLOUR, "exponentformat": "e"}
_PLANE_AXIS = _AXIS | {"automargin": True, "title": {"standoff": 6}}
_SCENE_AXIS = _AXIS | {"showbackground": False, "showspikes": False, "nticks": 5}
# An opaque background keeps the text readable in a dark notebook too.
TEMPLATE = {
    "layout": {
        "font": {"color": TEXT_COLOUR, "family": "system-ui, sans-serif", "size": 13},
        "paper_bgcolor": "white",
        "plot_bgcolor": "white",
        "title": {"x": 0, "y": 1, "yanchor": "top", "pad": {"l": 10, "t": 12}},
        "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom", "tracegroupgap": 0},
        "xaxis": _PLANE_AXIS,
        "yaxis": _PLANE_AXIS,
        "scene": dict.fromkeys(("xaxis", "yaxis", "zaxis"), _SCENE_AXIS),
        "annotationdefaults": {"bgcolor": "rgba(255,255,255,0.8)", "showarrow": False},
    }
}


def convert_figure(title: str, output: PanelOutput) -> go.Figure:
    assert output.figure is not None
    figure = go.Figure(_decode_arrays(output.figure))
    note_lines = [escape_plotly_text(line) for line in wrap(output.note, NOTE_LINE_LENGTH)]
    subtitle = {"text": "<br>".join(note_lines), "font": {"size": 12, "color": MUTED_TEXT_COLOUR}}
    top_margin = TITLE_HEIGHT + NOTE_LINE_HEIGHT * len(note_lines)
    if figure.layout.legend.orientation != "v" and len(figure.data) > 1:
        top_margin += LEGEND_HEIGHT
    figure.layout.template = TEMPLATE
    figure.update_layout(
        title={"text": escape_plotly_text(title), "subtitle": subtitle},
        height=PLOT_HEIGHT + top_margin,
        margin={"l": 60, "r": 30, "t": top_margin, "b": 50},
    )
    _add_backdrops(figure, output)
    _add_class_labels(figure)
    # A page turns tooltips off where it shows the example under the pointer itself.
    figure.update_traces(hoverinfo=None, selector={"hoverinfo": "none"})
    figure.update_layout(hovermode=figure.layout.hovermode or "closest")
    return figure


def _decode_arrays(value: Any) -> Any:
    """Replace each base64-encoded typed array with a NumPy array, which a user can read."""
    if isinstance(value, list):
        return [_decode_arrays(item) for item in value]
    if not isinstance(value, dict):
        return value
    if "bdata" not in value:
        return {key: _decode_arrays(item) for key, item in value.items()}
    shape = [int(size) for size in value.get("shape", "-1").split(",")]
    return np.frombuffer(b64decode(value["bdata"]), value["dtype"]).reshape(shape)


def _add_backdrops(figure: go.Figure, output: PanelOutput) -> None:
    for left, top, right, bottom, _, source in output.regions:
        if source:
            figure.add_layout_image(
                source=source, x=left, y=top, sizex=right - left, sizey=top - bottom, xref="x",
                yref="y", sizing="stretch", layer="below", opacity=BACKDROP_OPACITY,
            )  # fmt: skip


def _add_class_labels(figure: go.Figure) -> None:
    """Write each class's name at its median, so that colour is not the only cue."""
    for trace in figure.data:
        if isinstance(trace.meta, dict) and "labelPosition" in trace.meta:
            x, y = trace.meta["labelPosition"]
            figure.add_annotation(x=x, y=y, text=trace.name, font={"weight": "bold"})
