import asyncio
import gc
import signal
import socket
import subprocess
import sys
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from pathlib import Path
from unittest.mock import Mock

import pytest
import torch

from aecore import Run, devices
from aeui.server import lifespan, process
from tests.support.client import Browser, read_class_keys
from tests.support.client.scenarios import train_run
from tests.support.monitored_server import assert_no_logged_errors, build_monitored_program
from tests.support.server import Server

ROOT_DIRECTORY = Path(__file__).parents[3]
OPEN_SOCKET_COUNT = 300


@pytest.fixture(autouse=True)
def reset_registry_future(monkeypatch):
    monkeypatch.setattr(lifespan, "_registry_future", Future())


def test_importing_the_app_does_not_import_torch():
    code = "import sys, app, aeui.server.launch; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], cwd=ROOT_DIRECTORY).returncode == 0


def test_startup_error_is_logged_and_raised_to_callers(monkeypatch, caplog):
    monkeypatch.setattr(lifespan, "_create_registry", Mock(side_effect=RuntimeError("no device")))
    lifespan._run_startup()
    with pytest.raises(RuntimeError, match="no device"):
        lifespan.get_registry()
    assert "Traceback" in caplog.text and gc.isenabled()


def test_warm_up_error_is_logged_and_leaves_the_registry_usable(monkeypatch, caplog):
    monkeypatch.setattr(lifespan, "_create_registry", create_registry := Mock())
    monkeypatch.setattr(lifespan, "_warm_up_training", Mock(side_effect=MemoryError))
    lifespan._run_startup()
    assert lifespan.get_registry() is create_registry.return_value
    assert "Traceback" in caplog.text and gc.isenabled()


@pytest.mark.anyio
async def test_second_server_exits_without_touching_the_first_ones_files(class_server, join_class):
    _, board = await train_run(await join_class())
    temporary_path = next(class_server.home.glob("people/*/runs")) / ".writing-now"
    temporary_path.touch()
    second_server = Server(class_server.home)
    with suppress(RuntimeError):  # it may exit before it is seen to listen
        await asyncio.to_thread(second_server.start_process)
    assert second_server.process.wait(60) == 1
    assert "already running" in second_server.output and temporary_path.exists()
    assert "error" not in await board.set_inputs()


def test_startup_disables_mps_before_any_run_is_loaded(monkeypatch):
    monkeypatch.setattr(torch, "set_num_threads", Mock())
    monkeypatch.setattr(devices, "_is_mps_disabled", False)
    monkeypatch.setitem(vars(lifespan), "WorkspaceRegistry", lambda *_: devices._is_mps_disabled)
    assert lifespan._create_registry() is True


@pytest.mark.anyio
async def test_teacher_link_is_in_a_private_file_and_not_in_the_terminal(class_server):
    keys, link_path = await read_class_keys(class_server), class_server.home / "teacher-link.txt"
    assert (
        f"?join={keys.join_code}" in class_server.output and str(link_path) in class_server.output
    )
    assert keys.teacher_key not in class_server.output
    assert link_path.read_text() == f"http://localhost/class?teach={keys.teacher_key}\n"
    assert sys.platform == "win32" or link_path.stat().st_mode & 0o777 == 0o600


@pytest.mark.anyio
@pytest.mark.skipif(sys.platform == "win32", reason="Needs SIGHUP, modes and resource limits.")
async def test_server_with_macos_defaults_serves_many_sockets_and_saves_privately_on_sighup(
    tmp_path,
):
    program = build_monitored_program(
        "import resource as r, signal; signal.signal(signal.SIGHUP, signal.SIG_DFL)\n"
        "r.setrlimit(r.RLIMIT_NOFILE, (256, r.getrlimit(r.RLIMIT_NOFILE)[1]))\n"
        "from aeui.cli import main; main()"
    )
    tmp_path.chmod(0o755)
    process._raise_open_file_limit()  # the test holds as many sockets as the server
    limits = {"autosave_interval_seconds": 3600}
    with Server(tmp_path, program=program, limits=limits, umask=0o022) as server:
        browser = Browser(server.url)
        tab = await browser.open_tab("/?data=swiss-roll&hidden=8&epochs=1000&pace=slow")
        with ExitStack() as stack:
            for _ in range(OPEN_SOCKET_COUNT):
                stack.enter_context(socket.create_connection(("127.0.0.1", server.port)))
            assert (await browser.send_request("/aelab/static/board.js")).status == 200
        board = await browser.open_board(tab.view_session_id)
        await board.send_command("play")
        await board.wait_until(lambda: board.steps["transport"] > 50)
        displayed_step = board.steps["transport"]
        for _ in range(2):  # from the shell, and from the kernel
            server.process.send_signal(signal.SIGHUP)
        assert await asyncio.to_thread(server.process.wait, 60) == 0
    assert_no_logged_errors(server)
    (run_path,) = tmp_path.rglob("*.aerun")
    assert Run.open(run_path).step >= displayed_step
    paths = [path for path in (tmp_path, *tmp_path.rglob("*")) if path.name != "server.log"]
    assert not [path for path in paths if path.stat().st_mode & 0o077]
