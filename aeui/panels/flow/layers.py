"""The encoder and the decoder: each layer's activations, and the buttons that edit the layers."""

from collections.abc import Sequence
from functools import lru_cache
from math import ceil, prod, sqrt
from typing import Literal

import torch
from markupsafe import Markup
from torch import Tensor

from aecore.config.settings import MAX_LAYERS, MAX_WIDTH, format_setting
from aecore.training.snapshot import Snapshot
from aeui.panels.base import (
    EMPTY_MARKUP,
    PanelContext,
    PanelOutput,
    count_kept_units,
    register_panel,
)
from aeui.panels.cells import MAX_DISPLAYED_FEATURES
from aeui.panels.flow.forward_pass import (
    DECODER_INPUT_NAMES,
    ENCODER_INPUT_NAMES,
    decode_selection,
    encode_selection,
)
from aeui.panels.markup import render_image, render_tag
from aeui.panels.pictures import normalise_signed_images, shade_activations, tile_images
from aeui.panels.selection import render_class_select
from aeui.panels.style import CODE_COLOUR, DECODER_COLOUR, ENCODER_COLOUR

type Part = Literal["encoder", "decoder"]
type LayerState = Literal["", "training", "frozen", "waiting"]

GRID_ASPECT_RATIO = 3  # rows per column in a layer's grid of units
MAX_ROUND_UNITS = 400  # smaller units than these are too small to draw as circles
MAX_DISPLAYED_MAPS, MAX_SUMMAND_COUNT = 12, 6
STRIP_HEIGHT = 16  # pixels, of a feature of data that is not images


@register_panel("encoder", "Encoder", is_animated=True, input_names=ENCODER_INPUT_NAMES)
def render_encoder(context: PanelContext) -> PanelOutput:
    snapshot, activations = context.snapshot, encode_selection(context).activations
    config, depth = snapshot.config, snapshot.network.depth
    locked = context.experiment.locked_controls if context.experiment else {"hidden", "latent"}
    layers = []
    for index, shape in enumerate(snapshot.network.shapes[1:]):
        is_code = index == depth - 1
        values = activations[index] if index < len(activations) else None
        units = _render_units("encoder", index, shape, values, is_code)
        is_editable = ("latent" if is_code else "hidden") not in locked
        step = config.token_size if is_code and config.quantised else 1
        editor = _render_size_editor(config.hidden, config.latent, index, is_editable, step)
        layers.append(_render_layer(units, editor, _get_layer_state(snapshot, index), shape))
    can_add = len(config.hidden) < MAX_LAYERS and "hidden" not in locked
    controls = _render_add_button(config.hidden, config.latent) if can_add else EMPTY_MARKUP
    return PanelOutput(html=render_tag("div", *layers, class_="layers"), controls=controls)


@register_panel("decoder", "Decoder", is_animated=True, input_names=DECODER_INPUT_NAMES)
def render_decoder(context: PanelContext) -> PanelOutput:
    snapshot, decoded = context.snapshot, decode_selection(context)
    shapes = list_decoder_shapes(snapshot)
    code_shape = snapshot.network.shapes[snapshot.depth]
    code = _render_units("encoder", snapshot.depth - 1, code_shape, decoded.code, is_code=True)
    layers = [_render_layer(code, _render_size(code_shape[0]), "", code_shape)]
    for index, (shape, values) in enumerate(zip(shapes, decoded.activations, strict=True)):
        is_head = snapshot.stage.supervised
        state = "" if is_head else _get_layer_state(snapshot, snapshot.depth - 1 - index)
        units = _render_units("decoder", index, shape, values, is_code=False)
        layers.append(_render_layer(units, _render_size(shape[0]), state, shape))
    if snapshot.stage.supervised:
        note = "A classifier has replaced the decoder."
        return PanelOutput(note, html=render_tag("div", *layers, class_="layers"))
    if _shows_features(snapshot):
        layers.append(_render_feature_sum(snapshot, decoded.code))
    controls = render_class_select(context, "as")
    return PanelOutput(html=render_tag("div", *layers, class_="layers"), controls=controls)


def list_decoder_shapes(snapshot: Snapshot) -> list[tuple[int, ...]]:
    """Return the shapes of the hidden layers after the code."""
    if snapshot.stage.supervised:
        return [(width,) for width in snapshot.config.head]
    return snapshot.network.shapes[snapshot.depth - 1 : 0 : -1]


def _get_layer_state(snapshot: Snapshot, index: int) -> LayerState:
    """A layer needs a label only while pretraining, or a flow's stage, lasts."""
    if snapshot.step == snapshot.plan.steps:
        return ""
    if snapshot.stage.task == "flow":
        return "frozen"
    if not snapshot.config.pretrain:
        return ""
    layers = snapshot.stage.layers
    return "training" if index in layers else "frozen" if index < layers.start else "waiting"


def _render_layer(units: Markup, footer: Markup, state: LayerState, shape: Sequence[int]) -> Markup:
    weight = 6 if len(shape) == 3 else max(_count_grid_columns(shape[0]), 3)
    label = render_tag("small", state, class_="state") if state else EMPTY_MARKUP
    area = render_tag("div", units, class_="layer-units")
    return render_tag(
        "div", label, area, footer, class_=f"layer {state}", style=f"--weight:{weight}"
    )


def _count_grid_columns(unit_count: int) -> int:
    return 1 if unit_count <= 10 else round(sqrt(unit_count / GRID_ASPECT_RATIO))


def _render_units(
    part: Part, index: int, shape: Sequence[int], values: Tensor | None, is_code: bool
) -> Markup:
    """Draw a dense layer as a grid of units, and a convolutional one as a grid of its maps."""
    is_convolutional = len(shape) == 3
    count = min(shape[0], MAX_DISPLAYED_MAPS) if is_convolutional else shape[0]
    column_count = ceil(count / 6) if is_convolutional else _count_grid_columns(count)
    row_count, is_built = ceil(count / column_count), values is not None
    tiles = torch.zeros(prod(shape)) if values is None else values
    tiles = tiles.reshape(shape[0], *(shape[1:] or (1, 1)))[:count]
    colour = CODE_COLOUR if is_code else ENCODER_COLOUR if part == "encoder" else DECODER_COLOUR
    kind = "maps" if is_convolutional else "round" if count <= MAX_ROUND_UNITS else "square"
    name = "the code" if is_code else f"{part} layer {index + 1}"
    return render_image(
        shade_activations(tiles, column_count, colour),
        f"Activations of {name}. Point at a unit, or use the arrow keys, to see what excites it.",
        class_=f"units {kind}",
        style=f"--columns:{column_count};--rows:{row_count}",
        tabindex=0 if is_built else None,
        data_part=part if is_built else None,
        data_layer=index,
        data_count=count,
        data_columns=column_count,
    )


def _render_size(width: int) -> Markup:
    return render_tag("div", render_tag("b", f"{width:,}"), class_="layer-size")


@lru_cache(maxsize=256)
def _render_size_editor(
    hidden: tuple[int, ...], latent: int, index: int, is_editable: bool, step: int
) -> Markup:
    """Each button carries the resulting value, so a repeated click changes nothing more.

    The layer's width stays a multiple of `step`.
    """
    is_code = index == len(hidden)
    width, name = (latent, "the code") if is_code else (hidden[index], f"layer {index + 1}")
    if not is_editable:
        return _render_size(width)

    def render_button(symbol: str, label: str, *new_widths: int) -> Markup:
        value = new_widths[0] if is_code else (*hidden[:index], *new_widths, *hidden[index + 1 :])
        return render_tag(
            "button", symbol, data_command="set_structure", value=format_setting(value),
            data_setting="latent" if is_code else "hidden", aria_label=label, title=label,
            disabled=new_widths == (width,),
        )  # fmt: skip

    count = width // step
    narrower = max(count - 1 if count <= 4 else count // 2, 1)
    wider = min(count + 1 if count < 4 else count * 2, MAX_WIDTH // step)
    buttons = [
        render_button("−", f"Narrow {name}", narrower * step),
        render_button("+", f"Widen {name}", wider * step),
        *([] if is_code else [render_button("×", f"Remove {name}")]),
    ]
    size = render_tag("b", f"{width:,}")
    return render_tag("div", size, render_tag("span", *buttons), class_="layer-size")


@lru_cache(maxsize=64)
def _render_add_button(hidden: tuple[int, ...], latent: int) -> Markup:
    width = min(max(hidden[-1] // 2 if hidden else 128, 2 * latent), MAX_WIDTH)
    return render_tag(
        "button", "+ layer", data_command="set_structure", data_setting="hidden",
        value=format_setting((*hidden, width)), aria_label="Add a layer",
        title="Add a layer before the code. The decoder mirrors it.",
    )  # fmt: skip


def _shows_features(snapshot: Snapshot) -> bool:
    """With one decoder layer, the output (before its activation) is exactly a sum of features."""
    return snapshot.depth == 1 and len(snapshot.network.shapes[1]) == 1


def _render_feature_sum(snapshot: Snapshot, code: Tensor) -> Markup:
    """Show the features that contribute most, each beside a bar for its unit's activation."""
    schema, weight = snapshot.data.schema, snapshot.network.get_decoder_weight(0)
    summand_count = count_kept_units(snapshot) or len(weight)
    count = min(MAX_SUMMAND_COUNT, summand_count)
    indices = (code[0].abs() * weight.norm(dim=1)).topk(count).indices
    if schema.kind == "images":
        images = weight[indices].view(count, *schema.shape)
    else:
        images = weight[indices, None, None, :MAX_DISPLAYED_FEATURES].repeat(1, 1, STRIP_HEIGHT, 1)
    images = normalise_signed_images(images)
    shares = (code[0, indices] / code.abs().max().clamp(min=1e-12)).nan_to_num().tolist()
    bars = (
        render_tag(
            "span",
            "−" if share < 0 else "+",
            render_tag("i", style=f"--share:{abs(share):.0%}"),
            "×",
        )
        for share in shares
    )
    image = render_image(tile_images(images, 1, "signed"), "The features that contribute most")
    rest = " + …" if summand_count > count else ""
    terms = render_tag("div", render_tag("div", *bars), image, style=f"--count:{count}")
    caption = render_tag("small", f"activation × feature{rest}")
    return render_tag("div", terms, caption, class_="feature-sum")
