"""Sliders that morph between a sweep's cells. scrubber.js draws them, without a round trip.

Each cell's frame is a hidden panel of its own, so it is sent again only when that cell changes.
"""

import json

from markupsafe import Markup

from aecore.analysis.quality import get_measure_label
from aecore.config.settings import SETTINGS
from aecore.palette import CLASS_COLOURS
from aecore.sweep.axes import describe_values
from aecore.sweep.grid import Cell
from aecore.sweep.results import NOISY_ERROR
from aeui.panels.base import EMPTY_MARKUP, PanelContext, PanelOutput, register_panel
from aeui.panels.markup import render_tag
from aeui.panels.style import format_quantity
from aeui.panels.sweep.frames import get_frame, list_seed_cells
from aeui.panels.sweep.grid import get_cell_state, get_seed_index
from aeui.service.sweeps import SweepRecord

VIEWS = {
    "inputs": ("Inputs", "Test examples. A table is drawn on its first two principal components."),
    "latent": (
        "Latent map",
        "The test examples' codes, rotated to match the neighbouring runs. A larger code is "
        "projected on a plane, and a code of one number is drawn as a band.",
    ),
    "reconstructions": ("Reconstructions", "The outputs for the same inputs."),
    "samples": (
        "Samples",
        "Decoded draws from the prior. Without one, from a Gaussian with the codes' mean and "
        "spread.",
    ),
}
CAPTION_MEASURES = ("accuracy", "test_error", NOISY_ERROR, "kl", "knn_accuracy")
MAX_TICK_COUNT = 12


@register_panel("sweep-scrubber", "Scrub a setting")
def render_scrubber(context: PanelContext) -> PanelOutput:
    """The markup depends only on the sweep's definition, so no update interrupts a drag."""
    record = context.subject.record
    sliders = (_render_slider(name, values) for name, values in record.sweep.vary.items())
    figures = (
        render_tag(
            "figure",
            render_tag("canvas", data_view=name, role="img", aria_label=title),
            render_tag("figcaption", title, title=help),
        )
        for name, (title, help) in VIEWS.items()
    )
    scrubber = render_tag(
        "sweep-scrubber",
        render_tag("div", *sliders, class_="axes"),
        render_tag("div", *figures, class_="views"),
        render_tag("style"),
        data_sweep=record.id,
        data_colours=" ".join(CLASS_COLOURS),
    )
    tooltip = "Opens a copy, so that the sweep keeps its result."
    button = render_tag("button", "Open in the Lab", disabled=True, title=tooltip)
    return PanelOutput(html=scrubber, controls=render_tag("output") + button)


def _render_slider(name: str, values: tuple[str, ...]) -> Markup:
    label = SETTINGS[name].label
    slider = render_tag(
        "input", type="range", min=0, max=len(values) - 1, step="any", value=0, aria_label=label,
        disabled=len(values) == 1, data_values=json.dumps(values),
    )  # fmt: skip
    interval = -(-len(values) // MAX_TICK_COUNT)
    ticks = (render_tag("span", "" if i % interval else value) for i, value in enumerate(values))
    help = f"{SETTINGS[name].help} Between two values, the pictures blend their runs."
    track = render_tag("div", slider, render_tag("div", *ticks, class_="ticks", aria_hidden="true"))
    return render_tag("b", label, title=help) + track


@register_panel("sweep-frame", "", is_volatile=True, input_names=("control_values",))
def render_sweep_frame(context: PanelContext) -> PanelOutput:
    """`context.run_index` is the index of the combination."""
    view, index = context.subject, context.run_index
    cells = list_seed_cells(view, get_seed_index(context))
    cell, frame = cells[index], get_frame(view, cells, index)
    element = render_tag(
        "sweep-frame",
        frame.markup if frame else EMPTY_MARKUP,
        data_index=index,
        data_version=(view.record.id, frame and frame.version),
        data_run=view.record.runs.get(cell.key),
        data_caption=f"{describe_values(cell.values)}: {_describe_result(view.record, cell)}",
    )
    return PanelOutput(html=element)


@register_panel("sweep-inputs", "", is_volatile=True)
def render_sweep_inputs(context: PanelContext) -> PanelOutput:
    """It must follow the frames in the layout, because the first frame renders the inputs."""
    markup, sweep_id = context.subject.input_markup, context.subject.record.id
    version = sweep_id, bool(markup)
    element = render_tag("sweep-frame", markup, data_index="inputs", data_version=version)
    return PanelOutput(html=element)


def _describe_result(record: SweepRecord, cell: Cell) -> str:
    result, state = record.results.get(cell.key), get_cell_state(record, cell)
    if not result or result.status != "done":
        return state
    parts = [
        f"{get_measure_label(name)} {format_quantity(result.metrics[name])}"
        for name in CAPTION_MEASURES
        if name in result.metrics
    ]
    return " · ".join([state] * result.is_collapsed + parts)
