"""The cells or the pixels that cause an example's anomaly score."""

from typing import NamedTuple

import torch
from torch import Tensor

from aecore.analysis.attribution import attribute_to_columns
from aecore.data import Schema
from aecore.data.columns import Column, list_columns
from aecore.models.anomaly_score import AnomalyScorer
from aeui.panels.cells import format_cell
from aeui.panels.pictures import convert_to_images

MAX_LISTED_CAUSES = 3
MARK_COLOUR = (1.0, 0.33, 0.0)
# A pixel's mark fades in between these terms: from two to five standard deviations.
MIN_MARKED_TERM, FULLY_MARKED_TERM = 4, 25


class Cell(NamedTuple):
    column: str
    value: str
    expected: str  # the decoder's output
    reference: str  # what `value` departs from: "expected 12", or "mean 10"
    share: float  # of the example's score
    is_cause: bool

    def __str__(self) -> str:
        return f"{self.column}: {self.value}; {self.reference}"


def list_cells(scorer: AnomalyScorer, x: Tensor, max_count: int) -> list[list[Cell]]:
    """For each row of a table, return the cells with the largest shares of its score."""
    schema, attribution = scorer.network.schema, attribute_to_columns(scorer, x)
    columns = list_columns(schema)
    shares = (attribution.terms / attribution.terms.sum(1, keepdim=True)).nan_to_num()
    top_shares, top_indices = shares.topk(min(max_count, len(columns)))
    flags = (mask.gather(1, top_indices) for mask in (attribution.is_cause, attribution.is_extreme))
    tensors = x, attribution.expected, top_indices, top_shares, *flags
    return [
        [
            _create_cell(values, output, columns[index], schema, *details)
            for index, *details in zip(*top_cells, strict=True)
        ]
        for values, output, *top_cells in zip(*(t.tolist() for t in tensors), strict=True)
    ]


def _create_cell(
    values: list[float],
    output: list[float],
    column: Column,
    schema: Schema,
    share: float,
    is_cause: bool,
    is_extreme: bool,
) -> Cell:
    value, expected = (
        format_cell(row[column.features], column, schema) for row in (values, output)
    )
    reference = f"mean {format_cell([0], column, schema)}" if is_extreme else f"expected {expected}"
    return Cell(column.name, value, expected, reference, share, is_cause)


def mark_pixels(scorer: AnomalyScorer, x: Tensor) -> Tensor:
    """Return RGB images [n, 3, height, width], coloured where a pixel's residual is unusual."""
    schema = scorer.network.schema
    terms = scorer.compute_terms(x).features.view(-1, *schema.shape).mean(1, keepdim=True)
    opacity = ((terms - MIN_MARKED_TERM) / (FULLY_MARKED_TERM - MIN_MARKED_TERM)).clamp(0, 1)
    images = convert_to_images(x, schema).clamp(0, 1).expand(-1, 3, -1, -1)
    return images.lerp(torch.tensor(MARK_COLOUR).view(3, 1, 1), 0.85 * opacity.nan_to_num(1))
