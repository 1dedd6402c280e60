"""The options that this server was started with. `streamlit run app.py` uses the defaults."""

import os
from functools import cache
from pathlib import Path

import streamlit as st
from pydantic import BaseModel

OPTIONS_VARIABLE = "AELAB_SERVE"  # passes the options from `aelab serve` to app.py, as JSON


class ServerOptions(BaseModel):
    classroom: bool = False
    host: str | None = None  # the value of --host
    public_url: str | None = None  # the URL at which a reverse proxy serves the app
    lessons: Path | None = None  # a directory of additional lesson files
    device: str = "auto"
    open_browser: bool = False
    limits: dict[str, float] = {}  # overrides for the fields of aeui.service.limits.Limits


def read_options() -> ServerOptions:
    return ServerOptions.model_validate_json(os.environ.get(OPTIONS_VARIABLE, "{}"))


@cache
def get_options() -> ServerOptions:
    return read_options()


def get_base_path() -> str:
    """Return "" or a prefix such as "/lab". Streamlit does not prepend it to custom routes."""
    return f"/{st.get_option('server.baseUrlPath').strip('/')}".rstrip("/")


def get_listening_host() -> str | None:
    """Return `--host` as it is written in a URL. None if it is not given, or is a wildcard."""
    host = (get_options().host or "").strip("[]").lower()
    if host in ("", "0.0.0.0", "::"):
        return None
    return f"[{host}]" if ":" in host else host
