import json
import os
import re
import signal
import sys
from pathlib import Path

import pytest

from aecore import Config, Run, load_data, train

SMALL_RUN_FLAGS = "--data spiral --epochs 1 --hidden 8-4"


@pytest.mark.parametrize("flags", ["--tied --noise-level 0.1", "--tied true --noise_level=0.1"])
def test_metrics_match_the_python_api(run_aelab, flags):
    result = run_aelab(f"train deep {SMALL_RUN_FLAGS} {flags} --json --out new/a.aerun")
    config = Config.preset("deep", epochs=1, hidden=(8, 4), tied=True, noise_level=0.1)
    expected = train(config, load_data("spiral"))
    assert json.loads(result.stdout) | {"seconds": 0} == expected.metrics() | {"seconds": 0}
    assert "100%" in result.stderr
    assert Run.open("new/a.aerun").config == expected.config


def test_diverged_run_is_saved_and_reported(run_aelab):
    flags = f"{SMALL_RUN_FLAGS} --optimiser sgd --learning-rate 10 --out a.aerun --json"
    result = run_aelab(f"train deep {flags}", exit_status=1)
    assert "Lower the learning rate" in result.stderr
    assert Run.open("a.aerun").step == json.loads(result.stdout)["steps"]


def test_inaccessible_input_is_reported_and_the_output_is_not_modified(run_aelab):
    Path("loop.csv").symlink_to("loop.csv")
    Path("a.aerun").write_text("original")
    result = run_aelab("train deep --data loop.csv --out a.aerun", exit_status=1)
    assert "Could not read 'loop.csv'" in result.stderr
    assert Path("a.aerun").read_text() == "original"


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
@pytest.mark.parametrize("signal_name", ["SIGINT", "SIGHUP"])
def test_a_signal_saves_a_resumable_run(start_module, signal_name):
    command_line = "aeui.cli train deep --data spiral --hidden 8 --epochs 5000 --out a.aerun"
    process = start_module(command_line, env=os.environ | {"TTY_COMPATIBLE": "1", "TERM": "xterm"})
    # The progress bar shows a remaining time once some steps are complete.
    assert any(re.search(r"\d:\d\d:\d\d", line) for line in process.stderr)
    process.send_signal(getattr(signal, signal_name))
    assert "Interrupted at step" in process.communicate()[1]
    assert process.returncode == 130
    run = Run.open("a.aerun")
    assert 0 < run.step < run.plan.steps
    run.advance(steps=3)
    uninterrupted = Run(run.config, run.data)
    uninterrupted.advance(steps=run.step)
    assert run.metrics()["test_error"] == uninterrupted.metrics()["test_error"]
