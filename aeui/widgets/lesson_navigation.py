"""Moving between the index and the lessons' steps: the URL, the header and the keyboard."""

from functools import cache
from typing import Any

import streamlit as st
from markupsafe import Markup

from aecore import LabError
from aeui.lessons.catalogue import BUNDLED_LESSONS_DIRECTORY, Catalogue
from aeui.lessons.index import render_title
from aeui.lessons.lesson import Lesson
from aeui.lessons.positions import Position, parse_position
from aeui.panels.markup import join_markup, render_tag
from aeui.service.roster import LOCAL_OWNER
from aeui.widgets.context import get_user, report_error
from aeui.widgets.navigation import is_navigating, write_address

PRESENT_TOOLTIP = "Large type, and no navigation. Arrow keys move by step, T trains, Esc leaves."


def resolve_position(positions: list[Position]) -> Position:
    """Return the position that was requested, that a link names, or that this tab showed last."""
    state, query = st.session_state, st.query_params.to_dict()
    position = state.pop("requested_position", None)
    if position is None and not is_navigating():
        position = state.get("lesson_position")
    if position not in positions:
        try:
            position = parse_position(query, positions)
        except LabError as error:
            report_error(error)
            position = Position()
    state["lesson_position"] = position
    write_address(position.update_query(query))
    return position


def pop_training_request() -> bool:
    return st.session_state.pop("is_training_requested", False)


def request_position(position: Position, starts_training: bool = False) -> None:
    st.session_state.update(requested_position=position, is_training_requested=starts_training)


def _move_position(positions: list[Position], offset: int) -> None:
    current = st.session_state["lesson_position"]
    index = positions.index(current) + offset if current in positions else 0
    request_position(positions[min(max(index, 0), len(positions) - 1)])


def is_presenting() -> bool:
    return st.query_params.get("present") == "1"


def _set_presenting(is_enabled: bool) -> None:
    if is_enabled:
        st.query_params["present"] = "1"
    else:
        st.query_params.pop("present", None)


@cache
def _register_navigation_component() -> Any:
    script = (BUNDLED_LESSONS_DIRECTORY / "navigation.js").read_text("utf-8")
    return st.components.v2.component("aelab_lesson_navigation", js=script)


def inject_page_assets(positions: list[Position], position: Position) -> None:
    """Add the page's styles, and the script that handles its links and keys."""
    positions_by_name = {str(each): each for each in positions}

    def handle_request() -> None:
        request = st.session_state["lesson_navigation"].request or {}
        if target := positions_by_name.get(request.get("position", "")):
            request_position(target, bool(request.get("startsTraining")))

    st.html(BUNDLED_LESSONS_DIRECTORY / "lessons.css")
    with st.container(key="lesson_script"):
        _register_navigation_component()(
            key="lesson_navigation",
            data={
                "position": str(position),
                "positions": list(positions_by_name),
                "hasClassPoll": get_user().owner != LOCAL_OWNER,  # which stores the vote itself
            },
            on_request_change=handle_request,
            on_progress_change=lambda: None,  # the rerun records it
        )


def show_header(entries: Catalogue, positions: list[Position], position: Position) -> None:
    with st.container(key="lesson_bar", horizontal=True, vertical_alignment="center", gap="xsmall"):
        if entry := entries.get(position.lesson_id):
            st.html(render_tag("h1", render_title(position.lesson_id, entry)))
            if entry.lesson:
                st.html(_render_step_links(entry.lesson, position), width="content")
            _show_step_buttons(entry.lesson, positions, position)
        else:
            summary = render_tag("small", "See the idea, vote, train, then read the formula.")
            st.html(render_tag("div", render_tag("h1", "Lessons"), summary, class_="index-title"))
        # These are two widgets, because a focused button's tooltip stays until it is removed.
        if is_presenting():
            st.button(
                "Leave", key="lesson_leave", icon=":material/close:", on_click=_set_presenting,
                args=(False,),
            )  # fmt: skip
        else:
            st.button(
                "Present", key="lesson_present", icon=":material/co_present:",
                help=PRESENT_TOOLTIP, on_click=_set_presenting, args=(True,),
            )  # fmt: skip


def render_related_links(entries: Catalogue, lesson: Lesson) -> Markup:
    """Render a link to each lesson in `lesson.see_also`."""
    query = st.query_params.to_dict()
    links = (
        render_tag("a", entries[key].title, **Position(key).get_link_attributes(query))
        for key in lesson.see_also
        if key in entries
    )
    return join_markup(render_tag("p", "See also: ", link, class_="see-also") for link in links)


def _render_step_links(lesson: Lesson, position: Position) -> Markup:
    query = st.query_params.to_dict()
    links = [render_tag("a", "All lessons", **Position().get_link_attributes(query))]
    for index, step in enumerate(lesson.step_names, 1):
        label = "Try" if step == "train" and not lesson.experiment.preset else step.capitalize()
        attributes = position._replace(step=step).get_link_attributes(query)
        attributes |= {"aria_current": "step"} if step == position.step else {}
        links.append(render_tag("a", render_tag("span", index), " ", label, **attributes))
    return render_tag("nav", *links, class_="lesson-steps", aria_label="Steps")


def _show_step_buttons(
    lesson: Lesson | None, positions: list[Position], position: Position
) -> None:
    """They have no tooltips, which would cover the lesson while they keep the focus."""
    for label, icon, offset in (("Previous", "back", -1), ("Next", "forward", 1)):
        st.button(
            label, key=f"lesson_{label.lower()}", icon=f":material/arrow_{icon}:",
            disabled=offset > 0 and position == positions[-1], on_click=_move_position,
            args=(positions, offset),
        )  # fmt: skip
    # The training step has the board's own button.
    if lesson and lesson.experiment.preset and position.step != "train":
        st.button(
            "Train", key="lesson_train", type="primary", icon=":material/play_arrow:",
            on_click=request_position, args=(position._replace(step="train"), True),
        )  # fmt: skip
