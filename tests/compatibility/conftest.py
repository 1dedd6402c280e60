import shlex

import pytest
from click.testing import CliRunner

from aeui.cli import main
from tests.support.browser_fixtures import browser, create_app_page, playwright  # noqa: F401


@pytest.fixture(autouse=True)
def use_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("AELAB_HOME", str(tmp_path / "home"))


@pytest.fixture
def run_command():
    """Run an `aelab ...` command line in this process, and check its exit code."""

    def invoke_cli(command_line, expected_exit_code=0):
        result = CliRunner().invoke(main, shlex.split(command_line)[1:], catch_exceptions=False)
        assert result.exit_code == expected_exit_code, result.output
        return result

    return invoke_cli
