"""`plot`: selects a panel, validates its arguments and renders it."""

import time
from collections.abc import Sequence
from dataclasses import replace
from difflib import get_close_matches
from typing import Any

import numpy as np
import plotly.graph_objects as go

import aeui.lessons.catalogue  # noqa: F401 (it registers every panel)
from aecore.errors import LabError
from aecore.run import Run
from aecore.training.snapshot import Snapshot
from aeui.notebook.figure import convert_figure
from aeui.notebook.html_panel import HtmlPanel
from aeui.notebook.options import create_inputs
from aeui.panels.base import PANELS, Panel, PanelContext, PanelOutput, RunView
from aeui.panels.latent.colours import group_points
from aeui.panels.latent.drawn_points import get_drawn_points
from aeui.panels.style import RUN_COLOURS, escape_plotly_text

# Controls, overlays, and panels whose subject is not a run.
PAGE_ONLY_PANELS = frozenset({
    "messages", "latent-options", "compare-options", "explore-views", "drawing", "unit", "linked",
    "map-backdrop", "map-marks", "map-labels", "map-highlight", "group", "search",
    "anomaly-remarks", "sweep-grid", "sweep-plot", "sweep-progress",
    "sweep-scrubber", "sweep-frame", "sweep-inputs",
    "selected", "t-sne-placeholder", "umap-placeholder",
})  # fmt: skip
COMPARISON_PANELS = frozenset(  # need two runs
    {"aligned", "changed", "morph", "regrouped", "similarity", "verdict"}
)
POLL_INTERVAL_SECONDS = 0.1


def plot(
    run: Run | Snapshot | Sequence[Run | Snapshot], panel: str = "latent", **options: Any
) -> go.Figure | HtmlPanel:
    """Return one of the app's panels: a Plotly figure if it is one, and otherwise HTML.

    `run` may be a snapshot from `run.at(step)`, or a list of runs on the same data, for the panels
    that compare runs. `options` are the panel's controls, such as colour_by="error" for "latent".
    """
    views = _create_run_views(run if isinstance(run, list | tuple) else [run])
    selected = _select_panel(panel, views)
    context = PanelContext(views, live=False, is_in_explore=True)
    context = replace(context, inputs=create_inputs(selected, options, context))
    output = _render_when_ready(selected, context)
    if output.figure is None:
        return HtmlPanel(selected, output)
    if panel != "latent":
        return convert_figure(selected.title, output)
    backdrop = PANELS["map-backdrop"].render(context)
    figure = convert_figure(selected.title, output._replace(regions=backdrop.regions))
    _add_example_names(figure, context)
    return figure


def _add_example_names(figure: go.Figure, context: PanelContext) -> None:
    """Give each point of the latent map its example's name as a tooltip."""
    drawn = get_drawn_points(context)
    indices, groups = drawn.example_indices, group_points(drawn.colour_variable, len(drawn.rows))
    for trace, group in zip(figure.data, groups, strict=True):
        names = map(context.data.get_example_name, indices[group.rows].tolist())
        trace.hovertext = np.array([escape_plotly_text(name) for name in names], dtype=object)


def _create_run_views(runs: Sequence[object]) -> tuple[RunView, ...]:
    if not 1 <= len(runs) <= len(RUN_COLOURS):
        raise LabError(f"Expected 1 to {len(RUN_COLOURS)} runs, not {len(runs)}.")
    views = []
    for number, run in enumerate(runs, 1):
        name = f"run {number}" if len(runs) > 1 else "this run"
        if isinstance(run, Run):
            views.append(
                RunView(run.snapshot, name, "finished", run.step, run.seconds, run.failure)
            )
        elif isinstance(run, Snapshot):
            views.append(RunView(run, name, latest_step=run.step))
        else:
            raise LabError(f"Expected a Run or a snapshot of one, not {type(run).__name__}.")
    if len({view.snapshot.data.schema.fingerprint for view in views}) > 1:
        raise LabError("Only runs on the same data can be plotted together.")
    return tuple(views)


def _select_panel(name: str, views: Sequence[RunView]) -> Panel:
    choices = sorted(
        panel.name
        for panel in PANELS.values()
        if panel.name not in PAGE_ONLY_PANELS
        and (len(views) > 1 or panel.name not in COMPARISON_PANELS)
        and all(panel.applies(view.snapshot) for view in views)
    )
    if name in choices:
        return PANELS[name]
    if name in COMPARISON_PANELS and len(views) == 1:
        cause = f"The panel {name!r} needs a list of two or more runs."
    elif name in PAGE_ONLY_PANELS:
        cause = f"The panel {name!r} works only on a page of the app."
    elif name in PANELS:
        cause = f"The panel {name!r} does not apply to this run."
    else:
        matches = get_close_matches(str(name), choices, 1)
        cause = f"There is no panel {name!r}" + "".join(f"; the nearest is {m!r}" for m in matches)
        cause += "."
    raise LabError(f"{cause} Choose from: {', '.join(choices)}.")


def _render_when_ready(panel: Panel, context: PanelContext) -> PanelOutput:
    """Wait for a background computation, such as t-SNE, in place of showing its placeholder."""
    while (output := panel.render(context)).pending:
        time.sleep(POLL_INTERVAL_SECONDS)
    return output
