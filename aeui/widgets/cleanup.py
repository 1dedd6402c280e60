"""Undoing a deletion, and removing items for good."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from aeui.service.deletions import RemovableItem
from aeui.service.limits import format_bytes
from aeui.service.workspace import CleanupProposal, Workspace
from aeui.widgets.context import catch_errors


def show_undo_button(item_id: str, restore_item: Callable[[], None]) -> None:
    tooltip = "A deletion can be undone for an hour."
    st.button("Undo", key=f"undo-{item_id}", on_click=catch_errors(restore_item), help=tooltip)


def show_deleted_row(item_id: str, name: str, restore_item: Callable[[], None]) -> None:
    """Show this at the deleted row's position, with its button at the opposite end from Delete.

    The second click of a double click then hits neither another row's Delete nor Undo.
    """
    with st.container(horizontal=True, vertical_alignment="center", border=True):
        show_undo_button(item_id, restore_item)
        st.text(f"Deleted {name}.", width="stretch")


def show_cleanup(workspace: Workspace) -> None:
    """Propose items to remove if a limit is reached. Otherwise offer to purge the deleted ones.

    Either takes one line, so that deleting a run does not move the rows below.
    """
    with st.container(horizontal=True, vertical_alignment="center"):
        if proposal := workspace.propose_cleanup():
            _show_proposal(workspace, proposal)
        else:
            _show_deleted_items(workspace)


def _show_proposal(workspace: Workspace, proposal: CleanupProposal) -> None:
    items = {item.id: item for item in proposal.candidates}
    key = hash(tuple(proposal.proposed_ids))
    tooltip = "Nothing is removed until you confirm it."
    with st.popover("Free space", type="primary", key=f"proposal-{key}", help=tooltip):
        selected_ids = st.multiselect(
            "Items to remove",
            list(items),
            proposal.proposed_ids,
            format_func=lambda item_id: _format_item(items[item_id]),
            key=f"proposed-{key}",
            width=420,
            help="Deleted items, finished sweeps, and runs that are neither kept nor posted.",
        )
        _show_purge_button(selected_ids, workspace.deletions.purge_items)
    st.text(f"The limit of {proposal.limit} is reached, so new runs are refused.")


def _show_deleted_items(workspace: Workspace) -> None:
    items = [item for item in workspace.deletions.list_removable_items() if item.deletion_time]
    item_ids = [item.id for item in items]
    key, tooltip = f"deleted-{hash(tuple(item_ids))}", "Free their space at once."
    with st.popover("Remove deleted items", key=key, disabled=not items, help=tooltip):
        st.text("\n".join(map(_format_item, items)))
        _show_purge_button(item_ids, partial(workspace.deletions.purge_items, deleted_only=True))


def _show_purge_button(item_ids: list[str], purge_items: Callable[[list[str]], None]) -> None:
    st.button(
        "Remove for good",
        key=f"purge-{hash(tuple(item_ids))}",  # so that a late click cannot apply to other items
        on_click=catch_errors(purge_items),
        args=(item_ids,),
        disabled=not item_ids,
        help="This cannot be undone.",
    )


def _format_item(item: RemovableItem) -> str:
    return f"{item.name} · {format_bytes(item.size_bytes)}" + " · deleted" * bool(
        item.deletion_time
    )
