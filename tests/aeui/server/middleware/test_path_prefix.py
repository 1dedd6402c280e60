from urllib.parse import urljoin

import pytest

from tests.support.client import Browser, read_class_keys
from tests.support.client.scenarios import train_run
from tests.support.monitored_server import assert_no_logged_errors
from tests.support.server import Server

PUBLIC_URL = "http://localhost/aelab"  # the routes' own paths start with /aelab too


@pytest.mark.anyio
async def test_requests_are_served_with_or_without_their_prefix(tmp_path):
    with Server(tmp_path, "--class", "--host", "127.0.0.1", "--public-url", PUBLIC_URL) as server:
        join_code = (await read_class_keys(server)).join_code
        stripped, prefixed = Browser(server.url), Browser(f"{server.url}/aelab")
        for browser in (stripped, prefixed):
            response = await browser.send_request(f"/explore?data=fashion&join={join_code}")
            location = response.headers["location"]
            assert location.startswith("/") == (browser is prefixed)
            target = urljoin(f"{PUBLIC_URL}/explore", location)
            assert target == f"{PUBLIC_URL}/explore?data=fashion"
            script = await browser.send_request("/aelab/static/board.js")
            assert b"class Board" in script.body
            assert (await browser.send_request("/_stcore/health")).body == b"ok"
        _, board = await train_run(stripped)
        assert board.status == "finished"
        await stripped.close_sockets()
    assert_no_logged_errors(server)
