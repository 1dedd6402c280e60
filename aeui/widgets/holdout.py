"""Holding out classes of a built-in data set."""

import streamlit as st

from aecore import LabError, load_data
from aeui.service.workspace import Workspace
from aeui.widgets.context import escape_markdown
from aeui.widgets.upload_options import HOLDOUT_HELP


def show_holdout_button(workspace: Workspace, name: str) -> None:
    tooltip = "Train without some of its classes."
    if st.button("Hold out…", key=f"holdout-{name}", help=tooltip, type="tertiary"):
        st.dialog(f"Hold out classes of {name}")(_show_holdout_form)(workspace, name)


def _show_holdout_form(workspace: Workspace, name: str) -> None:
    st.caption(HOLDOUT_HELP)
    try:
        classes = load_data(name).schema.classes
        selected = st.pills("Classes to hold out", classes, selection_mode="multi")
        if st.button("Open in the Lab", type="primary", disabled=not selected):
            dataset_id = workspace.datasets.add_dataset(load_data(name, holdout_classes=selected))
            st.switch_page("pages/lab.py", query_params={"data": dataset_id})
    except LabError as error:
        st.error(escape_markdown(str(error)))
