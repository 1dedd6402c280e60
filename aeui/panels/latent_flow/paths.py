"""Noise flows onto the codes: its paths over the map, and a few of them decoded on the way."""

from typing import NamedTuple

import torch
from markupsafe import Markup
from torch import Tensor

from aecore.analysis.generation import (
    MAX_INTEGRATED_VALUES,
    fit_discriminant_axes,
    sample_labels,
    select_training_rows,
)
from aecore.models.flow import integrate_flow
from aecore.randomness import create_generator
from aecore.training.snapshot import Snapshot
from aeui.panels.base import (
    EMPTY_MARKUP,
    PanelContext,
    PanelOutput,
    cache_per_object,
    register_panel,
)
from aeui.panels.latent_flow.decoded import TRACK_NAMES, render_decoded_paths
from aeui.panels.latent_flow.stage import (
    describe_flow_start,
    get_training_codes,
    has_flow,
    has_flow_begun,
)
from aeui.panels.latent_flow.timing import (
    get_keyframes,
    interpolate_paths,
    render_animation,
    render_time_controls,
)
from aeui.panels.markup import join_markup, render_tag
from aeui.panels.style import REFERENCE_COLOUR, get_class_colour
from aeui.panels.svg_map import RADIUS, fit_view, format_dots, format_lines, render_map, render_path

MAX_PATH_COUNT, TRAIL_COUNT = 250, 60
MAX_DISCRIMINANT_SIZE = 64  # of the code; with more dimensions, the axes would overfit
OUTLIER_FRACTION = 0.01  # of the points on each side, which the view may cut off


class FlowMap(NamedTuple):
    """Before the flow stage, a path has only its first point."""

    points: Tensor  # [times, paths, 2], in view coordinates
    classes: Tensor | None  # [paths]: of the training code that is nearest to each path's end
    tracked_codes: Tensor  # [times, len(TRACK_NAMES), code size]: of the first paths
    tracked_labels: Tensor | None
    background: Markup


def _compute_paths(snapshot: Snapshot, codes: Tensor) -> tuple[Tensor, Tensor | None]:
    count = min(max(MAX_INTEGRATED_VALUES // codes.shape[1], len(TRACK_NAMES)), MAX_PATH_COUNT)
    noise = torch.randn(count, codes.shape[1], generator=create_generator(0, "flow paths"))
    labels = sample_labels(snapshot, count)
    if has_flow_begun(snapshot):
        return integrate_flow(snapshot.network.weights, noise, labels), labels
    return (codes.mean(0) + codes.std(0, correction=0) * noise)[None], labels


def _spread_vertically(points: Tensor) -> Tensor:
    """Give each of `points` [..., n, 2] a fixed random height."""
    heights = torch.rand(points.shape[-2], generator=create_generator(0, "jitter"))
    points[..., 1] = 0.8 * RADIUS * (2 * heights - 1)
    return points


def _has_discriminant_axes(snapshot: Snapshot) -> bool:
    """The plane of widest spread hides most clusters, so classes choose the plane if they can."""
    schema, size = snapshot.data.schema, snapshot.plane.size
    has_classes = len(schema.classes) > 2 and not snapshot.config.conditional
    return has_classes and 2 < size <= min(MAX_DISCRIMINANT_SIZE, schema.examples // 10)


@cache_per_object
def _create_map(snapshot: Snapshot) -> FlowMap:
    data, codes = snapshot.data, get_training_codes(snapshot)
    paths, path_labels = _compute_paths(snapshot, codes)
    classes = torch.zeros(len(codes), dtype=torch.int64)
    if data.train_labels is not None:
        classes = data.train_labels[select_training_rows(data, len(codes))]
    axes = snapshot.plane.axes
    if _has_discriminant_axes(snapshot):
        axes = fit_discriminant_axes(codes, classes, codes @ axes)
    code_points, points = codes @ axes, paths @ axes
    fractions = torch.tensor([OUTLIER_FRACTION, 1 - OUTLIER_FRACTION])
    limits = torch.cat([each.quantile(fractions, 0) for each in (code_points, points[0])])
    # The flow standardises each dimension, so the two axes need not share a scale.
    scale = (limits.amax(0) - limits.amin(0)).clamp(min=1e-9)
    convert_to_view = fit_view(limits / scale)
    code_points, points = convert_to_view(code_points / scale), convert_to_view(points / scale)
    if codes.shape[1] == 1:
        code_points, points = _spread_vertically(code_points), _spread_vertically(points)
    shapes = [
        render_path(format_dots(code_points[classes == c]), get_class_colour(c), 15, opacity=0.22)
        for c in classes.unique().tolist()
    ]
    end_classes = None
    if len(points) > 1:
        end_classes = classes[torch.cdist(paths[-1], codes).argmin(1)]
        lines = get_keyframes(points[:, :TRAIL_COUNT]).transpose(0, 1)
        shapes.append(render_path(format_lines(lines), REFERENCE_COLOUR, 2.5, opacity=0.6))
        shapes.append(render_path(format_lines(lines[: len(TRACK_NAMES)]), "currentColor", 6))
    tracked = slice(len(TRACK_NAMES))
    tracked_labels = None if path_labels is None else path_labels[tracked]
    return FlowMap(
        points, end_classes, paths[:, tracked].clone(), tracked_labels, join_markup(shapes)
    )


def _draw_samples(flow_map: FlowMap, time: float | None) -> Markup:
    """Draw each path's point at `time`, or animate it if `time` is None."""
    points, classes = flow_map.points, flow_map.classes
    keyframes = get_keyframes(points) if time is None else points[:0]
    current = interpolate_paths(points, 1 if time is None else time)

    def draw_dots(rows: Tensor | slice, colour: str, size: int, **attributes: str) -> Markup:
        values = [format_dots(keyframe[rows]) for keyframe in keyframes]
        animation = render_animation("animate", "d", values)
        return render_path(format_dots(current[rows]), colour, size, animation, **attributes)

    shapes = [
        draw_dots(slice(None), "currentColor", 14 if classes is None else 26, class_="samples")
    ]
    if classes is not None:
        shapes += [
            draw_dots(classes == c, get_class_colour(c), 19) for c in classes.unique().tolist()
        ]
    for index, name in enumerate(TRACK_NAMES):
        offsets = [f"{x:.0f} {y:.0f}" for x, y in keyframes[:, index].tolist()]
        motion = render_animation("animateTransform", "transform", offsets, type="translate")
        marker = (render_tag("circle", r=28, fill="currentColor"), render_tag("text", name))
        transform = "translate({:.0f} {:.0f})".format(*current[index].tolist())
        shapes.append(render_tag("g", *marker, motion, transform=transform, class_="track"))
    return join_markup(shapes)


def _describe_map(snapshot: Snapshot) -> str:
    size = snapshot.plane.size
    axes = {1: ", spread out vertically", 2: ""}.get(size, f", projected from {size:,}-D")
    axes += " by LDA" * _has_discriminant_axes(snapshot)
    if not has_flow_begun(snapshot):
        return f"{describe_flow_start(snapshot)} Its noise lies over the codes{axes}."
    colours = ", coloured by the class at its end," * bool(snapshot.data.schema.classes)
    return f"Noise{colours} flows onto the pale training codes{axes}."


@register_panel("flow-paths", "From noise to codes", applies=has_flow, input_names=("flow_time",))
def render_flow_paths(context: PanelContext) -> PanelOutput:
    snapshot, flow_map = context.snapshot, _create_map(context.snapshot)
    has_begun, is_playing = has_flow_begun(snapshot), context.inputs.flow_time < 0
    # During training the end points stay, so that all motion is learning.
    is_animated = is_playing and has_begun and context.live and not context.is_training
    time = None if is_animated else 1.0 if is_playing else context.inputs.flow_time
    note = _describe_map(snapshot)
    drawing = render_map(flow_map.background, _draw_samples(flow_map, time), alt=note)
    decoded = render_decoded_paths(snapshot, flow_map.tracked_codes, flow_map.tracked_labels, time)
    controls = (
        render_time_controls(time, has_begun, context.is_training) if context.live else EMPTY_MARKUP
    )
    html = render_tag("div", drawing, decoded, class_="flow-paths")
    return PanelOutput(note, html=html, controls=controls)
