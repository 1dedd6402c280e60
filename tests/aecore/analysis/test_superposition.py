import numpy as np
import pytest
import torch

from aecore.analysis.superposition import (
    IMPORTANCES,
    compute_toy_losses,
    count_stored_features,
    is_pentagon,
    train_toy_models,
)


def test_the_batched_loss_equals_the_formula_for_each_model():
    generator = np.random.default_rng(0)
    w, b = generator.normal(size=(3, 4, 2, 5)), generator.normal(size=(3, 4, 5))
    x = generator.random((3, 20, 5))
    losses = compute_toy_losses(*(torch.tensor(a).float() for a in (w.swapaxes(2, 3), b, x)))
    for i, j in np.ndindex(3, 4):
        errors = [np.maximum(w[i, j].T @ w[i, j] @ row + b[i, j], 0) - row for row in x[i]]
        expected = (np.square(errors) * IMPORTANCES.numpy()).sum(1).mean()
        assert losses[i, j].item() == pytest.approx(expected, rel=1e-4)


def test_dense_features_get_two_axes_and_rare_ones_a_pentagon():
    initial, *_, final = train_toy_models(seed=101).directions
    assert not any(map(is_pentagon, initial))
    counts = [count_stored_features(directions) for directions in final]
    assert counts == sorted(counts) and set(counts) >= {2, 4, 5}
    dense, rare = final[0], final[-1]
    torch.testing.assert_close(dense[:2] @ dense[:2].T, torch.eye(2), atol=0.15, rtol=0)
    angles = np.sort(np.degrees(np.arctan2(*rare.numpy().T)))
    np.testing.assert_allclose(np.diff(angles), 72, atol=12)
    assert is_pentagon(rare) and not is_pentagon(dense)
