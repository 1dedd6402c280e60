"""The mutual information gap (Chen et al. 2018): does one dimension alone carry each factor?

    gap(v) = (I(z_first; v) − I(z_second; v)) / H(v)

z_first and z_second are the two dimensions with the most information about the factor v. The
information is estimated from the joint histogram of the probe, with bins of equal count.
"""

from math import isqrt
from typing import NamedTuple

import torch
from torch import Tensor

from aecore.analysis.variables import list_variables, read_variable
from aecore.data import Dataset
from aecore.training.records import find_active_units
from aecore.training.snapshot import Snapshot

MAX_BIN_COUNT = 10
MIN_EXAMPLES_PER_CELL = 10  # of a joint histogram; with fewer, chance looks like information
MAX_FACTOR_COUNT, MAX_CATEGORY_COUNT, MIN_VALUE_COUNT = 8, 30, 20


class Factor(NamedTuple):
    name: str
    values: Tensor  # of the probe; NaN if missing
    is_categorical: bool


class Disentanglement(NamedTuple):
    factor_names: list[str]
    information: Tensor  # [factors, code size]: I(z_j; v) / H(v), from 0 to 1

    @property
    def gaps(self) -> Tensor:
        return compute_gaps(self.information)

    @property
    def gap(self) -> float:
        """The mean over the factors; NaN if there are none."""
        return self.gaps.mean().item()


def list_factors(data: Dataset) -> list[Factor]:
    """Return the generative factors or, if they are unknown, the label and the attributes."""
    kinds = ("factor",) if data.factors else ("class", "attribute")
    factors = []
    for variable in list_variables(data):
        if variable.kind in kinds and len(variable.categories) <= MAX_CATEGORY_COUNT:
            values = read_variable(data, variable, len(data.train) + data.probe_rows)
            known = values[values.isfinite()]
            if len(known) >= MIN_VALUE_COUNT and known.min() < known.max():
                factors.append(Factor(variable.name, values, bool(variable.categories)))
    return factors[:MAX_FACTOR_COUNT]


def assign_quantile_bins(rows: Tensor, bin_count: int) -> Tensor:
    """Return bin indices for each row of `rows` [k, n]. Equal values share a bin."""
    edge_ranks = torch.arange(1, bin_count) * rows.shape[1] // bin_count
    edges = rows.sort().values[:, edge_ranks - 1]
    # Values that equal the maximum get the last bin, so that a two-valued row has two bins.
    bins = torch.searchsorted(edges, rows.contiguous())
    return bins.masked_fill(rows == rows.amax(1, keepdim=True), bin_count - 1)


def _compute_entropy(probabilities: Tensor) -> Tensor:
    return torch.special.entr(probabilities).sum(-1)


def compute_information_shares(
    codes: Tensor, values: Tensor, is_categorical: bool = False
) -> Tensor:
    """Return I(z_j; v) / H(v) for each column of `codes` [n, size], given v's `values` [n]."""
    is_known = values.isfinite()
    codes, values = codes[is_known], values[is_known]
    count, size = codes.shape
    bin_count = min(max(isqrt(count // MIN_EXAMPLES_PER_CELL), 2), MAX_BIN_COUNT)
    classes = values.long() if is_categorical else assign_quantile_bins(values[None], bin_count)[0]
    class_count = int(classes.max()) + 1
    rows = assign_quantile_bins(codes.T, bin_count) + bin_count * torch.arange(size)[:, None]
    counts = (rows * class_count + classes).flatten().bincount(None, size * bin_count * class_count)
    joint = counts.view(size, bin_count, class_count).double() / count
    factor_entropy = _compute_entropy(classes.bincount().double() / count)
    information = (
        _compute_entropy(joint.sum(2)) + factor_entropy - _compute_entropy(joint.flatten(1))
    )
    return (information / factor_entropy).clamp(0, 1)


def compute_gaps(information: Tensor) -> Tensor:
    """Return each row's largest value minus its second largest, which is 0 if it has only one."""
    first, second = torch.nn.functional.pad(information, (0, 1)).topk(2).values.T
    return first - second


def measure_disentanglement(snapshot: Snapshot) -> Disentanglement:
    """A VAE's inactive dimensions count as constant: sampling noise hides their tiny variation."""
    codes, factors = snapshot.codes, list_factors(snapshot.data)
    if snapshot.variational:
        codes = codes * find_active_units(codes)
    information = torch.zeros(len(factors), codes.shape[1], dtype=torch.float64)
    for row, factor in zip(information, factors, strict=True):
        row[:] = compute_information_shares(codes, factor.values, factor.is_categorical)
    return Disentanglement([factor.name for factor in factors], information)
