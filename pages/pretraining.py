import streamlit as st

from aecore.config.spec import RunSpec
from aeui.panels.pages import build_pretraining_layout
from aeui.panels.pretraining.stack import StackView
from aeui.sessions.commands import Restart, SetContent
from aeui.sessions.navigation import PageOptions
from aeui.widgets import controls
from aeui.widgets.assignment_task import show_task
from aeui.widgets.board import show_board
from aeui.widgets.context import catch_errors
from aeui.widgets.export_menu import show_export_menu
from aeui.widgets.sessions import open_linked_session

PAGE = PageOptions(
    "pretraining",
    default_query={"preset": "stacked"},
    required_settings={"pretrain": True},
    baseline_overrides={"pretrain": False},
)
MAIN_SETTINGS = ["hidden", "latent", "activation", "sparsity", "classifier", "labels", "head"]
DEEP_SIGMOID = {"hidden": (64,) * 5, "latent": 64, "optimiser": "sgd", "learning_rate": 0.05}

session = open_linked_session(PAGE)
show_task(session)
show_board(
    session, SetContent(lambda context: build_pretraining_layout(context.snapshot), StackView())
)
with st.sidebar:
    controls.show_dataset_picker(session)
    controls.show_settings(session, MAIN_SETTINGS)
    st.button(
        "Try a deep sigmoid stack",
        help="Six layers and plain SGD: from random weights, little gradient reaches the first.",
        on_click=catch_errors(session.dispatch_command),
        args=(Restart(RunSpec("stacked", DEEP_SIGMOID, session.metadata.data)),),
        disabled=bool(session.locked_controls),
        width="stretch",
    )
    controls.show_setting_groups(session, excluded=[*MAIN_SETTINGS, "pretrain"])
    show_export_menu(session)
