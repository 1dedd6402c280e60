"""Assignments on the Class page: the teacher's table, and a student's list."""

from collections import Counter

import streamlit as st

from aeui.assignments.gradebook import GradeRow, create_gradebook
from aeui.assignments.store import import_hand_in, list_grade_rows, read_grade_row
from aeui.assignments.tables import describe_hand_in, render_class_table, render_leaderboard
from aeui.panels.markup import render_tag
from aeui.server.auth import get_roster
from aeui.server.downloads import File, format_file_name
from aeui.server.lifespan import get_registry
from aeui.service.assignment import Assignment
from aeui.service.metadata import make_labels_unique
from aeui.sessions.run_views import MAX_COMPARED_RUNS
from aeui.widgets.assignment import open_assignment, show_distribution
from aeui.widgets.bound_widgets import show_bound_selectbox, show_bound_widget
from aeui.widgets.context import escape_markdown, get_workspace
from aeui.widgets.download import show_download_button
from aeui.widgets.navigation import open_in_lab
from aeui.widgets.sessions import get_assignment_store

SELECTION_KEY = "assignments.selected_id"
REFRESH_SECONDS = 2


def _list_class_rows(assignment: Assignment) -> list[GradeRow]:
    """Return a row for everyone on the roster."""
    registry, roster = get_registry(), get_roster()
    names = {student.owner: student.display_name for student in roster.list_students()}
    return list_grade_rows(
        {registry.get_workspace(o): name for o, name in names.items()}, assignment
    )


def show_teacher_assignments() -> None:
    store = get_assignment_store()
    assignments = {assignment.id: assignment for assignment in store.list_assignments()}
    if not assignments:
        st.info("Press Assignment in the Lab, or on a lesson's training step, to set one.")
        return
    selected_id = st.session_state.get(SELECTION_KEY, "")
    assignment = assignments.get(selected_id) or next(iter(assignments.values()))
    rows = _list_class_rows(assignment)
    with st.container(horizontal=True, vertical_alignment="center"):
        show_bound_selectbox(
            "assignments.selection",
            assignment.id,
            lambda value: st.session_state.update({SELECTION_KEY: value}),
            make_labels_unique({key: a.title for key, a in reversed(assignments.items())}),
            label="Assignment",
            label_visibility="collapsed",
            width=340,
        )
        show_bound_widget(
            st.toggle,
            f"assignments.open-{assignment.id}",
            not store.is_closed(assignment),
            lambda is_open: store.set_closed(assignment, not is_open),
            label="Accept hand-ins",
            help="Turn this off at the deadline.",
        )
        with st.popover("Link and file", help="To give the assignment to students."):
            show_distribution(assignment)
        show_download_button(
            "Gradebook",
            f"gradebook-{assignment.id}",
            lambda: _create_gradebook_file(assignment),
            "A CSV file with a row for each student.",
            stretch=False,
        )
    _show_summary(assignment, rows)
    views = ["Everyone", "Leaderboard"]
    tooltip = "The leaderboard is what students see, so it can be projected."
    with st.container(horizontal=True, vertical_alignment="center"):
        view = assignment.leaderboard and st.segmented_control(
            "View", views, default=views[0], required=True, key="assignments.view", help=tooltip,
            label_visibility="collapsed",
        )  # fmt: skip
        _show_review_controls(assignment, rows)
    if view == "Leaderboard":
        st.html(render_leaderboard(assignment, rows, ""))
    else:
        st.html(render_class_table(assignment, rows))
    _rerun_when_rows_change(assignment, rows)


def _create_gradebook_file(assignment: Assignment) -> File:
    content = create_gradebook(assignment, _list_class_rows(assignment))
    return File(format_file_name(assignment.title, "-grades.csv"), content)


def _show_summary(assignment: Assignment, rows: list[GradeRow]) -> None:
    counts, hand_in_count = Counter(row.status for row in rows), sum(bool(r.header) for r in rows)
    summary = f"{hand_in_count} of {len(rows)} handed in"
    summary += f", {counts['met']} met the goal" * bool(assignment.goal)
    goal = render_tag("code", assignment.goal) if assignment.goal else ""
    parts = render_tag("b", summary), render_tag("span", assignment.task), goal
    st.html(render_tag("p", *parts, class_="assignment-task"))


def _show_review_controls(assignment: Assignment, rows: list[GradeRow]) -> None:
    # Everyone is an option, so that a new hand-in does not reset the selection.
    rows_by_name = {row.student_name: row for row in rows}
    names = st.multiselect(
        "Hand-ins to open",
        list(rows_by_name),
        key=f"assignments.names-{assignment.id}",
        max_selections=MAX_COMPARED_RUNS,
        placeholder="Choose students",
        label_visibility="collapsed",
        persist_state="session",
        width=460,
    )
    selected = [row for row in map(rows_by_name.get, names) if row and row.header]

    def import_selected() -> list[str]:
        return [import_hand_in(get_workspace(), assignment, row) for row in selected]

    tooltip = "Open a read-only copy of one hand-in, with its notes."
    if st.button("Open in the Lab", disabled=len(selected) != 1, help=tooltip) and selected:
        open_in_lab(import_selected()[0])
    if st.button("Compare", disabled=not selected, help="Lay up to four side by side."):
        st.switch_page("pages/compare.py", query_params={"runs": ",".join(import_selected())})


@st.fragment(run_every=REFRESH_SECONDS)
def _rerun_when_rows_change(assignment: Assignment, displayed_rows: list[GradeRow]) -> None:
    # Rows cannot be compared whole: a result with NaN never equals itself.
    def summarise_rows(rows: list[GradeRow]) -> list[object]:
        return [(r.student_name, r.status, r.header and r.header.submitted_at) for r in rows]

    if summarise_rows(_list_class_rows(assignment)) != summarise_rows(displayed_rows):
        st.rerun()


def show_student_assignments() -> None:
    store, workspace = get_assignment_store(), get_workspace()
    if not (assignments := store.list_assignments()):
        return
    st.subheader("Assignments", anchor=False)
    own_name = get_roster().get_display_name(workspace.owner)
    for assignment in assignments:
        row, is_closed = (
            read_grade_row(workspace, own_name, assignment),
            store.is_closed(assignment),
        )
        if is_closed and row.status == "not started":
            continue
        status = describe_hand_in(row) if row.header else "Not handed in."
        if row.status == "damaged":
            status = "Your hand-in is damaged. Hand in again."
        with st.container(border=True, width=720):
            with st.container(horizontal=True, vertical_alignment="center"):
                text = f"**{escape_markdown(assignment.title)}**{' (closed)' * is_closed}"
                st.markdown(f"{text}  \n{escape_markdown(status)}", width="stretch")
                tooltip = "Go on with your latest run for it, or start one."
                if st.button("Open", key=f"open-assignment-{assignment.id}", help=tooltip):
                    open_assignment(assignment)
            if assignment.leaderboard:
                key = f"leaderboard-{assignment.id}"
                if (expander := st.expander("Leaderboard", key=key, on_change="rerun")).open:
                    rows = _list_class_rows(assignment)
                    expander.html(render_leaderboard(assignment, rows, own_name))
