import pytest
import torch

from aecore import Config, Run, load_data, train


def train_briefly(preset, data="digits", changes=(), **settings):
    return train(Config.preset(preset, **{"epochs": 3} | settings), load_data(data), changes)


def continue_from_recovery(run):
    step, rate = run.recovery
    recovered = run.branch(step)
    recovered.steer(learning_rate=rate)
    recovered.advance()
    return recovered


@pytest.mark.parametrize(
    ("preset", "data", "settings", "cause"),
    [
        ("deep", "digits", {"learning_rate": 1}, "times that of the untrained network"),
        ("sparse", "digits", {"learning_rate": 1, "epochs": 2}, "times that of the untrained"),
        ("variational", "digits", {"learning_rate": 1}, "no better than untrained"),
        ("variational", "spiral", {"learning_rate": 1}, "untrained"),
        ("denoising", "spiral", {"learning_rate": 10, "hidden": (64, 64)}, "diverged"),
        ("deep", "digits", {"learning_rate": 1, "classifier": True}, "classification loss spiked"),
        ("linear", "digits", {"learning_rate": 10}, "last finite state"),
    ],
)
def test_a_wrecked_run_fails_and_the_advised_rate_works(preset, data, settings, cause):
    run = train_briefly(preset, data, **settings)
    assert cause in run.failure
    assert run.failure.endswith(f"to {run.recovery.learning_rate:g}.")
    assert run.recovery.step == 0
    recovered = continue_from_recovery(run)
    assert recovered.failure is None
    first, last = (recovered.history.records[index].test for index in (0, -1))
    assert last["error"] < 0.95 * first["error"] if "error" in last else last["accuracy"] > 0.5


def test_recovery_returns_to_the_step_at_which_the_rate_was_raised():
    run = train_briefly("deep", changes=[(30, "learning_rate", 5)])
    assert run.recovery == (30, 0.007)
    expected = train_briefly("deep").metrics()["test_error"]
    assert continue_from_recovery(run).metrics()["test_error"] == expected


@pytest.mark.parametrize("noise", ["gaussian", "masking", "salt-and-pepper"])
@pytest.mark.parametrize("data", ["digits", "spiral"])
@pytest.mark.parametrize("preset", ["denoising", "variational"])
def test_steering_to_maximal_noise_is_not_a_failure(preset, data, noise):
    assert train_briefly(preset, data, [(50, "noise_level", 1)], noise=noise).failure is None


@pytest.mark.parametrize(
    ("preset", "data", "changes", "settings"),
    [
        ("variational", "digits", [(50, "beta", 1000)], {}),
        ("variational", "spiral", [(50, "beta", 1000)], {}),
        ("sparse", "digits", [], {"learning_rate": 1e-6}),
        ("sparse", "digits", [], {"learning_rate": 0.1, "epochs": 4}),  # recovers from a spike
        ("deep", "digits", [], {"weight_decay": 1}),
    ],
)
def test_a_collapsed_slow_or_recovered_run_is_not_a_failure(preset, data, changes, settings):
    run = train_briefly(preset, data, changes, **settings)
    assert (run.failure, run.recovery) == (None, None)


def test_overfitting_is_not_a_failure(tmp_path):
    rows = torch.randn(40, 12, generator=torch.Generator().manual_seed(0))
    path = tmp_path / "noise.csv"
    path.write_text("\n".join(",".join(map(str, row)) for row in rows.tolist()))
    config = Config.preset("deep", activation="relu", weight_decay=0, epochs=500)
    run = train(config, load_data(path))
    first, last = run.history.records[0], run.history.records[-1]
    assert last.test["error"] > 1.25 * first.test["error"]
    assert run.failure is None


def test_a_failure_is_stored(tmp_path):
    run = train_briefly("deep", "spiral", learning_rate=1)
    run.save(tmp_path / "wrecked.aerun")
    opened = Run.open(tmp_path / "wrecked.aerun")
    assert opened.failure == run.failure is not None
    assert opened.recovery == run.recovery


@pytest.mark.parametrize("rate", [0.3, 10])
def test_a_diverged_flow_fails_and_recovers_from_the_start_of_its_stage(rate):
    start = Run(Config.preset("latent-flow", epochs=4), load_data("spiral")).plan.stages[-1].start
    run = train_briefly("latent-flow", "spiral", [(start, "learning_rate", rate)], epochs=4)
    assert "diverged" in run.failure
    assert run.recovery.step == start
    assert continue_from_recovery(run).failure is None
