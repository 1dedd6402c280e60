"""The addresses at which other machines can reach this one. Only host names are looked up."""

import platform
import re
import socket
import subprocess
from ipaddress import IPv4Address, IPv6Address, ip_address
from pathlib import Path

import psutil

from aecore.errors import LabError

LINUX_ROUTES_PATH = Path("/proc/net/route")
ROUTE_COMMAND_TIMEOUT_SECONDS = 3
# Lower-case prefixes of interface names.
VPN_PREFIXES = ("tun", "utun", "wg", "ppp", "ipsec", "tailscale")
VIRTUAL_PREFIXES = (
    "docker", "br-", "bridge", "veth", "virbr", "vmnet", "vmware", "vboxnet", "virtualbox",
)  # fmt: skip


def resolve_listening_address(host: str) -> IPv4Address | IPv6Address:
    """Return the address for `--host`, preferring IPv4. Raise LabError if it is not local."""
    try:
        entries = socket.getaddrinfo(host.strip("[]"), 0, type=socket.SOCK_STREAM)
        family, *_, socket_address = min(entries, key=lambda entry: entry[0] != socket.AF_INET)
        with socket.socket(family) as probe_socket:
            probe_socket.bind(socket_address)
    except (OSError, UnicodeError) as error:
        raise LabError(
            f"Cannot listen on --host {host!r}: {getattr(error, 'strerror', error)}. Expected an "
            "address or a name of this machine, without a scheme or a port, or 0.0.0.0 for all."
        ) from None
    return ip_address(socket_address[0])


def list_network_addresses() -> list[str]:
    """Return the IPv4 addresses: the default route's first, and virtual interfaces' last.

    A VPN can hold the default route, but it does not lead to the local network.
    """
    default_route, interface_stats = _find_default_route(), psutil.net_if_stats()
    ranked_addresses = [
        (
            interface.lower().startswith(VPN_PREFIXES),
            default_route not in (interface, str(address)),
            interface.lower().startswith(VIRTUAL_PREFIXES),
            address,
        )
        for interface, entries in psutil.net_if_addrs().items()
        if interface in interface_stats and interface_stats[interface].isup
        for address in (ip_address(e.address) for e in entries if e.family == socket.AF_INET)
        if not (address.is_loopback or address.is_link_local)
    ]
    return [str(address) for *_, address in sorted(ranked_addresses)]


def _find_default_route() -> str | None:
    """Return the name of its interface or, on Windows, its address. None if there is none."""
    try:
        match platform.system():
            case "Linux":
                # Columns: interface, destination, gateway, flags, references, use, metric, mask.
                rows = map(str.split, LINUX_ROUTES_PATH.read_text("utf-8", "replace").splitlines())
                routes = [(int(row[6]), row[0]) for row in rows if row[1] == row[7] == "00000000"]
            case "Windows":
                # Columns: destination, mask, gateway, address, metric. Only words are localised.
                pattern = r"^ *0\.0\.0\.0 +0\.0\.0\.0 +\S.*? +([\d.]+) +(\d+)\s*$"
                table = _run_route_command("route", "print", "-4", "0.0.0.0")
                routes = [(int(metric), ip) for ip, metric in re.findall(pattern, table, re.M)]
            case _:
                description = _run_route_command("/sbin/route", "-n", "get", "default")
                routes = [(0, name) for name in re.findall(r"interface: (\S+)", description)]
    except OSError, subprocess.SubprocessError:
        return None
    return min(routes)[1] if routes else None


def _run_route_command(*command: str) -> str:
    process = subprocess.run(
        command, capture_output=True, check=True, timeout=ROUTE_COMMAND_TIMEOUT_SECONDS
    )
    return process.stdout.decode("ascii", "replace")
