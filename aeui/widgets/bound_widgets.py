"""Widgets that display a value owned by something else, and request changes to it."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import streamlit as st

from aeui.widgets.context import catch_errors

type ChangeHandler = Callable[[Any], Any]


def show_bound_widget(
    widget: Callable[..., Any], key: str, value: Any, on_change: ChangeHandler, **options: Any
) -> None:
    """Draw `widget` showing `value`. If `on_change` rejects an edit, the widget reverts."""
    if st.session_state.get(key, value) != value:
        st.session_state[key] = value
    # Streamlit sends an assigned value only once, and the browser never gets it if that script run
    # is interrupted. It sends the default in every run.
    if widget == st.selectbox:
        options["index"] = list(options["options"]).index(value)
    else:
        options["default" if widget in (st.multiselect, st.segmented_control) else "value"] = value
    _get_known_values()[key] = value
    # A new rerun can interrupt a callback at any Streamlit call, so this one only queues the edit.
    widget(key=key, on_change=_get_pending_edits().__setitem__, args=(key, on_change), **options)


def show_bound_selectbox(
    key: str, value: str, on_change: ChangeHandler, labels: Mapping[str, str], **options: Any
) -> None:
    """`labels` maps IDs to distinct labels: the browser reports a selection by its label."""

    def change_value(selected_id: str) -> None:
        if selected_id in labels:  # Streamlit returns a label that it does not know unchanged
            on_change(selected_id)

    options |= {"options": list(labels), "format_func": labels.get}
    # A widget keeps reporting its selection's old label, so changed labels need a new widget.
    key = f"{key}-{hash(tuple(labels.items()))}"
    show_bound_widget(st.selectbox, key, value, change_value, **options)


def bind_component(key: str, on_request: ChangeHandler) -> Callable[[], None]:
    """Return the callback for a component's `request` state, which queues it like an edit."""
    pending_edits = _get_pending_edits()

    def handle_state(state: Mapping[str, Any]) -> None:
        on_request(state.get("request"))

    _get_known_values().setdefault(key, None)
    return partial(pending_edits.__setitem__, key, handle_state)


def apply_widget_edits() -> None:
    """Call the handlers of the edited widgets. This must run before the page is drawn."""
    pending_edits, known_values = _get_pending_edits(), _get_known_values()
    for key in list(pending_edits):
        value = st.session_state.get(key)
        on_change = pending_edits.pop(key)
        # Streamlit also reports a change for a widget that it has removed, if the browser sends
        # that widget's value with a rerun request before it has seen the removal.
        if value is not None and value != known_values[key]:
            known_values[key] = value
            catch_errors(on_change)(value)


def _get_known_values() -> dict[str, Any]:
    """Return, by key, the value that each widget was last given or last reported."""
    return st.session_state.setdefault("known_widget_values", {})


def _get_pending_edits() -> dict[str, ChangeHandler]:
    return st.session_state.setdefault("pending_edits", {})
