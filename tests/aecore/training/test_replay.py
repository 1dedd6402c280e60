import io
import zipfile

import pytest
import torch

from aecore import Config, Run, load_data, train
from aecore.portable import export_bytes
from aecore.training import computation
from aecore.training.replay import RERUN_NOTICE
from aeui.export.script import create_script
from tests.support.run_files import reopen_run

CONFIG = Config.preset("deep", epochs=2)


def train_on_cpu(monkeypatch, has_bfloat16):
    """Return a run from such a CPU, its weights at step 40, and then imitate the other kind."""
    monkeypatch.setattr(computation, "NATIVE_BFLOAT16", has_bfloat16)
    run = Run(CONFIG, load_data("digits"), threads=1)
    assert run.computation.precision == ("bfloat16" if has_bfloat16 else "float32")
    run.advance(steps=40)
    expected_weights = run.state.weights
    run.advance()
    monkeypatch.setattr(computation, "NATIVE_BFLOAT16", not has_bfloat16)
    return run, expected_weights


@pytest.mark.parametrize("has_log", [True, False], ids=["current", "release-0.1.0"])
@pytest.mark.parametrize("has_bfloat16", [True, False])
def test_a_run_replays_the_way_it_was_computed(monkeypatch, tmp_path, has_bfloat16, has_log):
    run, expected_weights = train_on_cpu(monkeypatch, has_bfloat16)
    opened = reopen_run(run, tmp_path, **({} if has_log else {"computations": None}))
    rewound = opened.rewind(40)
    torch.testing.assert_close(rewound.state.weights, expected_weights, rtol=0, atol=0)
    assert not rewound.is_rerun


def test_a_run_continued_on_another_cpu_replays_both_parts(monkeypatch, tmp_path):
    run, first_weights = train_on_cpu(monkeypatch, has_bfloat16=True)
    run = reopen_run(run, tmp_path)
    run.train_more()
    run.advance(steps=10)
    step, second_weights = run.step, run.state.weights
    run.advance()
    opened = reopen_run(run, tmp_path)
    for step_index, expected in [(step, second_weights), (40, first_weights)]:
        rewound = opened.rewind(step_index)
        torch.testing.assert_close(rewound.state.weights, expected, rtol=0, atol=0)
        assert not rewound.is_rerun


@pytest.fixture
def irreproducible_run(monkeypatch, tmp_path):
    """Its log names a device and a backend that do not give its records."""
    run, _ = train_on_cpu(monkeypatch, has_bfloat16=True)
    return reopen_run(run, tmp_path, computations=((0, computation.Computation("mps")),))


def test_a_replay_that_misses_the_records_is_marked(irreproducible_run, tmp_path):
    rewound = irreproducible_run.rewind(40)
    assert rewound.snapshot.is_rerun and not irreproducible_run.snapshot.is_rerun
    assert reopen_run(rewound, tmp_path).is_rerun
    assert "re-run" in create_script(rewound, "deep")
    assert (
        RERUN_NOTICE
        in zipfile.ZipFile(io.BytesIO(export_bytes(rewound))).read("README.txt").decode()
    )


def test_a_branch_of_a_rerun_has_records_of_its_own(irreproducible_run, tmp_path):
    branch, expected = irreproducible_run.branch(40), irreproducible_run.rewind(40)
    torch.testing.assert_close(branch.state.weights, expected.state.weights, rtol=0, atol=0)
    assert not branch.is_rerun and not reopen_run(branch, tmp_path).rewind(39).is_rerun


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
def test_convolutional_runs_repeat_on_cuda():
    config, data = Config.preset("convolutional", hidden=(32, 64), epochs=2), load_data("digits")
    first, second = (train(config, data, device="cuda") for _ in range(2))
    torch.testing.assert_close(first.state.weights, second.state.weights, rtol=0, atol=0)
    assert not first.rewind(50).is_rerun
