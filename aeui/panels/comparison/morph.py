"""One space moving into another, with a trail behind a sample of the examples."""

from functools import cache

import torch
from markupsafe import Markup
from torch import Tensor
lazy from plotly.colors import sample_colorscale

from aecore.analysis.alignment import NEIGHBOUR_COUNT
from aeui.panels.base import EMPTY_MARKUP, PanelContext, PanelOutput, register_panel
from aeui.panels.comparison.latent_spaces import AXIS_LIMIT, COLOUR_INPUT_NAMES
from aeui.panels.comparison.spaces import (
    CHANGE_SCALE,
    describe_direction,
    get_point_colours,
    get_square_view,
    get_target_index,
    is_coloured_by_change,
)
from aeui.panels.latent.colours import group_points
from aeui.panels.latent.examples import shuffle_rows
from aeui.panels.markup import join_markup, render_input_button, render_slider, render_tag
from aeui.panels.style import MAX_LARGE_MARKER_COUNT
from aeui.panels.svg_map import RADIUS, format_dots, format_lines, render_map, render_path

MAX_TRAIL_COUNT = 200
PAUSED_FRACTION = 0.5
ANIMATION_TIMING = {
    "dur": "6s",
    "repeatCount": "indefinite",
    "calcMode": "spline",
    "keyTimes": "0;0.12;0.5;0.62;1",
    "keySplines": ";".join(["0.4 0 0.6 1"] * 4),
}


@cache
def _list_change_colours() -> list[str]:
    """Return the colour for each number of changed neighbours."""
    return list(sample_colorscale(CHANGE_SCALE, NEIGHBOUR_COUNT + 1))


def _group_rows_by_colour(context: PanelContext) -> list[tuple[str, Tensor]]:
    variable = get_point_colours(context, get_target_index(context))
    if variable and is_coloured_by_change(context):
        levels, colours = (variable.values * NEIGHBOUR_COUNT).round().long(), _list_change_colours()
        return [(colours[i], (levels == i).nonzero()[:, 0]) for i in levels.unique().tolist()]
    groups = group_points(variable, len(context.data.probe))
    return [(group.colour or "", torch.from_numpy(group.rows)) for group in groups]


@register_panel("morph", "Morph", input_names=("morph_fraction", "selection", *COLOUR_INPUT_NAMES))
def render_morph(context: PanelContext) -> PanelOutput:
    is_playing = context.inputs.morph_fraction < 0
    fraction = PAUSED_FRACTION if is_playing else context.inputs.morph_fraction
    scale = torch.tensor([RADIUS, -RADIUS]) / AXIS_LIMIT
    start, end = (
        scale * get_square_view(context, index).points for index in (0, get_target_index(context))
    )
    keyframes = [start.lerp(end, fraction), *([start, end] if is_playing else [])]
    is_selected = torch.isin(torch.arange(len(start)), torch.tensor(context.inputs.selection))
    is_selected |= not is_selected.any()
    order = shuffle_rows(len(start))
    has_trail = torch.zeros_like(is_selected)
    has_trail[order[is_selected[order]][:MAX_TRAIL_COUNT]] = True

    trails, dots = [], []
    dot_size = 13 if len(start) > MAX_LARGE_MARKER_COUNT else 20
    for colour, rows in _group_rows_by_colour(context):
        if len(trail_rows := rows[has_trail[rows]]):
            lines = (torch.stack([start, points], 1)[trail_rows] for points in keyframes)
            trails.append(_render_shape([*map(format_lines, lines)], colour, 2.5, 0.4))
        for dot_rows, opacity in (rows[~is_selected[rows]], 0.12), (rows[is_selected[rows]], 0.85):
            if len(dot_rows):
                paths = [format_dots(points[dot_rows]) for points in keyframes]
                dots.append(_render_shape(paths, colour, dot_size, opacity))
    note = f"{describe_direction(context)}. Trails follow {int(has_trail.sum())} examples."
    html = render_map(join_markup([*trails, *dots]), alt=note)
    return PanelOutput(note, html=html, controls=_render_controls(fraction, is_playing))


def _render_shape(paths: list[str], colour: str, width: float, opacity: float) -> Markup:
    """`paths` is the path data to display, followed by that of both ends if it is animated."""
    displayed, *ends = paths
    animation = EMPTY_MARKUP
    if ends:
        values = Markup(";".join(ends[index] for index in (0, 0, 1, 1, 0)))
        animation = render_tag("animate", attributeName="d", values=values, **ANIMATION_TIMING)
    return render_path(displayed, colour, width, animation, stroke_opacity=opacity)


def _render_controls(fraction: float, is_playing: bool) -> Markup:
    next_value, help = PAUSED_FRACTION if is_playing else -1, "Move back and forth."
    button = render_input_button("Play", "morph_fraction", next_value, is_playing, title=help)
    help = "Slide one space into the other."
    return button + render_slider("Mix", "morph_fraction", 0, 1, fraction, help)
