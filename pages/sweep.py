from contextlib import suppress
from functools import partial

import streamlit as st

from aecore.config.spec import RunSpec
from aecore.errors import LabError
from aecore.sweep.results import create_results_csv
from aecore.training.snapshot import Snapshot
from aeui.panels.base import SweepView
from aeui.panels.gallery.previews import render_sweep_preview
from aeui.panels.pages import build_sweep_layout
from aeui.server.downloads import File
from aeui.service.sweeps import SweepRecord
from aeui.sessions.commands import SetContent
from aeui.sessions.navigation import PageOptions
from aeui.widgets.board import show_board
from aeui.widgets.bound_widgets import show_bound_selectbox
from aeui.widgets.cleanup import show_undo_button
from aeui.widgets.context import get_workspace, report_error
from aeui.widgets.download import show_download_button
from aeui.widgets.navigation import open_in_lab
from aeui.widgets.picker import inject_card_styles
from aeui.widgets.sessions import get_session
from aeui.widgets.sweep_form import (
    SweepForm,
    request_sweep_start,
    show_base_pickers,
    show_sweep_form,
)
from aeui.widgets.sweep_questions import QUESTIONS, show_question_button, show_question_cards
lazy from aeui.widgets.tune import render_tuning

workspace, session = get_workspace(), get_session(PageOptions("sweep"))
experiments = workspace.experiments


def find_snapshot(run_id: str) -> Snapshot | None:
    with suppress(LabError):
        return experiments.get_run(run_id).snapshot
    return None


def open_cell(run_id: str) -> None:
    """Open a copy, so that steering it does not change the sweep's result."""
    open_in_lab(experiments.copy_experiment(run_id))


def select_sweep(sweep_id: str) -> None:
    st.session_state["sweep.selected_id"] = sweep_id


def delete_sweep(sweep_id: str) -> None:
    """It stays selected, so that no other sweep's Delete button moves under the pointer."""
    select_sweep(sweep_id)
    workspace.deletions.delete_sweep(sweep_id)


def show_toolbar(selected: SweepRecord, records: dict[str, SweepRecord]) -> None:
    labels = {
        sweep_id: name + " (deleted)" * bool(records[sweep_id].deleted)
        for sweep_id, name in reversed(workspace.sweeps.get_names().items())
        if sweep_id in records
    }
    options = {"label": "Sweep", "label_visibility": "collapsed"}
    show_bound_selectbox("sweep.picker", selected.id, select_sweep, labels, **options)
    if selected.deleted:
        show_undo_button(selected.id, partial(workspace.deletions.restore_sweep, selected.id))
        return
    show_download_button(
        "Results",
        "sweep.results",
        lambda: File("results.csv", create_results_csv(selected.sweep, selected.results.values())),
        "A row for each run.",
        stretch=False,
    )
    with st.popover("Delete", key=f"confirm-{selected.id}", help="Delete this sweep."):
        st.button(
            "Delete this sweep and its runs",
            key=f"delete-{selected.id}",
            on_click=delete_sweep,
            args=(selected.id,),
            help="You can undo this.",
        )


def show_form_preview(form: SweepForm | None) -> None:
    st.subheader("Or ask your own", anchor=False)
    with st.container(horizontal=True, vertical_alignment="center"):
        st.button(
            "Try one now", on_click=request_sweep_start, disabled=not form,
            help="Start the sweep that the sidebar describes.",
        )  # fmt: skip
        st.markdown("A sweep trains a run for each value. Choose what to vary in the sidebar.")
    if form:
        st.html(render_sweep_preview(form.sweep, workspace.datasets.load_dataset(form.dataset_id)))


def show_sweeps(spec: RunSpec) -> None:
    with st.sidebar:
        form = show_sweep_form(workspace, spec)
    records = workspace.sweeps.records.copy()
    newest = max(
        records.values(), key=lambda record: (not record.deleted, record.created), default=None
    )
    selected_id = st.session_state.get("sweep.selected_id", "")
    if selected_id and selected_id not in records:
        report_error("The sweep that this tab showed was deleted and removed for good.")
        del st.session_state["sweep.selected_id"]
    selected = records.get(selected_id, newest)
    has_sweeps = bool(newest and not newest.deleted)
    if selected:
        with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
            for question in QUESTIONS if has_sweeps else ():
                show_question_button(workspace, question, spec.dataset_id)
            show_toolbar(selected, records)
    if selected and not selected.deleted:
        select_sweep(selected.id)  # if another tab deletes it, this one says so
        view = session.content.subject  # reused, because it caches thumbnails
        view = view if view and view.record is selected else SweepView(selected, find_snapshot)
        show_board(session, SetContent(build_sweep_layout, view), open_cell)
    elif selected:
        st.info("This sweep was deleted. You can undo that for an hour.")
    if not has_sweeps:
        inject_card_styles()
        st.subheader("Ask a question", anchor=False)
        show_question_cards(workspace, spec.dataset_id)
        show_form_preview(form)


with st.sidebar:
    mode = st.segmented_control(
        "Mode", ("Sweep", "Tune"), default="Sweep", required=True, width="stretch",
        key="sweep.mode", persist_state="session",
        help="A sweep shows what a setting does. Tune chooses settings for a goal.",
    )  # fmt: skip
    base_spec = show_base_pickers(workspace)
if mode == "Tune":
    render_tuning(workspace, base_spec)
else:
    show_sweeps(base_spec)
