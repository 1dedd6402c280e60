import pytest
import torch
from sklearn.manifold import trustworthiness

from aecore.analysis.baselines import MIN_POINT_COUNT, fit_tsne, fit_umap

FITS = pytest.mark.parametrize("fit", [fit_tsne, fit_umap])


@FITS
def test_separate_clusters_stay_separate(fit):
    labels = torch.arange(60) % 3
    x = 20 * torch.eye(6)[labels] + torch.randn(60, 6, generator=torch.Generator().manual_seed(0))
    points = fit(x)
    nearest = torch.cdist(points, points).fill_diagonal_(torch.inf).argmin(1)
    assert labels[nearest].equal(labels) and trustworthiness(x, points) > 0.85


@FITS
def test_smallest_and_constant_inputs_have_finite_points(fit):
    points = fit(torch.arange(float(MIN_POINT_COUNT))[:, None])
    assert points.shape == (MIN_POINT_COUNT, 2) and points.isfinite().all()
    assert not fit(torch.ones(20, 3)).any()
    assert not torch.backends.cudnn.benchmark
