"""The first layer's weights, as images or as a heat map."""

from collections.abc import Sequence

from PIL import Image
from torch import Tensor

from aecore.training.snapshot import Snapshot
from aeui.panels.base import Figure, PanelContext, PanelOutput, has_image_data, register_panel
from aeui.panels.cells import MAX_DISPLAYED_FEATURES
from aeui.panels.markup import render_gallery, render_image
from aeui.panels.pictures import normalise_signed_images, tile_images
from aeui.panels.style import (
    DIVERGING_SCALE,
    create_axis,
    create_figure,
    encode_array,
    escape_plotly_text,
)

MAX_FILTER_COUNT = 72


def tile_filters(snapshot: Snapshot, count: int, column_count: int) -> Image.Image:
    weight = snapshot.network.weights["encoder.0.weight"][:count]
    shape = snapshot.data.schema.shape
    if not has_image_data(snapshot):  # one row of pixels per unit
        shape, column_count = (1, 1, -1), 1
    images = weight if weight.ndim == 4 else weight.view(len(weight), *shape)
    return tile_images(normalise_signed_images(images), column_count, "signed")


def create_weight_heat_map(
    weights: Tensor, feature_names: Sequence[str], unit_names: Sequence[str]
) -> Figure:
    """`weights` is [units, features]."""
    stop_count = len(DIVERGING_SCALE)
    trace = {
        "type": "heatmap",
        "z": encode_array(weights[:, :MAX_DISPLAYED_FEATURES].T),
        "x": unit_names,
        "y": [escape_plotly_text(name) for name in feature_names[:MAX_DISPLAYED_FEATURES]],
        "colorscale": [(i / (stop_count - 1), colour) for i, colour in enumerate(DIVERGING_SCALE)],
        "zmid": 0,
        "colorbar": {"thickness": 10},
    }
    y_axis = create_axis("feature", type="category", autorange="reversed")
    return create_figure([trace], create_axis("unit", type="category"), y_axis)


@register_panel("filters", "First-layer filters")
def render_filters(context: PanelContext) -> PanelOutput:
    snapshot, schema = context.snapshot, context.data.schema
    weight = snapshot.network.weights["encoder.0.weight"]
    count = min(len(weight), MAX_FILTER_COUNT)
    units = "each unit" if count == len(weight) else f"the first {count} of {len(weight):,} units"
    if not has_image_data(snapshot):
        unit_names = [str(index + 1) for index in range(count)]
        figure = create_weight_heat_map(weight[:count], schema.columns, unit_names)
        return PanelOutput(f"The weights of {units}, on standardised features.", figure)
    legend = "grey is zero" if schema.shape[0] == 3 else "orange excites, blue inhibits"
    note = f"The weights of {units}: {legend}."
    image = tile_filters(snapshot, count, 12 if count > 16 else min(count, 8))
    return PanelOutput(note, html=render_image(image, note, class_="image-grid"))


@register_panel("features", "Features", applies=has_image_data)
def render_large_filters(context: PanelContext) -> PanelOutput:
    alt = "The weights of the first units, each as an image."
    grid = (18, 6) if context.is_in_flow else (20, 4)  # the count, and the number of columns
    html = render_image(tile_filters(context.snapshot, *grid), alt, class_="image-grid")
    if context.data.schema.shape[0] == 3:
        return PanelOutput("Each unit's weights, in the colours that excite it.", html=html)
    return PanelOutput("Orange excites a unit, blue inhibits it.", html=html)


def _has_dense_image_layers(snapshot: Snapshot) -> bool:
    return has_image_data(snapshot) and snapshot.config.layers == "dense"


@register_panel("weights", "Weights in and out", applies=_has_dense_image_layers)
def render_encoder_and_decoder_weights(context: PanelContext) -> PanelOutput:
    network = context.snapshot.network
    rows = {
        "encoder": network.weights["encoder.0.weight"][:4],
        "decoder": network.get_decoder_weight(0)[:4],
    }
    captions = [f"unit {index + 1}" for index in range(len(rows["encoder"]))]
    note = "What a unit looks for, and what it paints. Orange is positive, blue negative."
    html = render_gallery(rows, context.data.schema, captions, dict.fromkeys(rows, "signed"))
    return PanelOutput(note, html=html)
