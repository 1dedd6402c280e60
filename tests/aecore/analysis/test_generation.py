"""Measures of samples, against NumPy, SciPy and scikit-learn."""

from math import isnan

import numpy as np
import pytest
import torch
from scipy import stats
from scipy.linalg import subspace_angles
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.neighbors import NearestNeighbors

from aecore import Config, load_data, train
from aecore.analysis.generation import (
    compute_class_agreement,
    draw_samples,
    encode_training_examples,
    fit_discriminant_axes,
    sample_fitted_gaussian,
)
from aecore.randomness import create_generator
from tests.support.panels import make_table_dataset


def test_class_agreement_is_that_of_scikit_learns_neighbours():
    data = load_data("digits")
    x = (data.test[::10] + data.test[::10].flip(0)) / 2  # blends, whose neighbours disagree
    indices = NearestNeighbors(n_neighbors=10).fit(data.train).kneighbors(x)[1]
    expected = stats.mode(data.train_labels.numpy()[indices], axis=1).count.mean() / 10
    assert expected < 0.85
    assert compute_class_agreement(x, data) == pytest.approx(expected, abs=0.003)


def test_class_agreement_needs_labels_but_not_ten_rows():
    unlabelled, labelled = (make_table_dataset(10, has_labels=value) for value in (False, True))
    assert isnan(compute_class_agreement(unlabelled.test, unlabelled))
    expected = labelled.train_labels.bincount().max().item() / len(labelled.train)
    assert compute_class_agreement(labelled.test, labelled) == pytest.approx(expected)


def test_the_fitted_gaussian_has_the_codes_mean_and_singular_covariance():
    factors = np.random.default_rng(0).exponential(size=(50, 2))
    codes = factors @ np.array([[1, 2, 0], [0, -1, 1]]) + 5
    samples = sample_fitted_gaussian(torch.tensor(codes).float(), 40000, create_generator(0, "z"))
    assert samples.mean(0).numpy() == pytest.approx(codes.mean(0), abs=0.06)
    assert np.cov(samples.T) == pytest.approx(np.cov(codes.T), rel=0.04, abs=0.04)
    assert stats.normaltest(samples[:, 0]).pvalue > 0.001


@pytest.mark.parametrize("sampler", ["flow", "gaussian"])
def test_samples_of_a_conditional_quantised_model_have_labels_and_codebook_values(sampler):
    settings = {"hidden": (8,), "latent": 2, "conditional": True, "flow": True, "epochs": 4}
    snapshot = train(Config.preset("vq", **settings), make_table_dataset()).snapshot
    codes, labels = draw_samples(snapshot, sampler, 90, encode_training_examples(snapshot))
    assert labels.unique().tolist() == [0, 1, 2]
    assert (codes[:, None] == snapshot.network.weights["codebook"]).all(2).any(1).all()


def test_discriminant_axes_span_scikit_learns_plane():
    generator = np.random.default_rng(0)
    labels = generator.choice(5, 400, p=[0.4, 0.3, 0.1, 0.1, 0.1])
    codes = generator.normal(size=(5, 6))[labels] + generator.normal(size=(400, 6))
    codes = torch.tensor(codes @ generator.normal(size=(6, 6))).float()
    axes = fit_discriminant_axes(codes, torch.tensor(labels), codes[:, :2])
    expected = LinearDiscriminantAnalysis(solver="eigen").fit(codes.double(), labels).scalings_
    assert subspace_angles(axes.numpy(), expected[:, :2]).max() < 1e-3
