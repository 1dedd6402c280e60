"""A sample of the uploaded table, a page of columns at a time, with a control for each role."""

from collections import Counter
from functools import cache, partial
from math import ceil
from typing import Any

import streamlit as st
from markupsafe import Markup
from pydantic import BaseModel, TypeAdapter, ValidationError

from aecore.data.options import Role
from aecore.data.preview import preview_column
from aecore.data.readers.decisions import UNIQUE_ROLES, Decision
from aecore.data.text import format_count
from aecore.errors import LabError
from aecore.paths import ASSETS_DIRECTORY
from aeui.panels.gallery.table_columns import render_columns, render_raw_rows
from aeui.widgets.bound_widgets import bind_component
from aeui.widgets.context import catch_errors
from aeui.widgets.upload_state import UploadState

EDITOR_DIRECTORY = ASSETS_DIRECTORY / "data_page"
PAGE_COLUMN_COUNT = 30
MAX_UNSEARCHED_COLUMN_COUNT = 10
RAW_ROW_COUNT = 10


class RoleEdit(BaseModel):
    id: int
    column: str
    role: Role


@cache
def _register_component() -> Any:
    return st.components.v2.component(
        "aelab_table_editor",
        js=(EDITOR_DIRECTORY / "table_editor.js").read_text("utf-8"),
        css=(EDITOR_DIRECTORY / "table_editor.css").read_text("utf-8"),
        isolate_styles=False,
    )


def show_table_editor(state: UploadState, decisions: list[Decision]) -> None:
    listed = [decision for decision in decisions if not decision.is_pixel]
    toolbar = st.container(horizontal=True, vertical_alignment="center", key="table-toolbar")
    toolbar.caption(_summarise_roles(decisions), width="stretch")
    query, page = "", 1
    if len(listed) > MAX_UNSEARCHED_COLUMN_COUNT:
        with toolbar:
            query = _show_search_field(state)
            listed = [decision for decision in listed if _matches_query(decision, query)]
            _show_bulk_menu(state, listed)
            if (page_count := ceil(len(listed) / PAGE_COLUMN_COUNT)) > 1:
                key = state.get_widget_key(f"page-{hash(query)}-{page_count}")
                page = st.pagination(page_count, max_visible_pages=5, key=key)
    start = (page - 1) * PAGE_COLUMN_COUNT
    if columns := [preview_column(d) for d in listed[start : start + PAGE_COLUMN_COUNT]]:
        _show_markup(state, render_columns(columns), f"{page} {query}")
    elif query:
        st.caption("No column has that name or role.")


def show_raw_rows(state: UploadState) -> None:
    if rows := state.upload.read_leading_rows(state.options, RAW_ROW_COUNT):
        st.caption("The first non-blank rows, as they are written.")
        _show_markup(state, render_raw_rows(rows, PAGE_COLUMN_COUNT), "")


def _show_markup(state: UploadState, markup: Markup, view_id: str) -> None:
    """The editor keeps its scroll position until `view_id` changes."""
    key = state.get_widget_key("editor")
    _register_component()(
        key=key,
        data={"markup": str(markup), "viewId": view_id, "lastEditId": state.last_edit_id},
        on_request_change=bind_component(key, partial(_apply_edits, state)),
    )


def _apply_edits(state: UploadState, request: Any) -> None:
    try:
        edits = TypeAdapter(list[RoleEdit]).validate_python(request or [])
    except ValidationError as error:
        raise LabError("Invalid request from the table editor. Reload the page.") from error
    if edits := [edit for edit in edits if edit.id > state.last_edit_id]:
        state.last_edit_id = edits[-1].id
        state.set_roles({edit.column: edit.role for edit in edits})


def _summarise_roles(decisions: list[Decision]) -> str:
    counts = Counter("pixel" if decision.is_pixel else decision.role for decision in decisions)
    roles = ", ".join(f"{role} {counts[role]:,}" for role in ("pixel", *Role) if counts[role])
    rows = format_count(len(decisions[0].column.values), "row")
    return f"**{rows} × {format_count(len(decisions), 'column')}:** {roles}"


def _show_search_field(state: UploadState) -> str:
    query = st.text_input(
        "Find columns",
        key=state.get_widget_key("search"),
        placeholder="Find by name or role",
        icon=":material/search:",
        label_visibility="collapsed",
        width=210,
    )
    return query.strip().casefold()


def _matches_query(decision: Decision, query: str) -> bool:
    return query in decision.column.name.casefold() or query == decision.role


def _show_bulk_menu(state: UploadState, listed: list[Decision]) -> None:
    """The label, the identifier and the split keep their roles."""
    names = [decision.column.name for decision in listed if decision.role not in UNIQUE_ROLES]
    role = st.menu_button(
        f"Set {format_count(len(names), 'column')} to",
        [role.value for role in Role if role not in UNIQUE_ROLES],
        key=state.get_widget_key("bulk"),
        disabled=not names,
    )
    if role:
        catch_errors(state.set_roles)(dict.fromkeys(names, Role(role)))
        st.rerun()
