"""The plot of each compared space, what is laid over it, and the controls that they share."""

from base64 import b64encode

import numpy as np
import torch
from markupsafe import Markup

from aecore.analysis.alignment import NEIGHBOUR_COUNT
from aecore.data.text import format_count
from aeui.panels.base import PanelContext, PanelOutput, register_panel
from aeui.panels.comparison.caveats import list_caveats
from aeui.panels.comparison.spaces import (
    CHANGE_COLOUR_KEY,
    CHANGE_COLOURS,
    CHANGE_SCALE,
    get_point_colours,
    get_space,
    get_square_view,
    get_target_index,
    is_coloured_by_change,
    is_decodable,
)
from aeui.panels.latent.colours import group_points
from aeui.panels.latent.pointer import render_decoded_code
from aeui.panels.latent.scatter import create_point_traces
from aeui.panels.markup import (
    render_captioned,
    render_example,
    render_input_button,
    render_select,
    render_tag,
)
from aeui.panels.style import create_figure

COLOUR_INPUT_NAMES = ("colour_by", "target_run_index")
AXIS_LIMIT = 1.03  # the points lie within ±1


@register_panel("aligned", "", input_names=COLOUR_INPUT_NAMES)
def render_aligned_space(context: PanelContext) -> PanelOutput:
    space, view = get_space(context.run), get_square_view(context, context.run_index)
    colours = get_point_colours(context, context.run_index)
    traces = create_point_traces(view.points, colours, torch.arange(len(view.points)))
    for trace in traces:
        trace["marker"]["size"] *= 0.85
        if is_coloured_by_change(context):
            trace["marker"] |= {"cmin": 0, "cmax": 1, "showscale": False}
            trace["marker"]["colorscale"] = CHANGE_SCALE
    axis = {"visible": False, "range": [-AXIS_LIMIT, AXIS_LIMIT]}
    figure = create_figure(
        traces, axis, axis | {"scaleanchor": "x"}, margin=dict.fromkeys("lrtb", 0),
        showlegend=False, hovermode=False, meta={"pointer": {}},
        dragmode="zoom",  # lasso.js intercepts the drag
    )  # fmt: skip
    sentences = [f"{format_count(space.size, 'number')}{', projected' * (space.size > 2)}."]
    if view.outlier_count:
        sentences.append(f"{format_count(view.outlier_count, 'outlier')} at the edge.")
    if caveats := list_caveats(context.run):
        sentences.append(f"Note: {', '.join(caveats)}.")
    note = " ".join(filter(None, [*sentences, space.description]))
    return PanelOutput(note, figure, alt=f"The codes of {context.run.name}. {note}")


@register_panel("selected", "", input_names=("selection", *COLOUR_INPUT_NAMES))
def render_selection(context: PanelContext) -> PanelOutput:
    """Highlight the selection in an overlay, so that all plots change at once, with no redraw."""
    if not context.inputs.selection:
        return PanelOutput()
    groups = group_points(get_point_colours(context, context.run_index), len(context.data.probe))
    rows = np.concatenate([group.rows for group in groups])
    bits = np.packbits(np.isin(rows, context.inputs.selection))
    return PanelOutput(highlight=b64encode(bits.tobytes()).decode())


@register_panel(
    "linked", "", is_animated=True, numeric_kinds=("table", "points"), input_names=("pointer",)
)
def render_linked_pointer(context: PanelContext) -> PanelOutput:
    """Decode the shared pointer in this space, and mark the example nearest to the pointer.

    A space that cannot be decoded shows that example.
    """
    pointer, view = context.inputs.pointer, get_square_view(context, context.run_index)
    pointer = pointer if pointer and pointer.run < len(context.runs) else None
    position = torch.tensor([[pointer.x, pointer.y] if pointer else [0.0, 0.0]])
    pointed_view = get_square_view(context, pointer.run) if pointer else view
    nearest_index = int((pointed_view.points - position).norm(dim=1).argmin())
    if is_decodable(context.run):
        code = context.snapshot.plane.unproject_points(view.inverse_transform(position))
        html = render_decoded_code(context, code, "at pointer")
    else:
        x, schema = context.data.probe[nearest_index][None], context.data.schema
        html = render_captioned(render_example(x, schema, "The nearest example"), "nearest")
    if pointer is None:
        return PanelOutput(html=html)
    left, top = view.points[nearest_index].tolist()
    marks = (pointer.x, pointer.y, "pointer"), (left, top, "neighbour")
    return PanelOutput(html=html, marks=marks)


@register_panel("compare-options", "", input_names=("selection", *COLOUR_INPUT_NAMES))
def render_comparison_options(context: PanelContext) -> PanelOutput:
    controls = _render_colour_controls(context) if len(context.runs) > 1 else []
    if len(context.runs) > 2:
        names = {index: run.name for index, run in enumerate(context.runs) if index}
        help = "The space that the first is morphed into, and contrasted with."
        target_index = get_target_index(context)
        controls.append(
            render_select("First against", "target_run_index", names, target_index, help)
        )
    if selected_count := len(context.inputs.selection):
        clear_button = render_tag(
            "button", "Clear", data_command="clear_input", value="selection",
            title="Show every example again. A click on any plot does the same.",
        )  # fmt: skip
        controls.append(render_tag("span", f"{selected_count} selected ", clear_button))
    else:
        controls.append(render_tag("small", "Drag around points to follow them in every plot."))
    return PanelOutput(html=render_tag("div", *controls, class_="controls"))


def _render_colour_controls(context: PanelContext) -> list[Markup]:
    shows_change, controls = is_coloured_by_change(context), []
    help = f"The share of a point's {NEIGHBOUR_COUNT} nearest neighbours that differ."
    if context.data.probe_labels is None:
        controls.append(render_tag("span", "Neighbours changed", title=help))
    else:
        buttons = (
            render_input_button(
                "Class", "colour_by", "class", not shows_change, title="Colour by class."
            ),
            render_input_button(
                "Neighbours changed", "colour_by", CHANGE_COLOUR_KEY, shows_change, title=help
            ),
        )
        attributes = {"class_": "segmented", "role": "group", "aria_label": "Colour by"}
        controls.append(render_tag("div", *buttons, **attributes))
    if shows_change:
        stops = ",".join(CHANGE_COLOURS)
        scale = render_tag("i", style=f"background:linear-gradient(to right,{stops})")
        controls.append(render_tag("small", "none", scale, "all", class_="change-scale"))
    return controls
