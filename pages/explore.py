from functools import partial

import streamlit as st

from aeui.panels.anomalies import histogram
from aeui.panels.explore.group import DOWNLOAD_KEY
from aeui.panels.pages import build_explore_layout
from aeui.sessions.commands import OpenExperiment, SetContent
from aeui.sessions.navigation import PageOptions
from aeui.widgets.anomalies import export_anomalies, show_score_upload
from aeui.widgets.board import show_board
from aeui.widgets.bound_widgets import show_bound_selectbox
from aeui.widgets.context import get_workspace
from aeui.widgets.controls import get_run_labels
from aeui.widgets.download import get_download_url
from aeui.widgets.export_menu import export_group, show_export_menu
from aeui.widgets.navigation import open_in_lab
from aeui.widgets.sessions import get_last_lab_run_id, open_linked_session, run_command

workspace = get_workspace()
runs = {run.id: run for run in workspace.experiments.list_experiments() if run.decodes}
lab_run_id = get_last_lab_run_id()
default_run_id = lab_run_id if lab_run_id in runs else next(iter(runs), None)
session = open_linked_session(PageOptions("explore", {"preset": "variational"}), default_run_id)
with st.container(horizontal=True):  # no sidebar, so that the map has the page's width
    options = runs | {session.experiment_id: session.metadata}
    show_bound_selectbox(
        "explore.run",
        session.experiment_id,
        lambda run_id: run_command(session, OpenExperiment(run_id)),
        get_run_labels(workspace, options.values()),
        label="Run",
        label_visibility="collapsed",
        width=300,
    )
    if st.button("Open in the Lab", help="Change this run's settings there."):
        open_in_lab(session.experiment_id)
    upload = show_score_upload(session)
    with st.container(width=200, key="floating-menu"):
        show_export_menu(session)
    if session.run.config.classifier:
        st.caption("Fine-tuning a classifier leaves its decoder behind, so decoded examples drift.")
    elif not runs:
        st.caption("This run is an example: press Train. Your runs from the Lab are listed too.")
exports = {DOWNLOAD_KEY: export_group, histogram.DOWNLOAD_KEY: export_anomalies}
download_urls = {
    key: get_download_url(key, partial(export, session)) for key, export in exports.items()
}
show_board(
    session, SetContent(build_explore_layout, upload, is_explore=True, download_urls=download_urls)
)
