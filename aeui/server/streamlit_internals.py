"""Every use of Streamlit's non-public API. Check each before raising the cap on its version."""

import json
from importlib.resources import files
from typing import cast

from streamlit import runtime
from streamlit.runtime.memory_uploaded_file_manager import MemoryUploadedFileManager
from streamlit.runtime.scriptrunner import get_script_run_ctx

# In a narrow window the sidebar covers the page. Streamlit would restore it as open after a reload,
# and closes it after a page switch only if the user agent is a phone's.
CLOSE_SIDEBAR_SCRIPT = """{
  const narrowWindow = matchMedia("(width < 768px)");
  addEventListener("click", ({ target }) => {
    if (!narrowWindow.matches || !target.closest("[data-testid=stSidebarNav] a")) return;
    const selector = "[data-collapsed=false] [data-testid=stSidebarCollapseButton] button";
    setTimeout(() => document.querySelector(selector)?.click());
  });
  for (const key of narrowWindow.matches ? Object.keys(localStorage) : []) {
    if (key.startsWith("stSidebarCollapsed-")) localStorage.removeItem(key);
  }
}"""


def get_upload_session_id(request_path: str) -> str:
    """Return the session ID in an upload's path, `.../upload_file/SESSION_ID/FILE_ID`."""
    return request_path.split("/")[-2]


def is_session_active(session_id: str) -> bool:
    """Return whether the session's browser tab is connected."""
    return runtime.get_instance().is_active_session(session_id)


def count_uploaded_bytes(session_id: str) -> int:
    """Return the total size of the uploads that Streamlit holds in memory for the session."""
    records = _get_upload_manager().file_storage.get(session_id, {})
    return sum(len(record.data) for record in list(records.values()))  # other threads mutate it


def remove_uploaded_files(session_id: str) -> None:
    """Free the uploads that Streamlit holds in memory for the session."""
    _get_upload_manager().remove_session_files(session_id)


def release_uploaded_files() -> None:
    """Free the current session's uploads, which Streamlit would hold until the tab closes."""
    if context := get_script_run_ctx():
        remove_uploaded_files(context.session_id)


def is_history_navigation() -> bool:
    """Return whether the browser's back or forward button caused the current script run."""
    context = get_script_run_ctx()
    return context is not None and context.is_history_navigation


def render_index_page(base_path: str, extra_head: str = "") -> str:
    """Return Streamlit's index.html, with the trusted HTML `extra_head` appended to its head.

    The page is given the server's URL, since from a deep link its script would have to guess how
    much of the path is `base_path`.
    """
    backend_url = f"location.origin + {json.dumps(base_path)}"
    script = f"<script>window.__streamlit = {{BACKEND_BASE_URL: {backend_url}}}</script>"
    script += f"<script>{CLOSE_SIDEBAR_SCRIPT}</script>"
    index_html = (files("streamlit") / "static" / "index.html").read_text("utf-8")
    return index_html.replace("</head>", f"{script}{extra_head}</head>")


def _get_upload_manager() -> MemoryUploadedFileManager:
    return cast(MemoryUploadedFileManager, runtime.get_instance().uploaded_file_mgr)
