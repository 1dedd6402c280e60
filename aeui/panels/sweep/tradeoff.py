"""A sweep's trade-off: as a plot with its frontier, and as a sentence."""

from collections.abc import Sequence
from typing import Any

from aecore.sweep.axes import describe_values
from aecore.sweep.tradeoff import CODE_SIZE, Point, find_frontier, is_within_seed_noise, list_points
from aeui.panels.base import Figure, PanelContext, PanelOutput, Trace, register_panel
from aeui.panels.markup import render_select
from aeui.panels.style import (
    CODE_COLOUR,
    RECONSTRUCTION_COLOUR,
    REFERENCE_COLOUR,
    RUN_COLOURS,
    create_axis,
    create_figure,
    create_line_trace,
    escape_plotly_text,
    format_number,
    format_quantity,
)
from aeui.panels.sweep.figure import create_sweep_figure
from aeui.panels.sweep.measures import SETTINGS_OPTION, Selection, select_cost, select_measure

MAX_LABELLED_POINTS = 8  # in a larger sweep, only the frontier has labels


def _list_points(context: PanelContext, measure: str, cost: str) -> list[Point]:
    record = context.subject.record
    cost_name = None if cost == SETTINGS_OPTION else cost
    return list_points(record.sweep, record.results.values(), measure, cost_name)


@register_panel(
    "sweep-plot",
    "The trade-off",
    is_volatile=True,
    input_names=("metric", "cost_metric", "control_values"),
)
def render_sweep_plot(context: PanelContext) -> PanelOutput:
    record, measure = context.subject.record, select_measure(context)
    cost = select_cost(context, measure.name)
    controls = render_select(
        "", "metric", measure.labels, measure.name, "What to plot, and tint by.", "Measure"
    )
    controls += render_select("against", "cost_metric", cost.labels, cost.name, "What it costs.")
    note = "One seed each. Add seeds to see what is chance."
    if record.sweep.seeds > 1:
        note = f"Mean ± standard deviation over {record.sweep.seeds} seeds."
    if cost.name == SETTINGS_OPTION:
        figure = create_sweep_figure(record.sweep, record.results.values(), measure.name)
        return PanelOutput(note, figure, controls=controls)
    points = _list_points(context, measure.name, cost.name)
    if not points:
        return PanelOutput("No combination has a result to plot.", controls=controls)
    scrubbed_index = context.inputs.control_values.get("combination")
    marks = tuple(
        (point.cost.mean, point.measure.mean, "scrubbed")
        for point in points
        if point.combination_index == scrubbed_index
    )
    figure = _create_tradeoff_figure(context, points, measure, cost)
    return PanelOutput(note, figure, controls=controls, marks=marks)


def _create_tradeoff_figure(
    context: PanelContext, points: list[Point], measure: Selection, cost: Selection
) -> Figure:
    frontier = find_frontier(points)
    others = [point for point in points if point not in frontier and not point.is_collapsed]
    dominated = [point for point in others if point.is_complete]
    incomplete = [point for point in others if not point.is_complete]
    collapsed = [point for point in points if point.is_collapsed]
    has_labels = len(points) <= MAX_LABELLED_POINTS
    traces = [
        _create_trace("frontier", frontier, cost, RECONSTRUCTION_COLOUR, "circle", True),
        _create_trace("dominated", dominated, cost, REFERENCE_COLOUR, "circle-open", has_labels),
        _create_trace("collapsed", collapsed, cost, CODE_COLOUR, "x", has_labels),
        _create_trace("seeds missing", incomplete, cost, RUN_COLOURS[0], "diamond", has_labels),
    ]
    traces[0] |= {"mode": "lines+markers+text", "line": {"color": RECONSTRUCTION_COLOUR}}
    traces = [trace for trace in traces if trace["x"]]
    if measure.name == "test_error":
        traces += _create_pca_traces(_list_points(context, "pca_error", cost.name), cost)
    x_axis = create_axis(cost.label)
    if cost.name == CODE_SIZE:
        sizes = sorted({point.cost.mean for point in points})
        x_axis |= {"type": "log", "tickvals": sizes, "ticktext": list(map(format_number, sizes))}
    return create_figure(traces, x_axis, measure.label, uirevision=f"{measure.name} {cost.name}")


def _create_trace(
    name: str, points: Sequence[Point], cost: Selection, colour: str, symbol: str, has_labels: bool
) -> Trace:
    def create_error_bars(spreads: list[float]) -> dict[str, Any]:
        style = {"color": colour, "thickness": 1.2, "width": 3}
        return {"type": "data", "array": spreads, "visible": any(spreads), **style}

    axis_setting = CODE_SIZE if cost.name == CODE_SIZE else None  # its values are the ticks
    labels = (
        ", ".join(value for key, value in point.values.items() if key != axis_setting)
        for point in points
    )
    return {
        "type": "scatter",
        "name": name,
        "mode": "markers+text" if has_labels else "markers",
        "x": [point.cost.mean for point in points],
        "y": [point.measure.mean for point in points],
        "error_x": create_error_bars([point.cost.spread for point in points]),
        "error_y": create_error_bars([point.measure.spread for point in points]),
        "marker": {"color": colour, "symbol": symbol, "size": 8},
        "text": list(map(escape_plotly_text, labels)),
        "textposition": "top right",
        "cliponaxis": False,
        "hovertext": [escape_plotly_text(describe_values(point.values)) for point in points],
        "hovertemplate": "%{hovertext}: %{y:.4g}<extra></extra>",
    }


def _create_pca_traces(points: list[Point], cost: Selection) -> list[Trace]:
    """PCA's error is a curve over code sizes, and a level where all runs have one code size."""
    pairs = sorted({(point.cost.mean, point.measure.mean) for point in points})
    is_level = len({format_number(error) for _, error in pairs}) == 1
    if not pairs or not (is_level or cost.name == CODE_SIZE):
        return []
    x, y = zip(*pairs, strict=True)
    return [create_line_trace("PCA", x, y, REFERENCE_COLOUR, "dash", 1.5)]


def describe_tradeoff(context: PanelContext) -> str:
    """Return one sentence on the combinations whose seeds have all finished, if there are two."""
    measure = select_measure(context)
    cost = select_cost(context, measure.name)
    points = [p for p in _list_points(context, measure.name, cost.name) if p.is_complete]
    frontier = find_frontier(points)
    if len(points) < 2 or not frontier:
        return ""
    cheapest, best = frontier[0], frontier[-1]
    healthy = [point for point in points if not point.is_collapsed]
    if cheapest is best:
        sentence = f"{measure.label} is best at {describe_values(best.values)}"
        sentence += f" ({format_quantity(best.measure.mean)})"
    else:
        is_ascending = cheapest.combination_index < best.combination_index
        if len(best.values) == 1:  # the end of the axis, such as no noise, is the baseline
            cheapest = healthy[0 if is_ascending else -1]
        start, end = (cheapest, best) if is_ascending else (best, cheapest)
        sentence = f"From {describe_values(start.values)} to {_abbreviate_values(end)}, "
        sentence += _describe_change(measure.label, start.measure.mean, end.measure.mean)
        if cost.name != CODE_SIZE:
            sentence += f" while {_describe_change(cost.label, start.cost.mean, end.cost.mean)}"
    ties = [p for p in healthy if p is not best and is_within_seed_noise(p.measure, best.measure)]
    if ties:
        tie = min(ties, key=lambda point: (point.cost.loss, point.measure.loss))
        sentence += f"; {_abbreviate_values(tie)} is within seed noise of the best"
    elif (measure.name, cost.name) == ("test_error", CODE_SIZE):
        sentence += _compare_with_pca(frontier, _list_points(context, "pca_error", CODE_SIZE))
    return f"{sentence}."


def _compare_with_pca(frontier: list[Point], pca_points: list[Point]) -> str:
    """Name the smallest code that beats PCA at the sweep's largest code size, if it is smaller."""
    if pca := max(pca_points, key=lambda point: point.cost.mean, default=None):
        for point in frontier:
            if point.cost.mean < pca.cost.mean and point.measure.mean < pca.measure.mean:
                return f"; a code of {point.cost.mean} already beats PCA with {pca.cost.mean}"
    return ""


def _abbreviate_values(point: Point) -> str:
    """The sentence has already named a sweep's only setting."""
    return (
        describe_values(point.values) if len(point.values) > 1 else "".join(point.values.values())
    )


def _describe_change(label: str, start: float, end: float) -> str:
    verb = "rises" if end > start else "falls"
    return f"{label} {verb} from {format_quantity(start)} to {format_quantity(end)}"
