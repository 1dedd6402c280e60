"""The presets away from the data that they were tuned on."""

import numpy as np
import pytest
import torch
from sklearn.datasets import load_diabetes, load_wine
from sklearn.decomposition import PCA

from aecore import Config, load_data
from aecore.config.presets import PRESETS
from aecore.data.dataset import make_data


def unexplained(run):
    x = run.data.test
    return ((run.decode(run.encode(x)) - x).square().sum() / (x - x.mean(0)).square().sum()).item()


@pytest.fixture(scope="module")
def table():
    """Two causes behind 300 columns."""
    random = torch.Generator().manual_seed(0)
    x = torch.randn(2500, 2, generator=random) @ torch.randn(2, 300, generator=random)
    x += 0.2 * torch.randn(x.shape, generator=random)
    return make_data(x[500:], x[:500], standardise=True, name="table", kind="table", shape=(300,))


@pytest.mark.parametrize("preset", ["linear", "deep", "variational"])
def test_correlated_columns_neither_diverge_nor_collapse(trained, table, preset):
    assert unexplained(trained(preset, table)) < 0.15


def test_a_code_of_one_follows_the_spiral(trained):
    assert unexplained(trained("deep", load_data("spiral"), latent=1)) < 0.01


def test_the_variational_preset_does_not_collapse_on_points(trained):
    assert unexplained(trained("variational", load_data("swiss-roll"))) < 0.1


def test_a_denoiser_moves_points_towards_the_spiral(trained):
    data = load_data("spiral")
    run = trained("denoising", data)
    near = data.test + 0.3 * torch.randn(1000, 2, generator=torch.Generator().manual_seed(0))
    moved = run.decode(run.encode(near))
    before, after = (torch.cdist(x, data.train).amin(1).mean() for x in (near, moved))
    assert after < before / 2


@pytest.mark.parametrize("table", [load_wine, load_diabetes])
def test_a_deep_network_does_not_learn_a_small_table_by_heart(trained, table, tmp_path):
    np.save(tmp_path / "table.npy", table().data)
    data = load_data(tmp_path / "table.npy")
    run, pca, x = trained("deep", data, latent=4), PCA(4).fit(data.train.numpy()), data.test.numpy()
    ours = np.square(run.decode(run.encode(data.test)).numpy() - x).sum()
    assert ours < np.square(pca.inverse_transform(pca.transform(x)) - x).sum()


def test_sparse_filters_on_patches_are_oriented(trained):
    filters = trained("sparse", load_data("patches")).network.weights["encoder.0.weight"]
    down, right = torch.gradient(filters.view(-1, 12, 12), dim=(1, 2))
    slopes = torch.complex(right, down).flatten(1)
    coherence = slopes.square().sum(1).abs() / slopes.abs().square().sum(1)  # 1 for a straight edge
    assert coherence.median() > 0.5


@pytest.mark.parametrize("sparsity", ["l1", "top-k"])
def test_other_kinds_of_sparsity_work_with_the_same_preset(trained, sparsity):
    run = trained("sparse", load_data("shapes"), sparsity=sparsity)
    assert (run.encode(run.data.test) > 0).float().mean() < 0.25
    assert unexplained(run) < 0.25


@pytest.mark.parametrize("preset", PRESETS)
def test_adapting_spares_what_was_chosen_and_happens_once(preset):
    schema = load_data("spiral").schema
    fitted = Config.preset(preset, noise_level=0.7, epochs=3).adapt_to(schema)
    assert (fitted.noise_level, fitted.epochs) == (0.7, 3)
    fitted = Config.preset(preset).adapt_to(schema)
    assert fitted.adapt_to(schema) == fitted
