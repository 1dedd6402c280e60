"""The Python and command-line samples of the released user docs still run."""

import json
import re
import shutil
from pathlib import Path

import pytest

from tests.support.compatibility import FIXTURE_DIRECTORY, read_csv_rows

DOCS_DIRECTORY = Path(__file__).parents[2] / "docs"
# In this order, since run-file.md reads the file that python.md saves.
PYTHON_PAGES = ("python", "run-file", "data")
COMMANDS = [
    line
    for line in (FIXTURE_DIRECTORY / "docs" / "commands.txt").read_text("utf-8").splitlines()
    if line.startswith("aelab ")
]
# These need a download or a cluster, or do not return.
PARSE_ONLY_COMMANDS = [line for line in COMMANDS if re.search("mnist|--cluster|serve", line)]


def read_released_sample(page):
    return (FIXTURE_DIRECTORY / "docs" / f"{page}.py.txt").read_text("utf-8")


def read_current_sample(page):
    text = (DOCS_DIRECTORY / f"{page}.md").read_text("utf-8")
    return "\n".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL))


def list_sample_versions():
    """Return the released samples, and the current ones if they differ."""
    released = [read_released_sample(page) for page in PYTHON_PAGES]
    current = [read_current_sample(page) for page in PYTHON_PAGES]
    versions = [pytest.param(released, id="released"), pytest.param(current, id="current")]
    return versions[:1] if current == released else versions


@pytest.mark.parametrize("samples", list_sample_versions())
def test_python_samples_run(capsys, samples):
    shutil.copy(FIXTURE_DIRECTORY / "data" / "flowers.csv", ".")
    for page, sample in zip(PYTHON_PAGES, samples, strict=True):
        exec(compile(sample, f"{page}.md", "exec"), {})
    output = capsys.readouterr().out
    assert "torch.Size([3, 784])" in output and "species" in output


def test_command_samples_run(run_command):
    results = {line: run_command(line) for line in COMMANDS if line not in PARSE_ONLY_COMMANDS}
    [metrics] = [json.loads(result.stdout) for line, result in results.items() if "--json" in line]
    assert metrics["test_error"] > 0
    code_rows = read_csv_rows(Path("codes.csv"))
    assert len(code_rows) == 12_000 and {"label", "z1", "z196"} <= code_rows[0].keys()
    assert [row["status"] for row in read_csv_rows(Path("beta/results.csv"))] == ["done"] * 8
    assert Path("beta/plot.html").stat().st_size > 0


@pytest.mark.parametrize("command_line", PARSE_ONLY_COMMANDS)
def test_flags_of_the_remaining_command_samples_exist(run_command, command_line):
    command = command_line.split()[1]
    help_flags = re.findall(r"--[\w-]+", run_command(f"aelab {command} --help").output)
    assert {"--help", *re.findall(r"--[\w-]+", command_line)} <= set(help_flags)
