"""A run against its baseline, usually the same network without pretraining."""

from math import ceil, floor, log10, sqrt

from aecore.training.snapshot import Snapshot
from aeui.panels.base import PanelContext, PanelOutput, get_last_network_stage, register_panel
from aeui.panels.style import (
    RUN_COLOURS,
    RUN_DASHES,
    create_axis,
    create_figure,
    create_line_trace,
    format_number,
)
from aeui.panels.training.curves import (
    create_epoch_figure,
    create_pca_error_traces,
    get_final_epoch,
    get_test_series,
    select_axis_scale,
)

ERROR_TOLERANCE = 0.02  # a smaller relative difference in error is attributed to chance
MIN_DIVISOR = 1e-30


def describe_training_method(snapshot: Snapshot) -> str:
    return "pretrained" if snapshot.config.pretrain else snapshot.plan.stages[0].name.lower()


def _list_compared_runs(context: PanelContext) -> list[tuple[str, Snapshot]]:
    """Return (name, snapshot) of the first run and its baselines.

    A baseline that differs only in noise_level is the control of another experiment, and is
    omitted.
    """
    config, runs = context.runs[0].snapshot.plan.config, []
    for index, snapshot in enumerate(run.snapshot for run in context.runs):
        if set(snapshot.plan.config.get_differences(config)) == {"noise_level"}:
            continue
        if context.subject_names_runs:
            runs.append((context.run_names[index], snapshot))
        else:
            runs.append((describe_training_method(snapshot), snapshot))
    return runs


@register_panel("race", "The test score")
def render_test_scores(context: PanelContext) -> PanelOutput:
    snapshot, runs = context.snapshot, _list_compared_runs(context)
    measure = "accuracy" if snapshot.config.classifier else "error"
    traces = [
        create_line_trace(name, *get_test_series(compared, measure), colour, dash)
        for (name, compared), colour, dash in zip(runs, RUN_COLOURS, RUN_DASHES, strict=False)
    ]
    if measure == "error":
        traces += create_pca_error_traces(snapshot)
        y_axis = create_axis("test squared error", **select_axis_scale(traces))
    else:
        y_axis = create_axis("test accuracy", tickformat=".0%", range=[0, 1.02])
    if context.subject_names_runs:  # a lesson states its own conclusion
        note = "Both take the same number of steps in all."
    else:
        note = _describe_outcome([compared for _, compared in runs], measure)
    final_epoch = max(get_final_epoch(run.snapshot) for run in context.runs)
    return PanelOutput(note, create_epoch_figure(snapshot, traces, y_axis, final_epoch))


def _describe_outcome(snapshots: list[Snapshot], measure: str) -> str:
    if len(snapshots) < 2:
        accuracy = snapshots[0].records[-1].test.get("accuracy")
        note = "The Pretraining page races it against random weights."
        return note if accuracy is None else f"{note} Test accuracy: {accuracy:.1%}."
    primary, baseline = snapshots[:2]
    if primary.plan.steps != baseline.plan.steps:
        return "The two have not had as many steps, so this is no fair race. Reset for one."
    if any(snapshot.step < snapshot.plan.steps for snapshot in snapshots):
        return "The same network and optimiser, with as many steps in all."
    score, baseline_score = primary.records[-1].test[measure], baseline.records[-1].test[measure]
    if measure == "accuracy":
        scores, improvement = f"{score:.1%} against {baseline_score:.1%}", score - baseline_score
        variance = max(baseline_score * (1 - baseline_score), 0.01)
        tolerance = sqrt(variance / len(primary.data.probe))  # one binomial standard error
    else:
        scores = f"an error of {format_number(score)} against {format_number(baseline_score)}"
        improvement, tolerance = baseline_score - score, ERROR_TOLERANCE * baseline_score
    scores += f" {describe_training_method(baseline)}"
    if improvement > tolerance:
        return f"Pretraining helped: {scores}."
    qualifier = ", or too little to tell" if improvement > 0 else ""
    return f"Pretraining did not help here{qualifier}: {scores}."


@register_panel("gradients", "Each layer's gradient")
def render_gradients(context: PanelContext) -> PanelOutput:
    if context.snapshot.network.depth == 1:
        return PanelOutput("Add hidden layers to see how much of the gradient reaches each.")
    traces, initial_ratios, exponents = [], [], [-1.0, 0.0]
    runs = _list_compared_runs(context)
    for (name, snapshot), colour, dash in zip(runs, RUN_COLOURS, RUN_DASHES, strict=False):
        # A record evaluated between recorded steps has no gradients.
        records = snapshot.get_stage_records(get_last_network_stage(snapshot))
        records = [record for record in records if record.gradients]
        if not records:
            continue
        for record, is_initial in [(records[0], True), (records[-1], False)]:
            # Ratios, because the magnitudes shrink with the loss at any depth.
            ratios = [size / max(record.gradients[-1], MIN_DIVISOR) for size in record.gradients]
            exponents += [log10(ratio) for ratio in ratios if ratio > 0]
            options = {
                "opacity": 1 if is_initial else 0.35,
                "text": record.gradients,
                "hovertemplate": f"step {record.step:,}: root mean square %{{text:.2e}}",
                "mode": "lines+markers",
                "showlegend": is_initial,
            }
            layers = list(range(1, len(ratios) + 1))
            traces.append(create_line_trace(name, layers, ratios, colour, dash) | options)
            if is_initial:
                initial_ratios.append(f"{format_number(ratios[0], zero_tolerance=0)} {name}")
    if not traces:
        return PanelOutput("Shown once all the layers train together.")
    if context.subject_names_runs:  # a lesson states its own conclusion
        note = "Bold: at the first step. Faint: the latest recorded."
    else:
        note = "Bold: the first step with every layer learning. Faint: the latest recorded. "
        note += f"The input layer's share at first: {', '.join(initial_ratios)}."
    y_range = [floor(min(exponents)) - 0.1, ceil(2 * max(exponents)) / 2 + 0.1]
    y_axis = create_axis("size, over the code layer's", type="log", dtick=1, range=y_range)
    x_axis = create_axis("layer, from the input", dtick=1)
    return PanelOutput(note, create_figure(traces, x_axis, y_axis))
