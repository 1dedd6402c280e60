"""The Compare page's toolbar, and the board under it."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import streamlit as st

from aecore import Config, load_data
from aecore.errors import LabError
from aeui.panels.gallery.previews import EXAMPLE_PRESETS, render_comparison_preview
from aeui.server.streamlit_internals import release_uploaded_files
from aeui.service.embeddings import import_embedding
from aeui.service.metadata import make_labels_unique
from aeui.sessions.comparison import Comparison, SpaceId, parse_space_id
from aeui.sessions.run_views import MAX_COMPARED_RUNS
from aeui.widgets.board import show_board
from aeui.widgets.bound_widgets import show_bound_widget
from aeui.widgets.context import catch_errors, escape_markdown
from aeui.widgets.controls import get_run_labels
from aeui.widgets.export_menu import show_report_button

VARIANT_POPOVER_KEY, UPLOAD_POPOVER_KEY = "compare.variant", "compare.upload"


def show_comparison(comparison: Comparison) -> None:
    messages = st.container(key="task")  # always present, so that the board does not remount
    if problems := _list_problems(comparison):
        messages.warning(escape_markdown(" ".join(problems)))
    space_ids = comparison.list_space_ids()
    if comparison.runs:
        with st.container(horizontal=True, vertical_alignment="center"):
            _show_toolbar(comparison, space_ids)
    if not space_ids:
        _show_introduction(comparison)
        return
    get_progress_slot = cache(messages.empty)  # created on demand, since it takes up a line

    def report_progress(name: str, fraction: float) -> None:
        get_progress_slot().progress(fraction, escape_markdown(f"Replaying {name}…"))

    content = comparison.create_content(report_progress)
    if get_progress_slot.cache_info().currsize:
        get_progress_slot().empty()
    show_board(comparison.session, content)


def _list_problems(comparison: Comparison) -> list[str]:
    """Name each selected run that has been deleted, until the selection changes."""
    session = comparison.session
    shown = session.content.compared_runs
    has_lost_run = any(run.is_run and run.run_id not in comparison.runs for run in shown)
    if session.selected_run_ids is None and has_lost_run:
        comparison.select_spaces(reference.run_id for reference in shown)
    return comparison.list_problems()


def _show_toolbar(comparison: Comparison, space_ids: list[str]) -> None:
    first_run = comparison.get_run_metadata(space_ids[0]) if space_ids else None
    runs = (run for run in comparison.runs.values() if not first_run or run.data == first_run.data)
    labels = get_run_labels(comparison.workspace, runs)
    if first_run:
        other_labels = comparison.list_other_spaces(first_run.data)
        variants = {
            k: name for k, name in comparison.get_names(space_ids).items() if k not in labels
        }
        labels = make_labels_unique(other_labels | labels | variants)

    def select_spaces(selected_ids: list[str]) -> None:  # a baseline needs a run's data
        has_run = any(map(comparison.get_run_metadata, selected_ids))
        comparison.select_spaces(selected_ids if has_run else ())

    show_bound_widget(
        st.multiselect,
        "compare.runs",
        space_ids,
        select_spaces,
        label="Runs to compare",
        label_visibility="collapsed",
        placeholder="Choose runs to compare",
        options=list(labels),
        format_func=labels.get,
        max_selections=MAX_COMPARED_RUNS,
        select_all=False,
        width="stretch",
        help="Up to four runs, baselines or embeddings of the same data, aligned to the first. "
        "Clear the list to choose runs on other data.",
    )
    if not first_run:
        return
    _show_variant_form(comparison, space_ids)
    _show_embedding_upload(comparison, first_run.id)
    tooltip = "Train the first run again from other random weights, to measure seed noise."
    _show_training_button(comparison, "Another seed", comparison.train_another_seed, help=tooltip)
    with st.container(width=110):
        show_report_button(comparison.session)


def _show_variant_form(comparison: Comparison, space_ids: list[str]) -> None:
    tooltip = "Compare a run with an earlier step of itself, or with one of its hidden layers."
    popover = st.popover("Step or layer", key=VARIANT_POPOVER_KEY, on_change="rerun", help=tooltip)
    if not popover.open:
        return
    experiments = comparison.workspace.experiments
    names = experiments.get_run_names()
    run_ids = [parse_space_id(key).run_id for key in space_ids if comparison.get_run_metadata(key)]
    options = list(dict.fromkeys(run_ids))
    run_id = options[0]
    if len(options) > 1:
        run_id = popover.selectbox(
            "Run", options, format_func=names.__getitem__, help="Whose step or layer to add."
        )
    run = experiments.get_run(run_id)
    shapes = [" × ".join(map(str, shape)) for shape in run.network.shapes]
    layers = {0: "code"} | {k: f"hidden {k} ({shapes[k]})" for k in range(1, run.snapshot.depth)}
    step_key, layer_key = f"compare.step-{run_id}", f"compare.layer-{run_id}"

    def add_variant() -> None:
        step, layer = st.session_state[step_key], st.session_state[layer_key]
        is_latest = step >= experiments.get_metadata(run_id).step
        space_id = str(SpaceId(run_id, None if is_latest else step, layer))
        if space_id in space_ids:
            raise LabError("That space is already compared. Choose another step or layer.")
        comparison.add_space(space_id)
        st.session_state[VARIANT_POPOVER_KEY] = False

    with popover.form("variant", border=False, width=300):
        last_step, tooltip = max(run.plan.steps, 1), "An earlier step is replayed exactly."
        st.slider("Step", 0, last_step, last_step, key=step_key, help=tooltip)
        tooltip = "Whose activations to compare."
        st.selectbox("Layer", layers, format_func=layers.__getitem__, key=layer_key, help=tooltip)
        tooltip = "Add it to the comparison."
        st.form_submit_button(
            "Add", type="primary", on_click=catch_errors(add_variant), help=tooltip
        )


def _show_embedding_upload(comparison: Comparison, run_id: str) -> None:
    tooltip = "Compare an embedding of the same examples that was made elsewhere."
    popover = st.popover("Your embedding", key=UPLOAD_POPOVER_KEY, on_change="rerun", help=tooltip)
    if not popover.open:
        return
    workspace, upload_count = comparison.workspace, st.session_state.get("embedding_uploads", 0)
    data, key = workspace.experiments.get_run(run_id).data, f"embedding-upload-{upload_count}"

    def import_upload() -> None:
        st.session_state["embedding_uploads"] = upload_count + 1  # a new key empties the uploader
        if file := st.session_state.get(key):
            release_uploaded_files()
            st.session_state[UPLOAD_POPOVER_KEY] = False
            comparison.add_space(import_embedding(workspace, data, file.name, file.getvalue()))

    order = f"{len(data.train):,} training examples, then the {len(data.test):,} test examples"
    if data.origin:
        order = f"{data.origin.row_count:,} rows of your data, by identifier or in their order"
    popover.caption(f"An npy or CSV file with a row of numbers for each of the {order}.", width=340)
    popover.file_uploader(
        "Embedding file",
        key=key,
        on_change=catch_errors(import_upload),
        width=340,
        help="The rows of the test split alone also suffice.",
    )


def _show_training_button(
    comparison: Comparison, label: str, start_runs: Callable[[], None], **options: Any
) -> None:
    """`start_runs` changes the selection, so a click that was made before that is ignored."""
    session = comparison.session
    selected_ids = session.selected_run_ids

    def handle_click() -> None:
        if session.selected_run_ids == selected_ids:
            start_runs()

    key = f"single-click-{hash((label, selected_ids))}"
    st.button(label, key=key, on_click=catch_errors(handle_click), **options)


def _train_examples(comparison: Comparison) -> None:
    workspace = comparison.workspace
    run_ids = [
        workspace.experiments.create_experiment(Config.preset(preset), load_data(), preset=preset)
        for preset in EXAMPLE_PRESETS
    ]
    for run_id in run_ids:
        workspace.training.start_training(run_id)
    comparison.select_spaces(run_ids)


def _show_introduction(comparison: Comparison) -> None:
    st.subheader("Do two autoencoders learn the same map?", anchor=False)
    with st.container(horizontal=True, vertical_alignment="center"):
        _show_training_button(
            comparison,
            "Train two examples",
            partial(_train_examples, comparison),
            type="primary",
            help="A plain and a variational autoencoder, on the digits.",
        )
        st.markdown("Their maps are turned to match, and one pointer decodes in all of them.")
    st.html(render_comparison_preview())
