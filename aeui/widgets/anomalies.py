"""The Streamlit side of Explore's Anomalies view: a file to score, and the flagged examples."""

import streamlit as st
from streamlit.typing import UploadedFile

from aecore import LabError, Run
from aecore.data.inputs import invert_images, prepare_inputs
from aecore.data.mismatch import InvertedImages, find_mismatch
from aecore.data.readers.dispatch import read_examples
from aecore.data.readers.sources import list_uploaded_files
from aecore.data.text import normalise_name
from aecore.data.upload import read_lock
from aeui.export.anomalies_csv import create_anomalies_csv
from aeui.panels.anomalies.sources import UploadedSource
from aeui.panels.base import PanelContext, RunView
from aeui.panels.inputs import Inputs
from aeui.server.downloads import File, format_file_name
from aeui.sessions.commands import SetInputs
from aeui.sessions.view_session import ViewSession
from aeui.widgets.context import escape_markdown

INVERT_LABEL = "Swap black and white"


def show_score_upload(session: ViewSession) -> UploadedSource | None:
    """Show the upload form, and return its file, prepared like the run's training data."""
    run, schema = session.run, session.run.schema
    if run.config.classifier:
        return None
    with st.popover("Score a file", help="Rank the examples of a new file as anomalies."):
        tooltip = "It is prepared like this run's training data, and is not stored."
        files = st.file_uploader("File to score", accept_multiple_files=True, help=tooltip)
        can_invert = schema.kind == "images" and schema.unit_range
        tooltip = "For images whose background is the opposite of the training data's."
        should_invert = can_invert and st.checkbox(INVERT_LABEL, help=tooltip)
        if not files:
            st.session_state.pop("scored_upload", None)
            return None
        key = [file.file_id for file in files], should_invert, schema
        if st.session_state.get("scored_upload", [None])[0] != key:
            st.session_state["scored_upload"] = key, _read_upload(session, files, should_invert)
        result: UploadedSource | str = st.session_state["scored_upload"][1]
        if isinstance(result, str):
            st.error(escape_markdown(result))
            return None
        return result


def _read_upload(
    session: ViewSession, files: list[UploadedFile], should_invert: bool
) -> UploadedSource | str:
    """Return the examples and show them in the Anomalies view, or return an error message."""
    try:
        with st.spinner("Reading…"), read_lock:
            upload = _prepare_upload(session.run, files, should_invert)
        session.workspace.reserve_memory(upload.inputs.x.nbytes)
    except LabError as error:
        return str(error)
    inputs = Inputs(
        view="anomalies", anomaly_source="upload", anomaly_page=0, selected_upload_example=None
    )
    session.dispatch_command(SetInputs(inputs=inputs))
    return upload


def _prepare_upload(run: Run, files: list[UploadedFile], should_invert: bool) -> UploadedSource:
    schema = run.schema
    source_files = list_uploaded_files([(file.name, file.getvalue()) for file in files])
    inputs = prepare_inputs(read_examples(source_files, schema.get_read_options(), schema), schema)
    inputs = invert_images(inputs, schema) if should_invert else inputs
    warnings = inputs.remarks
    if mismatch := find_mismatch(inputs.x[inputs.usable], run.network.weights["mean"], schema):
        advice = f" {'Clear' if should_invert else 'Tick'} “{INVERT_LABEL}” under “Score a file”."
        warnings += (mismatch.message + advice * isinstance(mismatch, InvertedImages),)
    name = normalise_name(files[0].name) if len(files) == 1 else f"{len(files):,} files"
    return UploadedSource(name, inputs, schema, warnings)


def export_anomalies(session: ViewSession) -> File:
    """Return the examples above the threshold, at the displayed step."""
    snapshot = session.get_displayed_run().snapshot
    context = PanelContext((RunView(snapshot),), session.inputs, subject=session.content.subject)
    file_name = format_file_name(session.metadata.name, f"-step-{snapshot.step}-anomalies.csv")
    return File(file_name, create_anomalies_csv(context))
