"""Ask the operating system whether a loopback connection comes from the server's own account."""

import os
import platform
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address
from pathlib import Path
from typing import Any

import psutil

type Address = tuple[str, int]  # a host and a port
type Endpoint = tuple[IPv4Address | IPv6Address, int]

LINUX_TABLE_PATHS = (Path("/proc/net/tcp"), Path("/proc/net/tcp6"))
LINUX_ESTABLISHED_STATE = "01"  # a closing socket has no owner, and is listed as root's
TABLE_READ_COUNT = 3  # a read can skip a row while other sockets open and close

_client_pids: set[int] = set()  # of earlier connections, which macOS searches first


def is_own_connection(client: Address, server: Address) -> bool:
    endpoints = parse_endpoint(client), parse_endpoint(server)
    if platform.system() == "Linux":
        return _check_linux_tables(*endpoints)
    username = psutil.Process().username()
    for pid in _find_client_pids(*endpoints):
        with suppress(psutil.Error):  # AccessDenied for another account's process
            if psutil.Process(pid).username() == username:
                _client_pids.add(pid)
                return True
    return False


def parse_endpoint(address: Address) -> Endpoint:
    """An IPv4-mapped IPv6 address becomes the IPv4 address, which is what its peer sees."""
    host = ip_address(address[0])
    return getattr(host, "ipv4_mapped", None) or host, address[1]


def _check_linux_tables(client: Endpoint, server: Endpoint) -> bool:
    # Root can read the files anyway. After `sudo aelab`, the browser is the invoking user's.
    allowed_uids = {"0", str(os.geteuid()), os.environ.get("SUDO_UID")}
    is_readable = False
    for path in LINUX_TABLE_PATHS * TABLE_READ_COUNT:
        with suppress(FileNotFoundError, PermissionError):
            rows, is_readable = path.read_text("ascii").splitlines()[1:], True
            for _, local, remote, state, _, _, _, uid, *_ in map(str.split, rows):
                if (_decode_endpoint(local), _decode_endpoint(remote)) == (client, server):
                    return state == LINUX_ESTABLISHED_STATE and uid in allowed_uids
    # Some sandboxes hide the tables. Under WSL, the socket of a Windows browser is in neither.
    return not is_readable or "microsoft" in platform.release().lower()


def _decode_endpoint(text: str) -> Endpoint:
    """Decode `HOST:PORT` in hexadecimal, where HOST is 32-bit words in native byte order."""
    host, port = text.split(":")
    words = (int(host[i : i + 8], 16).to_bytes(4, sys.byteorder) for i in range(0, len(host), 8))
    return parse_endpoint((str(ip_address(b"".join(words))), int(port, 16)))


def _find_client_pids(client: Endpoint, server: Endpoint) -> Iterator[int]:
    def select_matches(connections: Iterable[Any]) -> list[Any]:
        return [
            c
            for c in connections
            if c.status == psutil.CONN_ESTABLISHED
            and (parse_endpoint(c.laddr), parse_endpoint(c.raddr)) == (client, server)
        ]

    try:
        yield from (c.pid for c in select_matches(psutil.net_connections("tcp")) if c.pid)
    except psutil.AccessDenied:  # macOS lists only the sockets of this account's processes
        for pid in sorted(psutil.pids(), key=lambda pid: pid not in _client_pids):
            with suppress(psutil.Error):
                if select_matches(psutil.Process(pid).net_connections("tcp")):
                    yield pid
