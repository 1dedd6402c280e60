"""The two ends of the flow: the input with its corrupted copy, and the output with its error."""

import torch
from markupsafe import Markup
from torch import Tensor

from aecore.data import Dataset
from aeui.panels.base import (
    EMPTY_MARKUP,
    PanelContext,
    PanelOutput,
    cache_per_object,
    register_panel,
)
from aeui.panels.cells import format_features, list_column_names
from aeui.panels.flow.forward_pass import (
    DECODER_INPUT_NAMES,
    ENCODER_INPUT_NAMES,
    decode_selection,
    encode_selection,
)
from aeui.panels.markup import (
    mark_cells,
    render_captioned,
    render_example,
    render_image,
    render_table,
    render_tag,
)
from aeui.panels.pad import PAD_INPUT_NAMES, render_example_picker, render_input_image
from aeui.panels.pictures import (
    Marking,
    convert_to_images,
    map_to_pixels,
    rasterise_scatter,
    tile_images,
)
from aeui.panels.selection import get_decoded_class_name
from aeui.panels.style import get_class_colour

DATA_SPACE_SIZE = 160  # pixels
MAX_CLASS_BARS = 10


# Not animated: nothing in it depends on the weights.
@register_panel("input", "Input", input_names=(*ENCODER_INPUT_NAMES, *PAD_INPUT_NAMES))
def render_input(context: PanelContext) -> PanelOutput:
    data, encoded, picker = context.data, encode_selection(context), render_example_picker(context)
    marking = None if encoded.hidden is None else Marking(encoded.hidden)
    if data.schema.kind == "images":
        parts = [render_input_image(context)]
        if encoded.corrupted is not None:
            caption = "with noise" if marking is None else "with gaps"
            copy = render_example(encoded.corrupted, data.schema, f"The input {caption}", marking)
            parts.append(_render_secondary(copy, caption))
        return PanelOutput(html=render_tag("div", *parts, picker, class_="flow-end"))
    cells = {"value": format_features(encoded.x[0], data.schema)}
    if encoded.corrupted is not None:
        values = format_features(encoded.corrupted[0], data.schema)
        cells["noisy" if marking is None else "given"] = mark_cells(values, data.schema, marking)
    points = {"example": encoded.x, "sample": encoded.corrupted}
    parts = [_render_data_space(data, points), _render_features(data, cells, "The input"), picker]
    return PanelOutput(html=render_tag("div", *parts, class_="flow-end"))


@register_panel(
    "output",
    "Output",
    is_animated=True,
    numeric_kinds=("table", "points"),
    input_names=DECODER_INPUT_NAMES,
)
def render_output(context: PanelContext) -> PanelOutput:
    data, (_, _, output, target) = context.data, decode_selection(context)
    if context.snapshot.stage.supervised:
        return PanelOutput(html=_render_class_bars(data, output[0]))
    caption = "at the pointer" if context.inputs.pointer else "rebuilt from the code"
    if class_name := get_decoded_class_name(context):
        caption = f"{'at the pointer,' if context.inputs.pointer else 'decoded'} as {class_name}"
    if data.schema.kind == "images":
        parts = [render_captioned(render_example(output, data.schema, "The output"), caption)]
        if target is not None:
            error = tile_images(
                convert_to_images(output - target, data.schema, "error"), 1, "error"
            )
            image = render_image(error, "The output's error", class_="example")
            parts.append(_render_secondary(image, "error"))
    else:
        cells = {"value": format_features(output[0], data.schema)}
        if target is not None:
            cells["error"] = format_features((output - target)[0], data.schema, is_difference=True)
        table = _render_features(data, cells, f"The output, {caption}")
        parts = [_render_data_space(data, {"example": target, "sample": output}), table]
    return PanelOutput(html=render_tag("div", *parts, class_="flow-end"))


def _render_secondary(image: Markup, caption: str) -> Markup:
    return render_tag("figure", image, render_tag("figcaption", caption), class_="secondary")


def _render_features(data: Dataset, cells: dict[str, list[str]], label: str) -> Markup:
    rows = zip(list_column_names(data.schema), *cells.values(), strict=False)
    # A narrow card truncates long cells, so each has its full text as a tooltip.
    titled = (
        [cell if isinstance(cell, Markup) else render_tag("span", cell, title=cell) for cell in row]
        for row in rows
    )
    return render_table(["", *cells], titled, label)


def _render_class_bars(data: Dataset, probabilities: Tensor) -> Markup:
    """Show the likeliest classes, in their own order, so that the bars do not change rows."""
    indices = probabilities.topk(min(MAX_CLASS_BARS, len(probabilities))).indices.sort().values
    rows = (
        render_tag(
            "li",
            render_tag("span", data.schema.classes[index]),
            render_tag(
                "i", style=f"width:{probabilities[index]:.0%};background:{get_class_colour(index)}"
            ),
        )
        for index in indices.tolist()
    )
    label = (
        f"Class probabilities; the likeliest is {data.schema.classes[int(probabilities.argmax())]}"
    )
    return render_tag("ul", *rows, class_="class-bars", aria_label=label)


def _render_data_space(data: Dataset, points: dict[str, Tensor | None]) -> Markup:
    """Mark `points`, by CSS class, on a picture of the data. A table has no such picture."""
    if data.schema.kind != "points":
        return EMPTY_MARKUP
    image, centre, extent = _rasterise_data_space(data)
    marks = []
    for kind, x in points.items():
        if x is not None:
            offset = (_project_to_plane(x)[0] - centre) / extent * torch.tensor([1, -1])
            left, top = (offset + 0.5).nan_to_num().clamp(0, 1).tolist()
            marks.append(render_tag("i", class_=kind, style=f"left:{left:.1%};top:{top:.1%}"))
    return render_tag("div", image, render_tag("div", *marks, class_="marks"), class_="data-space")


def _project_to_plane(x: Tensor) -> Tensor:
    return x[:, [0, -1]]


@cache_per_object
def _rasterise_data_space(data: Dataset) -> tuple[Markup, Tensor, float]:
    points = _project_to_plane(data.probe)
    image = rasterise_scatter(points, data.probe_labels, DATA_SPACE_SIZE)
    _, centre, extent = map_to_pixels(points, DATA_SPACE_SIZE, 4)
    return render_image(image, "The data, with this example marked"), centre, extent
