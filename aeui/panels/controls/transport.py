"""The transport bar: Train, Step, Reset, the pace, the timeline, Branch, Keep and Share."""

from functools import cache, lru_cache
from urllib.parse import urlencode

from markupsafe import Markup

from aecore.data import BUILT_IN
from aeui.links import format_link
from aeui.panels.base import ExperimentView, PanelContext, PanelOutput, register_panel
from aeui.panels.controls.messages import render_messages
from aeui.panels.markup import join_markup, render_tag

# By status: the label, the command and the tooltip.
PAUSE_BUTTON = ("Pause", "pause", "Stop for now. Nothing is lost.")
MAIN_BUTTONS = {
    "ready": ("Train", "play", "Start training. You can change settings as it goes."),
    "training": PAUSE_BUTTON,
    "waiting": PAUSE_BUTTON,
    "paused": ("Resume", "play", "Go on from the latest step."),
    "finished": ("Train more", "extend", "Add epochs to this run."),
    "failed": ("Train", "play", "Change a setting, or Reset, to try again."),
}
PACE_LABELS = {"slow": "slow", "watch": "watch", "full": "full speed"}


@register_panel("transport", "", is_volatile=True, applies=lambda snapshot: False)
def render_transport(context: PanelContext) -> PanelOutput:
    view = context.experiment
    assert view is not None
    branch_button = render_tag(
        "button", "Branch", data_command="branch", hidden=not view.is_rewound,
        title="Start a new run from this point.",
    )  # fmt: skip
    query = urlencode(format_link(view.link), safe=":,")
    are_epochs_locked = "epochs" in view.locked_controls
    bar = render_tag(
        "div",
        _render_buttons(view.status, view.link.pace, view.is_rewound, are_epochs_locked),
        _render_timeline(view, context.snapshot.step),
        branch_button,
        _render_keep_and_share(view.is_kept, query, context.data.schema.fingerprint in BUILT_IN),
        class_="transport",
        data_status=view.status,
    )
    return PanelOutput(html=bar + render_messages(context))


@cache
def _render_buttons(status: str, pace: str, is_rewound: bool, are_epochs_locked: bool) -> Markup:
    label, command, tooltip = MAIN_BUTTONS[status]
    if is_locked := command == "extend" and are_epochs_locked:
        tooltip = "The assignment locks the epochs. Change a setting, or Reset, to try again."
    icon = "pause" if command == "pause" else "play"
    options = (
        render_tag("option", text, value=value, selected=value == pace)
        for value, text in PACE_LABELS.items()
    )
    return join_markup([
        render_tag("button", label, class_=f"main {icon}", data_command=command, title=tooltip,
                   disabled=status == "failed" or is_locked),
        render_tag("button", "Step", data_command="step", title="Take one gradient step.",
                   disabled=status in ("finished", "failed") and not is_rewound),
        render_tag("button", "Reset", data_command="reset", disabled=status == "ready",
                   title="Start again with these settings. This run stays in your list."),
        render_tag("label", "Pace", render_tag("select", *options, data_command="set_pace"),
                   title="About a minute a run, about twelve seconds, or as fast as it goes."),
    ])  # fmt: skip


def _render_timeline(view: ExperimentView, rendered_step: int) -> Markup:
    """During a long replay the thumb is at `view.step`, and the text at `rendered_step`."""
    steps_per_epoch = view.runs[0].plan.steps_per_epoch
    step_count = max(run.plan.steps for run in view.runs)
    text = f"epoch {rendered_step / steps_per_epoch:.1f} of {step_count / steps_per_epoch:.0f}"
    slider = render_tag(
        "input", type="range", min=0, max=step_count, value=view.step, data_command="select_step",
        aria_label="Timeline", aria_valuetext=text,
    )  # fmt: skip
    tooltip = f"Step {rendered_step:,}. Drag back to rewind every panel."
    return render_tag("div", render_tag("span", text), slider, class_="timeline", title=tooltip)


@lru_cache(maxsize=256)
def _render_keep_and_share(is_kept: bool, query: str, is_built_in: bool) -> Markup:
    keep_button = render_tag(
        "button", "Kept" if is_kept else "Keep", data_command="set_kept",
        value=str(not is_kept).lower(), aria_pressed=str(is_kept).lower(),
        title="A kept run is never cleared away.",
    )  # fmt: skip
    text = "This link gives the same run, with your changes along the way."
    if not is_built_in:
        text += " Whoever opens it must first upload the same data."
    popup = render_tag(
        "div",
        render_tag("p", text),
        render_tag("input", readonly=True, data_link=query, aria_label="Link to this run"),
        render_tag("button", "Copy", data_copy=True, title="Copy the link."),
        class_="popup",
    )
    summary = render_tag("summary", "Share", title="Get a link to this run.")
    return keep_button + render_tag("details", summary, popup)
