"""Failures and notifications."""

from markupsafe import Markup

from aecore.training.replay import RERUN_NOTICE
from aeui.panels.base import EMPTY_MARKUP, ExperimentView, PanelContext, PanelOutput, register_panel
from aeui.panels.markup import join_markup, render_tag


@register_panel("messages", "", is_volatile=True)
def render_messages_panel(context: PanelContext) -> PanelOutput:
    return PanelOutput(html=render_messages(context))


def render_messages(context: PanelContext) -> Markup:
    view = context.experiment
    failures = [run.failure for run in (view.runs if view else context.runs)]
    messages = [
        join_markup([f"{run.name}: {failure}", "" if index else _render_recovery_button(view)])
        for index, (run, failure) in enumerate(zip(context.runs, failures, strict=True))
        if failure
    ]
    texts = list(context.notifications)
    if any(run.snapshot.is_rerun for run in context.runs):
        texts.append(RERUN_NOTICE)
    if any(run.status == "waiting" for run in context.runs):
        texts.append("Waiting for its turn: the machine is busy with other runs.")
    paragraphs = (render_tag("p", m, class_="warning", role="alert") for m in (*messages, *texts))
    return join_markup(paragraphs)


def _render_recovery_button(view: ExperimentView | None) -> Markup:
    recovery = view and "learning_rate" not in view.locked_controls and view.runs[0].recovery
    if not recovery:
        return EMPTY_MARKUP
    label = f"Go back to step {recovery.step:,} with a rate of {recovery.learning_rate:g}"
    tooltip = "Trains a new run from the last healthy step. This one stays in your list."
    return " " + render_tag("button", label, data_command="recover", title=tooltip)
