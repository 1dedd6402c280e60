"""One server in class mode, shared by the tests that speak its protocols."""

import pytest

from tests.support.client import Browser, read_class_keys
from tests.support.monitored_server import assert_no_logged_errors, build_monitored_program
from tests.support.server import LOOPBACK_CLASS_FLAGS, Server

UPLOAD_LIMITS = {"max_pending_upload_bytes": 1_000_000, "max_total_pending_upload_bytes": 1_500_000}


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="session")
def class_server(tmp_path_factory):
    home, program = tmp_path_factory.mktemp("home"), build_monitored_program()
    with Server(home, *LOOPBACK_CLASS_FLAGS, limits=UPLOAD_LIMITS, program=program) as server:
        yield server
    assert_no_logged_errors(server)


@pytest.fixture
async def join_class(class_server):
    """Return a function that logs a new browser in. Its sockets close when the test ends."""
    keys, browsers = await read_class_keys(class_server), []

    async def create_browser(is_teacher=False):
        browsers.append(browser := Browser(class_server.url))
        credentials = (keys.teacher_key, "teach") if is_teacher else (keys.join_code, "join")
        assert (await browser.log_in(*credentials)).status == 303
        return browser

    yield create_browser
    for browser in browsers:
        await browser.close_sockets()
    assert_no_logged_errors(class_server)
