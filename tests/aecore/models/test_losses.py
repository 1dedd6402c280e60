"""Each loss formula against a reference that shares no code with it."""

import pytest
import torch
from torch.distributions import Bernoulli, Categorical, Laplace, Normal, kl_divergence
from torch.testing import assert_close

from aecore.models import losses
from aecore.randomness import create_generator


@pytest.fixture
def tensors():
    return torch.randn(2, 16, 9, generator=create_generator(0), dtype=torch.float64)


def test_squared_error(tensors):
    a, b = tensors
    assert_close(losses.compute_squared_error(a, b), torch.cdist(a, b).diag().square().mean())


def test_cross_entropy(tensors):
    logits, x = 10 * tensors[0], tensors[1].sigmoid()
    expected = -Bernoulli(logits=logits, validate_args=False).log_prob(x).sum(1).mean()
    assert_close(losses.compute_cross_entropy(logits, x), expected)


def test_gaussian_likelihood(tensors):
    x_hat, x = tensors
    log_sigma = x.new_tensor(-1.3)
    expected = -Normal(x_hat, log_sigma.exp()).log_prob(x).sum(1).mean()
    assert_close(losses.compute_gaussian_nll(x_hat, x, log_sigma), expected)


def test_gaussian_kl(tensors):
    mean, log_variance = tensors
    expected = kl_divergence(Normal(mean, (log_variance / 2).exp()), Normal(0, 1)).mean(0)
    assert_close(losses.compute_gaussian_kl(mean, log_variance), expected)


def test_sparsity_kl(tensors):
    h = tensors[0].sigmoid()
    expected = kl_divergence(Bernoulli(h.new_tensor(0.05)), Bernoulli(h.mean(0))).sum()
    assert_close(losses.compute_sparsity_kl(h, 0.05), expected)


def test_l1(tensors):
    prior = Laplace(tensors.new_zeros(()), 1)
    expected = (prior.log_prob(prior.mean) - prior.log_prob(tensors[0])).sum(1).mean()
    assert_close(losses.compute_l1_norm(tensors[0]), expected)


def test_weight_decay(tensors):
    assert_close(
        losses.compute_weight_decay(tensors), 0.5 * torch.linalg.svdvals(tensors).square().sum()
    )


def test_classification(tensors):
    labels = tensors[1].argmax(1)
    expected = -Categorical(logits=tensors[0]).log_prob(labels).mean()
    assert_close(losses.compute_classification_loss(tensors[0], labels), expected)
