"""The client side of the class's forms and of its WebSocket."""

import asyncio
import json
import re
from collections.abc import Callable
from typing import Any
from urllib.parse import urlencode

from websockets.asyncio.client import ClientConnection

from tests.support.client.http_session import TIMEOUT_SECONDS, HttpSession, Response

type State = dict[str, Any]


async def submit_form(
    session: HttpSession, intent: str, headers: dict[str, str] | None = None, **fields: str
) -> Response:
    all_headers = {"content-type": "application/x-www-form-urlencoded", **(headers or {})}
    body = urlencode({"intent": intent, **fields})
    return await session.send_request("/", "POST", body, all_headers)


async def enter_name(session: HttpSession, name: str, intent: str = "join", **fields: str) -> str:
    """Return the student's return code."""
    response = await submit_form(session, intent, student_name=name, **fields)
    match = re.search(r'class="return-code">([^<]+)', response.body.decode())
    assert match, response.body
    return match[1]


class ClassChannel:
    def __init__(self, socket: ClientConnection) -> None:
        self.socket = socket
        self.states: list[State] = []  # every one received

    async def send_message(self, message_type: str, **fields: Any) -> None:
        await self.socket.send(json.dumps({"type": message_type, **fields}))

    async def send_poll_message(self, message_type: str, **fields: Any) -> None:
        """Address the poll and the round of the last state."""
        poll = self.states[-1]["poll"]
        await self.send_message(message_type, poll_id=poll["id"], round=poll["round"], **fields)

    async def cast_vote(self, option_index: int) -> None:
        """Return once the server has stored the vote."""
        await self.send_poll_message("vote", option_index=option_index)
        await self.wait_for_poll(vote=option_index)

    async def wait_for_state(self, predicate: Callable[[State], Any]) -> State:
        async with asyncio.timeout(TIMEOUT_SECONDS):
            while not (self.states and predicate(self.states[-1])):
                self.states.append(json.loads(await self.socket.recv()))
        return self.states[-1]

    async def wait_for_poll(self, **expected: Any) -> State:
        def is_matching(state: State) -> bool:
            return bool(poll := state["poll"]) and all(poll[k] == v for k, v in expected.items())

        return (await self.wait_for_state(is_matching))["poll"]


async def open_class_channel(session: HttpSession, **subscription: Any) -> ClassChannel:
    channel = ClassChannel(await session.open_socket("/aelab/class"))
    await channel.send_message("subscribe", **subscription)
    await channel.wait_for_state(bool)
    return channel
