import pytest
from starlette.requests import HTTPConnection

from aeui.server import options
from aeui.server.middleware import hosts
from aeui.server.options import ServerOptions

pytestmark = pytest.mark.anyio


@pytest.mark.parametrize(
    ("host", "server_options", "is_accepted"),
    [
        ("lab1.dept.test:8501", {"classroom": True}, True),
        ("LAB1", {"classroom": True}, True),
        ("lab1.local", {"classroom": True}, True),
        ("lab1.elsewhere.test", {"classroom": True}, False),
        ("lab1.dept.test", {}, False),
        ("alias.test", {"classroom": True}, False),
        ("alias.test", {"classroom": True, "host": "Alias.test"}, True),
        ("alias.test", {"classroom": True, "public_url": "https://alias.test/lab"}, True),
    ],
)
async def test_host_name_is_accepted_or_the_refusal_names_public_url(
    monkeypatch, host, server_options, is_accepted
):
    for module in (hosts, options):
        monkeypatch.setattr(module, "get_options", lambda: ServerOptions(**server_options))
    monkeypatch.setattr(hosts.socket, "gethostname", lambda: "lab1")
    monkeypatch.setattr(hosts.socket, "getfqdn", lambda: "Lab1.dept.test")
    request = HTTPConnection({"type": "http", "headers": [(b"host", host.encode())]})
    refusal = await hosts.check_host_and_origin(request)
    hosts._get_full_hostname.cache_clear()
    assert (refusal is None) == is_accepted
    assert is_accepted or (refusal.status_code == 403 and b"--public-url" in refusal.body)
