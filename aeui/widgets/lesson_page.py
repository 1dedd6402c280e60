"""The parts of a lesson that Streamlit draws: its text, its formulas and its controls."""

from functools import partial
from typing import Any

import streamlit as st
from markupsafe import Markup

from aecore.config.settings import SETTINGS, format_setting
from aecore.config.spec import RunSpec
from aecore.models.weights import get_weight_shapes
from aeui.lessons.layout import build_lesson_layout
from aeui.lessons.lesson import DATA_CONTROL_LABELS, ExperimentSpec, Lesson, SettingValue, StepName
from aeui.lessons.panels import render_paragraphs
from aeui.lessons.tracks import LessonId
from aeui.panels.controls.settings import get_setting_label
from aeui.panels.inputs import Inputs
from aeui.panels.markup import render_tag
from aeui.sessions.commands import (
    ChangeSetting,
    ChooseDataset,
    Pause,
    Play,
    Reset,
    Restart,
    SetContent,
)
from aeui.sessions.navigation import PageOptions
from aeui.sessions.view_session import ViewSession
from aeui.widgets.assignment import show_assignment_button
from aeui.widgets.board import show_board
from aeui.widgets.bound_widgets import show_bound_widget
from aeui.widgets.context import catch_errors, get_workspace
from aeui.widgets.export_menu import show_report_button
from aeui.widgets.lesson_navigation import is_presenting
from aeui.widgets.navigation import open_in_lab
from aeui.widgets.sessions import get_session, restore_experiment

TEXT_COLUMN_PERCENTAGES = {"picture": 33, "train": 25, "formula": 45}


def open_lesson_session(lesson_id: LessonId, lesson: Lesson) -> ViewSession:
    name, experiment = lesson.get_page_name(lesson_id), lesson.experiment
    if not experiment.preset:
        return get_session(PageOptions(name))
    schema = get_workspace().datasets.load_dataset(_prepare_dataset(experiment)).schema
    for config in experiment.build_configs():  # raises if the network does not fit the data
        get_weight_shapes(config.adapt_to(schema), schema)
    pace = {"pace": st.query_params["pace"]} if "pace" in st.query_params else {}
    query = experiment.query | pace
    page = PageOptions(name, query, baseline_overrides=experiment.twin, restores_last_run=True)
    session = get_session(page)
    restore_experiment(session)
    return session


def _prepare_dataset(experiment: ExperimentSpec) -> str:
    """Return the data set's ID. One with held-out classes is added, even if it was deleted."""
    datasets = get_workspace().datasets
    if experiment.holdout_classes and experiment.dataset_id not in datasets.schemas:
        datasets.add_dataset(experiment.load_dataset())
    return experiment.dataset_id


def find_inputs(lesson_id: LessonId, lesson: Lesson) -> Inputs | None:
    """Return this tab's vote and sliders, or None if it has not opened the lesson."""
    session = st.session_state.get("view_sessions", {}).get(lesson.get_page_name(lesson_id))
    return session.inputs if session else None


def start_training(session: ViewSession) -> None:
    """Start or resume the run. One that has ended is repeated from its first step."""
    if session.experiment_id:
        if session.get_experiment_view().status in ("finished", "failed"):
            session.dispatch_command(Reset())
        session.dispatch_command(Play())


def show_step(session: ViewSession, lesson: Lesson, step: StepName, related_links: Markup) -> None:
    # The key remounts the board for each step, so that it never shows another step's panels.
    body = st.container(key="lesson_body").container(key=f"lesson_step_{step}")
    content = SetContent(partial(build_lesson_layout, lesson, step), subject=lesson)
    if step == "vote":
        with body:
            return show_board(session, content)
    percentage = TEXT_COLUMN_PERCENTAGES[step]
    text_column, board_column = body.columns([percentage, 100 - percentage])
    has_controls = step == "train" and session.experiment_id
    with board_column:
        show_board(session, content)
        if step == "train":
            with st.container(key="lesson_report"):  # CSS shows it once there is a conclusion
                show_report_button(session)
    with text_column:
        if step == "formula" and lesson.formulas:
            with st.container(key="lesson_formulas", gap=None):
                for formula in lesson.formulas:
                    st.latex(formula)
        text = render_paragraphs(lesson.get_step_text(step))
        if step == lesson.step_names[-1]:
            text += related_links
        if text:
            st.html(render_tag("div", text, class_="lesson-text"))
        if has_controls:
            _show_controls(session, lesson.experiment)
    return None


def _show_controls(session: ViewSession, experiment: ExperimentSpec) -> None:
    """Each control starts a new run, so that a conclusion describes one value throughout."""

    def restart_lesson() -> None:
        spec = RunSpec(session.metadata.preset, experiment.settings, experiment.dataset_id)
        session.dispatch_command(Pause())
        session.dispatch_command(Restart(spec))

    for name, values in experiment.controls.items():
        _show_control(session, experiment, name, values)
    st.button(
        "Start over", type="tertiary", icon=":material/restart_alt:",
        on_click=catch_errors(restart_lesson), help="A fresh run, with the lesson's own settings.",
    )  # fmt: skip
    with st.container(horizontal=True, gap="xsmall"):
        tooltip = "Go on with this run, with every setting to hand."
        if st.button("Open in the Lab", icon=":material/science:", help=tooltip):
            open_in_lab(session.experiment_id)
        if not is_presenting():
            show_assignment_button(session, "content")


def _show_control(
    session: ViewSession, experiment: ExperimentSpec, name: str, values: tuple[SettingValue, ...]
) -> None:
    schema = session.run.schema
    holdout_classes = schema.get_read_options().holdout_classes
    current: SettingValue
    if name in DATA_CONTROL_LABELS:
        label, tooltip = DATA_CONTROL_LABELS[name]
        current = schema.name if name == "data" else ", ".join(holdout_classes)
        stops = list(map(str, values))
    else:
        label, tooltip = get_setting_label(name, session.run.config), SETTINGS[name].help
        current = getattr(session.run.config, name)
        configs = (experiment.build_configs(**{name: value})[0] for value in values)
        stops = [format_setting(getattr(config, name)) for config in configs]

    def change_value(value: Any) -> None:
        had_started = session.metadata.is_started
        command: ChooseDataset | ChangeSetting = ChangeSetting(name, value)
        if name in DATA_CONTROL_LABELS:
            displayed = {"data": schema.name, "holdout_classes": holdout_classes}
            selected = experiment.model_copy(update=displayed).select_data(**{name: value})
            command = ChooseDataset(_prepare_dataset(selected))
        with session.lock:  # so that no frame shows the new run before it starts
            session.dispatch_command(command)
            if had_started:  # after one result, the user expects the next without pressing Train
                session.dispatch_command(Play())

    key = f"{session.page.name}.{name}"
    show_widget = partial(
        show_bound_widget, key=key, on_change=change_value, label=label, help=tooltip
    )
    stops = list(dict.fromkeys([*stops, format_setting(current)]))
    if isinstance(current, bool):
        show_widget(st.toggle, value=current)
    elif isinstance(current, str):
        show_widget(
            st.segmented_control, value=current, options=stops, required=True, width="stretch"
        )
    else:
        show_widget(st.select_slider, value=format_setting(current), options=stops)
