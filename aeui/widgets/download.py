"""A download button whose file is created when it is clicked."""

from collections.abc import Callable

import streamlit as st

from aeui.panels.markup import render_tag
from aeui.server.downloads import Download, File
from aeui.widgets.context import get_workspace


def get_download_url(key: str, create_file: Callable[[], File]) -> str:
    """Return a URL that works for this user alone, for as long as the tab is open."""
    workspace, downloads = get_workspace(), st.session_state.setdefault("downloads", {})
    if key not in downloads:
        downloads[key] = Download(workspace.owner, create_file, workspace.notifications.add_message)
    download: Download = downloads[key]
    download.create_file = create_file
    return download.url


def show_download_button(
    label: str, key: str, create_file: Callable[[], File], help: str, stretch: bool = True
) -> None:
    """Unlike with st.download_button, the file's name is also chosen at the click."""
    url = get_download_url(key, create_file)
    link = render_tag(
        "a", render_tag("span", "download", aria_hidden="true"), label, href=url,
        download=True, role="button", title=help, class_="download-button",
    )  # fmt: skip
    st.html(link, width="stretch" if stretch else "content")
