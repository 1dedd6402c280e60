import streamlit as st

from aeui.widgets.assignment_class import show_student_assignments, show_teacher_assignments
from aeui.widgets.class_account import show_account, show_students
from aeui.widgets.class_board import show_posts
from aeui.widgets.class_posts import show_post_form
from aeui.widgets.class_teacher import show_activity, show_join_instructions
from aeui.widgets.context import get_user, get_workspace

workspace = get_workspace()
if get_user().teacher:
    views = {
        "Join": show_join_instructions,
        "Students": show_students,
        "Who is training": show_activity,
        "Assignments": show_teacher_assignments,
        "Class board": show_posts,
        "Post a run": lambda: show_post_form(workspace),
    }
    tabs = st.tabs(list(views), key="class.tab", on_change="rerun")
    for tab, show_view in zip(tabs, views.values(), strict=True):
        if tab.open:
            with tab:
                show_view()
else:
    work_column, account_column = st.columns([3, 2], gap="large")
    with work_column:
        show_student_assignments()
        st.subheader("The class board", anchor=False)
        st.caption(
            "Post a run, and your teacher can show it, with examples of its data, beside others. "
            "Otherwise your teacher sees your hand-ins, which assignments you have started, how "
            "many runs you have, and what is training."
        )
        show_post_form(workspace)
    with account_column:
        show_account()
