"""The WebSocket of a board: commands in, frames out. Rendering runs in a thread pool."""

import asyncio
import logging
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from weakref import WeakValueDictionary

import torch
from pydantic import ValidationError
from pydantic_core import to_json
from starlette.websockets import WebSocket, WebSocketDisconnect, WebSocketState

from aecore.devices import CPU_COUNT
from aecore.errors import LabError
from aeui.server.frame_pacing import FramePacer
from aeui.server.handshake import accept_socket
from aeui.sessions.frame_renderer import Fields, FrameRenderer
from aeui.sessions.messages import (
    MAX_MESSAGE_LENGTH,
    MESSAGE_ADAPTER,
    CommandMessage,
    FrameRequest,
    Message,
    SubscribeMessage,
)
from aeui.sessions.view_session import find_session

HEARTBEAT_SECONDS, ERROR_RETRY_SECONDS = 3, 0.25
MAX_INTERVAL_SECONDS = 6  # a browser reconnects after ten seconds without a frame
RENDER_THREAD_COUNT, MAX_RENDER_THREADS_PER_USER = 6, 2
SLOW_RENDER_SECONDS = 0.3  # of CPU time
POLICY_VIOLATION, MESSAGE_TOO_BIG, INTERNAL_ERROR = 1008, 1009, 1011  # WebSocket close codes

logger = logging.getLogger(__name__)

# A new thread would otherwise inherit the Torch thread count of whichever run is training.
_render_executor = ThreadPoolExecutor(RENDER_THREAD_COUNT, "render", torch.set_num_threads, (1,))
# For connections whose last render was slow, so that they wait only for each other.
_slow_render_executor = ThreadPoolExecutor(1, "slow-render", torch.set_num_threads, (1,))
_render_semaphores: WeakValueDictionary[str, asyncio.Semaphore] = WeakValueDictionary()  # by owner
_updating = FramePacer(0.095, core_share=min(0.2 * max(CPU_COUNT, 2), 0.8), cached_core_share=1.2)
_idle = FramePacer(0.25, core_share=0.15, cached_core_share=0.15)  # they poll for changes


class Connection:
    def __init__(self, socket: WebSocket, owner: str) -> None:
        self._socket, self._owner = socket, owner
        self._renderer: FrameRenderer | None = None
        self._frame_requested, self._wake_event = asyncio.Event(), asyncio.Event()
        self._render_lock = asyncio.Lock()
        self._render_seconds = 0.0  # the CPU time of the last render
        semaphore = asyncio.Semaphore(MAX_RENDER_THREADS_PER_USER)
        self._render_semaphore = _render_semaphores.setdefault(owner, semaphore)

    async def serve_client(self) -> None:
        try:
            await accept_socket(self._socket)
            async with asyncio.TaskGroup() as tasks:
                frame_task = tasks.create_task(self._send_frames())
                await self._receive_messages()
                frame_task.cancel()
        except* WebSocketDisconnect:
            pass
        except* Exception:
            logger.exception("The WebSocket of workspace %s failed.", self._owner)
            await self._close_socket(INTERNAL_ERROR, "Internal error.")
        finally:
            self._select_pacer(None)

    async def _receive_messages(self) -> None:
        while (event := await self._socket.receive())["type"] == "websocket.receive":
            text = event.get("text") or ""
            if len(text) > MAX_MESSAGE_LENGTH:
                return await self._close_socket(MESSAGE_TOO_BIG, "The message is too long.")
            try:
                message = MESSAGE_ADAPTER.validate_json(text)
            except ValidationError:
                return await self._close_socket(POLICY_VIOLATION, "The message is not valid.")
            await self._handle_message(message)
        return None

    async def _handle_message(self, message: Message) -> None:
        match message:
            case FrameRequest():
                self._frame_requested.set()
            case SubscribeMessage():
                async with self._render_lock:
                    session = find_session(message.session_id, self._owner)
                    self._renderer = FrameRenderer(session, message.webgl) if session else None
                if session:
                    loop, wake = asyncio.get_running_loop(), self._wake_event.set
                    session.on_content_change = partial(loop.call_soon_threadsafe, wake)
                self._wake_event.set()
            case CommandMessage(command=command):
                was_updating = self._is_updating
                await self._send_update(
                    "answer", partial(FrameRenderer.handle_command, command=command), True
                )
                if not was_updating and command.name not in ("set_inputs", "select_step"):
                    self._wake_event.set()

    @property
    def _is_updating(self) -> bool:
        return self._renderer is not None and self._renderer.is_updating

    def _select_pacer(self, selected: FramePacer | None) -> None:
        for pacer in (_updating, _idle):
            (pacer.connections.add if pacer is selected else pacer.connections.discard)(self)

    async def _send_frames(self) -> None:
        last_frame_time = 0.0
        while True:
            await _wait_for_event(self._frame_requested, HEARTBEAT_SECONDS)
            if not self._frame_requested.is_set():  # a hidden tab needs no share of the frame rate
                self._select_pacer(None)
                await self._frame_requested.wait()
            interval = min(_updating.interval_seconds, MAX_INTERVAL_SECONDS)
            await self._sleep_until_woken(last_frame_time + interval - time.monotonic())
            self._frame_requested.clear()
            while True:
                start_time = time.monotonic()
                is_heartbeat_due = start_time - last_frame_time > HEARTBEAT_SECONDS
                was_sent = await self._send_update("frame", _render_frame, is_heartbeat_due)
                self._select_pacer(_updating if self._is_updating else _idle)
                if was_sent == self._is_updating:  # a frame of training, or a poll in vain
                    (_updating if was_sent else _idle).record_frame(self._render_seconds)
                if was_sent:
                    break
                poll_seconds = interval / 6 if self._is_updating else _idle.interval_seconds
                await self._sleep_until_woken(min(poll_seconds, HEARTBEAT_SECONDS))
            # Before the first step there is no frame rate to keep, so its frame is sent at once.
            runs = self._renderer.context.runs if self._renderer else ()
            is_starting = self._is_updating and not any(run.latest_step for run in runs)
            last_frame_time = start_time - (interval if is_starting else 0)

    async def _sleep_until_woken(self, timeout_seconds: float) -> None:
        await _wait_for_event(self._wake_event, timeout_seconds)
        self._wake_event.clear()

    async def _send_update(
        self, kind: str, render: Callable[[FrameRenderer], Fields], send_if_empty: bool
    ) -> bool:
        """Send the result of `render` as a message of type `kind`. Return whether one was sent."""
        async with self._render_lock:
            try:
                if self._renderer is None:
                    raise LabError("Reconnecting…")
                async with self._render_semaphore:
                    is_slow = self._render_seconds > SLOW_RENDER_SECONDS
                    fields, self._render_seconds = await asyncio.get_running_loop().run_in_executor(
                        _slow_render_executor if is_slow else _render_executor,
                        partial(_measure_render, render, self._renderer),
                    )
            except LabError as error:  # a rerun of the page replaces the missing session or run
                fields = {"error": to_json(str(error))}
            if fields or send_if_empty:
                members = (b',"%s":%s' % (name.encode(), value) for name, value in fields.items())
                await self._send_text(f'{{"type":"{kind}"{b"".join(members).decode()}}}')
        if "error" in fields:
            await self._sleep_until_woken(ERROR_RETRY_SECONDS)
        return bool(fields) or send_if_empty

    async def _send_text(self, text: str) -> None:
        if not self._is_open:
            raise WebSocketDisconnect
        await self._socket.send_text(text)

    async def _close_socket(self, code: int, reason: str) -> None:
        if self._is_open:
            with suppress(WebSocketDisconnect):
                await self._socket.close(code, reason)

    @property
    def _is_open(self) -> bool:
        states = self._socket.client_state, self._socket.application_state
        return all(state is WebSocketState.CONNECTED for state in states)


def _render_frame(renderer: FrameRenderer) -> Fields:
    renderer.viewer_count = len(_updating.connections)
    return renderer.render_frame()


def _measure_render(
    render: Callable[[FrameRenderer], Fields], renderer: FrameRenderer
) -> tuple[Fields, float]:
    """Return the result, and its CPU seconds."""
    start_time = time.thread_time()
    return render(renderer), time.thread_time() - start_time


async def _wait_for_event(event: asyncio.Event, timeout_seconds: float) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(timeout_seconds):  # unlike wait_for, it keeps cancellations
            await event.wait()
