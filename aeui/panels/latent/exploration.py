"""Decoded paths through one latent space: a grid, an interpolation and per-dimension sweeps."""

import torch
from markupsafe import Markup
from torch import Tensor

from aecore.training.snapshot import Snapshot
from aeui.panels.base import (
    PanelContext,
    PanelOutput,
    cache_per_object,
    has_decoder,
    has_image_data,
    register_panel,
)
from aeui.panels.latent.pointer import render_decoded_code
from aeui.panels.markup import (
    get_showcase_example,
    get_showcase_label,
    render_example_select,
    render_gallery,
    render_sheet,
    render_slider,
    render_tag,
)
from aeui.panels.reconstruction.data_space import convert_to_data_space, create_data_space_figure
from aeui.panels.selection import CLASS_INPUT_NAMES, decode_codes, describe_decoding, project_codes
from aeui.panels.style import (
    KL_COLOUR,
    RECONSTRUCTION_COLOUR,
    create_marker_trace,
    create_path_trace,
    format_dimension,
    format_number,
)
from aeui.panels.variational.kl import compute_kl_per_dimension

GRID_SIZE, TABLE_GRID_SIZE = 14, 4
INTERPOLATION_POINT_COUNTS = {"images": 9, "points": 60, "table": 5}  # by Schema.kind
MAX_SLIDER_COUNT = 32
TRAVERSAL_RANGE = 3  # standard deviations on each side
TRAVERSAL_IMAGE_COUNT = 7


@register_panel("grid", "The decoded grid", applies=has_decoder, input_names=CLASS_INPUT_NAMES)
def render_decoded_grid(context: PanelContext) -> PanelOutput:
    snapshot, plane, schema = context.snapshot, context.snapshot.plane, context.data.schema
    size = TABLE_GRID_SIZE if schema.kind == "table" else GRID_SIZE
    fractions = (torch.arange(size) + 0.5) / size
    if snapshot.variational:
        x = y = torch.special.ndtri(fractions)
        note = "Spaced by the prior's quantiles, so that each cell is equally likely."
    else:
        low, high = plane.points.quantile(torch.tensor([0.01, 0.99]), dim=0)
        x, y = (low + fractions[:, None] * (high - low)).T
        note = "Evenly spaced over where the codes lie."
    positions = torch.cartesian_prod(y.flip(0)[: size if plane.size > 1 else 1], x).flip(1)
    outputs = decode_codes(context, plane.unproject_points(positions))
    note += " On the projected plane." * (plane.size > 2) + describe_decoding(context)
    if schema.kind == "points":
        points = convert_to_data_space(context, outputs)
        trace = create_marker_trace("decoded grid", points, RECONSTRUCTION_COLOUR)
        return PanelOutput(note, create_data_space_figure(context, [trace]))
    return PanelOutput(note, html=render_sheet(outputs, schema, size, f"Decoded images. {note}"))


def _encode_showcase_example(snapshot: Snapshot, index: int) -> Tensor:
    x = get_showcase_example(snapshot.data, index)[None]
    return snapshot.encode(x, get_showcase_label(snapshot.data, index))


@register_panel(
    "interpolation",
    "From one example to another",
    applies=has_decoder,
    input_names=("example_index", "end_example_index"),
)
def render_interpolation(context: PanelContext) -> PanelOutput:
    snapshot, data, inputs = context.snapshot, context.data, context.inputs
    indices = inputs.example_index, inputs.end_example_index
    x = torch.stack([get_showcase_example(data, index) for index in indices])
    fractions = torch.linspace(0, 1, INTERPOLATION_POINT_COUNTS[data.schema.kind])[:, None]
    start_code, end_code = (_encode_showcase_example(snapshot, index) for index in indices)
    label = get_showcase_label(data, inputs.example_index)
    input_space = "pixels" if has_image_data(snapshot) else "features"
    rows = {
        "latent": decode_codes(context, start_code.lerp(end_code, fractions), label),
        input_space: x[0].lerp(x[1], fractions),
    }
    controls = render_example_select("From", "example_index", data, inputs.example_index)
    controls += render_example_select("to", "end_example_index", data, inputs.end_example_index)
    note = f"Mixing the two codes and decoding, beside mixing the {input_space} themselves."
    note += describe_decoding(context, label)
    if data.schema.kind == "points":
        styles = (RECONSTRUCTION_COLOUR, "solid"), (KL_COLOUR, "dash")
        traces = [
            create_path_trace(name, convert_to_data_space(context, path), colour, dash, width=4)
            for (name, path), (colour, dash) in zip(rows.items(), styles, strict=True)
        ]
        return PanelOutput(note, create_data_space_figure(context, traces), controls=controls)
    captions = [f"{fraction:.0%}" for fraction in fractions[:, 0].tolist()]
    return PanelOutput(note, html=render_gallery(rows, data.schema, captions), controls=controls)


@register_panel(
    "traversal",
    "One dimension at a time",
    applies=has_decoder,
    input_names=("example_index", "control_values"),
)
def render_traversal(context: PanelContext) -> PanelOutput:
    snapshot, data, inputs = context.snapshot, context.data, context.inputs
    if snapshot.variational:
        score_name, all_scores = "KL", compute_kl_per_dimension(snapshot)
    else:
        score_name, all_scores = "variance", snapshot.codes.var(0)
    scores, indices = all_scores.topk(min(len(all_scores), MAX_SLIDER_COUNT))
    dimensions, example_index = tuple(indices.tolist()), inputs.example_index % len(data.showcase)
    deviations, rows = snapshot.codes.std(0), []
    code = _encode_showcase_example(snapshot, example_index).clone()
    for dimension, score in zip(dimensions, scores.tolist(), strict=True):
        name = format_dimension(dimension)
        offset = inputs.control_values.get(name, 0)
        code[0, dimension] += offset * deviations[dimension]
        score_text = render_tag("small", f"{score_name} {format_number(score)}")
        label = render_tag("span", name, " ", score_text)
        limit, help = TRAVERSAL_RANGE, "Move this dimension, in standard deviations."
        row = render_slider(label, f"control_values.{name}", -limit, limit, offset, help, step=0.05)
        if has_image_data(snapshot):
            row += _render_traversal_sheets(snapshot, example_index, dimensions)[dimension]
        rows.append(render_tag("div", row))
    sliders = render_tag("div", *rows, class_="scroll")
    class_label = get_showcase_label(data, example_index)
    output = render_decoded_code(context, code, "the sliders", class_label)
    controls = render_example_select("Start from", "example_index", data, inputs.example_index)
    controls += render_tag(
        "button",
        "Centre",
        data_command="clear_input",
        value="control_values",
        title="Put every slider back.",
    )
    return PanelOutput(
        f"Sorted by {score_name}, from three standard deviations below the example to three above."
        + describe_decoding(context, class_label),
        html=render_tag("div", sliders, output, class_="traversal"),
        controls=controls,
    )


@cache_per_object
def _render_traversal_sheets(
    snapshot: Snapshot, example_index: int, dimensions: tuple[int, ...]
) -> dict[int, Markup]:
    """Return, by dimension, the example's code decoded at offsets along that dimension."""
    count, schema, deviations = TRAVERSAL_IMAGE_COUNT, snapshot.data.schema, snapshot.codes.std(0)
    code = _encode_showcase_example(snapshot, example_index)
    codes = code.repeat(len(dimensions), count, 1)
    offsets = torch.linspace(-TRAVERSAL_RANGE, TRAVERSAL_RANGE, count)
    for row, dimension in enumerate(dimensions):
        codes[row, :, dimension] += offsets * deviations[dimension]
    label = get_showcase_label(snapshot.data, example_index)
    outputs = snapshot.decode(project_codes(snapshot, codes.flatten(0, 1)), label).split(count)
    return {
        dimension: render_sheet(x, schema, count, f"Decoded along dimension {dimension + 1}")
        for dimension, x in zip(dimensions, outputs, strict=True)
    }
