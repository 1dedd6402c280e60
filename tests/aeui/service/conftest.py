import pytest

from aeui.service import registry
from aeui.service.limits import Limits
from aeui.service.workspace import Workspace


@pytest.fixture
def directory(tmp_path):
    return tmp_path / "people"


@pytest.fixture
def open_registry(directory, monkeypatch):
    """Open a registry with the given limits. Each call closes the previous one, as a restart."""
    monkeypatch.setattr(registry, "MAINTENANCE_INTERVAL_SECONDS", 0.02)
    monkeypatch.setattr(registry, "CPU_COUNT", 2)
    registries = []

    def restart_registry(directory=directory, **limits):
        if registries:
            registries.pop().close()
        limits = {"max_worker_processes": 0} | limits
        registries.append(registry.WorkspaceRegistry(directory, Limits(**limits), threads=1))
        return registries[0]

    yield restart_registry
    registries.pop().close()


@pytest.fixture
def open_workspace(open_registry):
    """Like `open_registry`, but return the workspace of user "a"."""
    return lambda *arguments, **limits: open_registry(*arguments, **limits).get_workspace("a")


@pytest.fixture
def disable_maintenance(monkeypatch):
    monkeypatch.setattr(Workspace, "run_maintenance", lambda workspace: None)
