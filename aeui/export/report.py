"""A self-contained HTML report of a run or a comparison, which opens without a network."""

import re
from collections.abc import Sequence
from datetime import date

from markupsafe import Markup
from pydantic_core import to_json

from aecore.config.settings import SETTINGS, format_setting
from aecore.training.plan import MORE_EPOCHS
from aecore.training.replay import RERUN_NOTICE
from aecore.training.snapshot import Snapshot
from aeui.panels.base import PanelContext, RunView, render_panel_or_error
from aeui.panels.layout import Group, Layout, list_panel_keys, render_layout
from aeui.panels.markup import join_markup, render_table, render_tag
from aeui.panels.pages import build_comparison_layout, build_lab_tabs, build_report_overview
from aeui.panels.style import format_number
from aeui.panels.training.changes import ChangeBurst, list_change_bursts
from aeui.static_files import STATIC_DIRECTORY, read_plotly_source

REPORT_CSS = """
body { max-width: 1100px; margin: 2em auto; padding: 0 1em; }
.board :is(.controls, button:not(.token-grid > *)) { display: none; }
.board .token-grid > button { pointer-events: none; }
.board .notes { white-space: pre-wrap; overflow-wrap: anywhere; }
.board .scroll { max-height: none; }
.board .card > p { margin: 0.3em 0; }
.board input { pointer-events: none; }
"""
STARTUP_SCRIPT = """
const outputs = JSON.parse(document.getElementById("outputs").textContent);
for (const section of document.querySelectorAll("section[data-key]")) {
  const output = outputs[section.dataset.key];
  drawMarkup(section, output);
  if (output.figure) await drawFigure(section, output);
}
"""


def create_report(
    runs: Sequence[RunView], notes: str, is_comparison: bool, task: str = ""
) -> bytes:
    """Report each run at `snapshot.step`.

    Unless `is_comparison`, the report describes runs[0], and runs[1] is its baseline.
    """
    context = PanelContext(tuple(runs), live=False)
    reported_runs = runs if is_comparison else runs[:1]
    names = [run.name for run in reported_runs]
    if is_comparison:
        layout = build_comparison_layout(names, live=False)
    else:
        layout = _build_run_layout(context.snapshot)
    trained_runs = [run for run in reported_runs if run.snapshot.records]  # PCA has no records
    text_sections = join_markup(
        render_section(heading, render_tag("p", text, class_="notes"))
        for heading, text in {"Task": task, "Notes": notes}.items()
        if text
    )
    is_rerun = any(run.snapshot.is_rerun for run in runs)
    subtitle = describe_runs(trained_runs, is_rerun)
    summary = render_run_summary(trained_runs)
    return render_document(" · ".join(names), subtitle, text_sections, layout, context, summary)


def describe_runs(runs: Sequence[RunView], is_rerun: bool) -> str:
    description = f"Data: {runs[0].snapshot.data.schema.name}. {_describe_steps(runs)}"
    return description + f" {RERUN_NOTICE}" * is_rerun


def render_run_summary(runs: Sequence[RunView]) -> Markup:
    tables = _render_settings(runs), _render_results(runs), _render_changes(runs)
    return render_tag("div", *tables, class_="row")


def render_document(
    title: str,
    subtitle: str,
    before: Markup,
    layout: Layout,
    context: PanelContext,
    after: Markup,
    extra_css: str = "",
) -> bytes:
    """Return the HTML file: the panels of `layout`, between the sections `before` and `after`."""
    outputs = {
        str(key): render_panel_or_error(key, context)._asdict() for key in list_panel_keys(layout)
    }
    body = render_tag(
        "main",
        render_tag("h1", title),
        render_tag("p", f"Autoencoder Lab, {date.today():%d %B %Y}. {subtitle}"),
        render_tag("div", before, render_layout(layout), after, class_="layout"),
        class_="board",
    )
    # Inside a script element, only "<" can close the element or open a comment.
    outputs_json = to_json(outputs, inf_nan_mode="null").decode().replace("<", "\\u003c")
    modules = (
        (STATIC_DIRECTORY / name).read_text("utf-8")
        for name in ("plot_style.js", "highlight.js", "panel.js")
    )
    css = "".join(path.read_text("utf-8") for path in sorted(STATIC_DIRECTORY.glob("*.css")))
    script = re.sub(r"(?m)^import .*$", "", "".join(modules))  # they become one module
    return (
        '<!doctype html><html lang="en"><meta charset="utf-8"><link rel="icon" href="data:,">'
        f'<meta name="viewport" content="width=device-width">{render_tag("title", title)}'
        f"<style>{css}{extra_css}{REPORT_CSS}</style>{body}<script>{read_plotly_source().decode()}</script>"
        f'<script type="application/json" id="outputs">{outputs_json}</script>'
        f'<script type="module">{script}{STARTUP_SCRIPT}</script></html>'
    ).encode()


def _build_run_layout(snapshot: Snapshot) -> Layout:
    """Return the Lab's layout, with a row in place of each tab."""
    rows = (Group("row", tab.children) for tab in build_lab_tabs(snapshot).tabs)
    return (*build_report_overview(snapshot), *rows)


def _describe_steps(runs: Sequence[RunView]) -> str:
    steps = [f"step {run.snapshot.step:,} of {run.snapshot.plan.steps:,}" for run in runs]
    if len(set(steps)) == 1:
        return f"At {steps[0]}."
    return " ".join(f"{run.name}: {step}." for run, step in zip(runs, steps, strict=True))


def render_section(title: str, *content: Markup) -> Markup:
    header = render_tag("header", render_tag("h2", title))
    return render_tag("section", header, *content, class_="card")


def _render_run_table(
    title: str, runs: Sequence[RunView], columns: Sequence[dict[str, str]]
) -> Markup:
    """`columns` holds each run's cells, by row name."""
    row_names = dict.fromkeys(name for column in columns for name in column)
    rows = ([name, *(column.get(name, "–") for column in columns)] for name in row_names)
    return render_section(title, render_table(["", *(run.name for run in runs)], rows, title))


def _render_settings(runs: Sequence[RunView]) -> Markup:
    columns = []
    for run in runs:
        config = run.snapshot.plan.config
        names = config.list_effective_settings(run.snapshot.data.schema)
        columns.append({SETTINGS[n].label: format_setting(getattr(config, n)) for n in names})
    return _render_run_table("Settings at the start", runs, columns)


def _render_results(runs: Sequence[RunView]) -> Markup:
    columns = []
    for run in runs:
        values = run.snapshot.metrics | {"epochs": run.snapshot.epoch, "seconds": run.seconds}
        cells = {name.replace("_", " "): format_number(value) for name, value in values.items()}
        columns.append({"step": f"{run.snapshot.step:,}"} | cells)
    return _render_run_table("Results on the whole test split", runs, columns)


def _render_changes(runs: Sequence[RunView]) -> Markup:
    lines = [
        f"{run.name}, {_describe_change(burst)}"
        for run in runs
        for burst in list_change_bursts(run.snapshot)
    ]
    lines += [
        f"{run.name}: {run.failure}"
        for run in runs
        if run.failure and run.snapshot.step >= run.latest_step
    ]
    items = (render_tag("li", line) for line in lines or ["None."])
    return render_section("Changes along the way", render_tag("ul", *items))


def _describe_change(burst: ChangeBurst) -> str:
    steps = f"step {burst.last_step:,}"
    if burst.first_step < burst.last_step:
        steps = f"steps {burst.first_step:,} to {burst.last_step:,}"
    if burst.setting == MORE_EPOCHS:
        return f"{steps}: {burst.value:g} more epochs"
    return f"{steps}: {SETTINGS[burst.setting].label} to {burst.value:g}"
