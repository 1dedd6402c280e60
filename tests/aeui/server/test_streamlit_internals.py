"""Each use of Streamlit's non-public API, against a real Streamlit server and browser."""

import json
import subprocess
import sys
import time
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from aeui.server import streamlit_internals
from tests.support.browser_fixtures import TIMEOUT_MS, browser, create_app_page, playwright  # noqa: F401
from tests.support.server import find_free_port, wait_for_port

ROOT_DIRECTORY = Path(__file__).parents[3]
UPLOAD_BYTES = 1234


@pytest.fixture(scope="module")
def port():
    port = find_free_port()
    command = [sys.executable, "-m", "streamlit", "run", "tests/support/internals_app.py"]
    flags = [f"--server.port={port}", "--server.address=127.0.0.1", "--server.baseUrlPath=lab"]
    with subprocess.Popen([*command, *flags], cwd=ROOT_DIRECTORY) as process:
        try:
            assert wait_for_port(port, process)
            yield port
        finally:
            process.kill()


@pytest.fixture
def app_page(create_app_page, port):  # noqa: F811
    app_page = create_app_page(f"http://127.0.0.1:{port}/lab")
    app_page.open_path("/deep", panel=None)
    expect(app_page.page.get_by_text("changed=no history=False")).to_be_visible()
    return app_page


def upload_file(page):
    """Return the ID of the page's session."""
    file = {"name": "a.bin", "mimeType": "application/octet-stream", "buffer": bytes(UPLOAD_BYTES)}
    with page.expect_response(lambda response: response.request.method == "PUT") as response_info:
        page.locator("input[type=file]").set_input_files(file)
    return streamlit_internals.get_upload_session_id(urlsplit(response_info.value.url).path)


def request_session(port, session_id, method="GET"):
    with closing(HTTPConnection("127.0.0.1", port)) as connection:
        connection.request(method, f"/sessions/{session_id}")
        return json.load(connection.getresponse())


def wait_for_session(port, session_id, **expected_state):
    deadline = time.monotonic() + TIMEOUT_MS / 1000
    while (state := request_session(port, session_id)) != expected_state:
        assert time.monotonic() < deadline, state
        time.sleep(0.02)


def test_uploads_outlast_their_tab_until_removed(app_page, port):
    session_id = upload_file(app_page.page)
    assert request_session(port, session_id) == {"is_active": True, "byte_count": UPLOAD_BYTES}
    app_page.page.close()
    wait_for_session(port, session_id, is_active=False, byte_count=UPLOAD_BYTES)
    assert request_session(port, session_id, "DELETE") == {"is_active": False, "byte_count": 0}


def test_unknown_session_is_inactive_and_empty(port):
    assert request_session(port, "unknown", "DELETE") == {"is_active": False, "byte_count": 0}


def test_script_releases_its_own_uploads(app_page, port):
    session_id = upload_file(app_page.page)
    assert request_session(port, session_id)["byte_count"] == UPLOAD_BYTES
    app_page.click_button("Release")
    wait_for_session(port, session_id, is_active=True, byte_count=0)


def test_only_back_and_forward_are_history_navigation(app_page):
    page = app_page.page
    app_page.click_button("Change the URL")
    expect(page.get_by_text("changed=yes history=False")).to_be_visible()
    page.go_back()
    expect(page.get_by_text("changed=no history=True")).to_be_visible()
    page.go_forward()
    expect(page.get_by_text("changed=yes history=True")).to_be_visible()


def test_functions_tolerate_a_missing_script_run():
    streamlit_internals.release_uploaded_files()
    assert not streamlit_internals.is_history_navigation()


def test_index_page_connects_from_a_deep_link_without_guessing(app_page):
    expect(app_page.page.locator('head meta[name="extra"]')).to_be_attached()
    assert app_page.errors == []  # a wrong guess of the base path would log a 404
