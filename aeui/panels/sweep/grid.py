"""A sweep's progress, and its grid of thumbnails."""

from collections import Counter
from collections.abc import Sequence

from markupsafe import Markup

from aecore.config.settings import SETTINGS
from aecore.data.text import format_count
from aecore.sweep.axes import describe_values
from aecore.sweep.grid import Cell
from aecore.sweep.results import Summary, summarise
from aecore.sweep.tradeoff import compute_loss
from aeui.panels.base import PanelContext, PanelOutput, SweepView, has_decoder, register_panel
from aeui.panels.controls.messages import render_messages
from aeui.panels.markup import render_image, render_select, render_table, render_tag
from aeui.panels.pictures import rasterise_scatter
from aeui.panels.style import format_number
from aeui.panels.sweep.frames import get_frame, list_seed_cells
from aeui.panels.sweep.measures import select_measure
from aeui.panels.sweep.thumbnail import render_thumbnail
from aeui.panels.sweep.tradeoff import describe_tradeoff
from aeui.service.sweeps import SweepRecord

THUMBNAIL_LABELS = {
    "latent": "latent spaces",
    "reconstructions": "reconstructions",
    "filters": "filters",
}
MAX_DISPLAYED_ERRORS = 3
PLACEHOLDER = render_tag("span", class_="placeholder")


def get_seed_index(context: PanelContext) -> int:
    seed_count: int = context.subject.record.sweep.seeds
    return min(max(int(context.inputs.control_values.get("seed", 0)), 0), seed_count - 1)


def get_cell_state(record: SweepRecord, cell: Cell) -> str:
    """Return "collapsed", the result's status, or one of three states of an unfinished cell."""
    if result := record.results.get(cell.key):
        return "collapsed" if result.is_collapsed else result.status
    if not record.is_running:
        return "unfinished"
    return "training" if cell.key in record.runs else "waiting"


def _get_thumbnail(view: SweepView, cells: Sequence[Cell], index: int, kind: str) -> Markup:
    """A thumbnail is rendered again only when the cell's frame is."""
    key, frame = cells[index].key, get_frame(view, cells, index)
    if not frame:
        return PLACEHOLDER
    version, thumbnail = view.thumbnails.get((key, kind), (None, PLACEHOLDER))
    if version != frame.version:
        if kind == "latent":
            image = rasterise_scatter(frame.points, frame.labels)
            thumbnail = render_image(image, "", style=f"scale:{frame.scale:.2f}")
        elif snapshot := view.get_snapshot(frame.version[0]):
            if kind == "filters":
                thumbnail = render_image(render_thumbnail(snapshot, "filters"), "")
            elif has_decoder(snapshot):
                thumbnail = render_image(render_thumbnail(snapshot, "reconstructions"), "")
        view.thumbnails[key, kind] = frame.version, thumbnail
    return thumbnail


def _compute_tints(record: SweepRecord, metric: str) -> dict[str, float]:
    """Return, by cell key, 0 for the worst value of `metric` to 1 for the best."""
    losses = {
        key: compute_loss(metric, result.metrics[metric])
        for key, result in record.results.items()
        if result.status == "done" and metric in result.metrics and not result.is_collapsed
    }
    best, worst = min(losses.values(), default=0), max(losses.values(), default=0)
    return {key: (worst - loss) / ((worst - best) or 1) for key, loss in losses.items()}


def _describe_cell(view: SweepView, cell: Cell, metric: str, summary: Summary) -> str:
    record, state = view.record, get_cell_state(view.record, cell)
    result, run_id = record.results.get(cell.key), record.runs.get(cell.key)
    if not result and run_id and (snapshot := view.get_snapshot(run_id)):
        return f"{state} {snapshot.step / snapshot.plan.steps:.0%}"
    if state != "done" or not result or metric not in result.metrics:
        return state
    caption = format_number(result.metrics[metric])
    # This seed alone would misrepresent its combination.
    if summary.diverged or (summary.missing and not record.is_running):
        caption += f" ({summary.describe_shortfall()})"
    return caption


def _render_cells(context: PanelContext, metric: str) -> list[Markup]:
    view: SweepView = context.subject
    record, cells = view.record, list_seed_cells(view, get_seed_index(context))
    summaries = summarise(record.sweep, record.results.values(), metric)
    tints, buttons = _compute_tints(record, metric), []
    for index, (cell, summary) in enumerate(zip(cells, summaries, strict=True)):
        result, run_id = record.results.get(cell.key), record.runs.get(cell.key)
        caption = _describe_cell(view, cell, metric, summary)
        thumbnail = _get_thumbnail(view, cells, index, context.inputs.thumbnail_kind)
        button = render_tag(
            "button",
            render_tag("span", thumbnail, class_="picture"),
            render_tag("small", caption),
            class_="cell",
            style=f"--tint:{tints[cell.key]:.2f}" if cell.key in tints else None,
            data_open_run=run_id,
            data_combination=index,
            data_state=get_cell_state(record, cell),
            disabled=not run_id,
            title=(result and result.message) or "Open this run in the Lab.",
            aria_label=f"{describe_values(cell.values)}, seed {cell.seed}: {caption}",
        )
        buttons.append(button)
    return buttons


@register_panel(
    "sweep-grid",
    "The runs",
    is_volatile=True,
    input_names=("thumbnail_kind", "metric", "control_values"),
)
def render_sweep_grid(context: PanelContext) -> PanelOutput:
    record, measure = context.subject.record, select_measure(context)
    sweep, names = record.sweep, list(record.sweep.vary)
    cells = _render_cells(context, measure.name)
    column_values, row_labels = sweep.vary[names[-1]], [""]
    if len(names) > 1:
        row_labels = [describe_values({names[0]: value}) for value in sweep.vary[names[0]]]
    width = len(column_values)
    rows = [[label, *cells[i * width : (i + 1) * width]] for i, label in enumerate(row_labels)]
    help = "What each cell shows."
    controls = render_select(
        "Show", "thumbnail_kind", THUMBNAIL_LABELS, context.inputs.thumbnail_kind, help
    )
    if sweep.seeds > 1:
        seeds = {index: str(sweep.base.seed + index) for index in range(sweep.seeds)}
        help = "Which seed's runs to show, here and in the scrubber."
        seed_index = get_seed_index(context)
        controls += render_select("Seed", "control_values.seed", seeds, seed_index, help)
    errors = list(dict.fromkeys(r.message for r in record.results.values() if r.message))
    note = f"Under each: {measure.label}; a stronger tint is better. Click one to open it."
    table = render_table([SETTINGS[names[-1]].label, *column_values], rows, "The sweep's runs")
    return PanelOutput(
        " ".join([note, *errors[:MAX_DISPLAYED_ERRORS]]), html=table, controls=controls
    )


@register_panel("sweep-progress", "", is_volatile=True, input_names=("metric", "cost_metric"))
def render_sweep_progress(context: PanelContext) -> PanelOutput:
    """Once all runs have ended, their trade-off replaces the progress bar."""
    record = context.subject.record
    counts = Counter(result.status for result in record.results.values())
    run_count = len(record.cells) - counts["invalid"]
    summary = f"{counts['done']} of {format_count(run_count, 'run')} finished"
    summary += "".join(
        f", {counts[name]} {name}" for name in ("diverged", "failed") if counts[name]
    )
    if counts["invalid"]:
        summary += f"; {format_count(counts['invalid'], 'invalid cell')} skipped"
    ended_count = counts.total() - counts["invalid"]
    if ended_count == run_count:
        parts = [render_tag("p", describe_tradeoff(context), class_="finding")]
    else:
        label = "Cancel" if record.is_running else "Resume"
        command = {"data_command": "set_sweep_cancelled", "value": str(record.is_running).lower()}
        help = "Finished runs stay, and a cancelled sweep can be resumed."
        parts = [
            render_tag("button", label, **command, title=help),
            render_tag("progress", max=run_count, value=ended_count, aria_label="Runs ended"),
        ]
    toolbar = render_tag("div", *parts, render_tag("small", summary), class_="transport")
    return PanelOutput(html=toolbar + render_messages(context))
