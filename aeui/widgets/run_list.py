"""My runs: a sortable table from which to compare, rename, keep, open, download and delete."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import streamlit as st

from aecore.paths import ASSETS_DIRECTORY
from aeui.export.files import RUN_FILE_NOTICE
from aeui.panels.comparison.run_table import (
    find_differing_settings,
    render_run_cells,
    render_run_thumbnail,
)
from aeui.server.downloads import File, format_file_name
from aeui.server.streamlit_internals import release_uploaded_files
from aeui.service.metadata import RunMetadata
from aeui.service.summaries import get_summary, read_definitions
from aeui.service.workspace import Workspace
from aeui.sessions.run_views import MAX_COMPARED_RUNS
from aeui.widgets.bound_widgets import show_bound_widget
from aeui.widgets.cleanup import show_cleanup, show_deleted_row
from aeui.widgets.context import catch_errors, escape_markdown, show_notifications
from aeui.widgets.download import show_download_button
from aeui.widgets.navigation import open_in_lab
from aeui.widgets.run_order import NAME_WIDTH, get_page_key, show_header, sort_runs

PAGE_SIZE = 8
PICKED_KEY = "picked-runs"


def show_run_list(workspace: Workspace, compare_runs: Callable[[list[str]], None]) -> None:
    experiments = workspace.experiments
    st.html(ASSETS_DIRECTORY / "run_list.css")
    show_notifications()
    runs, names = experiments.list_experiments(include_deleted=True), experiments.get_run_names()
    picked_ids = [run_id for run_id in st.session_state.get(PICKED_KEY, ()) if run_id in names]
    with st.container(horizontal=True, vertical_alignment="center"):
        st.button(
            f"Compare {len(picked_ids)} picked" if picked_ids else "Pick runs to compare",
            key="compare-picked", type="primary", disabled=not picked_ids, on_click=compare_runs,
            args=(picked_ids,), width=180, help="Tick up to four runs on the same data.",
        )  # fmt: skip
        show_cleanup(workspace)
    settings = find_differing_settings(read_definitions(workspace, runs))
    if runs:
        show_header(settings)
    else:
        st.info("Runs that you train appear here.")
    table, page_count = st.container(key="run-table", gap=None), -(-len(runs) // PAGE_SIZE)
    page_number = st.pagination(page_count, key=get_page_key()) if page_count > 1 else 1
    with st.spinner("Measuring your runs…"):
        runs = sort_runs(workspace, runs, settings)
    for metadata in runs[(page_number - 1) * PAGE_SIZE :][:PAGE_SIZE]:
        with table:
            if metadata.deleted:
                restore = partial(workspace.deletions.restore_experiment, metadata.id)
                show_deleted_row(metadata.id, metadata.name, restore)
                continue
            with st.container(horizontal=True, vertical_alignment="center", border=True):
                name = names.get(metadata.id, metadata.name)
                _show_checkbox(workspace, metadata, name, picked_ids)
                _show_description(workspace, metadata, name, settings.get(metadata.id, {}))
                _show_actions(workspace, metadata)
    st.caption("To branch from any point, open a run, drag its timeline back and press Branch.")
    key = f"run-upload-{st.session_state.get('run_upload_count', 0)}"
    st.file_uploader(
        "Upload a run",
        type="aerun",
        key=key,
        on_change=catch_errors(partial(_import_uploaded_run, workspace, key)),
        help="A file saved from here, from Python or by aelab train.",
    )


def _show_checkbox(
    workspace: Workspace, metadata: RunMetadata, name: str, picked_ids: list[str]
) -> None:
    def set_picked(is_picked: bool) -> None:
        others = [other for other in st.session_state.get(PICKED_KEY, ()) if other != metadata.id]
        st.session_state[PICKED_KEY] = others + [metadata.id] * is_picked

    is_picked = metadata.id in picked_ids
    dataset_ids = {workspace.experiments.get_metadata(run_id).data for run_id in picked_ids}
    can_be_added = metadata.decodes and len(picked_ids) < MAX_COMPARED_RUNS
    show_bound_widget(
        st.checkbox,
        f"pick-{metadata.id}",
        is_picked,
        set_picked,
        label=escape_markdown(f"Pick {name}"),
        label_visibility="collapsed",
        disabled=not (is_picked or (can_be_added and dataset_ids <= {metadata.data})),
        width=20,
        help="Up to four runs with a decoder, on the same data.",
    )


def _show_description(
    workspace: Workspace, metadata: RunMetadata, name: str, settings: Mapping[str, Any]
) -> None:
    summary, experiments = get_summary(workspace, metadata), workspace.experiments
    st.html(render_run_thumbnail(summary, name), width=56)
    _show_name_field(workspace, metadata, name)
    details = [workspace.datasets.get_names().get(metadata.data, metadata.data_name)]
    state = "failed at step" if summary and summary.has_failed else "step"
    details.append(f"{state} {metadata.step:,} of {metadata.steps:,}")
    if experiments.get_experiment(metadata.id).baseline_run_id:
        details.append("with a baseline")
    st.html(render_run_cells(details, summary, settings))


def _show_name_field(workspace: Workspace, metadata: RunMetadata, name: str) -> None:
    """The name is stored as it is typed. An empty field leaves it unchanged."""

    def rename_run(text: str) -> None:
        if text.strip():
            workspace.experiments.update_metadata(metadata.id, name=text.strip())

    key = f"name-{metadata.id}"
    # Text that is being typed is not replaced by its stripped or numbered form.
    text = st.session_state.get(key, name)
    show_bound_widget(
        st.text_input, key, text if text.strip() in ("", metadata.name) else name, rename_run,
        label="Name", label_visibility="collapsed", max_chars=80, width=NAME_WIDTH, live=True,
        placeholder=name,
    )  # fmt: skip


def _show_actions(workspace: Workspace, metadata: RunMetadata) -> None:
    experiments, run_id = workspace.experiments, metadata.id

    def set_kept(is_kept: bool) -> None:
        experiments.update_metadata(run_id, kept=is_kept)

    def create_run_file() -> File:
        run = experiments.get_run(run_id)
        return File(format_file_name(metadata.name, f"-step-{run.step}.aerun"), run.to_bytes())

    options = {"label": "Keep", "help": "A kept run is never proposed for removal."}
    show_bound_widget(st.toggle, f"kept-{run_id}", metadata.kept, set_kept, **options)
    if st.button("Open", key=f"open-{run_id}", help="Show this run in the Lab."):
        open_in_lab(run_id)
    tooltip = f"The run as one file. {RUN_FILE_NOTICE}"
    show_download_button("Download", run_id, create_run_file, tooltip, stretch=False)
    delete = catch_errors(partial(workspace.deletions.delete_experiment, run_id))
    st.button("Delete", key=f"delete-{run_id}", on_click=delete, help="You can undo this.")


def _import_uploaded_run(workspace: Workspace, key: str) -> None:
    # The uploader is emptied by giving it a new key.
    st.session_state["run_upload_count"] = st.session_state.get("run_upload_count", 0) + 1
    if file := st.session_state[key]:
        release_uploaded_files()
        workspace.import_run_file(file.name, file.getvalue())
