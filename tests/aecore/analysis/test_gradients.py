import numpy as np
import pytest
import torch

from aecore import Config, Run, load_data
from aecore.analysis.gradients import estimate_gradients


def train_briefly(data_name, **settings):
    """Early in training the gradient is large, so that a bias would exceed the standard error."""
    run = Run(Config.preset("variational", **settings), load_data(data_name))
    run.advance(steps=20)
    return run


def assert_unbiased(estimates, expected, names):
    for name in names:
        values = getattr(estimates, name)
        standard_error = values.std().item() / len(values) ** 0.5
        assert abs(values.mean().item() - expected) < 4.5 * standard_error < abs(expected) / 3, name


def test_a_linear_decoder_has_the_closed_form_gradient_and_variance():
    run = train_briefly("swiss-roll", hidden=(), latent=2, output="linear")
    x, weights = run.data.probe[0], run.network.weights
    weights["variance.0.bias"] += 4  # a wide posterior, for which the score function is precise
    estimates = estimate_gradients(run.snapshot, x, 20_000)
    mean, log_variance = (values[0] for values in run.posterior(x[None]))
    weight, precision = weights["decoder.0.weight"], (-2 * weights["log_sigma"]).exp()
    residual = mean @ weight + weights["decoder.0.bias"] - x
    expected = float(precision * weight[estimates.dimension] @ residual)
    hessian_row = precision * weight @ weight[estimates.dimension]
    assert estimates.exact == pytest.approx(expected, rel=1e-3)
    assert_unbiased(estimates, expected, ("pathwise", "score", "centred_score"))
    expected_variance = float(hessian_row.square() @ log_variance.exp())
    assert estimates.pathwise.var().item() == pytest.approx(expected_variance, rel=0.05)


def test_a_bernoulli_decoder_has_the_finite_difference_of_its_expected_loss():
    run = train_briefly("digits", hidden=(16,), latent=1)
    x = run.data.probe[0].round()
    estimates = estimate_gradients(run.snapshot, x, 5000)
    mean, log_variance = (values.item() for values in run.posterior(x[None]))
    deviation, (nodes, weights) = np.exp(log_variance / 2), np.polynomial.hermite_e.hermegauss(80)

    def compute_expected_loss(centre):
        output = run.decode(torch.tensor(centre + deviation * nodes).float()[:, None]).double()
        losses = -torch.distributions.Bernoulli(output).log_prob(x.double()).sum(1)
        return np.average(losses.numpy(), weights=weights)

    step = deviation / 10
    expected = (compute_expected_loss(mean + step) - compute_expected_loss(mean - step)) / (
        2 * step
    )
    assert estimates.exact == pytest.approx(expected, rel=0.02)
    assert_unbiased(estimates, expected, ("pathwise", "centred_score"))
