import pytest
import torch
from sklearn import decomposition

from aecore.data.pca import PCA


@pytest.mark.parametrize("rank", [300, 20])
def test_few_wide_examples_match_scikit_learn_beyond_128_components(rank):
    generator = torch.Generator().manual_seed(0)
    basis = torch.randn(rank, 2100, generator=generator) / torch.arange(1, rank + 1)[:, None]
    train, test = (torch.randn(280, rank, generator=generator) @ basis).split(240)
    pca, reference = PCA(train, test), decomposition.PCA(200, svd_solver="full").fit(train.double())
    residuals = reference.inverse_transform(reference.transform(test)) - test.numpy()
    expected = pytest.approx((residuals**2).sum(1).mean(), rel=0.01, abs=0.01)
    assert pca.compute_error(test, 200) == expected
    assert pca.get_probe_error(200) == expected
    assert pca.top_variance == pytest.approx(reference.explained_variance_[0], rel=0.01)
