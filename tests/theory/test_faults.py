"""Regression tests for bugs in other implementations. The PCA baseline's is in test_claims.py."""

import pytest
import torch
from torch.distributions import Bernoulli, Normal, kl_divergence
from torch.testing import assert_close

from aecore import Config, LabError, Run, load_data
from aecore.models import losses
from aecore.randomness import create_generator
from aecore.training.objective import compute_loss_terms


@pytest.fixture
def digits():
    return load_data("digits")


@pytest.fixture
def vae(train_preset, digits):
    return train_preset("variational", digits, latent=20, beta=1, seed=0)


def compute_reference_cross_entropy(run, z):
    pixels = Bernoulli(run.decode(z), validate_args=False)
    return -pixels.log_prob(run.data.test).sum(1).mean().item()


def test_reconstruction_and_kl_are_both_summed(vae, digits):
    mean, log_variance = vae.posterior(digits.test)
    kl = kl_divergence(Normal(mean, (log_variance / 2).exp()), Normal(0, 1)).sum(1).mean()
    metrics = vae.metrics()
    assert metrics["kl"] == pytest.approx(kl.item(), rel=1e-4)
    assert metrics["reconstruction"] == pytest.approx(
        compute_reference_cross_entropy(vae, mean), rel=0.15
    )
    assert metrics["test_loss"] == pytest.approx(metrics["reconstruction"] + metrics["kl"])
    assert kl > 10


def test_the_reported_elbo_samples_the_code_and_ignores_beta(train_preset, digits):
    run = train_preset("variational", digits, latent=20, beta=4, seed=0)
    mean, log_variance = run.posterior(digits.test)
    q = Normal(mean, (log_variance / 2).exp())
    kl = kl_divergence(q, Normal(0, 1)).sum(1).mean().item()
    z = mean + q.scale * torch.randn(mean.shape, generator=create_generator(1))
    assert run.metrics()["elbo"] == pytest.approx(
        -compute_reference_cross_entropy(run, z) - kl, abs=1.5
    )
    assert run.metrics()["elbo"] < -compute_reference_cross_entropy(run, mean) - kl - 5


@pytest.mark.parametrize("bias", [-1e4, 1e4])
def test_an_extreme_log_variance_stays_finite(digits, bias):
    run = Run(Config.preset("variational"), digits)
    run.network.weights["variance.2.bias"].fill_(bias)
    terms = compute_loss_terms(
        run.network, run.plan.stages[0], digits.test[:8], None, create_generator(0)
    )
    assert all(term.isfinite() for term in terms.values())


def test_sparsity_kl_is_finite_for_saturated_units():
    h = torch.tensor([[0.0, 1.0]] * 4, requires_grad=True)
    penalty = losses.compute_sparsity_kl(h, 0.05)
    penalty.backward()
    assert penalty.isfinite() and h.grad.isfinite().all()


def test_tied_weights_are_still_one_matrix_after_training(train_preset, digits):
    run = train_preset("simple", digits, epochs=2)
    weights, x = run.network.weights, digits.test
    (matrix,) = (weight for weight in weights.values() if weight.ndim == 2)
    h = ((x - weights["mean"]) @ matrix.T + weights["encoder.0.bias"]).sigmoid()
    assert_close(run.encode(x), h)
    assert_close(run.decode(h), (h @ matrix + weights["decoder.0.bias"]).sigmoid())


def test_a_denoiser_gets_new_noise_and_the_uncorrupted_target():
    data = load_data("swiss-roll")
    config = Config.preset("linear", latent=3, tied=True, noise_level=0.5, learning_rate=1e-6)
    run = Run(config, data)
    matrix = run.network.weights["encoder.0.weight"]

    def compute_loss():
        terms = compute_loss_terms(run.network, run.plan.stages[0], data.train, None, generator)
        return terms["reconstruction"].item()

    generator = create_generator(0)
    matrix.copy_(torch.eye(3))  # the identity outputs the noise: a noisy target would give 0
    assert compute_loss() == pytest.approx(3 * 0.5**2, rel=0.05)
    assert compute_loss() != compute_loss()
    matrix.zero_()  # the output is the mean, so the error is the data's total variance
    assert compute_loss() == pytest.approx(3, rel=1e-3)


@pytest.mark.parametrize("settings", [{"loss": "cross-entropy"}, {"output": "sigmoid"}])
def test_data_outside_the_unit_range_reject_a_sigmoid_output(settings):
    spiral = load_data("spiral")
    with pytest.raises(LabError, match=r"0\.\.1"):
        Run(Config(**settings), spiral)
    assert Run(Config.preset("variational"), spiral).network.output_activation == "linear"
