"""A minimal Streamlit app that exposes each function of `aeui.server.streamlit_internals`."""

import streamlit as st
from starlette.responses import HTMLResponse, JSONResponse
from starlette.routing import Route

from aeui.server import streamlit_internals


def render_page():
    st.file_uploader("File")
    st.button("Release", on_click=streamlit_internals.release_uploaded_files)
    st.button("Change the URL", on_click=st.query_params.update, kwargs={"changed": "yes"})
    changed = st.query_params.get("changed", "no")
    st.text(f"changed={changed} history={streamlit_internals.is_history_navigation()}")


async def serve_index_page(request):
    return HTMLResponse(streamlit_internals.render_index_page("/lab", '<meta name="extra">'))


async def serve_session(request):
    session_id = request.path_params["session_id"]
    if request.method == "DELETE":
        streamlit_internals.remove_uploaded_files(session_id)
    is_active = streamlit_internals.is_session_active(session_id)
    byte_count = streamlit_internals.count_uploaded_bytes(session_id)
    return JSONResponse({"is_active": is_active, "byte_count": byte_count})


def main():
    home_page = st.Page(lambda: None, title="Home", default=True)
    st.navigation([home_page, st.Page(render_page, url_path="deep")]).run()


app = st.App(
    main,
    routes=[
        Route("/lab/deep", serve_index_page),
        Route("/sessions/{session_id}", serve_session, methods=["GET", "DELETE"]),
    ],
)
