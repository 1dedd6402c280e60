"""What every page needs: the user and their workspace, and one area for error messages."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import streamlit as st

from aecore.errors import LabError
from aeui.server.auth import User, identify_user
from aeui.server.lifespan import get_registry
lazy from aeui.service.workspace import Workspace  # imports Torch


def get_user() -> User:
    if (user := identify_user(st.context.cookies)) is None:
        raise LabError("Open the join link again to sign in.")
    return user


def get_workspace() -> Workspace:
    return get_registry().get_workspace(get_user().owner)


def escape_markdown(text: str) -> str:
    # Streamlit detects icons, emoji and links after unescaping; a word joiner prevents that.
    text = re.sub(r"(:(?=\S)|@|www(?=\.))", "\\1\u2060", text)
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", text)


def report_error(error: LabError | str) -> None:
    st.session_state.setdefault("errors", []).append(str(error))


def catch_errors(callback: Callable[..., Any]) -> Callable[..., None]:
    """Wrap a widget callback, so that a LabError is shown on the page."""

    def call_callback(*args: Any) -> None:
        try:
            callback(*args)
        except LabError as error:
            report_error(error)

    return call_callback


@contextmanager
def show_reported_errors() -> Iterator[None]:
    container = st.container(key="errors")  # always present, so that nothing below it remounts
    yield
    for error in dict.fromkeys(st.session_state.pop("errors", [])):
        container.error(escape_markdown(error))


def show_notifications() -> None:
    """For a page without a board, which would show them itself."""
    for message in get_workspace().notifications.list_messages():
        st.warning(escape_markdown(message))


def show_unhandled_error(error: Exception) -> bool:
    """Replace Streamlit's display of the exception. Streamlit has logged the traceback."""
    st.error("Something went wrong on this page. Your runs are safe: reload to continue.")
    return True
