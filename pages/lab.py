import streamlit as st

from aecore.config.settings import SETTINGS
from aeui.assignments.progress import build_goal_layout
from aeui.panels.base import PanelContext
from aeui.panels.layout import Layout
from aeui.panels.pages import build_lab_layout
from aeui.sessions.commands import SetContent
from aeui.sessions.navigation import PageOptions
from aeui.widgets import controls
from aeui.widgets.assignment import show_assignment_button
from aeui.widgets.assignment_task import show_task
from aeui.widgets.board import show_board
from aeui.widgets.export_menu import show_export_menu
from aeui.widgets.sessions import open_linked_session

MAIN_SETTINGS = [name for name, setting in SETTINGS.items() if setting.group == "Main"]


def build_layout(context: PanelContext) -> Layout:
    return *build_goal_layout(context), *build_lab_layout(context.snapshot)


session = open_linked_session(PageOptions("lab", default_query={}))
show_task(session)
show_board(session, SetContent(build_layout, has_flow=True))
with st.sidebar:
    controls.show_dataset_picker(session)
    controls.show_preset_picker(session)
    controls.show_settings(session, MAIN_SETTINGS)
    controls.show_setting_groups(session, excluded=MAIN_SETTINGS)
    show_export_menu(session)
    if not session.locked_controls:
        show_assignment_button(session)
