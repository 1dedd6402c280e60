"""How well a network separates the classes: in each layer, and in its predictions."""

from typing import Any

import torch
from torch import Tensor

from aecore.analysis.geometry import compute_class_separation
from aecore.training.snapshot import Snapshot
from aeui.panels.base import PanelContext, PanelOutput, cache_per_object, register_panel
from aeui.panels.pretraining.baseline_comparison import describe_training_method
from aeui.panels.style import (
    RECONSTRUCTION_COLOUR,
    RUN_COLOURS,
    RUN_DASHES,
    create_axis,
    create_figure,
    create_line_trace,
    create_opacity_scale,
    encode_array,
    escape_plotly_text,
)

MAX_ANNOTATED_CLASSES = 10


def predict_probe_labels(snapshot: Snapshot) -> Tensor:
    return snapshot.network.class_scores(snapshot.codes).argmax(1)


@cache_per_object
def compute_layer_separations(snapshot: Snapshot) -> list[float]:
    """Return the class separation of the input, then of each encoder layer in use."""
    network, h, labels = snapshot.network, snapshot.data.probe, snapshot.data.probe_labels
    assert labels is not None
    separations = [compute_class_separation(h, labels)]
    for layer in range(snapshot.depth):
        h = network.apply_activation(layer, network.apply_encoder_layer(layer, h, condition=labels))
        separations.append(compute_class_separation(h, labels))
    return separations


@register_panel(
    "separation", "Class separation", applies=lambda snapshot: snapshot.data.schema.classes
)
def render_class_separation(context: PanelContext) -> PanelOutput:
    traces = []
    for index, (run, name) in enumerate(zip(context.runs, context.run_names, strict=True)):
        separations = compute_layer_separations(run.snapshot)
        layers, colour, dash = list(range(len(separations))), RUN_COLOURS[index], RUN_DASHES[index]
        traces.append(
            create_line_trace(name, layers, separations, colour, dash, mode="lines+markers")
        )
    x_axis = create_axis("layer (0 is the input)", dtick=1)
    y_axis = create_axis("variance between classes", tickformat=".0%", range=[0, 1])
    note = "At 100% each class would be a single point."
    return PanelOutput(note, create_figure(traces, x_axis, y_axis))


@register_panel(
    "confusion", "Confusion matrix", applies=lambda snapshot: snapshot.config.classifier
)
def render_confusion_matrix(context: PanelContext) -> PanelOutput:
    snapshot, labels = context.snapshot, context.data.probe_labels
    if not snapshot.stage.supervised or labels is None:
        return PanelOutput("The softmax is added once the layers are pretrained.")
    names = [escape_plotly_text(name) for name in context.data.schema.classes]
    class_count, predictions = len(names), predict_probe_labels(snapshot)
    counts = torch.bincount(labels * class_count + predictions, minlength=class_count**2)
    trace: dict[str, Any] = {
        "type": "heatmap",
        "x": names,
        "y": names,
        "z": encode_array(counts.view(class_count, -1)),
        "colorscale": create_opacity_scale(RECONSTRUCTION_COLOUR, 0.04),
        "showscale": False,
        "meta": {"usesThemeTextColour": True},  # the cells' labels use the page's text colour
        "hovertemplate": "%{z} of %{y} taken for %{x}<extra></extra>",
    }
    if class_count <= MAX_ANNOTATED_CLASSES and not context.is_training:  # labels redraw slowly
        trace["texttemplate"] = "%{z}"
    options = {"type": "category", "dtick": 1 + class_count // 15, "showgrid": False}
    x_axis = create_axis("predicted", **options)
    y_axis = create_axis("true class", autorange="reversed", **options)
    accuracy = (predictions == labels).float().mean().item()
    note = f"{describe_training_method(snapshot).capitalize()}: {accuracy:.1%} right."
    return PanelOutput(note, create_figure([trace], x_axis, y_axis))
