"""The use of a codebook, and the Voronoi cells of its vectors."""

from math import dist
from typing import NamedTuple

import torch
from torch import Tensor

from aecore.data.dataset import PROBE_SIZE
from aecore.models.quantisation import count_bits, find_tokens, split_tokens
from aecore.training.snapshot import Snapshot

type Point = tuple[float, float]


class TokenSample(NamedTuple):
    vectors: Tensor  # [examples, tokens, token size]: the encoder's output, before quantisation
    tokens: Tensor  # int64 [examples, tokens]


class CodebookUse(NamedTuple):
    counts: Tensor  # [codebook size]: how many tokens select each code
    example_count: int
    bits: float  # of one example, with a fixed length for each token
    entropy_bits: float  # of one example: the sum of each token position's entropy

    @property
    def used_count(self) -> int:
        return int(self.counts.count_nonzero())

    @property
    def used_fraction(self) -> float:
        return self.used_count / len(self.counts)


def sample_tokens(snapshot: Snapshot) -> TokenSample:
    """Tokenise the probe, and training examples until there are PROBE_SIZE examples in all.

    A small test split alone would leave codes unselected that the training examples use.
    """
    data = snapshot.data
    x, labels = data.probe, data.probe_labels
    if count := min(PROBE_SIZE - len(x), len(data.train)):
        rows = torch.arange(count) * len(data.train) // count
        x = torch.cat([x, data.train[rows]])
        if labels is not None and data.train_labels is not None:
            labels = torch.cat([labels, data.train_labels[rows]])
    z, codebook = (
        snapshot.network.encode_continuous(x, labels),
        snapshot.network.weights["codebook"],
    )
    return TokenSample(split_tokens(z, codebook.shape[1]), find_tokens(z, codebook))


def measure_codebook_use(snapshot: Snapshot, sample: TokenSample | None = None) -> CodebookUse:
    """`sample` defaults to `sample_tokens(snapshot)`."""
    tokens = (sample or sample_tokens(snapshot)).tokens
    counts = torch.zeros(snapshot.config.codebook_size, tokens.shape[1], dtype=torch.int64)
    counts.scatter_add_(0, tokens, torch.ones_like(tokens))
    probabilities = counts[counts > 0].double() / len(tokens)
    entropy_bits = (probabilities * probabilities.reciprocal().log2()).sum().item()
    bits = count_bits(snapshot.config, snapshot.code_size)
    return CodebookUse(counts.sum(1), len(tokens), bits, entropy_bits)


def compute_voronoi_cells(sites: Tensor, boundary: list[Point]) -> list[list[Point]]:
    """For each of `sites` [n, 2], the part of the convex polygon `boundary` that is nearest to it.

    Among equal sites, the first gets the cell and the others get an empty polygon.
    """
    points: list[Point] = [(x, y) for x, y in sites.tolist()]
    distances = (sites[:, None] - sites[None]).double().norm(dim=2)
    cells = []
    for index, order in enumerate(distances.argsort(dim=1, stable=True).numpy()):
        site = points[index]
        cell = boundary if order[0] == index else []
        radius = max((dist(site, vertex) for vertex in cell), default=0)
        for other_index in order[1:]:
            other = points[other_index]
            if dist(site, other) >= 2 * radius:  # this bisector and all later ones miss the cell
                break
            if (clipped := _clip_to_bisector(cell, site, other)) is not cell:
                cell, radius = clipped, max((dist(site, vertex) for vertex in clipped), default=0)
        cells.append(cell)
    return cells


def _clip_to_bisector(polygon: list[Point], site: Point, other: Point) -> list[Point]:
    """Return the part of `polygon` that is no nearer to `other` than to `site`."""
    normal_x, normal_y = other[0] - site[0], other[1] - site[1]
    offset = (normal_x * (site[0] + other[0]) + normal_y * (site[1] + other[1])) / 2
    excesses = [normal_x * x + normal_y * y - offset for x, y in polygon]
    if max(excesses) <= 0:
        return polygon
    clipped = []
    for index, (x, y) in enumerate(polygon):
        previous_excess, excess = excesses[index - 1], excesses[index]
        if (previous_excess > 0) != (excess > 0):
            fraction, (last_x, last_y) = excess / (excess - previous_excess), polygon[index - 1]
            clipped.append((x + fraction * (last_x - x), y + fraction * (last_y - y)))
        if excess <= 0:
            clipped.append((x, y))
    return clipped
