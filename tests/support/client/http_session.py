"""HTTP requests and WebSockets that share one browser's cookies."""

import asyncio
from collections.abc import Mapping
from contextlib import closing
from http.client import HTTPConnection, HTTPMessage
from http.cookies import SimpleCookie
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from websockets.asyncio.client import ClientConnection, connect

TIMEOUT_SECONDS = 120


class Response(NamedTuple):
    status: int
    headers: HTTPMessage
    body: bytes


class HttpSession:
    def __init__(self, base_url: str) -> None:
        self.base_url = urlsplit(base_url)
        self.cookies: dict[str, str] = {}
        self._sockets: list[ClientConnection] = []

    async def send_request(
        self, path: str, method: str = "GET", body: Any = None, headers: Mapping[str, str] = {}
    ) -> Response:
        """Redirects are not followed."""
        all_headers = {**self._get_cookie_header(), **headers}

        def fetch_response() -> Response:
            connection = HTTPConnection(self.base_url.netloc, timeout=TIMEOUT_SECONDS)
            with closing(connection):
                connection.request(method, self.base_url.path + path, body, all_headers)
                response = connection.getresponse()
                return Response(response.status, response.headers, response.read())

        response = await asyncio.to_thread(fetch_response)
        for header in response.headers.get_all("set-cookie", []):
            self.cookies |= {name: morsel.value for name, morsel in SimpleCookie(header).items()}
        return response

    async def open_socket(self, path: str, **options: Any) -> ClientConnection:
        defaults: dict[str, Any] = {
            "additional_headers": self._get_cookie_header(),
            "origin": f"http://{self.base_url.netloc}",
            "proxy": None,
            "max_size": None,
            "ping_interval": None,
            "open_timeout": TIMEOUT_SECONDS,
        }
        url = f"ws://{self.base_url.netloc}{self.base_url.path}{path}"
        self._sockets.append(socket := await connect(url, **defaults | options))
        return socket

    async def send_handshake(self, path: str, host: str, origin: str) -> int:
        """Return the status of a WebSocket handshake. `host` is only the header's value."""
        headers = {"host": host, "origin": origin, "connection": "upgrade", "upgrade": "websocket"}
        headers |= {"sec-websocket-key": "A" * 22 + "==", "sec-websocket-version": "13"}
        return (await self.send_request(path, headers=headers)).status

    async def close_sockets(self) -> None:
        await asyncio.gather(*(socket.close() for socket in self._sockets))
        self._sockets.clear()

    def _get_cookie_header(self) -> dict[str, str]:
        return {"cookie": "; ".join(f"{name}={value}" for name, value in self.cookies.items())}
