import errno
import os
from pathlib import Path
from unittest.mock import Mock

import pytest


@pytest.fixture(autouse=True)
def run_server(monkeypatch):
    monkeypatch.setattr("aeui.server.launch.run_server", mock := Mock())
    return mock


@pytest.mark.parametrize(
    ("command_line", "expected"),
    [
        ("", (None, True, False, None, None, "auto", None)),
        (
            "serve --port 8600 --no-browser --class --public-url http://localhost --lessons . "
            "--device cpu --host ::1",
            (8600, False, True, "http://localhost", Path(), "cpu", "::1"),
        ),
    ],
)
def test_flags_are_passed_to_the_server(run_aelab, run_server, command_line, expected):
    run_aelab(command_line)
    run_server.assert_called_once_with(*expected)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("missing", os.strerror(errno.ENOENT)),
        ("loop", os.strerror(errno.ELOOP)),
        ("plants.csv", "not a directory"),
    ],
)
@pytest.mark.usefixtures("table_path")
def test_invalid_lessons_directory_is_reported_with_its_cause(run_aelab, run_server, name, message):
    Path("loop").symlink_to("loop")
    assert message in run_aelab(f"serve --lessons {name}", exit_status=2).stderr
    run_server.assert_not_called()
