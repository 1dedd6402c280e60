import socket
import subprocess
from unittest.mock import Mock

import pytest

from aeui.server import network

LINUX_ROUTES = """\
Iface\tDestination\tGateway\tFlags\tRefCnt\tUse\tMetric\tMask\tMTU\tWindow\tIRTT
eth0\t00000000\t0100000A\t0003\t0\t0\t1000\t00000000\t0\t0\t0
eth0\t00000000\t0100000A\t0003\t0\t0\t0\t00000080\t0\t0\t0
wlan0\t00000000\t0101A8C0\t0003\t0\t0\t600\t00000000\t0\t0\t0
"""
WINDOWS_ROUTES = """\
Aktive Routen:\r
     Netzwerkziel    Netzwerkmaske          Gateway    Schnittstelle Metrik\r
          0.0.0.0          0.0.0.0   Auf Verbindung         10.0.0.5    281\r
          0.0.0.0          0.0.0.0      192.168.1.1     192.168.1.20     35\r
Ständige Routen:\r
          0.0.0.0          0.0.0.0         10.0.0.1        1\r
"""
MACOS_ROUTE = "   route to: default\n    gateway: 192.168.1.1\n  interface: {}\n"


@pytest.fixture
def imitate_machine(monkeypatch, tmp_path):
    def set_machine(system, routes, addresses):
        entries = {n: [Mock(family=socket.AF_INET, address=a)] for n, a in addresses.items()}
        stats = {name: Mock(isup=name != "down") for name in addresses}
        monkeypatch.setattr(network.psutil, "net_if_addrs", lambda: entries)
        monkeypatch.setattr(network.psutil, "net_if_stats", lambda: stats)
        monkeypatch.setattr(network.platform, "system", lambda: system)
        monkeypatch.setattr(network, "LINUX_ROUTES_PATH", tmp_path / "route")
        network.LINUX_ROUTES_PATH.write_text(routes, "utf-8")
        monkeypatch.setattr(subprocess, "run", Mock(return_value=Mock(stdout=routes.encode())))
        monkeypatch.setattr(socket, "socket", Mock(side_effect=AssertionError))

    return set_machine


@pytest.mark.parametrize(
    ("system", "routes", "interface_names"),
    [
        ("Linux", LINUX_ROUTES, ("wlan0", "eth0", "docker0")),
        ("Windows", WINDOWS_ROUTES, ("WLAN", "Ethernet", "vEthernet (WSL)")),
        ("Windows", WINDOWS_ROUTES, ("vEthernet (External)", "Ethernet", "VMware Network Adapter")),
        ("Darwin", MACOS_ROUTE.format("en0"), ("en0", "en5", "bridge100")),
    ],
)
def test_default_route_is_first_and_virtual_interfaces_last(
    imitate_machine, system, routes, interface_names
):
    expected_addresses = ["192.168.1.20", "10.0.0.5", "10.0.0.2"]
    excluded = {"lo": "127.0.0.1", "down": "10.0.0.1", "unconfigured": "169.254.0.9"}
    addresses = dict(zip(interface_names, expected_addresses, strict=True))
    imitate_machine(system, routes, addresses | excluded)
    assert network.list_network_addresses() == expected_addresses


@pytest.mark.parametrize(
    "error", [None, FileNotFoundError(), subprocess.TimeoutExpired("route", 3)]
)
def test_physical_interface_is_first_without_a_usable_default_route(imitate_machine, error):
    addresses = {"utun3": "10.0.0.1", "bridge100": "10.0.0.2", "en0": "192.168.1.20"}
    imitate_machine("Darwin", MACOS_ROUTE.format("utun3"), addresses)
    subprocess.run.side_effect = error
    assert network.list_network_addresses() == ["192.168.1.20", "10.0.0.2", "10.0.0.1"]
