from unittest.mock import AsyncMock

import pytest
from starlette.websockets import WebSocket, WebSocketDisconnect
from uvicorn.protocols.utils import ClientDisconnected

from aeui.server.handshake import accept_socket


@pytest.mark.anyio
async def test_browser_that_leaves_during_the_handshake_is_an_ordinary_disconnect():
    receive = AsyncMock(return_value={"type": "websocket.connect"})
    socket = WebSocket({"type": "websocket"}, receive, AsyncMock(side_effect=ClientDisconnected))
    with pytest.raises(WebSocketDisconnect):
        await accept_socket(socket)
