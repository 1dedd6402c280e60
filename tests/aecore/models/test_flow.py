from math import pi

import pytest
import torch
from torch.testing import assert_close

from aecore import Config, train
from aecore.data.dataset import make_data
from aecore.models.flow import compute_flow_loss, integrate_flow
from aecore.randomness import create_generator


@pytest.fixture(scope="module")
def run():
    """A linear encoder of Gaussian data, so that the codes are Gaussian."""
    x = torch.randn(4200, 2, generator=create_generator(0)) @ torch.tensor([[1, 0.8], [0, 0.6]])
    data = make_data(x[200:], x[:200], standardise=True, name="x", kind="table", shape=(2,))
    return train(Config(hidden=(), flow=True, flow_share=0.9, epochs=15), data)


def test_a_flow_between_gaussians_has_the_closed_form(run):
    weights, codes = run.network.weights, run.network.encode(run.data.train)
    # For standardised codes of covariance C, the flow is ε → C^½ ε, and the least loss is
    # ∫ Σ λ / ((1 − t)² + t² λ) dt = π/2 Σ √λ, over the eigenvalues λ of C.
    eigenvalues, vectors = torch.linalg.eigh(codes.T.corrcoef())
    noise = torch.randn(1000, 2, generator=create_generator(1))
    path = (integrate_flow(weights, noise) - codes.mean(0)) / codes.std(0)
    assert_close(path[0], noise, rtol=0, atol=0.02)
    assert (path[-1] - noise @ (vectors * eigenvalues.sqrt()) @ vectors.T).norm(dim=1).mean() < 0.15
    loss = compute_flow_loss(weights, codes.repeat(5, 1), None, create_generator(2))
    assert loss.item() == pytest.approx(pi / 2 * eigenvalues.sqrt().sum().item(), rel=0.05)


def test_the_flow_stage_leaves_the_autoencoder_unchanged(run):
    before = run.branch(run.plan.stages[-1].start).network.weights
    changed = {name for name, value in run.network.weights.items() if not value.equal(before[name])}
    assert changed == {name for name in before if name.startswith("flow")}
    assert run.history.records[-1].train.keys() == {"flow"}
