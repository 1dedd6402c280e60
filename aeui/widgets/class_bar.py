"""What class mode adds to every page: the name prompt, and the script of the class WebSocket."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial
from typing import Any

import streamlit as st

from aeui.server.auth import get_roster, identify_user
from aeui.server.classroom.pages import CLASSROOM_DIRECTORY, render_name_prompt
from aeui.server.options import get_options
from aeui.server.routes import get_asset_urls
from aeui.widgets.bound_widgets import bind_component
lazy from aeui.server.classroom.questions import find_lesson_step  # imports Torch
lazy from aeui.widgets.lesson_navigation import is_presenting, request_position

COMPONENT_KEY, LESSON_KEY = "class_bar", "class_bar.lesson"


@cache
def _register_component() -> Any:
    styles = ((CLASSROOM_DIRECTORY / name).read_text("utf-8") for name in ("shared.css", "app.css"))
    return st.components.v2.component(
        "aelab_class_bar",
        js=(CLASSROOM_DIRECTORY / "component.js").read_text("utf-8"),
        css="".join(styles),
        isolate_styles=False,
    )


@contextmanager
def show_class_bar(page_name: str) -> Iterator[None]:
    """Enclose a page's script, which may call `report_lesson`."""
    user = identify_user(st.context.cookies)
    if user is None or not get_options().classroom:  # the page reports a missing user
        yield
        return
    container = st.container(key="class_script")
    if not (user.teacher or get_roster().find_student(user.owner)):
        st.html(render_name_prompt())
    st.session_state[LESSON_KEY] = "", ""
    yield
    position_name, session_id = st.session_state[LESSON_KEY]
    data = {
        "scriptUrl": get_asset_urls()["scriptUrl"],
        "name": page_name,
        "isTeacher": user.teacher,
        "isPresenting": page_name == "lessons" and is_presenting(),
        "position": position_name,
        "sessionId": session_id,
    }
    with container:
        _register_component()(
            key=COMPONENT_KEY,
            data=data,
            on_request_change=bind_component(COMPONENT_KEY, partial(_follow_teacher, page_name)),
            on_rerun_change=lambda: None,
        )


def report_lesson(position_name: str, session_id: str = "") -> None:
    st.session_state[LESSON_KEY] = position_name, session_id


def _follow_teacher(page_name: str, request: Any) -> None:
    if isinstance(request, dict) and (step := find_lesson_step(str(request.get("position")))):
        request_position(step.position)
        if page_name != "lessons":
            st.switch_page("pages/lessons.py")
