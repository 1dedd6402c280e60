"""The pathwise and the score-function estimates of one gradient, with their variances."""

from math import sqrt

import torch
from torch import Tensor

from aecore.analysis.gradients import GradientEstimates, estimate_gradients
from aecore.training.snapshot import Snapshot
from aeui.panels.base import (
    Figure,
    PanelContext,
    PanelOutput,
    cache_per_object,
    is_variational,
    register_panel,
)
from aeui.panels.markup import get_showcase_example, render_select, render_table
from aeui.panels.style import (
    REFERENCE_COLOUR,
    RUN_COLOURS,
    create_axis,
    create_figure,
    encode_array,
    format_dimension,
    format_quantity,
)
from aeui.panels.variational.kl import PRETRAINING_PLACEHOLDER

EXAMPLE_INDEX = 4  # in the showcase
SAMPLE_COUNT, DRAWN_SAMPLE_COUNT = 1000, 250
ESTIMATOR_NAMES = ("pathwise", "score, centred", "score function")
ESTIMATOR_COLOURS = (RUN_COLOURS[0], RUN_COLOURS[3], RUN_COLOURS[1])
SCALE_INPUT = "estimator_scale"  # in Inputs.control_values: the estimator that the axis covers


@cache_per_object
def get_gradient_estimates(snapshot: Snapshot) -> GradientEstimates:
    x = get_showcase_example(snapshot.data, EXAMPLE_INDEX)
    return estimate_gradients(snapshot, x, SAMPLE_COUNT)


@register_panel(
    "estimators",
    "One gradient, estimated three ways",
    applies=is_variational,
    input_names=("control_values",),
)
def render_estimators(context: PanelContext) -> PanelOutput:
    if not context.snapshot.variational:
        return PRETRAINING_PLACEHOLDER
    estimates = get_gradient_estimates(context.snapshot)
    series = estimates.pathwise, estimates.centred_score, estimates.score
    options = dict(enumerate(ESTIMATOR_NAMES))
    scale_index = int(context.inputs.control_values.get(SCALE_INPUT, -1))
    scale_index = scale_index if scale_index in options else len(options) - 1
    help = "The estimator whose spread the axis covers."
    select = render_select("Zoom to", f"control_values.{SCALE_INPUT}", options, scale_index, help)
    rows = map(_format_row, ESTIMATOR_NAMES, series, strict=True)
    table = render_table(["", "mean ± standard error", "variance"], rows, "The estimators")
    reference = "No exact gradient: quadrature needs a code of 1 or 2."
    if estimates.exact is not None:
        reference = (
            f"Dashed: the exact gradient, {format_quantity(estimates.exact)}, by quadrature."
        )
    note = f"{SAMPLE_COUNT:,} samples for one example; {DRAWN_SAMPLE_COUNT} are drawn. {reference}"
    figure = _create_strip_figure(estimates, series, series[scale_index])
    return PanelOutput(note, figure, html=table, controls=select)


def _format_row(name: str, values: Tensor) -> list[str]:
    mean, variance = values.mean().item(), values.var().item()
    standard_error = format_quantity(float(f"{sqrt(variance / len(values)):.2g}"))
    return [name, f"{format_quantity(mean)} ± {standard_error}", format_quantity(variance)]


def _create_strip_figure(
    estimates: GradientEstimates, series: tuple[Tensor, ...], scale_values: Tensor
) -> Figure:
    """One strip for each estimator, on a shared axis that covers `scale_values`."""
    offsets = torch.linspace(-0.32, 0.32, DRAWN_SAMPLE_COUNT)
    traces = [
        {
            "type": "scatter",
            "mode": "markers",
            "name": ESTIMATOR_NAMES[row],
            "x": encode_array(values[:DRAWN_SAMPLE_COUNT]),
            "y": encode_array(row + offsets),
            "marker": {"color": ESTIMATOR_COLOURS[row], "size": 5, "opacity": 0.7},
            "hoverinfo": "x",
        }
        for row, values in enumerate(series)
    ]
    shapes = []
    if estimates.exact is not None:
        line = {"color": REFERENCE_COLOUR, "dash": "dash", "width": 2}
        ends = {"x0": estimates.exact, "x1": estimates.exact, "y0": 0, "y1": 1, "yref": "paper"}
        shapes.append({"type": "line", "line": line, "layer": "below", **ends})
    centre, radius = estimates.pathwise.mean().item(), max(3.5 * scale_values.std().item(), 1e-6)
    title = (
        f"∂(reconstruction loss) / ∂{format_dimension(estimates.dimension, 'μ')}, from one sample"
    )
    x_axis = create_axis(title, range=[centre - radius, centre + radius], zeroline=False)
    y_axis = create_axis(
        " ", tickvals=list(range(len(series))), ticktext=ESTIMATOR_NAMES,
        range=[len(series) - 0.5, -0.5], fixedrange=True, showgrid=False, zeroline=False,
    )  # fmt: skip
    return create_figure(traces, x_axis, y_axis, shapes=shapes, showlegend=False)
