import asyncio
import json
import logging
import socket
import threading
from unittest.mock import Mock

import pytest
import uvicorn
from starlette.applications import Starlette
from starlette.routing import WebSocketRoute
from websockets import ConnectionClosed

from aeui.server import websocket
from aeui.sessions.messages import MAX_MESSAGE_LENGTH
from tests.support.client import Browser

pytestmark = pytest.mark.anyio


def format_command(name, **fields):
    return json.dumps({"type": "command", "command": {"name": name, **fields}})


@pytest.mark.parametrize(
    ("message", "expected_code"),
    [
        ("not JSON", 1008),
        (b"\x00\x01", 1008),
        ('{"type": "delete"}', 1008),
        ('{"type": "next", "more": 1}', 1008),
        (format_command("discard"), 1008),
        (format_command("steer", setting="hidden", value=8), 1008),
        (format_command("set_inputs", inputs={"pointer": {"x": float("nan")}}), 1008),
        ('{"type": "subscribe", "session_id": "a", "panels": ["nonsense"]}', 1008),
        ('{"type": "subscribe", "session_id": "a", "runs": ["../local/a"]}', 1008),
        pytest.param('{"type": "next"}' + " " * MAX_MESSAGE_LENGTH, 1009, id="too long"),
    ],
)
async def test_invalid_message_closes_only_its_own_socket(join_class, message, expected_code):
    student = await join_class()
    board, client = await student.open_board(""), await student.open_socket("/aelab/live")
    await client.send(message)
    with pytest.raises(ConnectionClosed):
        await client.recv()
    assert client.close_code == expected_code
    assert (await board.set_inputs())["type"] == "answer"


@pytest.fixture
def renderer(monkeypatch):
    renderer = Mock(is_updating=False)
    renderer.render_frame.return_value = renderer.handle_command.return_value = {"tab": b'""'}
    renderer_class = Mock(
        return_value=renderer, handle_command=lambda self, command: self.handle_command(command)
    )
    monkeypatch.setattr(websocket, "FrameRenderer", renderer_class)
    monkeypatch.setattr(websocket, "find_session", Mock())
    return renderer


@pytest.fixture
async def connection(renderer):
    """Yield a client subscribed to `renderer`, and an event that is set when its handler ends."""
    handler_ended = asyncio.Event()

    async def serve_socket(server_socket):
        try:
            await websocket.Connection(server_socket, "owner").serve_client()
        finally:
            handler_ended.set()

    app = Starlette(routes=[WebSocketRoute("/", serve_socket)])
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, lifespan="off"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        browser = Browser(f"http://127.0.0.1:{listener.getsockname()[1]}")
        server_task = asyncio.create_task(server.serve([listener]))
        client = await browser.open_socket("/")
        await client.send('{"type": "subscribe", "session_id": "a"}')
        yield client, handler_ended
        await browser.close_sockets()
        server.should_exit = True
        await server_task


TRIGGERS = {"render_frame": '{"type": "next"}', "handle_command": format_command("play")}


@pytest.mark.parametrize("method", TRIGGERS)
async def test_runtime_error_is_logged_and_closes_the_socket(connection, renderer, caplog, method):
    client, _ = connection
    getattr(renderer, method).side_effect = RuntimeError("shape mismatch")
    await client.send(TRIGGERS[method])
    with pytest.raises(ConnectionClosed):
        await client.recv()
    assert client.close_code == 1011
    assert "Traceback" in caplog.text and "RuntimeError: shape mismatch" in caplog.text


@pytest.mark.parametrize("is_graceful", [True, False])
@pytest.mark.parametrize("method", TRIGGERS)
async def test_disconnect_during_a_render_logs_nothing(
    connection, renderer, caplog, method, is_graceful
):
    (client, handler_ended), started, resume = connection, threading.Event(), threading.Event()

    def block_render(*args):
        started.set()
        resume.wait(60)
        return {"tab": b'""'}

    getattr(renderer, method).side_effect = block_render
    await client.send(TRIGGERS[method])
    assert await asyncio.to_thread(started.wait, 60)
    if not is_graceful:
        client.transport.abort()
    await client.close()
    resume.set()
    await handler_ended.wait()
    assert not [record for record in caplog.records if record.levelno >= logging.WARNING]
