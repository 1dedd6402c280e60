"""The claims of docs/theory.md. Each value is computed here, from a run's public methods."""

from functools import cache
from itertools import pairwise

import numpy as np
import pytest
import torch
from scipy.linalg import subspace_angles
from torch.distributions import Bernoulli, Normal, kl_divergence

from aecore import load_data
from aecore.analysis.evidence import compute_exact_evidence, estimate_evidence
from aecore.models.loss_terms import get_log_sigma


def compute_error(run, inputs, targets):
    return (run.decode(run.encode(inputs)) - targets).square().sum(1).mean().item()


@cache
def compute_svd(data):
    x = data.train.double().numpy()
    _, singular, directions = np.linalg.svd(x - x.mean(0), full_matrices=False)
    return singular**2 / len(x), directions


def test_linear_finds_the_subspace_of_pca(train_preset, data, seed, is_exhaustive, record_property):
    variances, directions = compute_svd(data)
    gaps = 1 - variances[1:11] / variances[:10]
    hardest_size = 1 + int(np.where(gaps >= 0.05, gaps, 1).argmin())
    for size in {hardest_size, seed % 5 + 1, seed % 5 + 6} if is_exhaustive else [hardest_size]:
        run = train_preset("linear", data, latent=size, seed=seed)
        excess = compute_error(run, data.train, data.train) / variances[size:].sum() - 1
        record_property("excess", excess)
        assert abs(excess) < 0.001
        if gaps[size - 1] >= 0.05:
            learned = run.decode(torch.eye(size)) - run.decode(torch.zeros(1, size))
            angle = np.degrees(subspace_angles(learned.double().T, directions[:size].T).max())
            record_property("angle", angle)
            assert angle < 1
            assert run.snapshot.records[-1].angles[-1] == pytest.approx(angle, abs=0.02)


def test_deep_has_lower_error_than_pca_on_the_same_split(train_preset, data, seed, record_property):
    centred, plane = (data.test - data.train.mean(0)).double().numpy(), compute_svd(data)[1][:2]
    pca_error = np.square(centred - centred @ plane.T @ plane).sum(1).mean()
    run = train_preset("deep", data, seed=seed)
    network_error = compute_error(run, data.test, data.test)
    record_property("ratio", network_error / pca_error)
    assert network_error <= 0.8 * pca_error
    assert run.metrics()["pca_error"] == pytest.approx(pca_error, rel=1e-4)
    assert run.metrics()["test_error"] == pytest.approx(network_error, rel=1e-4)


def test_overcomplete_learns_the_identity(train_preset, data, seed, record_property):
    transposed = data.test.view(-1, 28, 28).mT.flatten(1)
    overcomplete_error = compute_error(
        train_preset("overcomplete", data, seed=seed), transposed, transposed
    )
    undercomplete_error = compute_error(
        train_preset("overcomplete", data, latent=32, seed=seed), transposed, transposed
    )
    record_property("ratio", overcomplete_error / undercomplete_error)
    assert overcomplete_error <= undercomplete_error / 3


def test_denoising_removes_noise(train_preset, data, seed, record_property):
    noise = torch.randn(data.test.shape, generator=torch.Generator().manual_seed(seed))
    noisy = data.test + 0.5 * noise
    denoiser_error = compute_error(train_preset("denoising", data, seed=seed), noisy, data.test)
    baseline_error = compute_error(
        train_preset("denoising", data, noise_level=0, seed=seed), noisy, data.test
    )
    record_property("ratio", denoiser_error / baseline_error)
    assert denoiser_error <= {"digits": 0.6, "fashion": 0.75}[data.schema.name] * baseline_error


def test_sparse_meets_its_target(train_preset, data, seed, record_property):
    for target in (0.02, 0.3):
        run = train_preset("sparse", data, sparsity_target=target, seed=seed)
        relative_error = abs(run.encode(data.test).mean().item() / target - 1)
        record_property("relative error", relative_error)
        assert relative_error < 0.2


def test_higher_beta_lowers_kl_and_active_units_and_raises_error(
    train_preset, data, seed, record_property
):
    measurements = []
    for beta in (1, 4, 30):
        run = train_preset("variational", data, latent=20, beta=beta, seed=seed)
        mean, log_variance = run.posterior(data.test)
        kl = kl_divergence(Normal(mean, (log_variance / 2).exp()), Normal(0, 1)).sum(1).mean()
        active = int((mean.var(0) > 0.01).sum())
        record_property(f"kl at {beta}", kl.item())
        record_property(f"active at {beta}", active)
        measurements.append((kl.item(), active, -compute_error(run, data.test, data.test)))
    for series in zip(*measurements, strict=True):
        assert all(before > after for before, after in pairwise(series))


def test_evidence_is_the_elbo_plus_the_gap(train_preset, data, seed, record_property):
    run = train_preset("variational", data, seed=seed)
    for x in data.test[:5]:
        evidence = compute_exact_evidence(run.snapshot, x)
        record_property("residual", abs(evidence.log_px - evidence.elbo - evidence.gap))
        assert evidence.gap > 0
        assert evidence.log_px == pytest.approx(evidence.elbo + evidence.gap, abs=0.05)

    binary = x.round()

    def compute_log_likelihood(z):
        pixels = (Bernoulli(run.decode(chunk), validate_args=False) for chunk in z.split(500))
        return torch.cat([chunk.log_prob(binary).sum(1) for chunk in pixels])

    axis = torch.linspace(-4.5, 4.5, 451)  # a posterior can be narrower than twice this spacing
    grid = torch.cartesian_prod(axis, axis)
    joint = compute_log_likelihood(grid) + Normal(0, 1).log_prob(grid).sum(1)
    assert evidence.log_px == pytest.approx(joint.logsumexp(0).item() + 2 * np.log(0.02), abs=0.05)

    mean, log_variance = run.posterior(binary[None])
    q = Normal(mean, (log_variance / 2).exp())
    noise = torch.randn(2000, 2, generator=torch.Generator().manual_seed(0))
    sampled = compute_log_likelihood(mean + q.scale * noise) - kl_divergence(q, Normal(0, 1)).sum()
    assert abs(evidence.elbo - sampled.mean()) < 4 * sampled.std() / 2000**0.5


@pytest.mark.parametrize("size", [1, 2])
def test_evidence_of_a_linear_gaussian_model_has_a_closed_form(train_preset, size):
    data = load_data("swiss-roll")
    run = train_preset(
        "linear", data, bottleneck="gaussian", latent=size, optimiser="adam", epochs=10
    )
    x, offset = data.test[0], run.decode(torch.zeros(1, size))
    loadings, noise = run.decode(torch.eye(size)) - offset, (2 * get_log_sigma(run.network)).exp()
    covariance = loadings.T @ loadings + noise * torch.eye(3)
    log_px = torch.distributions.MultivariateNormal(offset[0], covariance).log_prob(x).item()

    exact, estimated = (
        compute_exact_evidence(run.snapshot, x),
        estimate_evidence(run.snapshot, x, 5000),
    )
    assert exact.log_px == pytest.approx(log_px, abs=0.01)
    assert estimated.log_px == pytest.approx(log_px, abs=0.05)
    assert estimated.elbo == pytest.approx(exact.elbo, abs=0.05)
    cell = np.prod([axis[1] - axis[0] for axis in exact.axes])
    for density in (exact.posterior, exact.q):
        assert float(density.sum() * cell) == pytest.approx(1, abs=0.02)


def test_pretraining_improves_accuracy_with_few_labels(
    train_preset, seed, is_exhaustive, record_property
):
    def compute_mean_accuracy(data, **settings):
        runs = [
            train_preset("stacked", data, seed=seed + seed_offset, **settings)
            for seed_offset in range(3)
        ]
        is_correct = [run.classify(data.test).argmax(1) == data.test_labels for run in runs]
        return torch.stack(is_correct).float().mean().item()

    for name in ("digits", "fashion") if is_exhaustive else ("digits",):
        pretrained, scratch = (
            compute_mean_accuracy(load_data(name)),
            compute_mean_accuracy(load_data(name), pretrain=False),
        )
        record_property(f"scratch on {name}", scratch)
        record_property(f"gain on {name}", pretrained - scratch)
        assert min(scratch, pretrained) > (0.7 if name == "digits" else 0.6)
        assert pretrained - scratch >= 0.03 or name != "digits"
