"""The drawing pad with its pen and eraser, and the picker of examples."""

from markupsafe import Markup

from aecore.data import Dataset
from aeui.panels.base import EMPTY_MARKUP, PanelContext, cache_per_object
from aeui.panels.markup import (
    describe_example,
    render_captioned,
    render_example,
    render_input_button,
    render_select,
    render_tag,
)
from aeui.panels.pictures import Marking
from aeui.panels.selection import (
    ERASER_WIDTH,
    PATCH_ERASER_WIDTH,
    accepts_drawings,
    erase_features,
    get_selected_example,
    get_selected_index,
    get_selection,
    is_drawing,
)

PAD_INPUT_NAMES = ("strokes", "erasures", "pad_tool")
PAD_SIZE = 224  # pixels
TOOLS = {  # the label and the tooltip
    "pen": ("Draw", "Draw your own input on the pad."),
    "eraser": ("Erase", "Hide a part of the input, and see what the network fills in."),
}


def _shows_erased_patches(context: PanelContext) -> bool:
    """A drawing is scaled and centred, so its patches have no fixed position on the pad."""
    return context.snapshot.config.noise == "patches" and not is_drawing(context)


def render_canvas(context: PanelContext) -> Markup:
    eraser_width = PATCH_ERASER_WIDTH if _shows_erased_patches(context) else ERASER_WIDTH
    return render_tag(
        "canvas", width=PAD_SIZE, height=PAD_SIZE, data_pad=context.inputs.pad_tool,
        data_eraser_width=eraser_width, role="img", aria_label="Drawing pad",
    )  # fmt: skip


def render_pad_tools(context: PanelContext) -> Markup:
    buttons = (
        render_input_button(label, "pad_tool", tool, tool == context.inputs.pad_tool, title=help)
        for tool, (label, help) in TOOLS.items()
    )
    return render_tag("span", *buttons, class_="pad-tools", role="group", aria_label="Pad tool")


def render_clear_button() -> Markup:
    return render_tag(
        "button", "Clear", data_command="clear_input", value="strokes", title="Wipe the pad."
    )


def render_example_chooser(context: PanelContext) -> Markup:
    """Render the current example with the controls that change it."""
    parts = [render_input_image(context)] if context.data.schema.kind == "images" else []
    return render_tag("div", *parts, render_example_picker(context), class_="example-chooser")


def render_input_image(context: PanelContext) -> Markup:
    """Render the current example, under the drawing pad if the data accepts drawings."""
    data, inputs = context.data, context.inputs
    x = get_selection(context).x
    mask = erase_features(context, x)[1] if _shows_erased_patches(context) else None
    image = render_example(x, data.schema, "The input", None if mask is None else Marking(mask))
    if not (accepts_drawings(context.snapshot) and context.live):
        is_named = data.origin and get_selected_example(context) is None
        row = get_selected_index(context)
        return render_captioned(image, _describe_row(data, row) if is_named else "the input")
    attributes = {"class_": "drawable", "data_is_drawn": is_drawing(context)}
    surface = render_tag("div", image, render_canvas(context), **attributes)
    clear_button = render_clear_button() if inputs.strokes or inputs.erasures else EMPTY_MARKUP
    return render_captioned(surface, render_pad_tools(context) + clear_button)


def render_example_picker(context: PanelContext) -> Markup:
    data, index = context.data, get_selected_index(context)
    if data.schema.kind == "images":
        is_picked = not is_drawing(context) and get_selected_example(context) is None
        return _render_image_picker(data, index if is_picked else None)
    rows = dict.fromkeys([*data.showcase.tolist(), index])
    options = {row: _describe_row(data, row) for row in rows}
    help = "Or click a point on the map." if context.is_in_flow else "Which test example to use."
    return render_select("", "item", options, index, help, "Example")


def _describe_row(data: Dataset, row: int) -> str:
    return describe_example(data, len(data.train) + int(data.probe_rows[row]))


@cache_per_object
def _render_image_picker(data: Dataset, selected_index: int | None) -> Markup:
    buttons = (
        render_tag(
            "button",
            render_example(data.probe[row], data.schema, ""),
            data_command="pick_example",
            value=row,
            aria_label=f"Example {_describe_row(data, row)}",
            title=_describe_row(data, row) if data.origin else None,
            aria_pressed=str(row == selected_index).lower(),
        )
        for row in data.showcase.tolist()
    )
    return render_tag("div", *buttons, class_="example-picker", title="Pick a test example.")
