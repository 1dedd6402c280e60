"""Signing in to a class: by the join code, the teacher's key or a student's return code."""

import asyncio
import secrets
import time
from collections import deque
from collections.abc import Mapping
from typing import NamedTuple
from urllib.parse import parse_qsl, urlencode

from starlette.requests import ClientDisconnect, HTTPConnection, Request
from starlette.responses import RedirectResponse, Response
from starlette.types import Receive

from aecore.errors import LabError
from aeui.server.auth import (
    BROWSER_COOKIE,
    BROWSER_ID_LENGTH,
    TOKEN_COOKIE,
    Role,
    User,
    get_polls,
    get_roster,
    identify_user,
    load_class_keys,
    matches_secret,
)
from aeui.server.classroom.pages import (
    create_duplicate_name_page,
    create_join_page,
    create_welcome_page,
)
from aeui.server.lifespan import get_registry
from aeui.server.options import get_base_path, get_options
from aeui.service.roster import hash_browser_id, normalise_code, parse_name
lazy from aeui.service.transfer import transfer_work  # imports Torch

MAX_FAILED_LOGINS_PER_ADDRESS, MAX_TOTAL_FAILED_LOGINS, RATE_LIMIT_WINDOW_SECONDS = 10, 1000, 60
COOKIE_MAX_AGE_SECONDS = 365 * 24 * 3600
LOGIN_PARAMETERS = ("join", "teach")
FORM_CONTENT_TYPE, MAX_FORM_BYTES = "application/x-www-form-urlencoded", 4000


class FailedLogin(NamedTuple):
    timestamp: float
    client_address: str


class LoginError(LabError):
    def __init__(self, message: str, status_code: int = 403) -> None:
        super().__init__(message)
        self.status_code = status_code


class LoginHandler:
    def __init__(self) -> None:
        self._failed_logins: deque[FailedLogin] = deque()  # oldest first

    async def check_credentials(
        self, request: HTTPConnection, receive: Receive, own_path: str
    ) -> Response | None:
        """Return None if `request` may pass. `own_path` is its path for a redirect or a link."""
        user, form = identify_user(request.cookies), {}
        parameters = request.query_params.multi_items()
        # Without the secret, so that no shared or projected link has it.
        query = urlencode([(k, value) for k, value in parameters if k not in LOGIN_PARAMETERS])
        next_url = f"{own_path}?{query}" if query else own_path
        is_form = request.headers.get("content-type", "").startswith(FORM_CONTENT_TYPE)
        try:
            if is_form and request.scope.get("method") == "POST":
                form = await _read_form(Request(request.scope, receive))
                return await self._handle_form(request, user, form, next_url)
            if any(name in request.query_params for name in LOGIN_PARAMETERS):
                return self._handle_link(request, user, next_url)
        except LabError as error:
            status_code = error.status_code if isinstance(error, LoginError) else 400
            name = form.get("student_name", "")
            return create_join_page(str(error), status_code, user is None, name)
        return None if user else create_join_page("", 403, needs_code=True)

    def _handle_link(self, request: HTTPConnection, user: User | None, next_url: str) -> Response:
        query = request.query_params
        role: Role = "teacher" if user and user.teacher else "student"
        # The teacher key is too long to guess, so it is exempt from the rate limit.
        if matches_secret(query.get("teach", ""), load_class_keys().teacher_key):
            role = "teacher"
        elif user is None or "teach" in query:
            self._verify_join_code(request, query.get("join", ""))
            role = "student"
        return _set_token(RedirectResponse(next_url, 303), _select_browser_id(request), role)

    async def _handle_form(
        self, request: HTTPConnection, user: User | None, form: Mapping[str, str], next_url: str
    ) -> Response:
        roster, intent = get_roster(), form.get("intent")
        redirect = RedirectResponse(next_url, 303)
        if user and user.teacher:
            raise LoginError("This browser is the teacher's. To be a student, use another.")
        if intent == "return":
            self._check_rate_limit(request)
            if (student := roster.find_by_return_code(form.get("return_code", ""))) is None:
                raise self._record_failure(request, "No student has that return code. Try again.")
            # A new ID, since the previous one may belong to another student of this computer.
            browser_id = generate_browser_id()
            await asyncio.to_thread(_switch_student, user, student.owner, browser_id)
            return _set_token(redirect, browser_id, "student")
        if intent == "sign_out":
            if user and roster.find_student(user.owner):
                await asyncio.to_thread(roster.remove_browser, user.owner, user.browser)
            set_cookie(redirect, TOKEN_COOKIE, "")
            return redirect
        if user is None:
            self._verify_join_code(request, form.get("join_code", ""))
        name = parse_name(form.get("student_name", ""))
        browser_id = user.browser if user else _select_browser_id(request)
        owner = roster.find_owner(browser_id) or hash_browser_id(browser_id)
        # Most often this is one student on a second device, who would otherwise count as two.
        if intent == "join" and not roster.find_student(owner) and roster.is_name_taken(name):
            return _set_token(create_duplicate_name_page(name), browser_id, "student")
        student = await asyncio.to_thread(roster.set_name, owner, name)
        return _set_token(create_welcome_page(student, next_url), browser_id, "student")

    def _verify_join_code(self, request: HTTPConnection, text: str) -> None:
        self._check_rate_limit(request)
        if not matches_secret(normalise_code(text), load_class_keys().join_code):
            raise self._record_failure(request, "That is not the code. Try again.")

    def _record_failure(self, request: HTTPConnection, message: str) -> LoginError:
        self._failed_logins.append(FailedLogin(time.monotonic(), _get_client_address(request)))
        return LoginError(message)

    def _check_rate_limit(self, request: HTTPConnection) -> None:
        failures, window_start = self._failed_logins, time.monotonic() - RATE_LIMIT_WINDOW_SECONDS
        while failures and failures[0].timestamp < window_start:
            failures.popleft()
        client_address = _get_client_address(request)
        client_failure_count = sum(failure.client_address == client_address for failure in failures)
        if (
            client_failure_count >= MAX_FAILED_LOGINS_PER_ADDRESS
            or len(failures) >= MAX_TOTAL_FAILED_LOGINS
        ):
            raise LoginError("Too many wrong codes. Wait a minute, then try again.", 429)


def _get_client_address(request: HTTPConnection) -> str:
    return request.client.host if request.client else ""


async def _read_form(request: Request) -> dict[str, str]:
    body = b""
    try:
        async for chunk in request.stream():
            if len(body := body + chunk) > MAX_FORM_BYTES:
                raise LoginError(
                    f"The form is too large: the limit is {MAX_FORM_BYTES} bytes.", 413
                )
    except ClientDisconnect:
        raise LoginError("The form is incomplete.", 400) from None
    return dict(parse_qsl(body.decode(errors="replace")))


def _switch_student(user: User | None, owner: str, browser_id: str) -> None:
    """Sign `browser_id` in as `owner`. What `user` did without a name becomes that student's."""
    roster = get_roster()
    is_named = user is not None and roster.find_student(user.owner) is not None
    if user and not is_named:
        registry = get_registry()
        transfer_work(registry.get_workspace(user.owner), registry.get_workspace(owner))
        get_polls().transfer_votes(user.owner, owner)
    roster.add_browser(owner, browser_id)
    if user and is_named:
        roster.remove_browser(user.owner, user.browser)


def generate_browser_id() -> str:
    return secrets.token_hex(BROWSER_ID_LENGTH // 2)


def _select_browser_id(request: HTTPConnection) -> str:
    """Keep the cookie's ID, and so its work, unless it is malformed or has been signed out."""
    browser_id = request.cookies.get(BROWSER_COOKIE, "")
    is_valid = len(browser_id) == BROWSER_ID_LENGTH and browser_id.isalnum()
    return browser_id if is_valid and get_roster().find_owner(browser_id) else generate_browser_id()


def _set_token(response: Response, browser_id: str, role: Role) -> Response:
    set_cookie(response, BROWSER_COOKIE, browser_id)
    set_cookie(response, TOKEN_COOKIE, load_class_keys().sign_token(browser_id, role))
    return response


def set_cookie(response: Response, name: str, value: str) -> None:
    response.set_cookie(
        name,
        value,
        COOKIE_MAX_AGE_SECONDS,
        path=get_base_path() or "/",
        secure=(get_options().public_url or "").startswith("https:"),
        httponly=True,
    )
