"""One example's code, decoded as each class."""

import torch
from markupsafe import Markup
from torch import Tensor

from aecore.analysis.geometry import compute_class_separation
from aecore.training.snapshot import Snapshot
from aeui.panels.base import (
    EMPTY_MARKUP,
    PanelContext,
    PanelOutput,
    cache_per_object,
    register_panel,
)
from aeui.panels.flow.forward_pass import ENCODER_INPUT_NAMES, encode_selection
from aeui.panels.markup import (
    render_example,
    render_gallery,
    render_input_button,
    render_select,
    render_tag,
)
from aeui.panels.pad import PAD_INPUT_NAMES, render_example_chooser
from aeui.panels.selection import get_decoded_label, is_drawing

MAX_CLASS_COUNT, TILES_PER_ROW = 20, 5


@cache_per_object
def measure_class_share(snapshot: Snapshot) -> float:
    """Return the fraction of the probe's code variance that lies between the classes."""
    assert snapshot.data.probe_labels is not None
    return compute_class_separation(snapshot.codes, snapshot.data.probe_labels)


def decode_styles(context: PanelContext) -> Tensor:
    """Return the current example's code decoded as each class: [classes, features]."""
    count = min(len(context.data.schema.classes), MAX_CLASS_COUNT)
    codes = encode_selection(context).mean_code.repeat(count, 1)
    return context.snapshot.decode(codes, torch.arange(count))


@register_panel(
    "styles",
    "One style, every class",
    applies=lambda snapshot: snapshot.config.conditional,
    input_names=(*ENCODER_INPUT_NAMES, *PAD_INPUT_NAMES, "decoded_class"),
)
def render_styles(context: PanelContext) -> PanelOutput:
    outputs, schema = decode_styles(context), context.data.schema
    if schema.kind == "images":
        html = _render_tiles(context, outputs)
    else:
        html = render_gallery({"": outputs}, schema, schema.classes)
    if not context.is_in_flow:  # the flow has the pad and the picker
        html = render_tag("div", render_example_chooser(context), html, class_="with-chooser")
    classes = "each class"
    if len(outputs) < len(schema.classes):
        classes = f"the first {len(outputs)} of {len(schema.classes)} classes"
    share = measure_class_share(context.snapshot)
    note = f"The input's code, decoded as {classes}. "
    note += f"The class explains {share:.0%} of the codes' variance."
    return PanelOutput(note, html=html, controls=_render_drawn_class_select(context))


def _render_tiles(context: PanelContext, outputs: Tensor) -> Markup:
    """A click on a tile gives its class to the decoder."""
    schema, selected, tiles = context.data.schema, get_decoded_label(context), []
    for index, (name, output) in enumerate(zip(schema.classes, outputs, strict=False)):
        content = render_example(output, schema, "") + render_tag("span", name)
        text = f"Decoded as class {name}"
        tiles.append(
            render_input_button(
                content, "decoded_class", index, int(selected or 0) == index, aria_label=text
            )
            if context.live
            else render_tag("div", content, role="img", aria_label=text)
        )
    column_count = min(len(tiles), TILES_PER_ROW if len(tiles) <= 2 * TILES_PER_ROW else 7)
    row_count, (_, height, width) = -(-len(tiles) // column_count), schema.shape
    style = f"--columns:{column_count};--rows:{row_count};--tile-ratio:{width / height:.3f}"
    return render_tag("div", render_tag("div", *tiles, style=style), class_="style-tiles")


def _render_drawn_class_select(context: PanelContext) -> Markup:
    """A drawing has no label, so the user can correct the inferred one."""
    label = encode_selection(context).label
    if label is None or not is_drawing(context):
        return EMPTY_MARKUP
    options = dict(enumerate(context.data.schema.classes))
    help = "The class that the encoder is given: at first, the one that fits your drawing best."
    return render_select("You drew", "drawn_class", options, int(label), help)
