"""The Streamlit component that displays a ViewSession's panels."""

from collections.abc import Callable
from functools import cache
from typing import Any

import streamlit as st
from markupsafe import Markup

from aeui.panels.markup import render_tag
from aeui.server.routes import get_asset_urls
from aeui.sessions.commands import SetContent
from aeui.sessions.view_session import ViewSession
from aeui.static_files import STATIC_DIRECTORY
from aeui.widgets.context import catch_errors


@cache
def _register_component() -> Any:
    # Plotly keeps its styles in the document, so the board cannot be in a shadow root.
    return st.components.v2.component(
        "aelab_board",
        js=(STATIC_DIRECTORY / "component.js").read_text("utf-8"),
        css="".join(path.read_text("utf-8") for path in sorted(STATIC_DIRECTORY.glob("*.css"))),
        isolate_styles=False,
    )


def show_board(
    session: ViewSession, content: SetContent, on_open_run: Callable[[str], None] | None = None
) -> None:
    """The layout and the panels arrive over the board's WebSocket, without a Streamlit rerun."""
    session.dispatch_command(content)
    key = f"board.{session.page.name}"

    def open_run() -> None:
        if on_open_run and key in st.session_state:  # absent once the board has left the page
            on_open_run(str(st.session_state[key].open_run))

    _register_component()(
        key=key,
        data={"sessionId": session.id, **get_asset_urls()},
        on_rerun_change=lambda: None,
        on_open_run_change=catch_errors(open_run),
    )


def show_static_board(markup: Markup) -> None:
    """Show markup with a board's styles."""
    st.html(STATIC_DIRECTORY / "board.css")
    st.html(render_tag("div", markup, class_="board"))
