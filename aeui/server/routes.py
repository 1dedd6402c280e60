"""The routes added to Streamlit's: the WebSocket, downloads, pictures, scripts and plotly.js."""

import asyncio
from collections.abc import Iterable
from functools import cache
from importlib.metadata import version

from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import BaseRoute, Route, WebSocketRoute
from starlette.websockets import WebSocket

from aeui.server.assets import serve_plotly, serve_script
from aeui.server.auth import identify_user
from aeui.server.classroom.pages import serve_voting_page
from aeui.server.downloads import serve_download
from aeui.server.lifespan import get_registry
from aeui.server.options import get_base_path, get_options
from aeui.server.pictures import serve_dataset_picture, serve_preset_picture
from aeui.server.streamlit_internals import render_index_page
lazy from aeui.server.classroom.connection import ClassConnection
lazy from aeui.server.websocket import Connection  # imports Torch


@cache
def get_asset_urls() -> dict[str, str]:
    root = f"{get_base_path()}/aelab"
    return {
        "socketUrl": f"{root}/live",
        "scriptUrl": f"{root}/static/board.js",
        "plotlyUrl": f"{root}/plotly.js?v={version('plotly')}",
    }


def create_routes(page_names: Iterable[str]) -> list[BaseRoute]:
    root = f"{get_base_path()}/aelab"
    class_routes: list[BaseRoute] = [
        Route(f"{get_base_path()}/vote", serve_voting_page),
        WebSocketRoute(f"{root}/class", _serve_class_websocket),
    ]
    return [
        *(class_routes if get_options().classroom else ()),
        *(Route(f"{get_base_path()}/{name}", _serve_page) for name in ("", *page_names)),
        WebSocketRoute(f"{root}/live", _serve_websocket),
        Route(f"{root}/download/{{token}}", serve_download),
        Route(f"{root}/pictures/data/{{dataset_id}}.png", serve_dataset_picture),
        Route(f"{root}/pictures/presets/{{preset}}.svg", serve_preset_picture),
        Route(f"{root}/plotly.js", serve_plotly),
        Route(f"{root}/static/{{name}}.js", serve_script),
    ]


async def _serve_page(request: Request) -> Response:
    plotly_script = f'<script async src="{get_asset_urls()["plotlyUrl"]}" id="plotly"></script>'
    page = render_index_page(get_base_path(), plotly_script)
    return HTMLResponse(page, headers={"cache-control": "no-cache"})


async def _serve_class_websocket(socket: WebSocket) -> None:
    registry, user = await asyncio.to_thread(get_registry), socket.scope["user"]
    workspace = await asyncio.to_thread(registry.get_workspace, user.owner)
    await ClassConnection(socket, user, workspace.notifications).serve_client()


async def _serve_websocket(socket: WebSocket) -> None:
    user = identify_user(socket.cookies)
    assert user is not None  # AccessControlMiddleware rejects other requests
    await asyncio.to_thread(get_registry)  # waits for Torch, which Connection imports
    await Connection(socket, user.owner).serve_client()
