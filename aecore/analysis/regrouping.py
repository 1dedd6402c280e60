"""The groups of examples that are apart in one space and mixed in another."""

from typing import Literal, NamedTuple

import torch
from torch import Tensor
lazy from scipy.sparse import coo_array
lazy from scipy.sparse.csgraph import connected_components

from aecore.analysis.alignment import NEIGHBOUR_COUNT, find_nearest_neighbours, normalise_codes
from aecore.analysis.spaces import Space

CLUSTER_COUNT, CLUSTERING_ITERATION_COUNT = 8, 10
MIN_GROUP_SIZE = 8
# Two groups have merged if their mixing has grown by both this difference and this factor.
MIN_MIXING_DIFFERENCE, MIN_MIXING_RATIO = 0.1, 1.5


class Regrouping(NamedTuple):
    kind: Literal["split", "merged"]
    groups: tuple[Tensor, Tensor]  # the row indices of each
    mixing_before: float
    mixing_after: float


def find_regroupings(before: Space, after: Space) -> list[Regrouping]:
    """Return the pairs of groups whose mixing differs, the largest difference first.

    A pair that merged is two groups of `before`, and one that split is two groups of `after`.
    """
    regroupings = []
    for is_split, space in enumerate((before, after)):
        groups = find_groups(space)
        mixings = [compute_mixing(each.neighbours, groups) for each in (before, after)]
        apart, mixed = mixings[::-1] if is_split else mixings
        is_large = groups.bincount() >= MIN_GROUP_SIZE
        has_changed = (mixed >= apart + MIN_MIXING_DIFFERENCE) & (mixed >= MIN_MIXING_RATIO * apart)
        for a, b in (has_changed & is_large & is_large[:, None]).triu(1).nonzero().tolist():
            rows = (groups == a).nonzero()[:, 0], (groups == b).nonzero()[:, 0]
            values = (mixing[a, b].item() for mixing in mixings)
            regroupings.append(Regrouping("split" if is_split else "merged", rows, *values))
    return sorted(regroupings, key=lambda each: -abs(each.mixing_after - each.mixing_before))


def compute_mixing(neighbours: Tensor, groups: Tensor) -> Tensor:
    """Return the neighbour links between each two groups, over their count if fully interleaved.

    Interleaved groups of m and n items, with k neighbours each, have 2kmn / (m + n - 1) links.
    """
    sizes = groups.bincount().double()
    pair_indices = groups[:, None] * len(sizes) + groups[neighbours]
    link_counts = pair_indices.flatten().bincount(minlength=len(sizes) ** 2).view(len(sizes), -1)
    pair_sizes = (sizes + sizes[:, None] - 1).clamp(min=1)
    expected_counts = 2 * neighbours.shape[1] * sizes * sizes[:, None] / pair_sizes
    return ((link_counts + link_counts.T) / expected_counts.clamp(min=1)).clamp(max=1)


def find_groups(space: Space) -> Tensor:
    """Return each item's group: a connected part of its class or, without labels, a cluster."""
    codes, labels = normalise_codes(space.codes), space.labels
    return _cluster_codes(codes) if labels is None else _split_classes(codes, labels)


def _split_classes(codes: Tensor, labels: Tensor) -> Tensor:
    """Two parts of a class are disconnected if no neighbour within the class links them."""
    parts = torch.zeros_like(labels)
    for label in (labels.bincount() > 2 * NEIGHBOUR_COUNT).nonzero()[:, 0]:
        is_member = labels == label
        neighbours = find_nearest_neighbours(codes[is_member])
        sources = torch.arange(len(neighbours)).repeat_interleave(neighbours.shape[1])
        links = sources.numpy(), neighbours.flatten().numpy()
        graph = coo_array((torch.ones(len(sources)).numpy(), links), (len(neighbours),) * 2)
        parts[is_member] = torch.from_numpy(connected_components(graph, directed=False)[1]).long()
    return (labels * len(labels) + parts).unique(return_inverse=True)[1]


def _cluster_codes(codes: Tensor) -> Tensor:
    """Run k-means from evenly spaced rows, so that similar codes get similar clusters."""
    count = min(CLUSTER_COUNT, max(len(codes) // (2 * MIN_GROUP_SIZE), 1))
    centres = codes[torch.arange(count) * len(codes) // count]
    for _ in range(CLUSTERING_ITERATION_COUNT):
        clusters = torch.cdist(codes, centres).argmin(1)
        members = torch.nn.functional.one_hot(clusters, count).T.to(codes)
        centres = members @ codes / members.sum(1, keepdim=True).clamp(min=1)
    return clusters
