"""The dialog that sets an assignment from the displayed run, or opens one from its file."""

from typing import Any, Literal
from urllib.parse import urljoin

import streamlit as st

from aecore.config.settings import SETTINGS
from aecore.errors import LabError
from aeui.assignments.definition import (
    create_lesson_fields,
    format_assignment,
    is_built_in_data,
    parse_assignment,
    validate_assignment,
)
from aeui.lessons.lesson import Lesson
from aeui.panels.controls.settings import get_setting_label
from aeui.server.auth import list_join_links
from aeui.server.downloads import File, format_file_name
from aeui.server.options import get_base_path, get_options
from aeui.server.streamlit_internals import release_uploaded_files
from aeui.service.assignment import MAX_TASK_LENGTH, MAX_TITLE_LENGTH, Assignment, AssignmentFields
from aeui.service.roster import LOCAL_OWNER
from aeui.sessions.view_session import ViewSession
from aeui.widgets.context import escape_markdown, get_workspace
from aeui.widgets.download import show_download_button
from aeui.widgets.sessions import get_assignment_store


def show_assignment_button(
    session: ViewSession, width: Literal["stretch", "content"] = "stretch"
) -> None:
    """In a class, only the teacher has this button."""
    if session.workspace.owner != LOCAL_OWNER:
        return
    tooltip = "Set an assignment from these settings, or open one from its file."
    icon = ":material/assignment:"
    if st.button("Assignment", key="assignment", icon=icon, help=tooltip, width=width):
        _show_assignment_dialog(session)


@st.dialog("Assignment", width="medium")
def _show_assignment_dialog(session: ViewSession) -> None:
    set_tab, open_tab = st.tabs(["Set one", "Open one"])
    for tab, show_content in ((set_tab, _show_form), (open_tab, _show_stored_assignments)):
        with tab:
            try:
                show_content(session)
            except LabError as error:
                st.error(escape_markdown(str(error)))


def _get_default_fields(session: ViewSession) -> AssignmentFields:
    spec, subject = session.spec, session.content.subject
    baseline = session.workspace.experiments.get_experiment(
        session.experiment_id
    ).baseline_overrides
    fields = AssignmentFields(
        title="",
        preset=spec.preset,
        data=spec.dataset_id,
        settings=dict(spec.overrides),
        baseline=dict(baseline),
    )
    return create_lesson_fields(subject, fields) if isinstance(subject, Lesson) else fields


def _show_form(session: ViewSession) -> None:
    config, defaults = session.config, _get_default_fields(session)
    names = (n for n in config.list_effective_settings(session.run.schema) if n != "seed")
    labels = {"data": "Data"} | {name: get_setting_label(name, config) for name in names}
    values: dict[str, Any] = {}
    with st.form("assignment_form", border=False):
        values["title"] = st.text_input(
            "Title", defaults.title, max_chars=MAX_TITLE_LENGTH, help="It names the assignment."
        ).strip()
        tooltip = "It heads each student's page."
        values["task"] = st.text_area(
            "Task", defaults.task, height=68, max_chars=MAX_TASK_LENGTH, help=tooltip
        ).strip()
        goal_column, leaderboard_column = st.columns([3, 2])
        values["goal"] = goal_column.text_input(
            "Goal",
            defaults.goal,
            placeholder="error < 0.8 * pca_error and latent <= 4",
            help="Optional. A condition on settings and measures, as in a lesson's challenge.",
        ).strip()
        values["leaderboard"] = leaderboard_column.text_input(
            "Leaderboard",
            placeholder="lowest error",
            help="Optional. 'lowest' or 'highest', and a measure. The class then sees the names "
            "and results of the ten best hand-ins.",
        ).strip()
        lock_column, seed_column = st.columns([3, 2])
        values["lock"] = lock_column.multiselect(
            "Locked controls",
            list(labels),
            defaults.lock,
            format_func=labels.__getitem__,
            help="The seed and the choice of architecture are always locked.",
        )
        setting = SETTINGS["seed"]
        max_seed = int(setting.high or 0)
        seed = seed_column.number_input("Seed", 0, max_seed, config.seed, help=setting.help)
        if get_options().classroom and not is_built_in_data(defaults.data):
            st.caption(escape_markdown(f"This shares {session.run.schema.name} with the class."))
        tooltip = "It cannot be edited afterwards, only closed."
        is_submitted = st.form_submit_button("Set the assignment", type="primary", help=tooltip)
    if is_submitted:
        values["settings"] = defaults.settings | {"seed": seed}
        assignment = validate_assignment(AssignmentFields(**defaults.model_dump() | values))
        _store_assignment(assignment)
        show_distribution(assignment)


def _store_assignment(assignment: Assignment) -> None:
    get_assignment_store().add_assignment(assignment)
    if get_options().classroom and not is_built_in_data(assignment.data):
        get_workspace().datasets.set_shared(assignment.data, True)


def show_distribution(assignment: Assignment) -> None:
    """Show the two ways to give an assignment to students: its link and its file."""
    st.code(f"{_get_lab_url_prefix()}assignment={assignment.id}", language=None, wrap_lines=True)
    file = File(format_file_name(assignment.title, ".toml"), format_assignment(assignment))
    tooltip = "For students who run their own Autoencoder Lab, and for aelab grade."
    show_download_button("Assignment file", f"toml-{assignment.id}", lambda: file, tooltip, False)
    if not is_built_in_data(assignment.data):
        st.caption("With the file, students must first upload the same data.")


def _show_stored_assignments(session: ViewSession) -> None:
    key = f"assignment-upload-{st.session_state.get('assignment_upload_count', 0)}"
    tooltip = "The TOML file from your teacher."
    if file := st.file_uploader("Assignment file", type="toml", key=key, help=tooltip):
        content = file.getvalue()
        release_uploaded_files()
        # The uploader is emptied by giving it a new key.
        st.session_state["assignment_upload_count"] = int(key.rpartition("-")[2]) + 1
        _store_assignment(assignment := parse_assignment(content))
        open_assignment(assignment)
    for assignment in get_assignment_store().list_assignments():
        label, tooltip = escape_markdown(assignment.title), "Go on with your latest run for it."
        if st.button(label, key=f"open-assignment-{assignment.id}", help=tooltip, width="stretch"):
            open_assignment(assignment)


def _get_lab_url_prefix() -> str:
    """In a class this is the join link, since students cannot open the teacher's localhost."""
    if get_options().classroom:
        return list_join_links()[0] + "&"
    return urljoin(st.context.url or "", f"{get_base_path()}/") + "?"


def open_assignment(assignment: Assignment) -> None:
    st.session_state["page_path"] = (
        None  # so that the Lab reads its URL even if it is the open page
    )
    st.switch_page("pages/lab.py", query_params={"assignment": assignment.id})
