"""An example as tokens. Select one, give it another code, and the output follows."""

from math import ceil, sqrt

import torch
from markupsafe import Markup
from torch import Tensor

from aecore.models.quantisation import look_up_tokens
from aecore.training.snapshot import Snapshot
from aeui.panels.base import (
    EMPTY_MARKUP,
    PanelContext,
    PanelOutput,
    cache_per_object,
    has_image_data,
    register_panel,
)
from aeui.panels.cells import format_features, list_column_names
from aeui.panels.markup import (
    get_example_name,
    join_markup,
    render_captioned,
    render_example,
    render_input_button,
    render_select,
    render_table,
    render_tag,
)
from aeui.panels.quantised.codes import get_codebook, is_quantised, list_code_colours
from aeui.panels.quantised.edits import TOKEN_INPUT_NAMES, EditedExample, get_edited_example
from aeui.panels.selection import get_selected_index

CODES_PER_PAGE = 32
MAX_NUMBERED_TOKENS = 64


def _decode_tokens(snapshot: Snapshot, tokens: Tensor, label: Tensor | None) -> Tensor:
    return snapshot.decode(look_up_tokens(tokens, get_codebook(snapshot)), label)


def _render_token_grids(snapshot: Snapshot, example: EditedExample) -> Markup:
    """A spatial code has a grid of its own shape for each token of a position."""
    tokens, colours, shape = (
        example.tokens,
        list_code_colours(snapshot),
        snapshot.network.shapes[-1],
    )
    buttons = [
        render_input_button(
            code if len(tokens) <= MAX_NUMBERED_TOKENS else "",
            "selected_token",
            position,
            position == example.selected_position,
            style=f"--colour:{colours[code]}",
            aria_label=f"Token {position + 1}: code {code}",
            data_is_edited=position in example.edits,
        )
        for position, code in enumerate(tokens)
    ]
    grid_size, column_count = len(tokens), ceil(sqrt(2 * len(tokens)))
    if len(shape) == 3:
        grid_size, column_count = shape[1] * shape[2], shape[2]
    elif len(tokens) > 8:
        column_count = 2 ** ceil((len(tokens) - 1).bit_length() / 2)
    style = f"--columns:{min(column_count, grid_size)};--rows:{ceil(grid_size / column_count)}"
    grids = (
        render_tag("div", *buttons[start : start + grid_size], class_="token-grid")
        for start in range(0, len(buttons), grid_size)
    )
    style += f";--grids:{len(buttons) // grid_size}"
    return render_tag(
        "div", *grids, class_="token-grids", style=style, role="group", aria_label="Tokens"
    )


@cache_per_object
def _render_previews(
    snapshot: Snapshot, tokens: tuple[int, ...], codes: range, class_index: int | None
) -> list[Markup]:
    """Decode `tokens` once for each of `codes`, which replaces every token that is -1."""
    template = torch.tensor(tokens)
    variants = torch.where(template < 0, torch.tensor(codes)[:, None], template)
    label = None if class_index is None else torch.tensor([class_index])
    outputs = _decode_tokens(snapshot, variants, label)
    return [render_example(output, snapshot.data.schema, "") for output in outputs]


def _render_palette(snapshot: Snapshot, example: EditedExample, codes: range) -> Markup:
    tokens, colours = example.tokens, list_code_colours(snapshot)
    position, label = example.selected_position, example.encoded.label
    prompt, previews = f"Give token {position + 1} another code", [EMPTY_MARKUP] * len(codes)
    if has_image_data(snapshot):
        # One position of a map changes too few pixels to see in a thumbnail.
        is_spatial = snapshot.config.layers == "spatial"
        template = tuple(-1 if is_spatial or i == position else t for i, t in enumerate(tokens))
        previews = _render_previews(
            snapshot, template, codes, None if label is None else int(label)
        )
        prompt += " (shown filling the whole map)" if is_spatial else ""
    buttons = (
        render_input_button(
            preview + render_tag("span", code),
            "token_edits",
            example.format_edit(code),
            code == tokens[position],
            style=f"--colour:{colours[code]}",
            aria_label=f"Code {code}",
        )
        for code, preview in zip(codes, previews, strict=True)
    )
    palette = render_tag("div", *buttons, role="group", aria_label="Codes")
    return render_tag("p", f"{prompt}:") + render_tag("div", palette, class_="code-palette")


def _render_example_row(snapshot: Snapshot, example: EditedExample) -> Markup:
    schema, encoded = snapshot.data.schema, example.encoded
    x = encoded.x if encoded.corrupted is None else encoded.corrupted
    tokens = torch.tensor([example.original_tokens, example.tokens])
    original, edited = _decode_tokens(snapshot, tokens, encoded.label)
    grids = _render_token_grids(snapshot, example)
    if has_image_data(snapshot):
        caption = "edited output" if example.edits else "output"
        parts = [render_captioned(render_example(x, schema, "The input"), "input"), grids]
        parts.append(render_captioned(render_example(edited, schema, f"The {caption}"), caption))
    else:
        columns = {"input": x[0], "output": original} | (
            {"edited": edited} if example.edits else {}
        )
        cells = (format_features(values, schema) for values in columns.values())
        rows = zip(list_column_names(schema), *cells, strict=False)
        parts = [grids, render_table(["", *columns], rows, "The input and the output")]
    return render_tag("div", *parts, class_="token-example")


def _render_controls(
    context: PanelContext, pages: list[range], page: int, has_edits: bool
) -> Markup:
    data, controls = context.data, []
    if not context.is_in_flow:  # the flow has its own picker
        index = get_selected_index(context)
        names = {row: get_example_name(data, row) for row in (*data.showcase.tolist(), index)}
        controls.append(render_select("Example", "item", names, index, "Which example to edit."))
    if len(pages) > 1:
        names = {index: f"{codes[0]} to {codes[-1]}" for index, codes in enumerate(pages)}
        name, help = "control_values.code_page", "Which codes to offer."
        controls.append(render_select("Codes", name, names, page, help))
    attributes = {"data_set_input": "token_edits", "value": "", "disabled": not has_edits}
    controls.append(render_tag("button", "Undo edits", title="Restore all tokens.", **attributes))
    return join_markup(controls)


@register_panel(
    "tokens",
    "An example as tokens",
    applies=is_quantised,
    input_names=(*TOKEN_INPUT_NAMES, "control_values"),
)
def render_tokens(context: PanelContext) -> PanelOutput:
    snapshot, example = context.snapshot, get_edited_example(context)
    parts, controls = [_render_example_row(snapshot, example)], EMPTY_MARKUP
    codes, count = range(snapshot.config.codebook_size), len(example.original_tokens)
    note = f"The decoder gets only {count:,} token{'s' * (count > 1)}, of {len(codes):,} codes."
    if context.live:
        pages = [codes[start : start + CODES_PER_PAGE] for start in codes[::CODES_PER_PAGE]]
        page = int(context.inputs.control_values.get("code_page", 0)) % len(pages)
        parts.append(_render_palette(snapshot, example, pages[page]))
        controls = _render_controls(context, pages, page, bool(example.edits))
        note += " Click a token, then a code."
    html = render_tag("div", *parts, class_="token-editor")
    return PanelOutput(note, html=html, controls=controls)
