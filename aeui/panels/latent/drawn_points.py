"""The points that a map draws: all that it covers, up to what a browser draws fluently."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from aecore.analysis.codes import count_examples
from aecore.training.snapshot import Snapshot
from aeui.panels.base import PanelContext, cache_large_results
from aeui.panels.latent.colours import ColourVariable, get_colour_variable
from aeui.panels.latent.embedding import (
    EMBEDDING_INPUT_NAMES,
    Embedding,
    EmbeddingKey,
    compute_embedding,
    get_embedding,
)
from aeui.panels.latent.examples import get_drawn_scope, shuffle_rows

DRAWN_INPUT_NAMES = (*EMBEDDING_INPUT_NAMES, "colour_by")
MAX_POINT_COUNT, MAX_3D_POINT_COUNT, MAX_SVG_POINT_COUNT = 100_000, 20_000, 4000


class DrawnPoints(NamedTuple):
    embedding: Embedding
    rows: Tensor  # of the embedding
    colour_variable: ColourVariable | None  # for `rows`

    @property
    def points(self) -> Tensor:
        return self.embedding.points[self.rows]

    @property
    def example_indices(self) -> Tensor:
        return self.embedding.codes.indices[self.rows]


def get_drawn_points(context: PanelContext) -> DrawnPoints:
    embedding = get_embedding(context, get_drawn_scope(context))
    limit = MAX_3D_POINT_COUNT if embedding.is_3d else MAX_POINT_COUNT
    rows = _select_rows(
        context.snapshot, embedding.key, limit if context.webgl else MAX_SVG_POINT_COUNT
    )
    return DrawnPoints(embedding, rows, get_colour_variable(context, embedding.key.scope, rows))


def describe_coverage(context: PanelContext, drawn: DrawnPoints) -> str:
    drawn_count, count = len(drawn.rows), count_examples(context.data)
    if drawn_count == count:
        return f"All {count:,} examples."
    condition = " while training" if drawn.embedding.key.scope == "sample" else ""
    tools = "; search, lasso and lists cover all" if context.live else ""
    return f"{drawn_count:,} of {count:,} examples are drawn{condition}{tools}."


@cache_large_results
def _select_rows(snapshot: Snapshot, key: EmbeddingKey, limit: int) -> Tensor:
    return subsample_points(compute_embedding(snapshot, key).points, limit)


def subsample_points(points: Tensor, limit: int) -> Tensor:
    """Return at most `limit` rows, ascending: a random sample, and any isolated point.

    A cell of a grid over the map that has a point keeps one, so that outliers stay visible.
    """
    if len(points) <= limit:
        return torch.arange(len(points))
    side, cells = int((limit / 4) ** (1 / points.shape[1])), np.zeros(len(points), dtype=np.int64)
    for values in points.nan_to_num().numpy().T:
        fractions = (values - values.min()) / max(np.ptp(values), 1e-30)
        cells = side * cells + (fractions * side).astype(np.int64).clip(0, side - 1)
    order = shuffle_rows(len(points)).numpy()
    representatives = np.full(side ** points.shape[1], -1)
    representatives[cells[order[::-1]]] = order[::-1]  # each cell's first row in `order`
    is_drawn = np.zeros(len(points), dtype=bool)
    is_drawn[representatives[representatives >= 0]] = True
    is_drawn[order[~is_drawn[order]][: limit - is_drawn.sum()]] = True
    return torch.from_numpy(np.flatnonzero(is_drawn))
