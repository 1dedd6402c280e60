import streamlit as st

from aecore import LabError
from aeui.lessons.catalogue import load_catalogue
from aeui.lessons.index import render_index
from aeui.lessons.positions import list_positions
from aeui.lessons.progress import update_progress
from aeui.server.auth import get_polls
from aeui.server.classroom.questions import get_poll_id
from aeui.server.options import get_options
from aeui.widgets import lesson_navigation, lesson_page
from aeui.widgets.class_bar import report_lesson
from aeui.widgets.context import catch_errors, get_workspace

entries, workspace = load_catalogue(get_options().lessons), get_workspace()
positions = list_positions(entries)
position = lesson_navigation.resolve_position(positions)
lesson_navigation.inject_page_assets(positions, position)
lesson_navigation.show_header(entries, positions, position)

if entry := entries.get(position.lesson_id):
    is_training_requested = lesson_navigation.pop_training_request()
    if entry.lesson is None:
        raise LabError(entry.error_message)
    try:
        session = lesson_page.open_lesson_session(position.lesson_id, entry.lesson)
    except LabError as error:
        raise LabError(entry._replace(error_reason=str(error)).error_message) from None
    report_lesson(str(position), session.id)
    if is_training_requested:
        catch_errors(lesson_page.start_training)(session)
    related_links = lesson_navigation.render_related_links(entries, entry.lesson)
    lesson_page.show_step(session, entry.lesson, position.step, related_links)
    update_progress(workspace, position.lesson_id, entry.lesson, session.inputs)
else:
    progress = {}
    for key, (_, lesson, _) in entries.items():
        if lesson:
            vote = get_polls().find_vote(workspace.owner, get_poll_id(key, lesson))
            inputs = lesson_page.find_inputs(key, lesson)
            progress[key] = update_progress(workspace, key, lesson, inputs, vote is not None)
    st.html(render_index(entries, progress, st.query_params.to_dict()))
