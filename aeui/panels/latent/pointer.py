"""The decoder's output at the pointer, at a pinned position, and for the user's drawing."""

import torch
from markupsafe import Markup
from torch import Tensor

from aecore.analysis.codes import select_examples
from aecore.training.snapshot import Snapshot
from aeui.panels.base import (
    EMPTY_MARKUP,
    Label,
    Mark,
    PanelContext,
    PanelOutput,
    has_decoder,
    has_image_data,
    register_panel,
)
from aeui.panels.cells import format_features, list_column_names
from aeui.panels.inputs import PlotPosition
from aeui.panels.latent.colours import get_colour_variable
from aeui.panels.latent.embedding import (
    EMBEDDING_INPUT_NAMES,
    Embedding,
    get_embedding,
    resolve_position,
)
from aeui.panels.markup import (
    describe_example,
    get_example_caption,
    get_example_label,
    render_captioned,
    render_example,
    render_example_button,
    render_gallery,
    render_table,
    render_tag,
)
from aeui.panels.pad import PAD_INPUT_NAMES, render_canvas, render_clear_button, render_pad_tools
from aeui.panels.pictures import Marking
from aeui.panels.selection import (
    CLASS_INPUT_NAMES,
    accepts_drawings,
    decode_codes,
    describe_decoding,
    erase_features,
    get_decoded_class_name,
    get_selected_example,
    select_drawing,
)
from aeui.panels.style import format_number


def render_decoded_code(
    context: PanelContext, code: Tensor, caption: str, label: Tensor | None = None
) -> Markup:
    """`label` is as in `decode_codes`."""
    output = decode_codes(context, code, label)
    if class_name := get_decoded_class_name(context, label):
        caption = f"{caption}, as {class_name}"
    example = render_example(output, context.data.schema, f"Decoded: {caption}")
    return render_captioned(example, caption)


def _format_coordinates(code: Tensor, decimals: int) -> str:
    return ", ".join(format_number(round(value, decimals)) for value in code[0].tolist())


def _create_marks(embedding: Embedding, points: Tensor, kind: str) -> tuple[Mark, ...]:
    return () if embedding.is_3d else tuple((x, y, kind) for x, y in points.tolist())


def create_labels(
    context: PanelContext, embedding: Embedding, row: int, kind: str
) -> tuple[Label, ...]:
    """Name the example in `row` of `embedding`, with its class and the value that colours it."""
    if embedding.is_3d:
        return ()
    text = describe_example(context.data, int(embedding.codes.indices[row]))
    if context.inputs.colour_by != "class" and (
        variable := get_colour_variable(context, embedding.key.scope, torch.tensor([row]))
    ):
        text += f"\n{variable.title}: {variable.format_value(0)}"
    x, y = embedding.points[row].tolist()
    return ((x, y, kind, text),)


@register_panel(
    "decoded",
    "",
    applies=has_decoder,
    input_names=("pointer", *EMBEDDING_INPUT_NAMES, *CLASS_INPUT_NAMES),
)
def render_decoded_pointer(context: PanelContext) -> PanelOutput:
    embedding, pointer = get_embedding(context), context.inputs.pointer
    if pointer is None or pointer.run != context.run_index:
        mean_code = context.snapshot.codes.mean(0, keepdim=True)
        return PanelOutput(html=render_decoded_code(context, mean_code, "the centre"))
    code, point, _ = resolve_position(context, pointer)
    caption = "this point" if code.shape[1] > 3 else f"z = ({_format_coordinates(code, 1)})"
    html = render_decoded_code(context, code, caption)
    marks = _create_marks(embedding, point[None], "pointer")
    return PanelOutput(html=html, marks=marks, pending=embedding.is_pending)


# Not animated, because on Explore it needs the codes of all examples.
@register_panel(
    "neighbours",
    "Decoded, and the nearest real examples",
    applies=has_decoder,
    input_names=("pointer", "pin", *EMBEDDING_INPUT_NAMES, *CLASS_INPUT_NAMES),
)
def render_nearest_examples(context: PanelContext) -> PanelOutput:
    embedding, inputs = get_embedding(context), context.inputs
    positions = {"pointer": inputs.pointer, "pin": inputs.pin}
    if (selected := get_selected_example(context)) is not None:
        positions["pin"] = PlotPosition(item=selected)
    if not any(positions.values()):
        centre_x, centre_y = embedding.points.mean(0)[:2].tolist()
        positions["pointer"] = PlotPosition(x=centre_x, y=centre_y, **embedding.coordinate_system)
    html = EMPTY_MARKUP
    marks: tuple[Mark, ...] = ()
    for kind, position in positions.items():
        if position is None:
            continue
        resolved = resolve_position(context, position)
        rows = resolved.nearest_rows[: _count_listed_neighbours(context)]
        html += _render_neighbours(context, kind, resolved.code, embedding.codes.indices[rows])
        if not context.is_training:  # the animated points would move away from their marks
            marks += _create_marks(embedding, embedding.points[rows], "neighbour")
        if kind == "pin":
            marks += _create_marks(embedding, resolved.point[None], kind)
    note = f"Click the plot to pin a place.{describe_decoding(context)}"
    return PanelOutput(note, html=html, marks=marks, pending=embedding.is_pending)


def _count_listed_neighbours(context: PanelContext) -> int:
    if not has_image_data(context.snapshot):
        return 3
    return 4 if context.data.origin else 7  # a name needs more width than a class


def _render_neighbours(context: PanelContext, kind: str, code: Tensor, indices: Tensor) -> Markup:
    data, selected = context.data, get_selected_example(context)
    examples = torch.cat([decode_codes(context, code), select_examples(data, indices)])
    if context.is_in_explore and data.schema.kind == "table":
        return _render_neighbour_columns(context, kind, examples, indices.tolist())
    captions = (
        render_example_button(data, index, selected)
        if context.is_in_explore
        else get_example_caption(data, index)
        for index in indices.tolist()
    )
    return render_gallery({f"at the {kind}": examples}, data.schema, ["output", *captions])


def _render_neighbour_columns(
    context: PanelContext, kind: str, examples: Tensor, indices: list[int]
) -> Markup:
    """The inspector is narrow, so each example is a column. `examples` starts with the output."""
    data, schema, selected = context.data, context.data.schema, get_selected_example(context)
    columns = [list_column_names(schema), *(format_features(x, schema) for x in examples)]
    rows = list(zip(*columns, strict=False))
    if schema.classes:
        classes = (schema.classes[get_example_label(data, index) or 0] for index in indices)
        rows.insert(0, (schema.label_column or "class", "", *classes))
    names = (render_example_button(data, i, selected, data.get_example_name(i)) for i in indices)
    header = [render_tag("small", f"at the {kind}"), "output", *names]
    cells = ([render_tag("span", text, title=text) for text in row] for row in rows)
    return render_tag("div", render_table(header, cells, f"Near the {kind}"), class_=f"near-{kind}")


def _accepts_drawings(snapshot: Snapshot) -> bool:
    return accepts_drawings(snapshot) and has_decoder(snapshot)


# Not animated, because its note states the drawing's code, which depends on the step.
@register_panel(
    "drawing",
    "Draw your own",
    applies=_accepts_drawings,
    input_names=(*PAD_INPUT_NAMES, "drawn_class", *EMBEDDING_INPUT_NAMES),
)
def render_drawing_pad(context: PanelContext) -> PanelOutput:
    drawing, label = select_drawing(
        context.snapshot, context.inputs.strokes, context.inputs.drawn_class
    )
    x, mask = erase_features(context, drawing)
    code, embedding = context.snapshot.encode(x, label), get_embedding(context)
    marking = None if mask is None else Marking(mask)
    image = render_example(x, context.data.schema, "Your drawing, prepared", marking)
    html = render_tag(
        "div",
        render_captioned(render_canvas(context), render_pad_tools(context)),
        render_captioned(image, "input"),
        render_decoded_code(context, code, "output", label),
        class_="drawing-pad",
    )
    marks: tuple[Mark, ...] = ()
    note = "Your drawing is scaled and centred like the training images."
    if context.inputs.strokes:
        note = f"Its code: ({_format_coordinates(code[:, :4], 2)}{', …' * (code.shape[1] > 4)})."
        marks = _create_marks(embedding, embedding.project_code(code)[None], "drawing-code")
    return PanelOutput(
        note, html=html, controls=render_clear_button(), marks=marks, pending=embedding.is_pending
    )
