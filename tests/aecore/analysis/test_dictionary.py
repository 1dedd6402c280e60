import numpy as np
import pytest
import torch
from sklearn.decomposition import PCA
from sklearn.metrics.pairwise import cosine_similarity

from aecore import Config, Run, load_data, train
from aecore.analysis import codes
from aecore.analysis.dictionary import (
    compute_feature_directions,
    compute_recovered_share,
    measure_activity,
    measure_pca_recovery,
    measure_recovery,
)
from tests.support.features import compute_reference_cosines

DATA = load_data("superposition")


@pytest.fixture(scope="module")
def run():
    return train(Config.preset("dictionary", epochs=3), DATA)


def test_recovery_matches_scikit_learn(run):
    expected = compute_reference_cosines(run).max(1)
    cosines = measure_recovery(run.snapshot)
    np.testing.assert_allclose(cosines, expected, atol=1e-4)
    assert compute_recovered_share(cosines) == pytest.approx((expected > 0.9).mean(), abs=0.02)


def test_a_signed_code_and_pca_may_match_with_either_sign():
    run = Run(Config.preset("linear", latent=8), DATA)
    expected = np.abs(compute_reference_cosines(run)).max(1)
    np.testing.assert_allclose(measure_recovery(run.snapshot), expected, atol=1e-4)
    components = PCA().fit(DATA.train.double()).components_
    expected = np.abs(cosine_similarity(DATA.true_features, components)).max(1)
    np.testing.assert_allclose(measure_pca_recovery(DATA), expected, atol=2e-3)
    assert expected.max() < 0.9


def test_activity_in_chunks_equals_that_of_all_codes(run, monkeypatch):
    monkeypatch.setattr(codes, "VALUES_PER_CHUNK", 833 * run.config.latent)  # the last has 2 rows
    activity = measure_activity(codes.ExampleCodes(run.snapshot, torch.arange(5000), 1))
    z = run.encode(torch.cat([DATA.train, DATA.test])).numpy()
    np.testing.assert_allclose(activity.firing_counts, (z > 0).sum(0), atol=2)
    np.testing.assert_allclose(activity.energies, (z**2).sum(0), rtol=0.02)
    np.testing.assert_allclose(activity.top_activations, -np.sort(-z.T)[:, :5], atol=1e-4)
    selected = np.take_along_axis(z.T, activity.top_indices.numpy(), 1)
    np.testing.assert_allclose(selected, activity.top_activations, atol=1e-4)


def test_with_hidden_layers_a_direction_is_the_change_in_the_output():
    run = Run(Config.preset("dictionary", hidden=(16,), latent=4), DATA)
    directions = compute_feature_directions(run.snapshot, torch.tensor([2]), torch.tensor([1.5]))
    expected = run.decode(torch.tensor([[0, 0, 1.5, 0]])) - run.decode(torch.zeros(1, 4))
    torch.testing.assert_close(directions, expected)
