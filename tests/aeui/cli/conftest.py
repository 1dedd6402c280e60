import shlex
import subprocess
import sys

import pytest
from click.testing import CliRunner

from aeui.cli import main


@pytest.fixture(autouse=True)
def use_empty_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("AELAB_HOME", str(tmp_path / "home"))


@pytest.fixture
def run_aelab():
    """Run a command line in this process, which avoids importing Torch again."""

    def invoke_command(command_line, exit_status=0):
        result = CliRunner().invoke(main, shlex.split(command_line), catch_exceptions=False)
        assert result.exit_code == exit_status, result.output
        return result

    return invoke_command


@pytest.fixture
def start_module():
    """Start `python -m COMMAND_LINE` as a subprocess, and kill it after the test."""
    processes = []

    def start_process(command_line, **options):
        defaults = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
        command = [sys.executable, "-m", *command_line.split()]
        processes.append(subprocess.Popen(command, **defaults | options))
        return processes[-1]

    yield start_process
    for process in processes:
        process.kill()
        process.wait()


@pytest.fixture
def table_path(tmp_path):
    """plants.csv in the working directory: a small table with two candidate label columns."""
    rows = [
        f"{index % 7},{index * index % 11},{index / 9:.2f},{'ab'[index % 2]},{'xyz'[index % 3]}"
        for index in range(90)
    ]
    path = tmp_path / "plants.csv"
    path.write_text("\n".join(["height,width,mass,label,site", *rows]))
    return path
