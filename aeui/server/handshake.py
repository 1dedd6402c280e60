"""The WebSocket handshake."""

from starlette.websockets import WebSocket, WebSocketDisconnect


async def accept_socket(socket: WebSocket) -> None:
    """Raise WebSocketDisconnect if the browser has already left, as Starlette does for a send."""
    try:
        await socket.accept()
    except OSError as error:
        raise WebSocketDisconnect from error
