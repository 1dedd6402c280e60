"""Posting runs to the class board, and taking them off it."""

from typing import NamedTuple

import streamlit as st

from aecore.data import BUILT_IN
from aecore.errors import LabError
from aeui.service.metadata import RunMetadata
from aeui.service.workspace import Workspace
from aeui.widgets.context import catch_errors, escape_markdown
from aeui.widgets.controls import get_run_labels

MAX_POSTS, MAX_POST_NAME_LENGTH = 4, 40
PENDING_POST_KEY = "post.pending"  # the run ID and the name of a post that awaits confirmation


class Post(NamedTuple):
    workspace: Workspace
    metadata: RunMetadata


def show_post_form(workspace: Workspace) -> None:
    runs = workspace.experiments.list_experiments()
    labels = get_run_labels(workspace, (run for run in runs if run.decodes and not run.posted_as))
    pending_run_id, pending_name = st.session_state.get(PENDING_POST_KEY, (None, ""))
    if pending_run_id in labels:
        _show_post_confirmation(workspace, pending_run_id, pending_name)
    elif labels:
        with st.form("post", width=520):
            tooltip = "Your runs, newest first."
            st.selectbox(
                "Run", list(labels), format_func=labels.__getitem__, key="post.run", help=tooltip
            )
            tooltip = "The whole room may see it."
            st.text_input("Post as", max_chars=MAX_POST_NAME_LENGTH, key="post.name", help=tooltip)
            st.form_submit_button(
                "Post",
                type="primary",
                on_click=catch_errors(_submit_post_form),
                args=(workspace,),
                help="You can withdraw it at any time.",
            )
    elif not list_posted_runs(workspace):
        st.info("Train a run in the Lab, then post it here.")
    for run in list_posted_runs(workspace):
        with st.container(horizontal=True, vertical_alignment="center", border=True, width=520):
            st.text(f"{run.name} is on the board as {run.posted_as}", width="stretch")
            st.button(
                "Withdraw",
                key=f"withdraw-{run.id}",
                on_click=catch_errors(_withdraw_post),
                args=(Post(workspace, run),),
                help="Take it off the board. The run stays yours.",
            )


def _show_post_confirmation(workspace: Workspace, run_id: str, name: str) -> None:
    dataset_name = escape_markdown(workspace.experiments.get_metadata(run_id).data_name)
    with st.container(border=True, width=520):
        st.warning(
            f"This run uses your upload {dataset_name}. Posting it shows that name, its labels "
            "and examples from it to the teacher, who may project them to the room."
        )
        with st.container(horizontal=True):
            st.button(
                "Post with examples",
                type="primary",
                on_click=catch_errors(_post_run),
                args=(workspace, run_id, name),
                help="You can withdraw it at any time.",
            )
            st.button("Cancel", on_click=_clear_pending_post, help="Keep the upload private.")


def list_posted_runs(workspace: Workspace) -> list[RunMetadata]:
    return [run for run in workspace.experiments.list_runs() if run.posted_as]


def _submit_post_form(workspace: Workspace) -> None:
    run_id = st.session_state["post.run"]
    name = " ".join(st.session_state["post.name"].split())[:MAX_POST_NAME_LENGTH]
    dataset_id = workspace.experiments.get_metadata(run_id).data
    if dataset_id in BUILT_IN or dataset_id in workspace.datasets.class_schemas:
        _post_run(workspace, run_id, name)
    else:
        _validate_post(workspace, name)
        st.session_state[PENDING_POST_KEY] = run_id, name


def _validate_post(workspace: Workspace, name: str) -> None:
    posted_names = [run.posted_as for run in list_posted_runs(workspace)]
    if not name:
        raise LabError("Give the post a name.")
    if name in posted_names:
        raise LabError("You already have a post of that name. Choose another.")
    if len(posted_names) >= MAX_POSTS:
        raise LabError(f"The limit is {MAX_POSTS} posts. Withdraw one to post another.")


def _post_run(workspace: Workspace, run_id: str, name: str) -> None:
    _clear_pending_post()
    if workspace.experiments.get_metadata(run_id).posted_as != name:  # equal after a double click
        _validate_post(workspace, name)
        workspace.experiments.update_metadata(run_id, posted_as=name)


def _clear_pending_post() -> None:
    st.session_state.pop(PENDING_POST_KEY, None)


def _withdraw_post(post: Post) -> None:
    post.workspace.experiments.update_metadata(post.metadata.id, posted_as=None)


def remove_post(post: Post) -> None:
    _withdraw_post(post)
    run = post.metadata
    message = f"Your teacher took {run.name} off the class board."
    post.workspace.notifications.add_notice(message, lambda: not (run.posted_as or run.deleted))
