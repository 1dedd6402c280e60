"""What `train` shows in a terminal, and what an interrupt leaves."""

import io
import sys

import pytest

from aecore import Config, Run, load_data, train
from aecore.run import TrainingInterrupt, timeline
from aecore.training.trainer import Trainer

CONFIG, SPIRAL = Config.preset("deep", hidden=(4,), epochs=1), load_data("spiral")


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture(autouse=True)
def set_terminal_environment(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "100")
    for name in ("FORCE_COLOR", "TTY_COMPATIBLE", "TTY_INTERACTIVE"):
        monkeypatch.delenv(name, raising=False)


def test_a_pipe_gets_no_output(capfd):
    train(CONFIG, SPIRAL)
    assert capfd.readouterr() == ("", "")


def test_a_terminal_gets_a_bar_unless_progress_is_false_or_a_callback(monkeypatch):
    monkeypatch.setattr(sys, "stderr", terminal := Terminal())
    steps = []
    train(CONFIG, SPIRAL, progress=False)
    run = train(CONFIG, SPIRAL, progress=lambda run: steps.append(run.step))
    assert (terminal.getvalue(), steps[-1]) == ("", run.plan.steps)
    train(CONFIG, SPIRAL)
    assert f"step {run.step} of {run.step}, test error" in terminal.getvalue()
    assert "100%" in terminal.getvalue()


@pytest.mark.parametrize("progress", [True, False])
def test_an_interrupt_keeps_the_finished_slices_and_the_run_continues(monkeypatch, progress):
    expected = train(CONFIG, SPIRAL)
    take_step = Trainer.take_step

    def interrupt_after_step_12(trainer, plan):
        values = take_step(trainer, plan)
        if trainer.step == 12:
            raise KeyboardInterrupt
        return values

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt) as caught:
        patch.setattr(Trainer, "take_step", interrupt_after_step_12)
        patch.setattr(timeline, "MAX_SLICE_SECONDS", 0)  # one step in each slice
        train(CONFIG, SPIRAL, progress=progress)
    assert isinstance(caught.value, TrainingInterrupt) and "at step 11 of" in str(caught.value)
    run: Run = caught.value.run
    run.advance()
    assert run.encode(SPIRAL.test).equal(expected.encode(SPIRAL.test))
    assert run.history.records == expected.history.records
