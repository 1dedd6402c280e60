"""The information that each dimension has about each factor, and traversals of the best ones."""

import torch
from markupsafe import Markup
from torch import Tensor

from aecore.analysis.disentanglement import (
    MAX_CATEGORY_COUNT,
    MIN_VALUE_COUNT,
    Disentanglement,
    measure_disentanglement,
)
from aecore.training.snapshot import Snapshot
from aeui.panels.base import (
    EMPTY_MARKUP,
    PanelContext,
    PanelOutput,
    cache_per_object,
    has_image_data,
    register_panel,
)
from aeui.panels.dictionary.directions import describe_direction
from aeui.panels.markup import render_example_select, render_sheet, render_tag
from aeui.panels.style import (
    CODE_COLOUR,
    create_axis,
    create_figure,
    create_opacity_scale,
    encode_array,
    escape_plotly_text,
    format_dimension,
)

MAX_COLUMN_COUNT = 12
MIN_FOUND_GAP = 0.15  # with a smaller gap, a factor has no dimension of its own
SATURATED_SHARE = 0.75  # the end of the colour scale, which is the same for every run and step
TRAVERSAL_QUANTILES = torch.linspace(0.03, 0.97, 7)

NO_FACTORS_PLACEHOLDER = PanelOutput(
    "This needs something known about each example. Choose the shapes data, or data with a label "
    f'or "colour only" columns: numbers, or up to {MAX_CATEGORY_COUNT} categories, on at least '
    f"{MIN_VALUE_COUNT} test examples."
)

get_disentanglement = cache_per_object(measure_disentanglement)


def seeks_factors(snapshot: Snapshot) -> bool:
    """True for a disentangled run, and for any dense VAE on data with several known factors."""
    config = snapshot.config
    is_comparable = config.variational and config.layers != "spatial"
    return config.disentangle or (is_comparable and len(snapshot.data.factors) > 1)


@register_panel("factors", "Factors by dimension", applies=seeks_factors)
def render_factors(context: PanelContext) -> PanelOutput:
    result = get_disentanglement(context.snapshot)
    if not result.factor_names:
        return NO_FACTORS_PLACEHOLDER
    information = result.information
    column_count = min(information.shape[1], MAX_COLUMN_COUNT)
    dimensions = information.amax(0).topk(column_count).indices.sort().values
    percentages = 100 * information[:, dimensions]
    names = [escape_plotly_text(name) for name in result.factor_names]
    trace = {
        "type": "heatmap",
        "z": encode_array(percentages),
        "x": [format_dimension(index) for index in dimensions.tolist()],
        "text": [[f"{p:.0f}" if p >= 5 else "" for p in row] for row in percentages.tolist()],
        "texttemplate": "%{text}",
        "hovertemplate": "%{x}: %{z:.0f}%<extra></extra>",
        "colorscale": create_opacity_scale(CODE_COLOUR, 0.06),
        "zmin": 0,
        "zmax": 100 * SATURATED_SHARE,
        "showscale": False,
        "xgap": 2,
        "ygap": 2,
        "meta": {"usesThemeTextColour": True},
    }
    plain = {"showgrid": False, "zeroline": False, "fixedrange": True}
    x_axis = create_axis("", type="category", tickangle=0, **plain)
    ticks = {"tickvals": list(range(len(names))), "ticktext": names}  # names need not be unique
    y_axis = create_axis("", autorange="reversed", **ticks, **plain)
    figure = create_figure([trace], x_axis, y_axis, showlegend=False, margin={"t": 4, "b": 24})
    subject = "each factor's" if context.data.factors else "each known column's"
    note = f"Mutual information, as % of {subject} entropy. Gap: {result.gap:.2f}."
    if column_count < information.shape[1]:
        note += f" The best {column_count} of {information.shape[1]:,} dimensions."
    return PanelOutput(note, figure)


@register_panel(
    "factor-traversals",
    "Each factor's best dimension",
    applies=seeks_factors,
    input_names=("example_index",),
)
def render_factor_traversals(context: PanelContext) -> PanelOutput:
    snapshot, data, example_index = context.snapshot, context.data, context.inputs.example_index
    result = get_disentanglement(snapshot)
    if not result.factor_names:
        return NO_FACTORS_PLACEHOLDER
    dimensions = result.information.argmax(1)
    probe_index = int(data.showcase[example_index % len(data.showcase)])
    traversals = decode_traversals(snapshot, probe_index, dimensions)
    rows = (_render_row(snapshot, result, row, x) for row, x in enumerate(traversals))
    total = render_tag("p", "Mutual information gap ", render_tag("b", f"{result.gap:.2f}"))
    note = (
        "A gap is the best dimension's information minus the second best's. "
        f"Under {MIN_FOUND_GAP}, the factor is not found."
    )
    controls = EMPTY_MARKUP
    if has_image_data(snapshot):
        controls = render_example_select("From", "example_index", data, example_index)
    html = render_tag("div", *rows, total, class_="factor-traversals")
    return PanelOutput(note, html=html, controls=controls)


def decode_traversals(snapshot: Snapshot, probe_index: int, dimensions: Tensor) -> Tensor:
    """Move each of `dimensions` of a code through its quantiles: [dimensions, steps, features]."""
    codes = snapshot.codes[probe_index].repeat(len(dimensions), len(TRAVERSAL_QUANTILES), 1)
    quantiles = snapshot.codes[:, dimensions].quantile(TRAVERSAL_QUANTILES, dim=0)
    codes[torch.arange(len(dimensions)), :, dimensions] = quantiles.T
    labels = snapshot.data.probe_labels
    label = None if labels is None else labels[probe_index][None]
    return snapshot.decode(codes.flatten(0, 1), label).unflatten(0, codes.shape[:2])


def _render_row(snapshot: Snapshot, result: Disentanglement, row: int, outputs: Tensor) -> Markup:
    name, gap, schema = result.factor_names[row], result.gaps[row].item(), snapshot.data.schema
    dimension = format_dimension(int(result.information[row].argmax()))
    verdict = dimension if gap >= MIN_FOUND_GAP else "not found"
    label = render_tag("span", render_tag("span", name, title=name), render_tag("small", verdict))
    if has_image_data(snapshot):
        content = render_sheet(outputs, schema, len(outputs), f"Decoded along {dimension}")
    else:
        content = render_tag("small", describe_direction(outputs[-1] - outputs[0], schema))
    meter = render_tag("progress", value=f"{gap:.2f}", max=1, aria_label=f"The gap of {name}")
    return render_tag("div", label, content, render_tag("span", f"{gap:.2f}", meter))
