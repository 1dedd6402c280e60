import torch
from scipy.spatial.distance import pdist

from aecore.analysis.regrouping import compute_mixing, find_regroupings
from aecore.analysis.spaces import Space, SquareView
from aecore.data.dataset import make_data

LABELS = torch.arange(240) // 80


def draw_normal(*shape, seed=0):
    return torch.randn(*shape, generator=torch.Generator().manual_seed(seed))


def create_space(centres, labels=LABELS):
    """Each of `centres` is the x coordinate of an equal share of the examples."""
    x = draw_normal(240, 3)
    data = make_data(x, x, labels, labels, name="blobs", kind="points", shape=(3,))
    offsets = torch.tensor(centres).repeat_interleave(240 // len(centres))
    return Space(x[:, :2] + offsets[:, None] * torch.tensor([1.0, 0]), data)


def list_changes(before, after):
    return [
        (each.kind, sorted((int(rows.min()), len(rows)) for rows in each.groups))
        for each in find_regroupings(before, after)
    ]


def test_classes_that_overlap_in_one_space_merge_or_split():
    apart, joined = create_space([0, 50, 100]), create_space([0, 50, 50])
    assert list_changes(apart, joined) == [("merged", [(80, 80), (160, 80)])]
    assert list_changes(joined, apart) == [("split", [(80, 80), (160, 80)])]
    assert list_changes(apart, create_space([0, 100, 50])) == []


def test_class_that_breaks_in_two_has_split():
    broken = create_space([0, -50, 50, 50, 100, 100])
    assert list_changes(create_space([0, 50, 100]), broken) == [("split", [(0, 40), (40, 40)])]


def test_unlabelled_groups_are_clusters():
    apart, joined = create_space([0, 50, 100], None), create_space([0, 50, 50], None)
    assert find_regroupings(apart, apart) == []
    largest = find_regroupings(apart, joined)[0]
    assert largest.kind == "merged"
    assert sorted(LABELS[rows].unique().tolist() for rows in largest.groups) == [[1], [2]]


def test_mixing_is_0_for_distant_groups_and_1_for_interleaved_ones():
    mixing = compute_mixing(create_space([0, 50, 50]).neighbours, LABELS)
    assert mixing[0, 1] == 0 and mixing[1, 2] > 0.9


def test_wide_layer_keeps_its_distances_in_few_columns():
    x, codes = draw_normal(30, 3), draw_normal(30, 3000)
    space = Space(codes, make_data(x, x, name="x", kind="points", shape=(3,)))
    assert (space.size, space.codes.shape) == (3000, (30, 30))
    torch.testing.assert_close(pdist(space.codes), pdist(codes), rtol=1e-4, atol=0)


def test_view_fills_the_square_despite_an_outlier_and_undoes_a_rotation():
    points = torch.rand(500, 2, generator=torch.Generator().manual_seed(0))
    points[0] = 40
    view = SquareView(points, points)
    assert view.outlier_count == 1 and view.points.abs().max() <= 1
    assert (view.points[1:].amax(0) - view.points[1:].amin(0)).min() > 1.9
    turned = 3 * points.flip(1) + 7
    turned_view = SquareView(turned, points)
    torch.testing.assert_close(turned_view.points, view.points, atol=0.01, rtol=0)
    restored = turned_view.inverse_transform(turned_view.points)
    torch.testing.assert_close(restored[1:], turned[1:], atol=0.01, rtol=0)
