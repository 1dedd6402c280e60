"""A run is a value: its config, its data and its changes fix every number."""

from copy import copy

import pytest
import torch

from aecore import Config, LabError, Run, load_data, train
from aecore.data.dataset import make_data
from aecore.training import checkpoints
from aecore.training.history import MAX_RECORDS
from aecore.training.plan import Change

DIGITS, SPIRAL = load_data("digits"), load_data("spiral")
SMALL_NETWORK = {"hidden": (24,), "latent": 4, "epochs": 3}
CONFIGS = [
    Config.preset("denoising", **SMALL_NETWORK),
    Config.preset("variational", **SMALL_NETWORK),
    Config.preset("stacked", **SMALL_NETWORK),
    Config.preset("linear", epochs=3),
]


def have_equal_weights(a, b):
    return all(torch.equal(weight, b.network.weights[n]) for n, weight in a.network.weights.items())


@pytest.mark.parametrize("config", CONFIGS)
def test_pausing_saving_and_rewinding_change_nothing(config, tmp_path):
    uninterrupted, interrupted = train(config, DIGITS), Run(config, DIGITS)
    interrupted.advance(steps=11)
    interrupted.advance(steps=1)
    assert have_equal_weights(uninterrupted.at(12), interrupted)
    interrupted.save(tmp_path / "half.aerun")
    resumed = Run.open(tmp_path / "half.aerun")
    resumed.advance()
    assert have_equal_weights(uninterrupted, resumed)
    assert have_equal_weights(resumed.at(12), interrupted)


def test_the_global_seed_is_neither_used_nor_touched():
    torch.manual_seed(1)
    before = torch.get_rng_state()
    first = train(CONFIGS[1], DIGITS)
    assert torch.equal(before, torch.get_rng_state())
    torch.manual_seed(2)
    assert have_equal_weights(first, train(CONFIGS[1], DIGITS))
    assert not have_equal_weights(first, train(CONFIGS[1].replace_settings(seed=1), DIGITS))


def test_a_steered_run_is_repeated_by_its_changes():
    run = Run(CONFIGS[0], DIGITS)
    run.advance(steps=5)
    run.steer(noise_level=0.1)
    run.advance()
    assert run.changes == ((5, "noise_level", 0.1),)
    assert have_equal_weights(run, train(CONFIGS[0], DIGITS, run.changes))
    assert not have_equal_weights(run, train(CONFIGS[0], DIGITS))


def test_a_late_change_extends_the_run_and_takes_effect():
    run = train(Config.preset("variational", latent=8, epochs=6), DIGITS)
    steps, kl = run.step, run.metrics()["kl"]
    assert run.plan.get_learning_rate_at(steps - 1) < 0.05 * run.config.learning_rate
    run.steer(beta=20)
    assert not run.finished
    assert (
        max(map(run.plan.get_learning_rate_at, range(steps, run.plan.steps)))
        == run.config.learning_rate
    )
    run.advance()
    assert run.metrics()["kl"] < kl / 2


def test_only_live_settings_can_be_steered():
    run = Run(CONFIGS[0], DIGITS)
    with pytest.raises(LabError, match="cannot change in the middle"):
        run.steer(latent=3)
    with pytest.raises(LabError, match="outside the limits"):
        run.steer(noise_level=7)
    assert run.changes == ()


def test_a_branch_drops_later_changes():
    run = train(CONFIGS[0], DIGITS, [(40, "noise_level", 0.9)])
    branch = run.branch(20)
    assert have_equal_weights(branch, run.at(20))
    branch.advance()
    assert have_equal_weights(branch, train(CONFIGS[0], DIGITS))


def test_divergence_stops_at_a_finite_state_and_says_what_to_change(tmp_path):
    run = train(Config.preset("linear", learning_rate=10), DIGITS)
    assert "Lower the learning rate" in run.failure
    assert run.step < run.plan.steps
    assert run.decode(run.encode(DIGITS.test)).isfinite().all()
    run.save(tmp_path / "diverged.aerun")
    assert Run.open(tmp_path / "diverged.aerun").failure == run.failure


def test_records_and_checkpoints_are_bounded(monkeypatch):
    monkeypatch.setattr(checkpoints, "MAX_BYTES_PER_RUN", 5000)
    run = train(Config.preset("deep", hidden=(8,), epochs=2), SPIRAL)
    for _ in range(14):
        run.train_more()
        run.advance()
    assert len(run.snapshot.records) <= MAX_RECORDS
    assert run.snapshot.records[-1].step == run.step == 16 * run.plan.steps_per_epoch
    assert 0 < run._checkpoints.size_bytes <= 5000
    assert have_equal_weights(run.at(301), train_until(run, 301))


def train_until(run, step):
    repeated = Run(run.config, run.data, run.changes)
    repeated.advance(steps=step)
    return repeated


def test_outputs_are_detached_and_shapes_are_checked():
    run = train(CONFIGS[2], DIGITS)
    x = DIGITS.test[:5].double().requires_grad_()
    assert not run.decode(run.encode(x)).requires_grad
    assert torch.allclose(run.classify(x).sum(1), torch.ones(5))
    with pytest.raises(LabError, match=r"shape \[n, 784\]"):
        run.encode(x[:, :10])
    with pytest.raises(LabError, match="Gaussian bottleneck"):
        run.posterior(x)


@pytest.mark.parametrize("damage", [lambda b: b"", lambda b: b[:-9], lambda b: b[:-1] + b"?"])
def test_a_damaged_file_is_named(damage, tmp_path):
    file = tmp_path / "run.aerun"
    file.write_bytes(damage(Run(CONFIGS[0], DIGITS).to_bytes()))
    with pytest.raises(LabError, match=r"run\.aerun is damaged"):
        Run.open(file)


def test_data_too_large_for_float32_is_refused():
    x = torch.full((20, 2), 1e30)
    data = make_data(-x, x, name="huge", kind="points", shape=(2,), offset=(0, 0), scale=(1, 1))
    with pytest.raises(LabError, match="huge has values too large"):
        Run(Config(), data)


def test_steering_keeps_an_extension():
    run = train(CONFIGS[1], DIGITS)
    first_end = run.step
    early = run.branch(5)
    early.train_more()
    extended_end = early.plan.steps
    early.steer(beta=2)
    assert early.plan.steps == extended_end > first_end
    assert early.changes == ((5, "beta", 2), (first_end, "more_epochs", 2))


def test_a_copy_trains_and_steers_independently():
    run = Run(CONFIGS[0], DIGITS)
    run.advance(steps=10)
    other = copy(run)
    other.steer(noise_level=0.9)
    other.advance()
    assert (run.step, run.changes) == (10, ())
    run.advance()
    assert have_equal_weights(run.at(50), train_until(run, 50))
    assert have_equal_weights(other.at(50), train_until(other, 50))


def test_a_plan_with_another_past_takes_the_run_back():
    run = train(CONFIGS[0], DIGITS)
    run.set_plan(run.plan.append_change(Change(30, "noise_level", 0.9)))
    assert run.step == 30
    run.advance()
    assert have_equal_weights(run, train(CONFIGS[0], DIGITS, run.changes))


def test_the_last_record_of_a_snapshot_describes_its_step():
    run = train(CONFIGS[1].replace_settings(epochs=10), DIGITS)
    snapshot = run.at(4)
    assert 4 not in [record.step for record in run.history.records]
    mean, log_variance = snapshot.posterior
    posterior = torch.distributions.Normal(mean, (log_variance / 2).exp())
    expected = torch.distributions.kl_divergence(posterior, torch.distributions.Normal(0, 1))
    assert snapshot.records[-1].step == 4
    assert snapshot.records[-1].test["kl"] == pytest.approx(expected.sum(1).mean().item(), 1e-4)


def test_encoding_during_pretraining_uses_the_layers_built_so_far():
    run = Run(CONFIGS[2], DIGITS)
    run.advance(steps=5)
    z = run.encode(DIGITS.probe)
    assert z.shape == (1000, 24)
    assert z.equal(run.snapshot.codes) and run.decode(z).equal(run.snapshot.outputs)
