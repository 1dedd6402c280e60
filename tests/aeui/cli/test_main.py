import subprocess
import sys
from pathlib import Path

import pytest

from aecore import Config
from aeui.cli import main


def test_help_imports_neither_torch_nor_streamlit():
    script = """
import sys
from aeui.cli import main
for command in ([], *([name] for name in main.commands)):
    main([*command, "--help"], standalone_mode=False)
assert not {"torch", "streamlit"} & set(sys.modules)
"""
    output = subprocess.check_output([sys.executable, "-X", "utf8", "-c", script], encoding="utf-8")
    assert output.count("Usage:") == 1 + len(main.commands)
    assert all(f"--{name.replace('_', '-')} " in output for name in Config().get_values())


@pytest.mark.parametrize(
    ("command_line", "message"),
    [
        ("train shallow", "no preset 'shallow'"),
        ("train deep --latent two", "latent cannot be 'two'"),
        ("train deep --epochs 99999", "outside the limits"),
        ("train deep --data spiral --beta 2", "It needs --bottleneck gaussian"),
        ("train deep --data spiral --sparsity-weight 2", "--sparsity kl or --sparsity l1"),
        ("train deep --data missing.csv", "no data set or file"),
        ("train deep --epochs 5000 --out plants.csv/a.aerun", "Cannot write"),
        ("train deep --data plants.csv --out plants.csv", "is an input"),
        (f"train deep --epochs 5000 --out {'x' * 300}", "too long"),
        (f"train deep --epochs 5000 --out new/{'x' * 300}", "too long"),
        ("encode missing.aerun plants.csv --out codes.csv", "no run file"),
        ("encode plants.csv plants.csv --out codes.csv", "not a run file"),
        ("fetch digits", "no download 'digits'"),
        ("sweep deep --vary latent --out s", "FIELD=a,b,c"),
        ("sweep deep --vary latent=1 --latent 2 --out s", "given twice"),
        ("sweep deep --vary beta=1,2 --out s", "no effect"),
        ("sweep deep --vary latent=1 --data spiral --beta 2 --out s", "no effect"),
        ("sweep deep --vary latent=1 --data spiral --metric fun --out s", "no metric 'fun'"),
        ("sweep deep --vary latent=1 --data spiral --out plants.csv/s", "Could not write"),
        (f"sweep deep --vary latent=1 --data spiral --out {'x' * 300}", "too long"),
    ],
    ids=lambda value: value[:70],
)
@pytest.mark.usefixtures("table_path")
def test_invalid_input_is_reported_in_one_line(run_aelab, command_line, message):
    result = run_aelab(command_line, exit_status=1)
    assert message in result.stderr
    assert len(result.stderr.splitlines()) == 1
    assert not result.stdout
    assert not Path("s").exists()
