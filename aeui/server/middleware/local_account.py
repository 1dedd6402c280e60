"""In default mode, reject the connections of other accounts on this machine."""

import asyncio

from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.status import WS_1008_POLICY_VIOLATION
from starlette.types import ASGIApp, Receive, Scope, Send

from aeui.server.options import get_options
from aeui.server.socket_owner import Address, is_own_connection, parse_endpoint

MAX_CACHED_CONNECTIONS = 256
REJECTION_MESSAGE = (
    "This server accepts only direct connections from the account that started it. To use it from "
    "another account or through a proxy, start it with `aelab serve --class`, and give a proxy's "
    "address as `--public-url URL`."
)


class LocalAccountMiddleware:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        # Uvicorn passes one `client` tuple to all requests of a connection. The key is its
        # identity, since another account's later connection can have an equal address and port.
        self._accepted_clients: dict[int, Address] = {}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan" or get_options().classroom or await self._is_allowed(scope):
            await self._app(scope, receive, send)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close", "code": WS_1008_POLICY_VIOLATION})
        else:
            await PlainTextResponse(REJECTION_MESSAGE, 403)(scope, receive, send)

    async def _is_allowed(self, scope: Scope) -> bool:
        client, server = scope["client"], scope["server"]
        # Only an explicit Streamlit option makes it listen on a Unix socket or another interface.
        if server[1] is None or not parse_endpoint(server)[0].is_loopback:
            return True
        if client is None or "x-forwarded-for" in Headers(scope=scope):
            return False  # Uvicorn has replaced `client` by the header's unverified value
        if id(client) not in self._accepted_clients:
            if not await asyncio.to_thread(is_own_connection, client, server):
                return False
            if len(self._accepted_clients) >= MAX_CACHED_CONNECTIONS:
                self._accepted_clients.clear()
            self._accepted_clients[id(client)] = client
        return True
