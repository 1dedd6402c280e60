import pytest
import torch

from aecore import Config, load_data, train
from aecore.config.spec import RunSpec, resolve_config
from aeui.panels.flow.diagnosis import diagnose_run


def train_spec(spec, data):
    return train(resolve_config(spec, data.schema), data, threads=1)


def assert_fix_works(spec, data, problem, fix_label):
    diagnosis = diagnose_run(train_spec(spec, data).snapshot)
    assert problem in diagnosis.problem and diagnosis.fix_label.startswith(fix_label)
    base = RunSpec(diagnosis.preset, {}, spec.dataset_id) if diagnosis.preset else spec
    fixed = train_spec(base.override(**diagnosis.overrides), data)
    assert fixed.failure is None
    assert diagnose_run(fixed.snapshot) is None


@pytest.mark.parametrize(
    ("preset", "data", "overrides", "problem", "fix_label"),
    [
        ("variational", "digits", {"beta": 300, "epochs": 3}, "collapsed", "Lower β to 1"),
        ("variational", "digits", {"hidden": 16, "beta": 100, "epochs": 3}, "collapsed", "Lower β"),
        ("variational", "digits", {"learning_rate": 0.1, "epochs": 4}, "collapsed", "Use a"),
        ("variational", "spiral", {"learn_sigma": False, "beta": 3, "epochs": 8},
         "collapsed", "Learn σ"),
        ("deep", "digits", {"sparsity": "l1", "latent": 32, "revival": 0}, "are dead", "Use KL"),
        ("dictionary", "digits", {"revival": 0, "latent": 200, "sparsity_target": 0.01,
                                  "epochs": 4}, "are dead", "Revive them"),
        ("deep", "digits", {"sparsity": "kl", "epochs": 2}, "too small", "Use a wide sparse code"),
        ("deep", "digits", {"learning_rate": 1e-5, "epochs": 4}, "than PCA", "Use a learning rate"),
        ("deep", "digits", {"epochs": 1, "latent": 16}, "than PCA", "Train for 16 epochs"),
        ("deep", "digits", {"hidden": 2, "latent": 8, "epochs": 5}, "than PCA", "Match it"),
    ],
)  # fmt: skip
def test_each_problem_is_named_and_its_fix_works(preset, data, overrides, problem, fix_label):
    assert_fix_works(RunSpec(preset, overrides, data), load_data(data), problem, fix_label)


def test_overfitting_is_named_and_its_fix_works(tmp_path):
    generator = torch.Generator().manual_seed(0)
    factors, loadings = (torch.randn(shape, generator=generator) for shape in [(120, 2), (2, 12)])
    rows = factors @ loadings + torch.randn(120, 12, generator=generator)
    path = tmp_path / "table.csv"
    path.write_text("\n".join(",".join(map(str, row)) for row in rows.tolist()))
    spec, data = RunSpec("deep", {"weight_decay": 0}, ""), load_data(path)
    run = train_spec(spec, data)
    diagnosis = diagnose_run(run.snapshot)
    assert "overfitting" in diagnosis.problem
    fixed = train_spec(spec.override(**diagnosis.overrides), data)
    assert fixed.metrics()["test_error"] < 0.9 * run.metrics()["test_error"]
    assert "overfitting" not in str(diagnose_run(fixed.snapshot))


@pytest.mark.parametrize("preset", ["deep", "variational", "denoising", "stacked"])
def test_a_healthy_run_has_no_diagnosis(preset):
    run = train(Config.preset(preset, epochs=6), load_data("digits"), threads=1)
    assert [diagnose_run(run.at(step)) for step in (0, 40, run.step)] == [None] * 3
