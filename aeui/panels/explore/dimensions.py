"""What each code dimension means: its correlations, and the examples at its two ends."""

from typing import NamedTuple

import numpy as np
from markupsafe import Markup
from PIL import ImageColor
from torch import Tensor

from aecore.analysis.associations import Term, compute_correlations, list_terms
from aecore.training.snapshot import Snapshot
from aeui.panels.base import (
    EMPTY_MARKUP,
    PanelContext,
    PanelOutput,
    cache_per_object,
    has_image_data,
    register_panel,
)
from aeui.panels.explore.examples import render_example_list
from aeui.panels.latent.axes import get_layer_symbol
from aeui.panels.latent.examples import get_codes
from aeui.panels.markup import render_image, render_select, render_table, render_tag
from aeui.panels.pictures import tile_images
from aeui.panels.style import DIVERGING_SCALE, format_dimension

DIMENSIONS_PER_PAGE = 8
MAX_TERM_COUNT = 24
END_EXAMPLE_COUNT = 3

_SCALE_RGB = np.array([ImageColor.getrgb(colour) for colour in DIVERGING_SCALE])


class DimensionSummary(NamedTuple):
    """Each tensor has one row for each of `dimensions`."""

    dimensions: list[int]
    correlations: Tensor  # with the columns that `list_terms` describes
    highest: Tensor  # example indices, the most extreme first
    lowest: Tensor
    is_constant: Tensor


@cache_per_object
def summarise_dimensions(snapshot: Snapshot, page: int) -> DimensionSummary:
    """Pages are in the order of decreasing variance on the probe, and sorted within themselves."""
    order = snapshot.codes.var(0, correction=0).argsort(descending=True, stable=True)
    dimensions = order.split(DIMENSIONS_PER_PAGE)[page].sort().values
    values = get_codes(snapshot, "all").map_codes(lambda codes: codes[:, dimensions])
    count = min(END_EXAMPLE_COUNT, len(values))
    highest, lowest = values.topk(count, 0), values.topk(count, 0, largest=False)
    return DimensionSummary(
        dimensions.tolist(),
        compute_correlations(snapshot.data, values),
        highest.indices.T,
        lowest.indices.T,
        highest.values[0] == lowest.values[0],
    )


@register_panel(
    "dimensions", "What each dimension means", input_names=("dimension_page", "selected_example")
)
def render_dimensions(context: PanelContext) -> PanelOutput:
    snapshot, size = context.snapshot, context.snapshot.codes.shape[1]
    pages = {
        page: f"{start + 1}–{min(start + DIMENSIONS_PER_PAGE, size)} of {size}"
        for page, start in enumerate(range(0, size, DIMENSIONS_PER_PAGE))
    }
    page = context.inputs.dimension_page if context.inputs.dimension_page in pages else 0
    summary, terms = summarise_dimensions(snapshot, page), list_terms(context.data)
    names = [format_dimension(d, get_layer_symbol(snapshot, 0)) for d in summary.dimensions]
    columns = select_terms(terms, summary.correlations)
    parts = [_render_heat_map(names, terms, summary.correlations, columns)] if columns else []
    ends = _render_ends(context, names, summary, summary.correlations[:, len(terms) :])
    parts.insert(0 if has_image_data(snapshot) else len(parts), ends)
    note = "Correlation over all examples: orange rises with the dimension, blue falls."
    if len(columns) < (term_count := sum(term.variable.kind != "split" for term in terms)):
        note += f" The {len(columns)} strongest of {term_count:,} columns."
    controls = EMPTY_MARKUP
    if len(pages) > 1:
        help = "The dimensions that vary most come first."
        controls = render_select("", "dimension_page", pages, page, help, "Dimensions by variance")
    html = render_tag("div", *parts, class_="scroll dimensions")
    return PanelOutput(note, html=html, controls=controls)


def select_terms(terms: list[Term], correlations: Tensor) -> list[int]:
    """Return indices into `terms`: each dimension's strongest, then its second, and so on."""
    candidates = [index for index, term in enumerate(terms) if term.variable.kind != "split"]
    if not candidates:
        return []
    strengths = correlations[:, candidates].abs()
    ranks = strengths.argsort(dim=1, descending=True, stable=True).argsort(dim=1)
    order = (ranks - 0.5 * strengths).amin(0).argsort(stable=True)
    return [candidates[index] for index in order[:MAX_TERM_COUNT].tolist()]


def _render_heat_map(
    names: list[str], terms: list[Term], correlations: Tensor, columns: list[int]
) -> Markup:
    rows = (
        [
            render_tag("span", terms[column].name, title=terms[column].name),
            *map(_render_cell, correlations[:, column].tolist()),
        ]
        for column in columns
    )
    table = render_table(["", *names], rows, "Correlations of the dimensions with the columns")
    return render_tag("div", table, class_="heat-map")


def _render_cell(correlation: float) -> Markup:
    stops = np.linspace(-1, 1, len(_SCALE_RGB))
    red, green, blue = (round(np.interp(correlation, stops, values)) for values in _SCALE_RGB.T)
    luminance = (np.array([red, green, blue]) / 255) ** 2.2 @ (0.2126, 0.7152, 0.0722)
    text_colour = "#fff" if luminance < 0.178 else "#000"  # whichever has the higher contrast
    style = f"background:rgb({red},{green},{blue});color:{text_colour}"
    return render_tag("span", f"{correlation:z.2f}", style=style)


def _render_ends(
    context: PanelContext, names: list[str], summary: DimensionSummary, pixel_correlations: Tensor
) -> Markup:
    data, selected, rows = context.data, context.inputs.selected_example, []
    for row, name in enumerate(names):
        cells = [
            render_example_list(data, indices[row].tolist(), selected)
            for indices in (summary.lowest, summary.highest)
        ]
        if summary.is_constant[row]:
            cells = [render_tag("small", "constant")] * 2
        if has_image_data(context.snapshot):
            levels = 0.5 + pixel_correlations[row].view(1, *data.schema.shape).mean(1, True) / 2
            alt = f"The correlation of {name} with each pixel"
            image = tile_images(levels.float(), 1, "signed")
            cells.insert(0, render_image(image, alt, class_="example", title=alt))
        rows.append([name, *cells])
    header = ["", *["pixels"] * has_image_data(context.snapshot), "lowest", "highest"]
    table = render_table(header, rows, "The examples at each dimension's ends")
    return render_tag("div", table, class_="dimension-ends")
