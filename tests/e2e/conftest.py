from contextlib import contextmanager

import pytest

from tests.support.browser_fixtures import browser, create_app_page, playwright  # noqa: F401
from tests.support.server import Server


@contextmanager
def start_checked_server(home):
    with Server(home) as running_server:
        yield running_server
    output = running_server.output
    assert "Traceback" not in output and "Failed to render" not in output, output


@pytest.fixture(scope="session")
def shared_server(tmp_path_factory):
    with start_checked_server(tmp_path_factory.mktemp("home")) as running_server:
        yield running_server


@pytest.fixture(scope="module")
def server(request, tmp_path_factory):
    """A server with an empty home directory, unless the module has the `shared_server` mark."""
    if request.node.get_closest_marker("shared_server"):
        yield request.getfixturevalue("shared_server")
        return
    with start_checked_server(tmp_path_factory.mktemp("home")) as running_server:
        yield running_server


@pytest.fixture
def app_page(create_app_page, server):  # noqa: F811
    return create_app_page(server.url)
