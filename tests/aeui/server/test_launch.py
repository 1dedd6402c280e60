from ipaddress import ip_address
from unittest.mock import MagicMock, Mock

import psutil
import pytest

from aecore import LabError
from aeui.server import launch
from aeui.server.launch import SITE_DIRECTORY, _build_streamlit_flags
from aeui.server.options import OPTIONS_VARIABLE, read_options
from tests.support.client import Browser
from tests.support.client.scenarios import SOCKET_PATHS, assert_socket_rejected, train_run
from tests.support.monitored_server import assert_no_logged_errors, build_monitored_program
from tests.support.server import Server

STREAMLIT_RUN_SOURCE = f"""
from streamlit.web.cli import main
arguments = ["run", {str(SITE_DIRECTORY / "app.py")!r}, "--server.port", sys.argv[-1]]
main(arguments, prog_name="streamlit")
"""
PROGRAMS = {
    "aelab": build_monitored_program(),
    "streamlit": build_monitored_program(STREAMLIT_RUN_SOURCE),
}


@pytest.mark.parametrize(
    ("port", "classroom", "public_url", "expected_flags"),
    [
        (None, False, None, []),
        (8600, True, None, ["--server.port=8600", "--server.address=0.0.0.0"]),
        (None, True, "https://localhost/lab/", ["--server.baseUrlPath=lab"]),
    ],
)
def test_only_a_class_without_a_proxy_leaves_loopback(port, classroom, public_url, expected_flags):
    assert _build_streamlit_flags(port, classroom, public_url) == expected_flags


@pytest.mark.parametrize(
    ("classroom", "public_url", "message"),
    [
        (True, "localhost/lab", "Invalid --public-url 'localhost/lab'"),
        (True, "https:///lab", "with a host name"),
        (False, "https://localhost", "needs --class"),
    ],
)
def test_invalid_public_url_is_rejected(classroom, public_url, message):
    with pytest.raises(LabError, match=message):
        _build_streamlit_flags(None, classroom, public_url)


def test_host_sets_the_address_and_needs_a_class_beyond_loopback(monkeypatch):
    for classroom in (False, True):
        flags = _build_streamlit_flags(None, classroom, None, "127.0.0.1")
        assert flags == ["--server.address=127.0.0.1"]
    monkeypatch.setattr(launch, "resolve_listening_address", ip_address)
    with pytest.raises(LabError, match=r"--host 0\.0\.0\.0 needs --class"):
        _build_streamlit_flags(None, False, None, "0.0.0.0")


@pytest.mark.anyio
@pytest.mark.parametrize("program", PROGRAMS.values(), ids=PROGRAMS)
async def test_default_mode_serves_loopback_only_and_shares_runs_between_browsers(
    tmp_path, program
):
    with Server(tmp_path, program=program, cwd=tmp_path) as server:
        first, second = Browser(server.url), Browser(server.url)
        tab, _ = await train_run(first)
        assert (await second.open_tab(f"/?run={tab.run_id}")).run_id == tab.run_id
        board = await second.open_board((await second.open_tab("/compare")).view_session_id)
        assert board.steps["aligned:1"] == 0 < board.steps["aligned"]  # the run, beside PCA

        sockets = psutil.Process(server.process.pid).net_connections()
        assert {s.laddr.ip for s in sockets if s.status == psutil.CONN_LISTEN} == {"127.0.0.1"}
        response = await first.send_request("/", headers={"x-forwarded-for": "127.0.0.1"})
        assert response.status == 403 and b"account that started it" in response.body
        for path in SOCKET_PATHS:
            await assert_socket_rejected(first, path, origin="http://elsewhere.invalid")
            for host in ("elsewhere.invalid", "192.0.2.1"):
                assert await first.send_handshake(path, host, f"http://{host}") == 403
        for browser in (first, second):
            await browser.close_sockets()
    assert server.process.returncode == 0
    assert_no_logged_errors(server)


def test_serving_on_mps_falls_back_to_the_cpu_with_a_notice(monkeypatch, capsys):
    monkeypatch.setenv(OPTIONS_VARIABLE, "{}")
    monkeypatch.setitem(vars(launch), "select_device", Mock())
    monkeypatch.setattr(launch, "distribution", MagicMock())
    launch.run_server(None, False, False, None, None, "mps")
    assert read_options().device == "cpu" and "trains on the CPU" in capsys.readouterr().err
