"""Check each request's host, its origin and, in class mode, its credentials."""

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import Response
from starlette.status import WS_1008_POLICY_VIOLATION
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from aeui.server.auth import BROWSER_COOKIE, identify_user
from aeui.server.classroom.login import LoginHandler, generate_browser_id, set_cookie
from aeui.server.middleware.hosts import check_host_and_origin
from aeui.server.middleware.path_prefix import get_redirect_path
from aeui.server.options import get_options


class AccessControlMiddleware:
    """Reject or redirect a request, or else pass it on with its `User` in `scope["user"]`."""

    def __init__(self, app: ASGIApp) -> None:
        self._app, self._login_handler = app, LoginHandler()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        request = HTTPConnection(scope)
        response = await check_host_and_origin(request)
        if response is None and get_options().classroom:
            own_path = get_redirect_path(scope)
            response = await self._login_handler.check_credentials(request, receive, own_path)
        if response:
            if scope["type"] == "websocket":  # close before the handshake completes
                return await send({"type": "websocket.close", "code": WS_1008_POLICY_VIOLATION})
            return await response(scope, receive, send)
        scope["user"] = identify_user(request.cookies)
        # The origin is already checked. Given one that it does not recognise, Streamlit would
        # request this machine's public address from an external service.
        scope["headers"] = [header for header in scope["headers"] if header[0] != b"origin"]
        if scope["type"] == "http" and BROWSER_COOKIE not in request.cookies:
            send = _add_browser_cookie(send)
        return await self._app(scope, receive, send)


def _add_browser_cookie(send: Send) -> Send:
    """Wrap `send` so that an HTML response assigns a new browser ID."""

    async def send_with_cookie(message: Message) -> None:
        if message["type"] == "http.response.start":
            headers = MutableHeaders(scope=message)
            if headers.get("content-type", "").startswith("text/html"):
                set_cookie(cookie_response := Response(), BROWSER_COOKIE, generate_browser_id())
                headers.append("set-cookie", cookie_response.headers["set-cookie"])
        await send(message)

    return send_with_cookie
