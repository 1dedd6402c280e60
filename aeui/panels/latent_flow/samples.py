"""Samples from the flow, beside samples from a Gaussian that is fitted to the codes."""

from markupsafe import Markup
from torch import Tensor

from aecore.analysis.generation import (
    AGREEMENT_NEIGHBOUR_COUNT,
    Sampler,
    assess_sampler,
    draw_samples,
    measure_test_agreement,
)
from aecore.analysis.geometry import SAMPLE_COUNT
from aeui.panels.base import PanelContext, PanelOutput, cache_per_object, register_panel
from aeui.panels.latent_flow.stage import (
    describe_flow_start,
    get_training_codes,
    has_flow,
    has_flow_begun,
)
from aeui.panels.markup import render_sheet, render_table, render_tag
from aeui.panels.reconstruction.data_space import convert_to_data_space, create_data_space_figure
from aeui.panels.style import CODE_COLOUR, RUN_COLOURS, create_marker_trace, format_quantity

SAMPLER_NAMES: dict[Sampler, str] = {"gaussian": "Gaussian", "flow": "flow"}
SAMPLER_COLOURS: dict[Sampler, str] = {"gaussian": RUN_COLOURS[0], "flow": CODE_COLOUR}
DISPLAYED_COUNTS = {"images": 20, "table": 8, "points": 200}
SHEET_COLUMN_COUNT = 4

get_sampler_quality = cache_per_object(assess_sampler)
get_test_agreement = cache_per_object(measure_test_agreement)


def _decode_samples(context: PanelContext, sampler: Sampler) -> Tensor:
    snapshot, count = context.snapshot, DISPLAYED_COUNTS[context.data.schema.kind]
    return snapshot.decode(*draw_samples(snapshot, sampler, count, get_training_codes(snapshot)))


def _render_sheets(context: PanelContext, outputs: dict[Sampler, Tensor]) -> Markup:
    figures = []
    for sampler, name in SAMPLER_NAMES.items():
        title, content = f"From the {name}", render_tag("p", "not trained yet", class_="waiting")
        if sampler in outputs:
            content = render_sheet(outputs[sampler], context.data.schema, SHEET_COLUMN_COUNT, title)
        figures.append(render_tag("figure", render_tag("figcaption", title), content))
    return render_tag("div", *figures, class_="sample-sheets")


def _render_measures(context: PanelContext) -> Markup:
    """Measuring costs as much as many frames, so it waits until training rests."""
    names = ["in a hole", "class agreement"][: 1 + (context.data.train_labels is not None)]
    rows = [["…"] * (len(SAMPLER_NAMES) + 1)] * len(names)
    if has_flow_begun(context.snapshot) and not context.is_training:
        columns = [get_sampler_quality(context.snapshot, sampler) for sampler in SAMPLER_NAMES]
        holes = [*(each.hole_fraction for each in columns), columns[0].test_hole_fraction]
        agreements = [*(each.agreement for each in columns), get_test_agreement(context.data)]
        rows = [
            [format_quantity(v, as_percentage=True) for v in row] for row in (holes, agreements)
        ]
    named_rows = ([name, *row] for name, row in zip(names, rows, strict=False))
    return render_table(["", *SAMPLER_NAMES.values(), "real"], named_rows, "Measures of samples")


def _describe_measures(context: PanelContext) -> str:
    if not has_flow_begun(context.snapshot):
        return f"{describe_flow_start(context.snapshot)} The Gaussian is fitted to its codes."
    note = "Measured once training rests." if context.is_training else f"Of {SAMPLE_COUNT} samples."
    if context.data.train_labels is None:
        return f"{note} In a hole: farther from every training code than 95% of test codes are."
    return (
        f"{note} Agreement: the share of the {AGREEMENT_NEIGHBOUR_COUNT} nearest training "
        "examples that are of their commonest class."
    )


@register_panel("flow-samples", "Samples: Gaussian against flow", applies=has_flow)
def render_flow_samples(context: PanelContext) -> PanelOutput:
    samplers = [
        name for name in SAMPLER_NAMES if name != "flow" or has_flow_begun(context.snapshot)
    ]
    outputs = {sampler: _decode_samples(context, sampler) for sampler in samplers}
    note, measures = _describe_measures(context), _render_measures(context)
    if context.data.schema.kind != "points":
        html = render_tag("div", _render_sheets(context, outputs), measures, class_="flow-samples")
        return PanelOutput(note, html=html)
    traces = [
        create_marker_trace(
            SAMPLER_NAMES[sampler], convert_to_data_space(context, x), SAMPLER_COLOURS[sampler], 5
        )
        for sampler, x in outputs.items()
    ]
    return PanelOutput(note, create_data_space_figure(context, traces), measures)
