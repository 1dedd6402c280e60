"""Divides the anomaly score of a table's row among its cells.

One wrong cell moves the code, and so the output of every column: the residual then blames correct
cells too. So each cell is imputed in turn from the others. If that removes most of the score, the
removed part is that cell's, and the rest is divided as for the repaired row.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from aecore.data.columns import list_columns
from aecore.models.anomaly_score import BATCH_SIZE, AnomalyScorer

MIN_CAUSE_TERM = 9  # three standard deviations
MIN_CAUSE_FRACTION = 0.25  # of the row's largest term
MAX_REPAIRED_FRACTION = 0.4  # of the score that may remain once a single cause is imputed
MAX_CANDIDATE_COUNT = 32  # of a row's cells; those with the largest terms are imputed
IMPUTATION_ROUNDS = 6


class Attribution(NamedTuple):
    expected: Tensor  # [n, features]: the decoder's output; the other fields are [n, columns]
    terms: Tensor  # each row sums to its score, times the scorer's term count
    is_extreme: Tensor  # the term is mostly due to the code's distance, and not to the residual

    @property
    def is_cause(self) -> Tensor:
        largest = self.terms.amax(1, keepdim=True)
        return self.terms >= (MIN_CAUSE_FRACTION * largest).clamp(min=MIN_CAUSE_TERM)


def attribute_to_columns(scorer: AnomalyScorer, x: Tensor) -> Attribution:
    chunks = (_attribute_chunk(scorer, rows) for rows in x.split(BATCH_SIZE // 8))
    return Attribution(*map(torch.cat, zip(*chunks, strict=True)))


def _attribute_chunk(scorer: AnomalyScorer, x: Tensor) -> Attribution:
    direct, rows = _divide_terms(scorer, x), torch.arange(len(x))
    candidates = direct.terms.topk(min(MAX_CANDIDATE_COUNT, direct.terms.shape[1])).indices
    repaired, imputed, is_imputed = _impute_cells(
        scorer, x.repeat_interleave(candidates.shape[1], 0), candidates.flatten()
    )
    best = scorer.score_examples(repaired).nan_to_num(torch.inf).view(len(x), -1).argmin(1)
    columns, best = candidates[rows, best], best + rows * candidates.shape[1]
    expected, terms, is_extreme = _divide_terms(scorer, repaired[best])
    total, remainder = direct.terms.sum(1), terms.sum(1)
    terms[rows, columns] += total - remainder
    is_extreme[rows, columns] = False
    single = Attribution(imputed[best].where(is_imputed[best], expected), terms, is_extreme)
    has_one_cause = (remainder < MAX_REPAIRED_FRACTION * total) & (total > MIN_CAUSE_TERM)
    fields = zip(single, direct, strict=True)
    return Attribution(*(a.where(has_one_cause[:, None], b) for a, b in fields))


def _impute_cells(
    scorer: AnomalyScorer, x: Tensor, columns: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """Replace cell `columns[i]` of row i. Return the rows, the predictions, and the cells' mask.

    A cell starts at its mean. A number is then replaced by its output repeatedly; a category by
    the likeliest one in the first output, because later ones would only confirm that choice.
    """
    network, schema = scorer.network, scorer.network.schema
    widths = torch.tensor([len(column.categories) or 1 for column in list_columns(schema)])
    is_imputed = torch.arange(len(widths)).repeat_interleave(widths) == columns[:, None]
    x = network.weights["mean"].where(is_imputed, x)
    labels = network.infer_labels(x)

    def reconstruct_rows(x: Tensor) -> Tensor:
        return network.decode(network.encode(x, scorer.depth, labels), scorer.depth, labels)

    first_output = output = reconstruct_rows(x)
    likeliest = first_output.where(is_imputed, -1).argmax(1, keepdim=True)
    one_hot, is_numeric = torch.zeros_like(x).scatter(1, likeliest, 1), widths[columns, None] == 1
    for _ in range(IMPUTATION_ROUNDS):
        x = output.where(is_numeric, one_hot).where(is_imputed, x)
        output = reconstruct_rows(x)
    return x, x.where(is_numeric, first_output), is_imputed


def _divide_terms(scorer: AnomalyScorer, x: Tensor) -> Attribution:
    """The numbers share the code's term, in proportion to their squared standardised values."""
    output, feature_terms, code_terms = scorer.compute_terms(x)
    columns = list_columns(scorer.network.schema)
    starts = [column.features.start for column in columns]
    is_numeric = torch.tensor([not column.categories for column in columns])
    deviations = (x[:, starts].double().square() * is_numeric).clamp(min=1e-12)
    shares = code_terms[:, None] * deviations / deviations.sum(1, keepdim=True)
    terms = feature_terms[:, starts] + shares
    # The network overflows on a huge value, which is then the cause.
    terms = terms.where(terms.isfinite().all(1, keepdim=True), deviations)
    return Attribution(output, terms, ~(shares <= feature_terms[:, starts]) & is_numeric)
