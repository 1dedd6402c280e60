import numpy as np
import pytest
import torch
from scipy.spatial import procrustes
from sklearn.neighbors import NearestNeighbors

from aecore import LabError, compare
from aecore.analysis.alignment import Alignment, find_nearest_neighbours


def create_points(seed, size=2, count=300):
    return torch.randn(count, size, generator=torch.Generator().manual_seed(seed))


def apply_similarity_transform(codes):
    """Rotate, reflect, scale and translate."""
    rotation = torch.linalg.qr(create_points(9, codes.shape[1], codes.shape[1])).Q
    rotation[:, 0] *= -rotation.det().sign()
    assert rotation.det() < 0
    return 7 * codes @ rotation + 3


def find_reference_neighbours(codes, count=10):
    return NearestNeighbors(n_neighbors=count).fit(codes.double()).kneighbors()[1]


@pytest.mark.parametrize(("size", "padding"), [(1, 0), (2, 0), (16, 0), (2, 6)])
def test_compare_is_invariant_to_similarity_transforms_and_padding(size, padding):
    a = create_points(0, size)
    actual = compare(a, apply_similarity_transform(torch.nn.functional.pad(a, (0, padding))))
    assert actual.cka == pytest.approx(1)
    assert actual.neighbour_overlap == pytest.approx(1, abs=1e-3)  # rounding can swap a near tie
    assert actual.procrustes_error == pytest.approx(0, abs=1e-9)


def test_independent_codes_have_low_similarity():
    actual = compare(create_points(0), create_points(1, 5))
    assert actual.cka < 0.05
    assert actual.neighbour_overlap < 0.1
    assert actual.procrustes_error > 0.95


@pytest.mark.parametrize("size", [3, 7])
def test_comparison_agrees_with_scipy_and_scikit_learn(size):
    a = create_points(0, 3)
    b = (a @ create_points(1, size, 3)).tanh() + 0.2 * create_points(2, size)
    actual = compare(a, b)
    x, y = a.double().numpy(), b.double().numpy()
    assert actual.procrustes_error == pytest.approx(
        procrustes(np.pad(x, ((0, 0), (0, size - 3))), y)[2]
    )
    pairs = zip(find_reference_neighbours(a), find_reference_neighbours(b), strict=True)
    assert actual.neighbour_overlap == pytest.approx(
        np.mean([len({*p} & {*q}) for p, q in pairs]) / 10
    )
    centring = np.eye(len(x)) - 1 / len(x)
    k, m = (centring @ codes @ codes.T @ centring for codes in (x, y))
    assert actual.cka == pytest.approx((k * m).sum() / np.linalg.norm(k) / np.linalg.norm(m))
    assert compare(b, a).cka == pytest.approx(actual.cka)


def test_nearest_neighbours_agree_with_scikit_learn():
    codes = create_points(0, 4, 600).double()
    assert np.array_equal(find_nearest_neighbours(codes), find_reference_neighbours(codes))


def test_alignment_recovers_the_reference_and_is_invertible():
    a = create_points(0)
    b = apply_similarity_transform(a)
    alignment = Alignment(b, reference=a)
    torch.testing.assert_close(
        alignment.transform(b), Alignment(a, reference=a).transform(a), atol=1e-4, rtol=0
    )
    torch.testing.assert_close(
        alignment.inverse_transform(alignment.transform(b)), b, atol=1e-4, rtol=0
    )


@pytest.mark.parametrize(
    "invalid_codes",
    [create_points(1, count=10), create_points(1)[:, 0], create_points(1) * torch.nan],
)
def test_compare_rejects_invalid_codes(invalid_codes):
    with pytest.raises(LabError):
        compare(create_points(0), invalid_codes)
