"""The student's side of an assignment in the Lab: the task, and Hand in."""

import streamlit as st

from aecore.errors import LabError
from aeui.assignments.gradebook import GradeRow
from aeui.assignments.hand_in import MAX_NAME_LENGTH, MAX_NOTES_LENGTH, SUFFIX, list_violations
from aeui.assignments.store import get_hand_in_path, read_grade_row
from aeui.assignments.tables import describe_hand_in
from aeui.links import Link, format_link
from aeui.panels.markup import render_tag
from aeui.server.auth import get_roster
from aeui.server.downloads import File, format_file_name
from aeui.server.options import get_options
from aeui.service.assignment import Assignment
from aeui.service.roster import LOCAL_OWNER
from aeui.service.workspace import Workspace
from aeui.sessions.view_session import ViewSession
from aeui.widgets.context import catch_errors, escape_markdown, get_workspace
from aeui.widgets.download import show_download_button
from aeui.widgets.sessions import get_assignment_store, open_query


def show_task(session: ViewSession) -> None:
    # Always present, so that nothing below it remounts.
    container = st.container(key="task", horizontal=True, vertical_alignment="center")
    if (assignment := session.metadata.assignment) is None:
        return
    title = f"Hand-in of {assignment.title}" if assignment.kind == "review" else assignment.title
    parts = [render_tag("b", title or "Assignment"), render_tag("span", assignment.task)]
    with container:
        st.html(render_tag("p", *parts, class_="assignment-task"), width="stretch")
        tooltip = "Freeze this run, and submit it with your notes."
        if assignment.kind == "stored" and st.button("Hand in", type="primary", help=tooltip):
            _show_hand_in_dialog(session, assignment)
        st.button(
            "Leave",
            on_click=catch_errors(_leave_assignment),
            args=(session,),
            help="Start a run with these settings and no locks. It does not count as a hand-in.",
        )


def _leave_assignment(session: ViewSession) -> None:
    open_query(session, format_link(Link(session.spec, pace=session.metadata.pace)))


def show_name_input() -> str:
    """Return a student's name from the roster, which may be empty. Anyone else types theirs."""
    owner = get_workspace().owner
    if get_options().classroom and owner != LOCAL_OWNER:
        student = get_roster().find_student(owner)
        return student.display_name if student else ""
    return st.text_input(
        "Your name", key="student_name", max_chars=MAX_NAME_LENGTH, persist_state="session",
        help="As your teacher knows it.",
    ).strip()  # fmt: skip


@st.dialog("Hand in")
def _show_hand_in_dialog(session: ViewSession, assignment: Assignment) -> None:
    workspace = session.workspace
    try:
        _show_hand_in_form(session, assignment)
    except LabError as error:
        st.error(escape_markdown(str(error)))
    show_receipt(workspace, assignment, read_grade_row(workspace, "", assignment))


def _show_hand_in_form(session: ViewSession, assignment: Assignment) -> None:
    workspace, experiment_id = session.workspace, session.experiment_id
    runs = workspace.experiments.get_runs(experiment_id)[: 2 if assignment.baseline else 1]
    if violations := list_violations(assignment, runs):
        st.info(escape_markdown(f"Hand in takes a finished run: {'; '.join(violations)}."))
        return
    name = escape_markdown(session.metadata.name)
    st.caption(f"This freezes {name} at its last step, and replaces any earlier hand-in.")
    with st.form("hand_in", border=False):  # a form also submits text that is still being typed
        student_name = show_name_input()
        notes = st.text_area(
            "Your notes", key=f"notes-{assignment.id}", max_chars=MAX_NOTES_LENGTH,
            persist_state="session", help="What you tried, and what you found.",
        )  # fmt: skip
        tooltip = "You can hand in again until the assignment is closed."
        is_submitted = st.form_submit_button("Hand in this run", type="primary", help=tooltip)
    if is_submitted:
        if not student_name and workspace.owner != LOCAL_OWNER:
            raise LabError("Enter your name at the top of the page first.")
        get_assignment_store().submit_hand_in(workspace, experiment_id, student_name, notes)


def show_receipt(workspace: Workspace, assignment: Assignment, row: GradeRow) -> None:
    """Describe the hand-in that is on disk, if there is one, and offer it as a file."""
    if row.header is None:
        return
    st.success(escape_markdown(describe_hand_in(row)))
    file_name = format_file_name(f"{row.student_name} {assignment.title}", SUFFIX)
    show_download_button(
        "Hand-in file",
        f"hand-in-{assignment.id}",
        lambda: File(file_name, get_hand_in_path(workspace, assignment).read_bytes()),
        "The run's weights, settings and your notes, in one file.",
        stretch=False,
    )
    if not get_options().classroom:
        st.caption("There is no class server here, so send this file to your teacher.")
