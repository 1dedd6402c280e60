"""The class WebSocket. It pushes the teacher's position, the poll and notices to each tab.

A connection sleeps until something changes, and sends its state only if that differs from the last
one sent. No message causes a Streamlit rerun, except a move of the teacher in a tab that follows.
"""

import asyncio
import logging
import time
from contextlib import suppress
from functools import partial
from typing import Any

from pydantic import ValidationError
from starlette.status import WS_1008_POLICY_VIOLATION, WS_1011_INTERNAL_ERROR
from starlette.websockets import WebSocket, WebSocketDisconnect, WebSocketState

from aecore.errors import LabError
from aeui.server.auth import User, get_polls, identify_user
from aeui.server.classroom.messages import (
    MAX_MESSAGE_LENGTH,
    MESSAGE_ADAPTER,
    DismissMessage,
    Message,
    PollCommand,
    Subscription,
    VoteMessage,
)
from aeui.server.classroom.questions import LessonStep, find_lesson_step, set_prediction
from aeui.server.handshake import accept_socket
from aeui.service.notifications import Notifications
from aeui.service.polls import Vote
from aeui.sessions.view_session import find_session

BROADCAST_INTERVAL_SECONDS = 0.15  # changes within it are sent as one
NOTICE_CHECK_SECONDS, HEARTBEAT_SECONDS = 0.25, 10

logger = logging.getLogger(__name__)


class Classroom:
    """The open connections, and the teacher's position. Only the event loop's thread uses it."""

    def __init__(self) -> None:
        self.connections: set[ClassConnection] = set()
        self.teacher_step: LessonStep | None = None  # the teacher's tab restores it after a restart
        self.is_led = False  # a tab of the teacher's still shows `teacher_step`
        self._outdated_connections: set[ClassConnection] = set()
        self._next_broadcast_time = 0.0

    def update_teacher_step(self, connection: ClassConnection) -> None:
        """The visible tab that moved last leads, but a presenting tab takes precedence."""
        teachers = [each for each in self.connections if each.user.teacher]
        has_presenter = any(each.subscription.is_presenting for each in teachers)
        subscription = connection.subscription
        can_lead = subscription.is_presenting or (subscription.is_visible and not has_presenter)
        if connection in teachers and connection.own_step and (can_lead or not self.teacher_step):
            self.teacher_step = connection.own_step
        position = self.teacher_step and self.teacher_step.position
        self.is_led = any(each.own_step and each.own_step.position == position for each in teachers)

    def list_student_connections(self) -> list[ClassConnection]:
        return [connection for connection in self.connections if not connection.user.teacher]

    def schedule_broadcast(self, sender: User, is_public: bool = False) -> None:
        """A student's change concerns only that student and the teacher, unless `is_public`."""
        outdated = self.connections
        if not (sender.teacher or is_public):
            outdated = {c for c in outdated if c.user.teacher or c.user.owner == sender.owner}
        if outdated and not self._outdated_connections:
            delay = max(self._next_broadcast_time - time.monotonic(), 0)
            asyncio.get_running_loop().call_later(delay, self._wake_connections)
        self._outdated_connections |= outdated

    def _wake_connections(self) -> None:
        self._next_broadcast_time = time.monotonic() + BROADCAST_INTERVAL_SECONDS
        while self._outdated_connections:
            self._outdated_connections.pop().wake_event.set()


_classroom = Classroom()


class ClassConnection:
    def __init__(self, socket: WebSocket, user: User, notifications: Notifications) -> None:
        self._socket, self.user, self._notifications = socket, user, notifications
        self.subscription = Subscription()
        self.own_step: LessonStep | None = None  # at `subscription.position`
        self.wake_event, self._subscribed_event = asyncio.Event(), asyncio.Event()
        self._synchronised_vote: tuple[str, int | None] | None = None  # with the session's ID
        self._error = ""  # of the last message

    async def serve_client(self) -> None:
        listener = partial(asyncio.get_running_loop().call_soon_threadsafe, self.wake_event.set)
        try:
            await accept_socket(self._socket)
            _classroom.connections.add(self)
            self._notifications.notice_listeners.add(listener)
            async with asyncio.TaskGroup() as tasks:
                send_task = tasks.create_task(self._send_states())
                await self._receive_messages()
                send_task.cancel()
        except* WebSocketDisconnect:
            pass
        except* Exception:
            logger.exception("The class WebSocket of workspace %s failed.", self.user.owner)
            await self._close_socket(WS_1011_INTERNAL_ERROR)
        finally:
            self._notifications.notice_listeners.discard(listener)
            _classroom.connections.discard(self)
            _classroom.update_teacher_step(self)
            _classroom.schedule_broadcast(self.user)

    # Receiving

    async def _receive_messages(self) -> None:
        while (event := await self._socket.receive())["type"] == "websocket.receive":
            try:
                text = (event.get("text") or "")[:MAX_MESSAGE_LENGTH]
                message = MESSAGE_ADAPTER.validate_json(text)
            except ValidationError:
                return await self._close_socket(WS_1008_POLICY_VIOLATION)
            is_forbidden = isinstance(message, PollCommand) and not self.user.teacher
            if is_forbidden or not self._is_signed_in():
                return await self._close_socket(WS_1008_POLICY_VIOLATION)
            try:
                await self._handle_message(message)
                self._error = ""
            except LabError as error:
                self._error = str(error)
            self.wake_event.set()
            poll = (
                get_polls().get_poll(message.poll_id) if isinstance(message, VoteMessage) else None
            )
            _classroom.schedule_broadcast(self.user, is_public=bool(poll and poll.is_revealed))
        return None

    async def _handle_message(self, message: Message) -> None:
        polls, step = get_polls(), self._displayed_step
        match message:
            case Subscription(position=position):
                if position != self.subscription.position:
                    self.own_step = await self._find_step(position)
                self.subscription = message
                self._subscribed_event.set()
                if self.user.teacher:
                    _classroom.update_teacher_step(self)
            case DismissMessage(notice=notice):
                self._notifications.dismiss_notice(notice)
            case _ if step is None or message.poll_id != step.poll_id:
                pass  # the question has changed since the message was sent
            case VoteMessage(option_index=index):
                if not self.user.teacher and index < len(step.lesson.question.options):
                    vote = Vote(message.round, index)
                    await asyncio.to_thread(polls.cast_vote, self.user.owner, step.poll_id, vote)
            case PollCommand(type="end_round"):
                await asyncio.to_thread(polls.end_round, step.poll_id, message.round)
            case PollCommand():
                await asyncio.to_thread(polls.set_revealed, step.poll_id, message.type == "reveal")

    async def _find_step(self, position: str) -> LessonStep | None:
        """Followers reuse the teacher's step, so that a move reads the lesson files once."""
        step = _classroom.teacher_step
        if step and str(step.position) == position and not self.user.teacher:
            return step
        return await asyncio.to_thread(find_lesson_step, position) if position else None

    # Sending

    @property
    def _displayed_step(self) -> LessonStep | None:
        return _classroom.teacher_step if self.subscription.is_voting_page else self.own_step

    async def _send_states(self) -> None:
        sent_state, heartbeat_time = None, 0.0
        await self._subscribed_event.wait()
        while self._is_signed_in():
            self.wake_event.clear()
            await self._synchronise_prediction()
            state = self._build_state()
            if state != sent_state or time.monotonic() >= heartbeat_time:
                if not self._is_open:
                    return None
                await self._socket.send_json(state)
                sent_state, heartbeat_time = state, time.monotonic() + HEARTBEAT_SECONDS
            # A notice's condition has no listener, so it is checked while the notice is shown.
            timeout = (
                NOTICE_CHECK_SECONDS if state["notices"] else heartbeat_time - time.monotonic()
            )
            with suppress(TimeoutError):
                async with asyncio.timeout(timeout):
                    await self.wake_event.wait()
        return await self._close_socket(WS_1008_POLICY_VIOLATION)

    async def _synchronise_prediction(self) -> None:
        """Show the stored vote in the lesson, whichever device cast it."""
        if self.user.teacher or not self.own_step:
            return
        session_id, owner = self.subscription.session_id, self.user.owner
        option_index = get_polls().find_vote(owner, self.own_step.poll_id)
        if (session_id, option_index) != self._synchronised_vote:
            self._synchronised_vote = session_id, option_index
            if session := find_session(session_id, owner):
                await asyncio.to_thread(set_prediction, session, option_index)

    def _build_state(self) -> dict[str, Any]:
        state: dict[str, Any] = {"teacher": None, "poll": None, "error": self._error}
        state["notices"] = self._notifications.list_notices()
        if step := _classroom.teacher_step:
            state["teacher"] = {
                "position": str(step.position),
                "title": step.lesson.title,
                "isLeading": _classroom.is_led,
            }
        if step := self._displayed_step:
            state["poll"] = self._build_poll_state(step)
        if self.user.teacher:
            students = _classroom.list_student_connections()
            followers = {each.user.owner for each in students if each.subscription.is_following}
            state["studentCount"] = len({each.user.owner for each in students})
            state["followerCount"] = len(followers)
        return state

    def _build_poll_state(self, step: LessonStep) -> dict[str, Any]:
        """Hidden counts are sent to no browser: the teacher's screen is projected."""
        polls, question = get_polls(), step.lesson.question
        poll = polls.get_poll(step.poll_id)
        counts = polls.get_counts(step.poll_id, len(question.options))
        state = {
            "id": step.poll_id,
            "position": str(step.position),
            "round": poll.round,
            "vote": polls.find_vote(self.user.owner, step.poll_id),
            "counts": counts if poll.is_revealed else None,
        }
        if self.user.teacher:
            state["voteCount"] = sum(counts)
        if self.subscription.is_voting_page:
            state |= {"text": question.text, "options": [each.text for each in question.options]}
        return state

    def _is_signed_in(self) -> bool:
        """False once the browser has been signed out, as by a new return code."""
        return identify_user(self._socket.cookies) == self.user

    @property
    def _is_open(self) -> bool:
        states = self._socket.client_state, self._socket.application_state
        return all(state is WebSocketState.CONNECTED for state in states)

    async def _close_socket(self, code: int) -> None:
        if self._is_open:
            with suppress(WebSocketDisconnect):
                await self._socket.close(code)
