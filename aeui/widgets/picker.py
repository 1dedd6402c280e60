"""A select box whose options are pictures. The browser opens its gallery without a rerun."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple

import streamlit as st

from aecore.paths import ASSETS_DIRECTORY
from aeui.widgets.bound_widgets import bind_component

GALLERY_DIRECTORY = ASSETS_DIRECTORY / "gallery"


class Choice(NamedTuple):
    id: str
    name: str
    summary: str
    picture_url: str


@cache
def _register_component() -> Any:
    return st.components.v2.component(
        "aelab_picker",
        js=(GALLERY_DIRECTORY / "picker.js").read_text("utf-8"),
        css=(GALLERY_DIRECTORY / "picker.css").read_text("utf-8"),
        isolate_styles=False,
    )


def inject_card_styles() -> None:
    """For a page that shows pictures outside a picker or a board."""
    st.html(GALLERY_DIRECTORY / "cards.css")


def show_picker(
    key: str,
    label: str,
    choices: Sequence[Choice],
    selected_id: str,
    on_change: Callable[[str], Any],
    *,
    hint: str,
    is_locked: bool,
) -> None:
    """Show the choice with `selected_id`. `on_change` gets the ID of another that is picked."""
    selectable_ids = [] if is_locked else [c.id for c in choices if c.id != selected_id]

    def handle_request(request: Any) -> None:
        if isinstance(request, dict) and request.get("id") in selectable_ids:
            on_change(request["id"])

    data = {"label": label, "hint": hint, "selectedId": selected_id, "isLocked": is_locked}
    _register_component()(
        key=key,
        data=data | {"choices": list(choices)},
        on_request_change=bind_component(key, handle_request),
    )
