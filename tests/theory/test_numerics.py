"""Training against Torch's optimiser, across precisions, and across interruptions."""

import pytest
import torch
from torch.testing import assert_close

from aecore import Config, Run, load_data
from aecore.training.computation import Computation
from aecore.training.plan import Plan
from aecore.training.trainer import Trainer, create_initial_state


@pytest.mark.parametrize("decoder_rate", [1, 4])
def test_steps_match_torch_adam(decoder_rate):
    data = load_data("swiss-roll")
    plan = Plan(Config.preset("deep", hidden=(8,), decoder_rate=decoder_rate), len(data.train))
    trainer = Trainer(start := create_initial_state(plan, data), data, Computation())
    reference = {name: w.requires_grad_() for name, w in start.weights.items() if name != "mean"}
    optimiser = torch.optim.Adam([{"params": [w]} for w in reference.values()], betas=(0.9, 0.99))
    for step in range(20):
        trainer.take_step(plan)
        for (name, weight), group in zip(reference.items(), optimiser.param_groups, strict=True):
            weight.grad = trainer.gradients[name]
            group["lr"] = plan.get_learning_rate_at(step) * (
                decoder_rate if "decoder" in name else 1
            )
        optimiser.step()
    assert_close(trainer.weights, start.weights)


@pytest.mark.parametrize("preset", ["simple", "paper-vae"])
def test_precision_changes_the_test_error_by_under_one_percent(train_preset, preset):
    data = load_data("digits")
    mixed_precision, full_precision = (
        train_preset(preset, data, epochs=5, precision=p) for p in ("auto", "float32")
    )
    assert mixed_precision.metrics()["test_error"] == pytest.approx(
        full_precision.metrics()["test_error"], rel=0.01
    )


def test_a_linear_network_trains_in_float32(train_preset):
    data = load_data("digits")
    a, b = (
        train_preset("linear", data, latent=64, epochs=1, precision=p) for p in ("auto", "float32")
    )
    assert_close(a.network.weights, b.network.weights, rtol=0, atol=0)


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize(
    ("preset", "settings"),
    [
        ("variational", {"noise_level": 0.2}),
        ("variational", {"precision": "float32"}),
        ("deep", {"contraction": 0.1, "precision": "float32", "optimiser": "sgd"}),
        ("convolutional", {"contraction": 0.1, "tied": True}),
        ("stacked", {}),
    ],
)
def test_resumed_and_replayed_training_is_bit_identical(preset, settings, threads):
    config = Config.preset(preset, epochs=1, **settings)
    uninterrupted, resumed = (Run(config, load_data("shapes"), threads=threads) for _ in range(2))
    uninterrupted.advance(steps=9)
    for steps in (1, 3, 5):
        resumed.advance(steps=steps)
    uninterrupted.advance(steps=3)
    assert_close(uninterrupted.at(9).network.weights, resumed.network.weights, rtol=0, atol=0)
    resumed.advance(steps=3)
    assert_close(uninterrupted.network.weights, resumed.network.weights, rtol=0, atol=0)
