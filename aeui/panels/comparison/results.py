"""The results of several runs: similarity of their codes, measures, settings and error curves."""

from collections.abc import Sequence

from markupsafe import Markup

from aecore.analysis.alignment import NEIGHBOUR_COUNT, compare
from aecore.analysis.quality import MEASURE_LABELS
from aecore.config.settings import SETTINGS, format_setting
from aeui.panels.base import PanelContext, PanelOutput, RunView, register_panel
from aeui.panels.comparison.caveats import list_caveats, list_steered_settings
from aeui.panels.comparison.ranking import MEASURE_SIGNS, measure_seed_noise, rank_runs
from aeui.panels.comparison.spaces import (
    cache_per_pair,
    get_measures,
    get_space,
    is_decodable,
    is_trained,
)
from aeui.panels.markup import join_markup, render_table, render_tag
from aeui.panels.style import (
    RUN_COLOURS,
    RUN_DASHES,
    create_axis,
    create_figure,
    create_line_trace,
    format_number,
)
from aeui.panels.training.changes import format_setting_history, list_setting_history
from aeui.panels.training.curves import (
    create_pca_error_traces,
    get_final_epoch,
    get_test_series,
    select_axis_scale,
)

MISSING_VALUE = "–"
SIMILARITY_LABELS = {
    "cka": "Linear CKA",
    "neighbour_overlap": "Neighbour overlap",
    "procrustes_error": "Procrustes error",
}
MEASURE_DESCRIPTIONS = {
    "cka": "How alike the examples' inner products are in the two codes, from 0 to 1.",
    "neighbour_overlap": "The share of an example's nearest neighbours that both codes agree on.",
    "procrustes_error": "What still differs after the best turn, mirror and scaling, from 0 to 1.",
    "knn_accuracy": "How often an example's nearest others in the code share its class.",
    "trustworthiness": "1 if neighbours in the code are neighbours in the data too.",
    "sparsity": "0 if all units are equally active, 1 if only one is.",
    "kl": "How far each example's posterior is from the prior.",
    "active_units": "The dimensions of the code that vary from example to example.",
    "mig": "1 if each of the data's factors is held by one dimension alone, 0 if two share it.",
    "recovered_share": "The share of the data's true features that a unit's direction matches.",
    "bits": "What it takes to store one example's tokens.",
    "used_codes": "How many of the codebook's vectors some test example chooses.",
}

_compare_spaces = cache_per_pair(lambda first, second: compare(first.codes, second.codes))


def _render_measure_label(name: str, label: str) -> Markup | str:
    description = MEASURE_DESCRIPTIONS.get(name)
    return render_tag("abbr", label, title=description, tabindex=0) if description else label


@register_panel("similarity", "How alike the spaces are")
def render_similarity(context: PanelContext) -> PanelOutput:
    reference, *others = context.runs
    comparisons = [_compare_spaces(get_space(reference), get_space(run)) for run in others]
    rows = [
        [_render_measure_label(name, label), *(f"{getattr(c, name):z.3f}" for c in comparisons)]
        for name, label in SIMILARITY_LABELS.items()
    ]
    note = (
        f"Each against {reference.name}, on the whole codes. Identical geometry scores 1, 1 and "
        f"0. Overlap counts each example's {NEIGHBOUR_COUNT} nearest neighbours."
    )
    header = ["", *(run.name for run in others)]
    return PanelOutput(note, html=render_table(header, rows, "Similarity"))


def _format_effective_settings(run: RunView) -> dict[str, str]:
    """Return the text of each setting by name. That of a steered setting lists its values."""
    config, schema = run.snapshot.config, run.snapshot.data.schema
    names = config.list_effective_settings(schema) if is_trained(run) else ["latent"]
    texts = {name: format_setting(getattr(config, name)) for name in names}
    if len(shape := run.snapshot.network.shapes[-1]) > 1:  # `latent` counts only the channels
        texts["latent"] = f"{run.snapshot.code_size} ({'×'.join(map(str, shape))})"
    if not is_decodable(run):
        texts["latent"] = str(get_space(run).size)
    for name in list_steered_settings(run.snapshot):
        texts[name] = format_setting_history(list_setting_history(run.snapshot, name))
    return texts


def _render_measure_row(runs: Sequence[RunView], name: str) -> list[Markup | str]:
    ranking, cells = rank_runs(runs, name), list[Markup | str]()
    for index, run in enumerate(runs):
        value = get_measures(run).get(name)
        parts: list[Markup | str] = [MISSING_VALUE if value is None else format_number(value)]
        if ranking and index in ranking.best_indices:
            parts = [render_tag("strong", *parts, class_="best", title="The best in this row.")]
        if ranking and index in ranking.indices_within_noise:
            parts.append(render_tag("small", "within seed noise"))
        elif value is not None and (noise := measure_seed_noise(run, runs, name)):
            text = f"{noise.seed_count} seeds span {format_number(noise.range)}"
            parts.append(render_tag("small", text))
        cells.append(join_markup(parts))
    label = _render_measure_label(name, MEASURE_LABELS[name])
    arrow = {1: " ↑", -1: " ↓"}.get(MEASURE_SIGNS.get(name, 0), "")
    return [join_markup([label, arrow]), *cells]


@register_panel("measures", "Results, and the settings that differ")
def render_measures(context: PanelContext) -> PanelOutput:
    runs = context.runs
    measure_names = {name for run in runs for name in get_measures(run)}
    rows = [_render_measure_row(runs, name) for name in MEASURE_LABELS if name in measure_names]
    run_settings = [_format_effective_settings(run) for run in runs]
    steered_names = {name for run in runs for name in list_steered_settings(run.snapshot)}
    for name, setting in SETTINGS.items():
        texts = {settings[name] for settings in run_settings if name in settings}
        if len(texts) > 1 or name in steered_names:
            cells = (settings.get(name, MISSING_VALUE) for settings in run_settings)
            rows.append([render_tag("i", setting.label), *cells])
    example_count = len(context.data.probe)
    note = f"Each is measured in the same way, on the same {example_count:,} test examples."
    if not any(measure_seed_noise(run, runs, "trustworthiness") for run in runs):
        note += " Seed noise is not measured, since no run is repeated with another seed."
    for run in runs:
        if caveats := list_caveats(run):
            note += f" {run.name}: {', '.join(caveats)}."
    return PanelOutput(note, html=render_table(["", *(run.name for run in runs)], rows, "Measures"))


@register_panel("curves", "Test error")
def render_error_curves(context: PanelContext) -> PanelOutput:
    named_runs = zip(context.run_names, context.runs, strict=True)
    runs = [(name, run.snapshot) for name, run in named_runs if is_trained(run)]
    traces = [
        create_line_trace(name, *get_test_series(snapshot, "error"), colour, dash)
        for (name, snapshot), colour, dash in zip(runs, RUN_COLOURS, RUN_DASHES, strict=False)
    ]
    final_epoch = max(get_final_epoch(snapshot) for _, snapshot in runs)
    snapshots_by_code_size = {snapshot.code_size: snapshot for _, snapshot in runs}
    for snapshot in snapshots_by_code_size.values():
        traces += create_pca_error_traces(snapshot, final_epoch)
    y_axis = create_axis("squared error", **select_axis_scale(traces))
    figure = create_figure(traces, "epoch", y_axis, hovermode="x")
    return PanelOutput("On clean test examples, whatever each run's own loss is.", figure)
