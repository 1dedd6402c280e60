"""Examples with hidden patches, and what the network fills in."""

import torch
from markupsafe import Markup

from aecore.training.snapshot import Snapshot
from aeui.panels.base import (
    PanelContext,
    PanelOutput,
    has_image_data,
    is_autoencoder,
    register_panel,
)
from aeui.panels.flow.forward_pass import ENCODER_INPUT_NAMES, encode_selection
from aeui.panels.markup import (
    get_example_name,
    render_captioned,
    render_example,
    render_gallery,
    render_tag,
)
from aeui.panels.pad import PAD_INPUT_NAMES, render_example_chooser
from aeui.panels.pictures import Marking
from aeui.panels.reconstruction.inpainting import Inpainting, measure_inpainting
from aeui.panels.selection import accepts_drawings
from aeui.panels.style import format_number

DEFAULT_RATIO = 0.5  # shown for a run that hides nothing in training
TABLE_EXAMPLE_COUNT, EXAMPLE_COUNT_BESIDE_PAD = 4, 8


def _has_patch_noise(snapshot: Snapshot) -> bool:
    return snapshot.config.noise == "patches" and is_autoencoder(snapshot)


@register_panel(
    "inpainting",
    "Hidden, and filled in",
    applies=_has_patch_noise,
    input_names=(*ENCODER_INPUT_NAMES, *PAD_INPUT_NAMES),
)
def render_inpainting(context: PanelContext) -> PanelOutput:
    snapshot, data = context.snapshot, context.data
    # A baseline gets the masks of the run that it is compared with.
    ratio = context.runs[0].snapshot.config.noise_level or DEFAULT_RATIO
    inpainting = measure_inpainting(snapshot, ratio)
    has_pad = context.live and not context.is_in_flow and accepts_drawings(snapshot)
    rows, captions = data.showcase[: EXAMPLE_COUNT_BESIDE_PAD if has_pad else None], []
    if not has_image_data(snapshot):
        rows = rows[:TABLE_EXAMPLE_COUNT]
        captions = [get_example_name(data, row) for row in rows.tolist()]
    x, mask, outputs = (
        data.probe[rows],
        inpainting.mask[: len(rows)],
        inpainting.outputs[: len(rows)],
    )
    examples = {"input": x, "filled in": torch.where(mask, outputs, x), "original": x}
    markings = {"input": Marking(mask), "filled in": Marking(mask, is_filled=True)}
    html = render_gallery(examples, data.schema, captions, markings=markings)
    if has_pad:
        parts = render_example_chooser(context), _render_selection(context), html
        html = render_tag("div", *parts, class_="with-chooser")
    return PanelOutput(_describe_errors(snapshot, inpainting, ratio), html=html)


def _render_selection(context: PanelContext) -> Markup:
    """Render the current example as the encoder receives it, and with its gaps filled in."""
    encoded, schema = encode_selection(context), context.data.schema
    output, mask = context.snapshot.decode(encoded.mean_code, encoded.label), encoded.hidden
    markings = [None, None] if mask is None else [Marking(mask), Marking(mask, is_filled=True)]
    filled = output if mask is None else torch.where(mask, output, encoded.x)
    figures = (
        render_captioned(render_example(x, schema, f"The current example: {name}", marking), name)
        for x, name, marking in zip(
            (encoded.x, filled), ("input", "output" if mask is None else "filled in"), markings,
            strict=True,
        )
    )  # fmt: skip
    return render_tag("div", *figures, class_="filled-example")


def _describe_errors(snapshot: Snapshot, inpainting: Inpainting, ratio: float) -> str:
    is_image = has_image_data(snapshot)
    parts, baseline = ("patches", "mean image") if is_image else ("cells", "column mean")
    if not inpainting.mask.any():
        return f"A mask ratio of {ratio:g} is too small to hide any of the {parts}."
    error, mean_error = map(format_number, (inpainting.error, inpainting.mean_error))
    note = f"Squared error on the hidden {parts}: {error}, against the {baseline}'s {mean_error}."
    if not snapshot.config.noise_level:
        note += f" Training hides none; here {ratio:.0%} are hidden."
    return note
