"""The train and test curves of each loss term."""

from aecore.training.objective import get_likelihood, get_term_weights
from aecore.training.snapshot import Snapshot
from aeui.panels.base import PanelContext, PanelOutput, Trace, count_kept_units, register_panel
from aeui.panels.style import (
    RECONSTRUCTION_COLOUR,
    REFERENCE_COLOUR,
    create_axis,
    create_line_trace,
    format_number,
    get_term_colour,
)
from aeui.panels.training.curves import (
    create_epoch_figure,
    create_pca_error_traces,
    get_test_series,
    get_train_series,
    select_axis_scale,
)
from aeui.panels.training.terms import get_current_values, get_term_label

MAX_AXIS_TITLE_LENGTH = 22  # characters that fit beside the Lab's plot; the legend has any label
LINE_WIDTHS = {"codebook": 5, "commitment": 1.5}  # their values are equal, so their curves coincide


def _list_recorded_terms(snapshot: Snapshot) -> list[str]:
    """Return the terms of every stage that has started, the data term of the first one first."""
    plan = snapshot.plan
    stages = (stage for stage in plan.stages if snapshot.get_stage_records(stage))
    weights = (get_term_weights(snapshot.network, stage, plan, stage.start) for stage in stages)
    return list(dict.fromkeys(term for stage_weights in weights for term in stage_weights))


def _create_previous_run_traces(context: PanelContext, axis_title: str) -> list[Trace]:
    """Return a faint curve of the run that this one replaced, if it has the same data."""
    previous = context.previous
    if not previous or previous.snapshot.data.schema.fingerprint != context.data.schema.fingerprint:
        return []
    term = _list_recorded_terms(previous.snapshot)[0]
    label = get_term_label(previous.snapshot, term)
    name = previous.name if label == axis_title else f"{previous.name} ({label})"
    series = get_test_series(previous.snapshot, term)
    return [create_line_trace(name, *series, REFERENCE_COLOUR, width=4, opacity=0.35)]


def _create_pca_comparison_traces(snapshot: Snapshot) -> list[Trace]:
    last_stage, traces = snapshot.plan.stages[-1], []
    if last_stage.supervised or get_likelihood(snapshot.network, last_stage) != "squared":
        return []
    # PCA's error is on clean inputs, so it needs a comparable curve if the loss is not.
    if any(record.test["error"] != record.test["reconstruction"] for record in snapshot.records):
        name, series = "on clean inputs", get_test_series(snapshot, "error")
        traces.append(create_line_trace(name, *series, RECONSTRUCTION_COLOUR, "dashdot", 1.5))
    if snapshot.config.quantised:  # as many real numbers hold far more than its tokens do
        return traces
    return traces + create_pca_error_traces(snapshot, size=count_kept_units(snapshot))


@register_panel("loss", "Loss, term by term", reads_previous=True)
def render_loss_curves(context: PanelContext) -> PanelOutput:
    snapshot = context.snapshot
    labels = {term: get_term_label(snapshot, term) for term in _list_recorded_terms(snapshot)}
    data_term, *other_terms = labels
    traces = _create_previous_run_traces(context, labels[data_term])
    for term, label in labels.items():
        options = {"legendgroup": term, "yaxis": "y" if term == data_term else "y2"}
        test, train = get_test_series(snapshot, term), get_train_series(snapshot, term)
        colour, train_name = get_term_colour(term), f"{label}, train"
        width = LINE_WIDTHS.get(term, 2.5)
        traces += [
            create_line_trace(label, *test, colour, width=width) | options,
            create_line_trace(train_name, *train, colour, "dot", 1.5, showlegend=False) | options,
        ]
    traces += _create_pca_comparison_traces(snapshot)
    left, right = ([t for t in traces if t.get("yaxis", "y") == axis] for axis in ("y", "y2"))
    y_title = labels[data_term] if len(labels[data_term]) <= MAX_AXIS_TITLE_LENGTH else data_term
    y_axis = create_axis(y_title, **select_axis_scale(left))
    figure = create_epoch_figure(snapshot, traces, y_axis)
    if other_terms:  # they often differ from the data term by a factor of 100
        title = labels[other_terms[0]] if len(other_terms) == 1 else "other terms"
        scale = select_axis_scale(right) if "sparsity" in labels else {"rangemode": "tozero"}
        overlay = {"overlaying": "y", "side": "right", "showgrid": False, "tickmode": "auto"}
        figure["layout"] |= {"yaxis2": create_axis(title, **overlay | scale), "margin": {"r": 48}}
    values = get_current_values(snapshot)
    summary = ", ".join(f"{labels[t]} {format_number(values[t])}" for t in labels if t in values)
    return PanelOutput(
        "Per example, before weighting. Solid: test. Dotted: train.",
        figure,
        alt=f"Loss curves. Latest on test data: {summary}.",
    )
