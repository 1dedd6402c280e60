from math import log
from types import SimpleNamespace

import pytest
import torch
from scipy.spatial import KDTree
from torch.distributions import Categorical, Independent, MixtureSameFamily, Normal
from torch.testing import assert_close

from aecore import Config, Run, load_data
from aecore.config.settings import SETTINGS
from aecore.models.bottlenecks import BOTTLENECKS, TotalCorrelation
from aecore.models.loss_terms import DATA_TERMS, REGULARISERS, LossContext
from aecore.models.losses import estimate_total_correlation
from aecore.models.outputs import Posterior
from aecore.randomness import create_generator
from aecore.training.objective import compute_loss_terms


def test_terms_have_unique_names_and_declared_weight_settings():
    context = LossContext(Run(Config(), load_data("spiral")).network, False, "squared", list)
    for bottleneck in BOTTLENECKS.values():
        terms = (*DATA_TERMS, *bottleneck.loss_terms, *REGULARISERS)
        assert len({term.name for term in terms}) == len(terms)
        assert {term.get_description(context).weight_setting for term in terms} <= {None, *SETTINGS}


@pytest.mark.parametrize(
    ("settings", "tolerance"),
    [({}, 1e-4), ({"hidden": (32,)}, 0.05), ({"hidden": (4,), "layers": "convolutional"}, 0.05)],
)
def test_contraction_is_the_squared_norm_of_the_jacobian(settings, tolerance):
    data = load_data("shapes")
    run = Run(Config.preset("contractive", latent=12, **settings), data)
    x = data.test[:1]
    expected = torch.autograd.functional.jacobian(run.network.encode, x).square().sum()
    terms = compute_loss_terms(
        run.network, run.plan.stages[0], x.repeat(2000, 1), None, create_generator(0)
    )
    assert terms["contraction"].item() == pytest.approx(expected.item(), rel=tolerance)


@pytest.mark.parametrize("correlation", [0, 0.5, 0.9])
def test_total_correlation_of_a_gaussian_has_the_closed_form(correlation):
    run = Run(Config(bottleneck="gaussian", disentangle=True), load_data("spiral"))
    generator, variance = create_generator(0), 0.1
    # q(z) has unit variances and this correlation, so its total correlation is −½ log(1 − ρ²).
    covariance = torch.tensor([[1 - variance, correlation], [correlation, 1 - variance]])
    eigenvalues, vectors = torch.linalg.eigh(covariance)
    mean = torch.randn(10_000, 2, generator=generator) @ (vectors * eigenvalues.relu().sqrt()).T
    posterior = Posterior(mean, torch.full_like(mean, log(variance)))
    output = SimpleNamespace(code=posterior.sample_code(generator), posterior=posterior)
    context = LossContext(run.network, False, "gaussian", list)
    estimate = TotalCorrelation().compute_value(context, output, None)
    assert estimate.item() == pytest.approx(-log(1 - correlation**2) / 2, abs=0.05)


def test_total_correlation_of_a_whole_dataset_equals_that_of_its_mixture():
    mean, log_variance, noise = torch.randn(3, 30, 4, generator=create_generator(0)).double()
    mean, log_variance = mean.requires_grad_(), (2 * log_variance - 4).requires_grad_()
    deviation, uniform = (log_variance / 2).exp(), Categorical(logits=mean.new_zeros(30))
    z = mean + deviation * noise
    joint = MixtureSameFamily(uniform, Independent(Normal(mean, deviation), 1))
    marginals = MixtureSameFamily(uniform, Normal(mean.T, deviation.T))
    expected = (joint.log_prob(z) - marginals.log_prob(z).sum(1)).mean()
    actual = estimate_total_correlation(z, mean, log_variance, example_count=30)
    assert_close(actual, expected)
    gradients = torch.autograd.grad(actual, (mean, log_variance), retain_graph=True)
    assert_close(gradients, torch.autograd.grad(expected, (mean, log_variance)))


@pytest.mark.parametrize("sparsity", ["l1", "top-k"])
def test_revival_raises_a_dead_unit_and_no_active_one(sparsity):
    config = Config(hidden=(), latent=4, sparsity=sparsity, sparsity_target=0.25, revival=0.01)
    run = Run(config, load_data("spiral"))
    weights, x = run.network.weights, torch.tensor([[2.0, 0], [0, 2], [-2, 0]])
    weights["mean"].zero_()
    weights["encoder.0.weight"].copy_(torch.tensor([[1, 0], [0, 1], [-1, 0], [0, -1]]))
    bias = weights["encoder.0.bias"].copy_(torch.tensor([0, 0, 0, -1])).requires_grad_()
    terms = compute_loss_terms(run.network, run.plan.stages[0], x, None, create_generator(0))
    # The last unit peaks at −1, where top-k's threshold is 2.
    assert terms["revival"].item() == pytest.approx({"l1": 1, "top-k": 3}[sparsity])
    assert torch.autograd.grad(terms["revival"], bias)[0].tolist() == [0, 0, 0, -1]


def test_continuity_compares_each_code_with_its_nearest_neighbours():
    run = Run(Config(continuity=1), load_data("spiral"))
    x = run.data.test[:20]
    z = run.encode(x).numpy()
    neighbours = KDTree(x).query(x, k=2)[1][:, 1]
    expected = ((z - z[neighbours]) ** 2).sum() / ((z - z.mean(0)) ** 2).sum()
    terms = compute_loss_terms(run.network, run.plan.stages[0], x, None, create_generator(0))
    assert terms["continuity"].item() == pytest.approx(expected, rel=1e-4)
