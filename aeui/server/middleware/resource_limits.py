"""Limit each user's open WebSockets, and the uploads that Streamlit holds in memory."""

import asyncio
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from aeui.server import streamlit_internals
from aeui.server.lifespan import get_registry
from aeui.service.limits import format_bytes

MAX_SOCKETS_PER_BROWSER = 72  # each tab opens two, and a third in class mode


class ResourceLimitMiddleware:
    """Must run after `AccessControlMiddleware`, which sets `scope["user"]`."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._socket_counts: Counter[str] = Counter()  # by browser ID
        self._in_flight_bytes: Counter[str] = Counter()  # of uploads being received, by owner
        self._session_owners: dict[str, str] = {}  # of the Streamlit sessions that have uploaded

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "websocket":
            await self._handle_socket(scope, receive, send)
        elif scope["type"] == "http" and scope["method"] == "PUT":
            await self._handle_upload(scope, receive, send)
        else:
            await self._app(scope, receive, send)

    async def _handle_socket(self, scope: Scope, receive: Receive, send: Send) -> None:
        browser_id = scope["user"].browser
        if self._socket_counts[browser_id] >= MAX_SOCKETS_PER_BROWSER:
            return await send({"type": "websocket.close"})
        with _increment_counter(self._socket_counts, browser_id, 1):
            return await self._app(scope, receive, send)

    async def _handle_upload(self, scope: Scope, receive: Receive, send: Send) -> None:
        owner, headers = scope["user"].owner, Headers(scope=scope)
        if "content-length" not in headers or "transfer-encoding" in headers:
            message = "An upload needs a Content-Length header and no Transfer-Encoding header."
            return await PlainTextResponse(message, 411)(scope, receive, send)
        upload_bytes = int(headers["content-length"])
        registry = await asyncio.to_thread(get_registry)
        user_limit = registry.limits.max_pending_upload_bytes
        total_limit = registry.limits.max_total_pending_upload_bytes
        # Evict the files of disconnected tabs only if the upload does not fit otherwise.
        for evict_inactive in (False, True):
            self._prune_sessions(evict_inactive)
            pending_bytes = self._count_pending_bytes() + Counter({owner: upload_bytes})
            if pending_bytes[owner] <= user_limit and pending_bytes.total() <= total_limit:
                session_id = streamlit_internals.get_upload_session_id(scope["path"])
                self._session_owners.setdefault(session_id, owner)
                with _increment_counter(self._in_flight_bytes, owner, upload_bytes):
                    return await self._app(scope, receive, send)
        exceeded_limit = (
            f"{format_bytes(user_limit)} per user"
            if pending_bytes[owner] > user_limit
            else f"{format_bytes(total_limit)} in total"
        )
        message = (
            f"An upload of {format_bytes(upload_bytes)} was rejected: pending uploads are limited "
            f"to {exceeded_limit}. Remove files from the upload box, or try again in a minute."
        )
        registry.get_workspace(owner).notifications.add_message(message)
        return await PlainTextResponse(message, 413)(scope, receive, send)

    def _prune_sessions(self, evict_inactive: bool) -> None:
        """Drop inactive sessions that have no files, or all of them if `evict_inactive`."""
        for session_id, owner in list(self._session_owners.items()):
            # An upload in flight may yet add a file to the session, so it must stay tracked.
            if streamlit_internals.is_session_active(session_id) or self._in_flight_bytes[owner]:
                continue
            if evict_inactive or not streamlit_internals.count_uploaded_bytes(session_id):
                streamlit_internals.remove_uploaded_files(session_id)
                del self._session_owners[session_id]

    def _count_pending_bytes(self) -> Counter[str]:
        pending_bytes = self._in_flight_bytes.copy()
        for session_id, owner in self._session_owners.items():
            pending_bytes[owner] += streamlit_internals.count_uploaded_bytes(session_id)
        return pending_bytes


@contextmanager
def _increment_counter(counter: Counter[str], key: str, amount: int) -> Iterator[None]:
    """Add `amount` to `counter[key]` for the duration of the block."""
    counter += Counter({key: amount})
    try:
        yield
    finally:
        counter -= Counter({key: amount})  # in-place subtraction deletes keys that reach zero
