from urllib.parse import parse_qsl

import pytest

from aeui.panels.pages import build_lab_layout
from aeui.service.limits import Limits
from aeui.service.registry import WorkspaceRegistry
from aeui.sessions.commands import OpenLink, SetContent
from aeui.sessions.navigation import PageOptions
from aeui.sessions.view_session import ViewSession

SMALL_RUN_QUERY = {"data": "swiss-roll", "hidden": "8", "epochs": "4", "pace": "full"}


@pytest.fixture
def workspace(tmp_path):
    registry = WorkspaceRegistry(tmp_path, Limits(), threads=1)
    yield registry.get_workspace("owner")
    registry.close()


@pytest.fixture
def open_session(workspace):
    """Open a Lab tab on a small VAE of 128 steps, with the parameters of `query` added."""

    def open_lab(query="", baseline_overrides=None):
        page = PageOptions("lab", {}, baseline_overrides=baseline_overrides)
        session = ViewSession(workspace, "browser", page)
        parameters = dict(parse_qsl(query))
        if parameters.keys() != {"run"}:
            parameters = {"preset": "variational"} | SMALL_RUN_QUERY | parameters
        assert session.dispatch_command(OpenLink(parameters)) == []
        content = SetContent(lambda context: build_lab_layout(context.snapshot), has_flow=True)
        session.dispatch_command(content)
        return session

    return open_lab
