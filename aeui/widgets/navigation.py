"""When the URL is input: on page load, on a page switch, and on back or forward."""

from collections.abc import Iterator
from contextlib import contextmanager

import streamlit as st

from aeui.server.streamlit_internals import is_history_navigation


@contextmanager
def track_navigation(page_path: str) -> Iterator[None]:
    """Enclose a page's script. An interrupted run leaves the URL as input for the next one."""
    if st.session_state.get("page_path") != page_path or is_history_navigation():
        st.session_state.update(page_path=page_path, is_navigating=True)
    yield
    st.session_state["is_navigating"] = False


def is_navigating() -> bool:
    """Return whether this script run must read the URL. Otherwise the URL is only output."""
    return st.session_state["is_navigating"]


def write_address(query: dict[str, str]) -> None:
    if st.query_params.to_dict() != query:
        st.query_params.from_dict(query)


def open_in_lab(run_id: str) -> None:
    st.switch_page("pages/lab.py", query_params={"run": run_id})
