"""Restore the base path of a request that a reverse proxy has stripped."""

from urllib.parse import quote

from starlette.routing import Match, Route, WebSocketRoute
from starlette.types import ASGIApp, Receive, Scope, Send

from aeui.server.options import get_base_path

STRIPPED_PREFIX_KEY = "aelab.has_stripped_prefix"  # in the scope


class PathPrefixMiddleware:
    """Must run first, so that every other middleware and route sees the public path."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "lifespan" and (base_path := get_base_path()):
            restored = {**scope, "path": base_path + scope["path"], STRIPPED_PREFIX_KEY: True}
            restored["raw_path"] = quote(base_path).encode() + scope["raw_path"]
            # A stripped path can start with the base path too, such as /aelab/live under /aelab.
            if not f"{scope['path']}/".startswith(f"{base_path}/") or _matches_route(restored):
                scope = restored
        await self._app(scope, receive, send)


def _matches_route(scope: Scope) -> bool:
    """Mounts are ignored, because Streamlit's matches every path."""
    routes = (route for route in scope["app"].routes if isinstance(route, Route | WebSocketRoute))
    return any(route.matches(scope)[0] is Match.FULL for route in routes)


def get_redirect_path(scope: Scope) -> str:
    """Return a Location for the request's own path.

    It is relative if the prefix was stripped, because some proxies, such as jupyter-server-proxy,
    prepend the prefix to an absolute path and others do not.
    """
    if scope.get(STRIPPED_PREFIX_KEY):
        return "./" + quote(scope["path"].rpartition("/")[2])
    return "/" + quote(scope["path"].lstrip("/\\"))  # "//host" would redirect to another site
