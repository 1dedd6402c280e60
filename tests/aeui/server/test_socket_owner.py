import os
import socket
import sys
from unittest.mock import Mock

import psutil
import pytest

from aeui.server import socket_owner
from aeui.server.socket_owner import is_own_connection

CLIENT, SERVER = ("127.0.0.1", 0xC000), ("127.0.0.1", 0x2135)
IPV4_LOOPBACK, MAPPED_LOOPBACK = "0100007F", "0000000000000000FFFF00000100007F"


@pytest.fixture
def write_linux_table(monkeypatch, tmp_path):
    """The server runs as UID 1000. Its own end of the connection is always listed."""
    monkeypatch.setattr(socket_owner, "LINUX_TABLE_PATHS", (tmp_path / "tcp", tmp_path / "tcp6"))
    monkeypatch.setattr(socket_owner.platform, "system", lambda: "Linux")
    monkeypatch.setattr(socket_owner.platform, "release", lambda: "6.8.0-generic")
    monkeypatch.setattr(os, "geteuid", lambda: 1000, raising=False)
    monkeypatch.setenv("SUDO_UID", "1002")

    def write_table(client_uid=None, state="01", host=IPV4_LOOPBACK):
        rows = ["header", f"0: {host}:2135 {host}:C000 01 0:0 0:0 0 1000 0 7"]
        if client_uid is not None:
            rows.append(f"1: {host}:C000 {host}:2135 {state} 0:0 0:0 0 {client_uid} 0 8")
        (tmp_path / ("tcp" if host == IPV4_LOOPBACK else "tcp6")).write_text("\n".join(rows))

    return write_table


@pytest.mark.parametrize("host", [IPV4_LOOPBACK, MAPPED_LOOPBACK])
@pytest.mark.parametrize(
    ("client_uid", "state", "is_accepted"),
    [
        (1000, "01", True),
        (0, "01", True),
        (1002, "01", True),
        (1001, "01", False),
        (0, "05", False),
        (None, "01", False),
    ],
)
def test_linux_compares_the_clients_uid(write_linux_table, host, client_uid, state, is_accepted):
    write_linux_table(client_uid, state, host)
    assert is_own_connection(CLIENT, SERVER) == is_accepted


def test_hidden_tables_do_not_lock_the_owner_out(write_linux_table):
    assert is_own_connection(CLIENT, SERVER)


def test_wsl_accepts_a_windows_browser_but_no_other_linux_account(write_linux_table, monkeypatch):
    monkeypatch.setattr(socket_owner.platform, "release", lambda: "6.6-microsoft-standard-WSL2")
    write_linux_table()
    assert is_own_connection(CLIENT, SERVER)
    write_linux_table(client_uid=1001)
    assert not is_own_connection(CLIENT, SERVER)


@pytest.mark.parametrize("system", ["Windows", "Darwin"])
@pytest.mark.parametrize("client_username", ["owner", "other", None], ids=str)
def test_other_platforms_compare_the_client_process_user(monkeypatch, system, client_username):
    """A `client_username` of None is a process that this account may not inspect."""
    connections = {
        1: Mock(pid=1, laddr=SERVER, raddr=CLIENT, status=psutil.CONN_ESTABLISHED),
        2: Mock(pid=2, laddr=CLIENT, raddr=SERVER, status=psutil.CONN_ESTABLISHED),
    }

    def get_process(pid=1):
        if pid == 2 and client_username is None:
            raise psutil.AccessDenied
        username = "owner" if pid == 1 else client_username
        return Mock(username=lambda: username, net_connections=lambda kind: [connections[pid]])

    error = psutil.AccessDenied() if system == "Darwin" else None
    list_connections = Mock(return_value=connections.values(), side_effect=error)
    monkeypatch.setattr(socket_owner.platform, "system", lambda: system)
    monkeypatch.setattr(psutil, "net_connections", list_connections)
    monkeypatch.setattr(psutil, "pids", lambda: list(connections))
    monkeypatch.setattr(psutil, "Process", get_process)
    assert is_own_connection(CLIENT, SERVER) == (client_username == "owner")


@pytest.mark.skipif(sys.platform != "linux" or os.geteuid() != 0, reason="Needs root on Linux.")
@pytest.mark.parametrize("client_uid", [0, 65534])
def test_real_socket_is_attributed_to_the_account_that_created_it(client_uid):
    os.seteuid(client_uid)
    try:
        client = socket.socket()
    finally:
        os.seteuid(0)
    with client, socket.create_server(("127.0.0.1", 0)) as listener:
        client.connect(listener.getsockname())
        assert is_own_connection(client.getsockname(), listener.getsockname()) == (client_uid == 0)
