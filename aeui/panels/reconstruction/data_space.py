"""Plots in the input space of 2-D and 3-D data."""

from collections.abc import Sequence

from torch import Tensor

from aeui.panels.base import Figure, PanelContext, Trace
from aeui.panels.style import REFERENCE_COLOUR, create_marker_trace, create_spatial_figure


def convert_to_data_space(context: PanelContext, x: Tensor) -> Tensor:
    """Return points in their original units. Without WebGL, only the first two axes remain."""
    return context.data.schema.original_units(x)[:, : 3 if context.webgl else 2]


def create_data_space_figure(context: PanelContext, traces: Sequence[Trace]) -> Figure:
    """Plot `traces` over the probe."""
    points = convert_to_data_space(context, context.data.probe)
    background = create_marker_trace("input", points, REFERENCE_COLOUR, 5, opacity=0.3)
    # Plotly draws WebGL traces above SVG traces, so lines must use WebGL to appear on top.
    traces = [t | {"type": "scattergl"} if t["type"] == "scatter" else t for t in traces]
    titles = context.data.schema.columns[: points.shape[1]]
    return create_spatial_figure([background, *traces], titles, hovermode=False)
