"""Codebook use and Voronoi cells, against SciPy."""

import numpy as np
import pytest
import torch
from scipy.cluster.vq import vq
from scipy.spatial import ConvexHull, Voronoi
from scipy.stats import entropy

from aecore import Config, train
from aecore.analysis.codebook import compute_voronoi_cells, measure_codebook_use
from tests.support.panels import make_table_dataset

SQUARE = [(-50.0, -50.0), (50.0, -50.0), (50.0, 50.0), (-50.0, 50.0)]


@pytest.mark.parametrize("site_count", [2, 7, 100])
def test_cells_are_those_of_scipy(site_count):
    sites = np.random.default_rng(site_count).normal(0, 10, (site_count, 2))
    # With each site mirrored in the four sides, the cells of the originals end at those sides.
    mirrors = [
        np.where(np.arange(2) == axis, side - sites, sites)
        for axis in (0, 1)
        for side in (-100, 100)
    ]
    diagram = Voronoi(np.concatenate([sites, *mirrors]))
    cells = compute_voronoi_cells(torch.from_numpy(sites), SQUARE)
    for cell, region in zip(cells, diagram.point_region[:site_count], strict=True):
        expected = diagram.vertices[diagram.regions[region]]
        assert len(cell) == len(expected)
        assert np.abs(np.array(cell)[:, None] - expected).sum(2).min(0).max() < 1e-6


def test_equal_and_collinear_sites_divide_the_boundary():
    sites = torch.tensor([[-20.0, 0], [0, 0], [0, 0], [40, 0]])
    cells = compute_voronoi_cells(sites, SQUARE)
    assert [ConvexHull(cell).volume if cell else 0 for cell in cells] == pytest.approx(
        [4000, 3000, 0, 3000]
    )


@pytest.mark.parametrize("token_size", [1, 3])
def test_a_small_table_counts_its_training_rows_too(token_size):
    data = make_table_dataset()
    config = Config.preset("vq", hidden=(8,), latent=6, token_size=token_size, epochs=3)
    snapshot = train(config.replace_settings(codebook_size=16), data).snapshot
    z = snapshot.network.encode_continuous(torch.cat([data.test, data.train])).numpy()
    token_count, codebook = 6 // token_size, snapshot.network.weights["codebook"].numpy()
    tokens = [vq(z[:, position::token_count], codebook)[0] for position in range(token_count)]
    use = measure_codebook_use(snapshot)
    assert use.example_count == 60 and use.bits == 4 * token_count
    assert use.counts.tolist() == np.bincount(np.concatenate(tokens), minlength=16).tolist()
    assert use.used_count == len(np.unique(tokens))
    assert use.entropy_bits == pytest.approx(sum(entropy(np.bincount(t), base=2) for t in tokens))
