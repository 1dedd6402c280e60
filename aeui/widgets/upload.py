"""Uploading data, with a preview of how it is read, which can be corrected before it is stored."""

from collections.abc import Callable
from contextlib import suppress

import streamlit as st
from markupsafe import Markup

from aecore.data import Dataset, ReadOptions
from aecore.data.readers.layout import Table
from aecore.data.upload import Upload
from aecore.errors import LabError
from aeui.panels.markup import get_example_name, render_gallery, render_tag
from aeui.server.streamlit_internals import release_uploaded_files
from aeui.service.datasets import get_dataset_bytes
from aeui.service.workspace import Workspace
from aeui.widgets.board import show_static_board
from aeui.widgets.context import escape_markdown
from aeui.widgets.table_editor import show_raw_rows, show_table_editor
from aeui.widgets.upload_options import show_dataset_options, show_layout_options
from aeui.widgets.upload_state import UploadState

STATE_KEY = "upload_state"


def show_upload_form(workspace: Workspace) -> None:
    tooltip = "It stays on the machine that runs this app, and only you can use it."
    files = st.file_uploader("Files", accept_multiple_files=True, help=tooltip)
    upload_id = ",".join(file.file_id for file in files)
    if STATE_KEY in st.session_state and st.session_state[STATE_KEY].upload_id != upload_id:
        del st.session_state[STATE_KEY]
    if not files:
        return
    if STATE_KEY not in st.session_state:
        upload = Upload([(file.name, file.getvalue()) for file in files])
        st.session_state[STATE_KEY] = UploadState(upload_id, upload)
    state: UploadState = st.session_state[STATE_KEY]

    controls = st.container(horizontal=True, vertical_alignment="bottom", key="upload-options")
    messages, editor = st.container(key="upload-messages"), st.container(key="upload-editor")
    contents = _run_stage(state.upload.parse_contents, state.options)
    with controls:
        show_layout_options(state, contents)
    with editor:
        if contents is None or (isinstance(contents, Table) and contents.ambiguity):
            show_raw_rows(state)
        elif decisions := _run_stage(state.upload.decide_roles, state.options):
            show_table_editor(state, decisions)
    if dataset := _run_stage(state.upload.read_dataset, state.options):
        state.classes = dataset.schema.classes
    with controls:
        if contents:
            show_dataset_options(state, contents, dataset)
    try:
        dataset = state.upload.read_dataset(state.options)
        workspace.reserve_memory(get_dataset_bytes(dataset) + state.upload.get_parsed_bytes())
    except LabError as error:
        messages.error(escape_markdown(str(error)))
        return
    show_static_board(_render_preview(dataset))
    stored = workspace.datasets.schemas.get(dataset.schema.fingerprint)
    if stored and stored != dataset.schema:
        messages.info(
            f"This has the same examples as your upload {escape_markdown(stored.name)}, and will "
            "replace it for new runs. Earlier runs keep the rows and names of their own file."
        )
    controls.space("stretch")
    if controls.button("Use this data", type="primary", help="Keep it, and go to the Lab."):
        dataset_id = workspace.datasets.add_dataset(dataset)
        del st.session_state[STATE_KEY]
        release_uploaded_files()
        st.switch_page("pages/lab.py", query_params={"data": dataset_id})


def _run_stage[T](stage: Callable[[ReadOptions], T], options: ReadOptions) -> T | None:
    """Return None if it fails. `read_dataset` raises the error of any stage again."""
    with st.spinner("Reading…"), suppress(LabError):
        return stage(options)
    return None


def _render_preview(dataset: Dataset) -> Markup:
    assert dataset.reading is not None
    parts = [
        render_tag("header", render_tag("h2", f"How {dataset.schema.name} was read")),
        render_tag("ul", *(render_tag("li", line) for line in dataset.reading.lines)),
    ]
    if dataset.schema.kind == "images":
        captions = [get_example_name(dataset, int(row)) for row in dataset.showcase]
        parts.insert(
            1, render_gallery({"": dataset.probe[dataset.showcase]}, dataset.schema, captions)
        )
    return render_tag("section", *parts, class_="card", data_panel="preview")
