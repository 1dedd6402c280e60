"""The client side of a board's WebSocket."""

import asyncio
import json
import re
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import batched
from typing import Any, NamedTuple

from websockets import ConnectionClosed
from websockets.asyncio.client import ClientConnection

from tests.support.client.http_session import TIMEOUT_SECONDS


class Frame(NamedTuple):
    timestamp: float
    steps: dict[str, int]  # of the panels that the frame updated, by key


class Board:
    """Like socket.js, it has at most one frame and one command in flight."""

    def __init__(self, socket: ClientConnection) -> None:
        self.socket = socket
        self._tokens: dict[str, list[str]] = {}  # of the latest output, by panel key
        self.steps: dict[str, int] = {}  # by panel key
        self.frames: list[Frame] = []
        self.received_byte_count = 0
        self.query = ""  # of the URL that the board would write to the address bar
        self.error: str | None = None  # why the last message has no panels
        self._answers: list[dict[str, Any]] = []
        self._message_event, self._command_lock = asyncio.Event(), asyncio.Lock()
        self._receive_task = asyncio.create_task(self._receive_messages())

    @property
    def outputs(self) -> dict[str, dict[str, Any]]:
        return {key: json.loads('"'.join(tokens)) for key, tokens in self._tokens.items()}

    def get_html(self, panel_key: str = "transport") -> str:
        return json.loads('"'.join(self._tokens.get(panel_key, ["{}"]))).get("html", "")

    @property
    def status(self) -> str | None:
        match = re.search(r'data-status="(\w+)"', self.get_html())
        return match[1] if match else None

    async def send_message(self, **message: Any) -> None:
        await self.socket.send(json.dumps(message))

    async def send_command(self, name: str, **fields: Any) -> dict[str, Any]:
        """Send a command of aeui.sessions.commands, and return the server's answer."""
        async with self._command_lock:
            self._answers.clear()
            await self.send_message(type="command", command={"name": name, **fields})
            await self.wait_until(lambda: self._answers)
            return self._answers[0]

    async def set_inputs(self, **inputs: Any) -> dict[str, Any]:
        return await self.send_command("set_inputs", inputs=inputs)

    async def wait_for_status(self, status: str) -> None:
        await self.wait_until(lambda: self.status == status)

    async def wait_until(
        self, predicate: Callable[[], Any], timeout_seconds: float = TIMEOUT_SECONDS
    ) -> None:
        """`predicate` is evaluated after each message."""
        async with asyncio.timeout(timeout_seconds):
            while not predicate():
                if self._receive_task.done():
                    self._receive_task.result()
                    raise ConnectionError(f"The socket closed with code {self.socket.close_code}.")
                self._message_event.clear()
                await self._message_event.wait()

    async def _receive_messages(self) -> None:
        try:
            with suppress(ConnectionClosed):
                async for text in self.socket:
                    self.received_byte_count += len(str(text).encode())
                    await self._apply_update(json.loads(text))
        finally:
            self._message_event.set()

    async def _apply_update(self, message: dict[str, Any]) -> None:
        panels = message.get("panels", {})
        steps = {key: panel["step"] for key, panel in panels.items()}
        self.steps |= steps
        for key, panel in panels.items():
            if "text" in panel:
                self._tokens[key] = panel["text"].split('"')
            for index, token in batched(panel.get("edits", ()), 2, strict=True):
                self._tokens[key][index] = token
        self.error, self.query = message.get("error"), message.get("query", self.query)
        self._message_event.set()
        if message["type"] == "answer":
            self._answers.append(message)
        else:
            self.frames.append(Frame(time.monotonic(), steps))
            await self.send_message(type="next")
