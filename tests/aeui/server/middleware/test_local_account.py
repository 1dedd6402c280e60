from unittest.mock import AsyncMock, Mock

import pytest

from aeui.server.middleware import local_account
from aeui.server.options import ServerOptions

pytestmark = pytest.mark.anyio


@pytest.fixture(autouse=True)
def is_own_connection(monkeypatch):
    monkeypatch.setattr(local_account, "get_options", ServerOptions)
    monkeypatch.setattr(local_account, "is_own_connection", check := Mock(return_value=False))
    return check


@pytest.fixture
def send_request():
    """Return a function that returns the first rejection message, or None if the app is called."""
    middleware = local_account.LocalAccountMiddleware(app := AsyncMock())

    async def call_middleware(**fields):
        scope = {"type": "http", "client": ("127.0.0.1", 50000), "server": ("127.0.0.1", 8501)}
        app.reset_mock()
        await middleware(scope | {"headers": []} | fields, AsyncMock(), send := AsyncMock())
        assert app.called != send.called
        return send.call_args_list[0].args[0] if send.called else None

    return call_middleware


async def test_another_accounts_requests_and_sockets_are_rejected(send_request):
    assert (await send_request())["status"] == 403
    assert (await send_request(client=("192.0.2.7", 50000)))["status"] == 403
    assert (await send_request(type="websocket"))["type"] == "websocket.close"


async def test_each_connection_is_checked_once_even_if_its_port_is_reused(
    send_request, is_own_connection
):
    first_client, second_client = (("127.0.0.1", port) for port in (50000, 50000))
    is_own_connection.side_effect = [True, False]
    assert await send_request(client=first_client) is None
    assert await send_request(client=first_client) is None
    assert (await send_request(client=second_client))["status"] == 403


async def test_forwarded_client_address_is_not_trusted(send_request, is_own_connection):
    is_own_connection.return_value = True
    response = await send_request(headers=[(b"x-forwarded-for", b"127.0.0.1:50000")])
    assert response["status"] == 403


async def test_class_mode_relies_on_the_join_code_instead(send_request, monkeypatch):
    monkeypatch.setattr(local_account, "get_options", lambda: ServerOptions(classroom=True))
    assert await send_request() is None
