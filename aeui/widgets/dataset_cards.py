"""The Data page's gallery: a card for each uploaded and built-in data set."""

from functools import partial

import streamlit as st

from aecore.data import BUILT_IN
from aecore.data.downloads import DOWNLOADS, fetch, is_downloaded
from aecore.errors import LabError
from aeui.panels.gallery.datasets import DESCRIPTIONS, summarise_dataset
from aeui.panels.markup import render_tag
from aeui.server.lifespan import get_registry
from aeui.server.pictures import get_dataset_picture_url
from aeui.service.roster import LOCAL_OWNER
from aeui.service.workspace import Workspace
from aeui.widgets.bound_widgets import show_bound_widget
from aeui.widgets.cleanup import show_undo_button
from aeui.widgets.context import catch_errors, escape_markdown, get_user
from aeui.widgets.holdout import show_holdout_button


def show_uploaded_cards(workspace: Workspace) -> None:
    grid, class_schemas = (
        st.container(key="dataset-cards-uploaded"),
        workspace.datasets.class_schemas,
    )
    for dataset_id, name in workspace.datasets.get_names(include_deleted=True).items():
        with grid.container(border=True, height="stretch"):
            if dataset_id in class_schemas:
                summary = summarise_dataset(workspace.datasets, dataset_id)
                _show_card(dataset_id, name, summary, "Shared by your teacher.")
                _show_open_button("Open in the Lab", dataset_id)
            else:
                _show_upload(workspace, dataset_id, name)


def _show_upload(workspace: Workspace, dataset_id: str, name: str) -> None:
    """A deleted upload keeps its card, so that no other Delete button moves under the pointer."""
    summary = summarise_dataset(workspace.datasets, dataset_id)
    if dataset_id in workspace.datasets.deletion_times:
        _show_card(dataset_id, f"Deleted {name}", summary, "With its runs and sweeps.", "deleted")
        show_undo_button(dataset_id, partial(workspace.deletions.restore_dataset, dataset_id))
        return
    is_shared = workspace.datasets.is_shared(dataset_id)
    audience = "Your class can use it." if is_shared else "Only you can use it."
    _show_card(dataset_id, name, summary, audience)
    if get_user().teacher:
        show_bound_widget(
            st.toggle,
            f"share-{dataset_id}",
            is_shared,
            partial(_set_shared, workspace, dataset_id, name),
            label="Share with the class",
            help="Students can train on it, and read its examples, labels and row names. "
            "Those who have used it keep it when you stop sharing.",
        )
    with st.container(horizontal=True, horizontal_alignment="distribute"):
        _show_open_button("Open in the Lab", dataset_id)
        delete = catch_errors(partial(workspace.deletions.delete_dataset, dataset_id))
        tooltip = "Delete this data, with its runs and sweeps. You can undo this."
        st.button("Delete", key=f"delete-{dataset_id}", on_click=delete, help=tooltip)


def _set_shared(workspace: Workspace, dataset_id: str, name: str, is_shared: bool) -> None:
    workspace.datasets.set_shared(dataset_id, is_shared)
    message = f"Your teacher shared {name}. It is on the Data page."
    for other in get_registry().list_workspaces() if is_shared else ():
        if other is not workspace:
            applies = partial(_is_unused_class_dataset, other, dataset_id)
            other.notifications.add_notice(message, applies)


def _is_unused_class_dataset(workspace: Workspace, dataset_id: str) -> bool:
    datasets = workspace.datasets
    return dataset_id in datasets.class_schemas and dataset_id not in datasets.stored_schemas


def show_built_in_cards(workspace: Workspace) -> None:
    grid = st.container(key="dataset-cards-built-in")
    for name in BUILT_IN:
        with grid.container(border=True, height="stretch"):
            credit = DESCRIPTIONS[name].credit if name in DESCRIPTIONS else ""
            _show_card(name, name, summarise_dataset(workspace.datasets, name), credit)
            if name not in DOWNLOADS or is_downloaded(name):
                with st.container(horizontal=True, horizontal_alignment="distribute"):
                    _show_open_button(f"Open {name} in the Lab", name)
                    if name in DESCRIPTIONS and DESCRIPTIONS[name].has_labels:
                        show_holdout_button(workspace, name)
            elif get_user().owner == LOCAL_OWNER:
                _show_download_button(name)
            else:
                st.caption("Your teacher has not downloaded it.")


def _show_card(dataset_id: str, title: str, summary: str, credit: str, state: str = "") -> None:
    picture = render_tag("img", src=get_dataset_picture_url(dataset_id), alt="")
    lines = render_tag("b", title), render_tag("span", summary), render_tag("small", credit)
    st.html(render_tag("div", picture, *lines, class_=f"dataset-card {state}"))


def _show_open_button(label: str, dataset_id: str) -> None:
    if st.button(label, key=f"open-{dataset_id}", help="Train on this data."):
        st.switch_page("pages/lab.py", query_params={"data": dataset_id})


def _show_download_button(name: str) -> None:
    tooltip = "All 70,000 images. This needs the internet, on the machine that runs the app."
    if not st.button(f"Download {name}", help=tooltip):
        return
    progress_bar = st.progress(0.0, f"Downloading {name}")
    try:
        fetch(name, partial(progress_bar.progress, text=f"Downloading {name}"))
    except LabError as error:
        progress_bar.error(escape_markdown(str(error)))
    else:
        st.rerun()
