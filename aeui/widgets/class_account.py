"""Names and return codes: a student's own, and the teacher's list of students."""

import streamlit as st
from markupsafe import Markup

from aeui.panels.markup import render_table, render_tag
from aeui.server.auth import get_roster
from aeui.server.classroom.pages import (
    render_form,
    render_name_field,
    render_return_code,
    render_return_form,
)
from aeui.server.lifespan import get_registry
from aeui.service.roster import Student, format_code
from aeui.widgets.board import show_static_board
from aeui.widgets.context import catch_errors, get_user


def show_account() -> None:
    """A student without a name gets the name prompt instead, as on every page."""
    user, roster = get_user(), get_roster()
    if student := roster.find_student(user.owner):
        st.html(render_tag("h3", render_tag("bdi", student.display_name)))
        with st.expander("Your return code", key="class.code"):
            st.html(render_tag("div", render_return_code(student), class_="class-account"))
            st.button(
                "Replace the code",
                on_click=catch_errors(roster.replace_return_code),
                args=(user.owner, user.browser),
                help="If someone else has seen it. This signs your other devices out.",
            )
        with st.expander("Change name, or sign out"):
            forms = (
                render_form("rename", "Rename", render_name_field(student.name)),
                render_return_form(),
                render_form("sign_out", "Sign out", Markup("Coming back needs your return code.")),
            )
            st.html(render_tag("div", *forms, class_="class-account"))
    link = render_tag("a", "Open the voting page", href="vote", style="color:inherit")
    st.html(render_tag("p", link, ", which is all that a phone needs in class."))


def show_students() -> None:
    """This view may be projected, so it shows a return code only on request."""
    if not (students := get_roster().list_students()):
        st.info("No student has entered a name yet.")
        return
    list_column, code_column = st.columns([3, 2], gap="large")
    with list_column:
        st.text(f"{len(students)} joined")
        header = "", "Devices", "Runs", "Posts"
        show_static_board(render_table(header, map(_describe_student, students), "Students"))
    with code_column:
        names = {student.owner: student.display_name for student in students}
        tooltip = "Check who is asking, and keep the code off the projector."
        owner = st.selectbox(
            "Look up a lost return code", list(names), None, names.__getitem__, help=tooltip
        )
        if owner and (student := get_roster().find_student(owner)):
            st.html(render_tag("p", format_code(student.return_code), class_="return-code"))
            st.button(
                "Replace the code",
                on_click=catch_errors(get_roster().replace_return_code),
                args=(owner,),
                help="If someone else has seen it. This signs all of the student's devices out.",
            )


def _describe_student(student: Student) -> tuple[str, int, int, int]:
    runs = get_registry().get_workspace(student.owner).experiments.list_experiments()
    post_count = sum(run.posted_as is not None for run in runs)
    return student.display_name, len(student.browser_hashes), len(runs), post_count
