"""The scatter plot of the codes: of the probe, or on Explore of all examples."""

from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from aecore.analysis.codes import select_examples
from aecore.data import Dataset
from aeui.panels.base import (
    Figure,
    PanelContext,
    PanelOutput,
    Trace,
    has_decoder,
    has_image_data,
    register_panel,
)
from aeui.panels.latent.colours import (
    MAX_LABELLED_CLASSES,
    ColourVariable,
    compute_colour_range,
    group_points,
)
from aeui.panels.latent.drawn_points import (
    DRAWN_INPUT_NAMES,
    DrawnPoints,
    describe_coverage,
    get_drawn_points,
    subsample_points,
)
from aeui.panels.markup import get_example_label
from aeui.panels.pictures import CLASS_RGB, convert_to_images, encode_data_uri, map_to_pixels
from aeui.panels.style import (
    MAX_LARGE_MARKER_COUNT,
    SEQUENTIAL_SCALE,
    create_figure,
    create_marker_trace,
    create_spatial_figure,
    encode_array,
    escape_plotly_text,
    shorten_float,
)

PLOT_INPUT_NAMES = (*DRAWN_INPUT_NAMES, "thumbnails")
THUMBNAILS_PER_SIDE = 18
MAX_THUMBNAIL_CANDIDATES = 2000


def get_marker_size(point_count: int) -> float:
    if point_count <= MAX_LARGE_MARKER_COUNT:
        return 9
    return round(min(max(6 * (2000 / point_count) ** 0.25, 2.5), 6), 1)


def create_point_traces(
    points: Tensor, variable: ColourVariable | None, rows: Tensor | None = None
) -> list[Trace]:
    """Return a trace per category, or one on a colour scale. `rows` identifies points in events."""
    coordinates, groups, traces = points.numpy(), group_points(variable, len(points)), []
    category_count = sum(not group.part for group in groups)
    for category, name, colour, indices, part in groups:
        subset, size = coordinates[indices], get_marker_size(len(points))
        trace = create_marker_trace(name, subset, colour or "", size, opacity=0.8)
        has_entry = category_count > 1 and bool(colour) and not part
        trace |= {"uid": f"class{category}-{part}", "showlegend": has_entry}
        trace["legendgroup"] = str(category)
        if variable and not colour:
            trace["marker"] |= _create_colour_scale(variable, indices)
        elif has_entry and category_count <= MAX_LABELLED_CLASSES and points.shape[1] == 2:
            median = np.sort(subset, axis=0)[len(indices) // 2]
            trace["meta"] = {"labelPosition": [*map(shorten_float, median)]}  # a cue besides colour
        if rows is not None:
            trace["customdata"] = rows[indices].tolist()
        traces.append(trace)
    return traces


def _create_colour_scale(variable: ColourVariable, rows: np.ndarray) -> dict[str, Any]:
    title = {"text": escape_plotly_text(variable.title), "side": "right"}
    scale = {"colorscale": SEQUENTIAL_SCALE, "colorbar": {"title": title, "thickness": 10}}
    low, high = compute_colour_range(variable)
    return scale | {"color": encode_array(variable.values[rows]), "cmin": low, "cmax": high}


def _create_latent_figure(context: PanelContext, drawn: DrawnPoints) -> Figure:
    snapshot, embedding, variable = context.snapshot, drawn.embedding, drawn.colour_variable
    titles, rows = embedding.axis_titles, None
    if embedding.is_3d or embedding.tsne_step is not None:  # see PlotPosition.item
        rows = drawn.example_indices if context.is_in_explore else drawn.rows
    traces = create_point_traces(drawn.points, variable, rows)
    # The browser adds `pointer`, which has fields of PlotPosition, to each position that it sends.
    layout: dict[str, Any] = {"meta": {"pointer": embedding.coordinate_system}}
    layout["uirevision"] = " ".join([*titles, str(embedding.key.layer)])
    layout["legend"] = {"orientation": "v", "x": 1.01, "xanchor": "left", "y": 1, "yanchor": "top"}
    layout["legend"] |= {"itemsizing": "constant", "uirevision": context.inputs.colour_by}
    if variable and not variable.categories:  # "missing" goes above the colour bar
        layout["legend"]["yanchor"] = "bottom"
    if embedding.is_3d:
        return create_spatial_figure(traces, titles, **layout)
    right_margin = 86 if has_image_data(snapshot) else 134  # pixels, for the decoded example
    layout |= {"hovermode": False, "margin": {"t": 6, "r": right_margin}}
    if context.is_in_explore:
        layout |= {"dragmode": "zoom", "margin": {"t": 6}}  # lasso.js intercepts other drags
    # The prior is isotropic, but other components' variances can differ by orders of magnitude.
    is_isotropic = snapshot.variational and embedding.codes.size > 1 and not embedding.key.axes
    if context.is_in_flow:  # the map is small, and no decoded example lies over it
        layout["margin"] = {"t": 2, "r": 2, "b": 18, "l": 24}
        layout["legend"] |= {"tracegroupgap": 0, "font": {"size": 11}}
        for trace in traces:
            trace["marker"] |= {"size": trace["marker"]["size"] - 1.5, "opacity": 0.9}
        layout["xaxis"] = layout["yaxis"] = {"nticks": 6}
        layout["yaxis"] = layout["yaxis"] | ({"scaleanchor": "x"} if is_isotropic else {})
        return {"data": traces, "layout": layout}
    if context.inputs.thumbnails and has_image_data(snapshot):
        for trace in traces:
            trace["marker"]["opacity"] = 0.25
            trace.pop("meta", None)
        shown = subsample_points(drawn.points, MAX_THUMBNAIL_CANDIDATES)
        points, indices = drawn.points[shown], drawn.example_indices[shown]
        layout["images"] = [_create_thumbnail_overlay(points, indices, context.data)]
        return create_spatial_figure(traces, titles, **layout)
    if is_isotropic:
        return create_spatial_figure(traces, titles, **layout)
    return create_figure(traces, *titles, **layout)


def _create_thumbnail_overlay(points: Tensor, indices: Tensor, data: Dataset) -> dict[str, Any]:
    """Return a Plotly layout image of the examples at their points, skipping any that overlap."""
    _, height, width = data.schema.shape
    cell_size = max(height, width)
    canvas_size = THUMBNAILS_PER_SIDE * cell_size
    pixels, centre, extent = map_to_pixels(points, canvas_size, cell_size // 2 + 1)
    is_occupied = np.zeros((canvas_size, canvas_size), dtype=bool)
    canvas = np.zeros((canvas_size, canvas_size, 4), dtype=np.uint8)
    corners = (pixels - torch.tensor([width // 2, height // 2])).tolist()
    for index, (x, y) in zip(indices.tolist(), corners, strict=True):
        region = np.s_[y : y + height, x : x + width]
        if is_occupied[region].any():
            continue
        example = select_examples(data, torch.tensor([index]))
        image = convert_to_images(example, data.schema)[0].clamp(0, 1).permute(1, 2, 0)
        is_occupied[region], tile = True, canvas[region]
        tile[..., :3], tile[..., 3] = image * 255, 255
        if (label := get_example_label(data, index)) is not None:
            border_colour = CLASS_RGB[label % len(CLASS_RGB)]
            tile[[0, -1], :, :3] = tile[:, [0, -1], :3] = border_colour
    x, y = centre.tolist()
    position = {"x": x, "y": y, "sizex": extent, "sizey": extent, "xref": "x", "yref": "y"}
    anchors = {"xanchor": "center", "yanchor": "middle", "sizing": "stretch"}
    return {"source": encode_data_uri(Image.fromarray(canvas)), **position, **anchors}


@register_panel("latent", "Latent space", is_animated=True, input_names=PLOT_INPUT_NAMES)
def render_latent_space(context: PanelContext) -> PanelOutput:
    drawn = get_drawn_points(context)
    embedding = drawn.embedding
    note = embedding.note
    noun = "examples" if context.is_in_explore else "test examples"
    alt = f"A scatter plot of {len(drawn.rows):,} {noun}' codes. {note}"
    if not note and context.live and has_decoder(context.snapshot):
        action = "Drag to turn; point at an example" if embedding.is_3d else "Point anywhere"
        note = f"{action} to decode" + ("; click to pick." if context.is_in_flow else ".")
    if context.snapshot.config.conditional and context.live:
        note += " Decoded as one class: at first, the example's."
    if context.is_in_explore:
        note = f"{describe_coverage(context, drawn)} {note}"
        note += " Choose two axes to use the lasso." * (embedding.is_3d and context.live)
    figure = _create_latent_figure(context, drawn)
    return PanelOutput(note, figure, alt=alt, pending=embedding.is_pending)
