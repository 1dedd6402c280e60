"""The claims of docs/theory.md for the presets from `conditional` to `spatial`."""

from math import log, log2
from statistics import mean

import numpy as np
import pytest
import torch
from sklearn.metrics import mutual_info_score

from aecore import load_data

FIRST_SEED = 100  # the presets were tuned on seeds below 10


@pytest.fixture
def seed(seed):
    return FIRST_SEED + seed


def find_neighbour_labels(x, data, count):
    return data.train_labels[torch.cdist(x, data.train).topk(count, largest=False).indices]


def test_conditional_draws_the_requested_class(train_preset, seed, record_property):
    data, labels = load_data("digits"), torch.arange(2000) % 10
    run = train_preset("conditional", data, seed=seed)
    votes = find_neighbour_labels(run.sample(len(labels), labels, seed), data, 5).mode(1).values
    accuracy = (votes == labels).float().mean().item()
    inferred = (run.network.infer_labels(data.test) == data.test_labels).float().mean().item()
    record_property("accuracy", accuracy)
    record_property("inferred", inferred)
    assert accuracy >= 0.88
    assert inferred >= 0.88


def test_vq_needs_few_bits_and_uses_its_codebook(train_preset, seed, record_property):
    data = load_data("digits")
    run = train_preset("vq", data, seed=seed)
    z, config = run.encode(data.test), run.config
    vectors = z.view(len(z), config.token_size, -1).mT
    used_count = len(vectors.flatten(0, 1).unique(dim=0))
    error = (run.decode(z) - data.test).square().sum(1).mean().item()
    record_property("error", error)
    record_property("used", used_count)
    assert vectors.shape[1] * log2(config.codebook_size) <= 64
    assert 0.9 * config.codebook_size <= used_count <= config.codebook_size
    assert error < 22


def test_masked_fills_in_hidden_patches(train_preset, seed, record_property):
    data, generator = load_data("digits"), torch.Generator().manual_seed(seed)
    run = train_preset("masked", data, seed=seed)
    patches = torch.rand(len(data.test), 16, generator=generator).argsort(1) < 8
    mask = patches.view(-1, 4, 1, 4, 1).expand(-1, 4, 7, 4, 7).flatten(1)
    error, baseline_error = (
        (prediction - data.test)[mask].square().sum().item()
        for prediction in (run.decode(run.encode(data.test * ~mask)), data.train.mean(0))
    )
    record_property("ratio", error / baseline_error)
    assert error <= 0.65 * baseline_error


def compute_mutual_information_gap(run):
    def assign_bins(values):
        return values.argsort().argsort().numpy() * 10 // len(values)

    data, gaps = run.data, []
    codes = [assign_bins(z) for z in run.encode(data.test).T if z.var() > 0.01]
    for values in data.factors.values():
        factor = assign_bins(values[-len(data.test) :])
        *_, second, first = sorted(mutual_info_score(factor, z) for z in codes)
        gaps.append((first - second) / log(10))
    return mean(gaps)


def test_disentangled_has_a_larger_gap_than_a_plain_vae(
    train_preset, is_exhaustive, record_property
):
    data = load_data("shapes")
    seeds = range(FIRST_SEED, FIRST_SEED + (5 if is_exhaustive else 3))
    gaps, plain_gaps = (
        [
            compute_mutual_information_gap(train_preset("disentangled", data, seed=s, **settings))
            for s in seeds
        ]
        for settings in ({}, {"disentangle": False})
    )
    record_property("gaps", gaps)
    record_property("plain gaps", plain_gaps)
    assert mean(gaps) >= 1.25 * mean(plain_gaps)


def test_dictionary_recovers_the_planted_features(train_preset, seed, record_property):
    data = load_data("superposition")
    run = train_preset("dictionary", data, seed=seed)
    size = run.config.latent
    directions = run.decode(torch.eye(size)) - run.decode(torch.zeros(1, size))
    cosines = torch.cosine_similarity(data.true_features[:, None], directions, dim=2).amax(1)
    recovered = (cosines > 0.9).float().mean().item()
    record_property("recovered", recovered)
    assert recovered >= 0.9


def test_flow_samples_have_a_clearer_class_than_a_gaussians(train_preset, seed, record_property):
    data = load_data("digits")
    run = train_preset("latent-flow", data, seed=seed)
    codes = run.encode(data.train).numpy()
    draws = np.random.default_rng(seed).multivariate_normal(codes.mean(0), np.cov(codes.T), 1000)

    def compute_agreement(x):
        labels = find_neighbour_labels(x, data, 10)
        return (labels == labels.mode(1, keepdim=True).values).float().mean().item()

    flow = compute_agreement(run.sample(1000, seed=seed))
    gaussian = compute_agreement(run.decode(torch.from_numpy(draws).float()))
    record_property("flow", flow)
    record_property("gaussian", gaussian)
    assert flow > gaussian + 0.03  # three standard errors


def test_spatial_beats_pca_with_as_many_numbers(train_preset, seed, record_property):
    data = load_data("photos")
    run = train_preset("spatial", data, seed=seed)
    z = run.encode(data.test)
    train, test = (x.double() - data.train.mean(0) for x in (data.train, data.test))
    # The Gram matrix is the smaller one; its eigenvectors weight the examples into components.
    coefficients = torch.linalg.eigh(train @ train.T).eigenvectors[:, -z.shape[1] :]
    components = torch.nn.functional.normalize(train.T @ coefficients, dim=0)
    pca_error = (test.square().sum() - (test @ components).square().sum()).item() / len(test)
    error = (run.decode(z) - data.test).square().sum(1).mean().item()
    record_property("error", error)
    record_property("pca error", pca_error)
    assert error < pca_error


@pytest.mark.parametrize(
    ("preset", "settings"),
    [("sparse", {"sparsity": "top-k"}), ("deep", {"sparsity": "l1", "latent": 32})],
)
def test_few_sparse_units_are_dead(train_preset, preset, settings, seed, record_property):
    data = load_data("digits")
    z = train_preset(preset, data, seed=seed, **settings).encode(data.test)
    dead_fraction = (z.amax(0) < 0.01).float().mean().item()
    record_property("dead", dead_fraction)
    assert dead_fraction < 0.05
    assert (z > 0).float().mean() < 0.5
