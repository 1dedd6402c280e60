"""The stages of layerwise pretraining: each one's progress, loss and reconstructions."""

from math import prod
from typing import Literal

from markupsafe import Markup

from aecore.training.plan import Stage
from aecore.training.snapshot import Snapshot
from aeui.panels.base import (
    EMPTY_MARKUP,
    PanelContext,
    PanelOutput,
    has_image_data,
    register_panel,
)
from aeui.panels.markup import render_sheet, render_tag
from aeui.panels.pretraining.stack import StackView, render_stage_network, render_stage_pictures
from aeui.panels.style import format_number, get_term_colour

type StageState = Literal["waiting", "training", "frozen", "done"]

LARGE_NOTE = (
    "Each layer learns to reconstruct the one below it, which stays frozen (grey). "
    "Features are those of the displayed step: orange excites, blue inhibits."
)


@register_panel("ladder", "Stage by stage", applies=lambda snapshot: snapshot.config.pretrain)
def render_pretraining_stages(context: PanelContext) -> PanelOutput:
    snapshot = context.snapshot
    is_large = isinstance(context.subject, StackView)
    stages = enumerate(snapshot.plan.stages)
    items = (_render_stage(snapshot, index, stage, is_large) for index, stage in stages)
    html = render_tag("ol", *items, class_="stage-list large" if is_large else "stage-list")
    return PanelOutput(LARGE_NOTE if is_large else "", html=html)


def _get_stage_state(snapshot: Snapshot, stage: Stage) -> StageState:
    current_stage = snapshot.stage
    if stage.start > current_stage.start or not snapshot.step:
        return "waiting"
    if stage == current_stage:
        return "done" if snapshot.step == snapshot.plan.steps else "training"
    return "frozen" if current_stage.layers.start or current_stage.task == "flow" else "done"


def _render_stage(snapshot: Snapshot, index: int, stage: Stage, is_large: bool) -> Markup:
    state, step_count = _get_stage_state(snapshot, stage), stage.stop - stage.start
    completed_count = min(max(snapshot.step - stage.start, 0), step_count)
    widths = [prod(shape) for shape in snapshot.network.shapes]
    trained_layers = {
        "layer": f"{widths[stage.layers.start]} → {widths[stage.layers.stop]} → back",
        "head": f"{widths[-1]} → {len(snapshot.data.schema.classes)} classes",
        "flow": f"noise → {widths[-1]}",
    }.get(stage.task, "every weight")
    term = "classification" if stage.supervised else "reconstruction"
    term = "flow" if stage.task == "flow" else term
    records = snapshot.get_stage_records(stage)
    points = [((record.step - stage.start) / step_count, record.test[term]) for record in records]
    summary = f"loss {format_number(points[-1][1])}" if points else "not started"
    if stage.supervised and records:
        summary += f", {records[-1].test['accuracy']:.1%} right"
    heading = render_tag(
        "div", render_tag("b", stage.name), render_tag("span", state, class_="state")
    )
    label = f"{stage.name}: progress"
    progress = render_tag("progress", max=step_count, value=completed_count, aria_label=label)
    loss = _render_sparkline(points, get_term_colour(term), summary), render_tag("small", summary)
    if is_large:
        network = render_stage_network(snapshot, stage)
        pictures = render_stage_pictures(snapshot, index, stage)
        footer = render_tag("div", *loss, class_="loss")
        return render_tag("li", heading, progress, network, *pictures, footer, class_=state)
    has_outputs = state != "waiting" and term == "reconstruction"
    outputs = _render_stage_outputs(snapshot, index, stage) if has_outputs else EMPTY_MARKUP
    layers = render_tag("small", trained_layers)
    return render_tag("li", heading, layers, progress, *loss, outputs, class_=state)


def _render_sparkline(points: list[tuple[float, float]], colour: str, label: str) -> Markup:
    values = [y for _, y in points]
    low, high = min(values, default=0), max(values, default=0)
    vertices = (f"{100 * x:.1f},{28 - 26 * (y - low) / (high - low or 1):.1f}" for x, y in points)
    polyline = render_tag("polyline", points=" ".join(vertices), stroke=colour)
    viewport = {"viewBox": "0 0 100 30", "preserveAspectRatio": "none"}
    return render_tag("svg", polyline, **viewport, role="img", aria_label=f"Test {label}")


def _render_stage_outputs(snapshot: Snapshot, index: int, stage: Stage) -> Markup:
    """Render the showcase as `stage` reconstructs it, decoded down to the input space."""
    data = snapshot.data
    if index < len(snapshot.stage_samples):
        outputs = snapshot.stage_samples[index]
    else:
        outputs = snapshot.reconstruct(data.probe[data.showcase])
    outputs = outputs[: 5 if has_image_data(snapshot) else 2]
    return render_sheet(outputs, data.schema, 5, f"Reconstructions after {stage.name}")
