"""Autoencoder Lab. Run it with `aelab`, or with `streamlit run app.py`."""

import streamlit as st
from starlette.middleware import Middleware

from aecore import LabError
from aecore.paths import ASSETS_DIRECTORY
from aeui.server.lifespan import get_registry, lifespan
from aeui.server.middleware.access_control import AccessControlMiddleware
from aeui.server.middleware.local_account import LocalAccountMiddleware
from aeui.server.middleware.path_prefix import PathPrefixMiddleware
from aeui.server.middleware.resource_limits import ResourceLimitMiddleware
from aeui.server.options import get_options
from aeui.server.routes import create_routes
from aeui.widgets.bound_widgets import apply_widget_edits
from aeui.widgets.class_bar import show_class_bar
from aeui.widgets.context import report_error, show_reported_errors, show_unhandled_error
from aeui.widgets.navigation import track_navigation

PAGES = {
    "lab": "Choose an autoencoder and watch it learn.",
    "pretraining": "Build a stack layer by layer, and race it against random weights.",
    "explore": "Walk through one run's latent space.",
    "compare": "Lay runs side by side, and manage your runs.",
    "sweep": "Train a grid of settings.",
    "lessons": "Twenty short lessons, ready to project.",
    "data": "Bring your own tables and images.",
}


def show_page() -> None:
    logo = ASSETS_DIRECTORY / "logo.svg"
    st.set_page_config("Autoencoder Lab", str(logo), layout="wide", initial_sidebar_state=280)
    pages = PAGES | ({"class": "Names, codes and posts."} if get_options().classroom else {})
    page = st.navigation(
        [
            st.Page(
                f"pages/{name}.py", title=name.capitalize(), help=tooltip, default=name == "lab"
            )
            for name, tooltip in pages.items()
        ],
        position="top",
    )
    st.html(ASSETS_DIRECTORY / "page.css")
    st.logo(str(logo))
    get_registry()  # waits for Torch, which the pages import
    with show_reported_errors(), track_navigation(page.url_path), show_class_bar(page.url_path):
        apply_widget_edits()
        try:
            page.run()
        except LabError as error:
            report_error(error)


app = st.App(
    show_page,
    routes=create_routes([*PAGES, "class"]),
    middleware=[
        Middleware(PathPrefixMiddleware),
        Middleware(LocalAccountMiddleware),
        Middleware(AccessControlMiddleware),
        Middleware(ResourceLimitMiddleware),
    ],
    lifespan=lifespan,
    on_script_error=show_unhandled_error,
)
