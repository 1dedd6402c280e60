"""The argument of a run's inference methods: a DataFrame in its original units, or an array."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from aecore.data.inputs import read_inputs
from aecore.data.mismatch import warn_caller, warn_of_mismatch
from aecore.data.schema import Schema
from aecore.data.text import format_count
from aecore.errors import LabError

type Batch = Any  # a tensor, an array, nested lists or a DataFrame

MIN_ROWS_FOR_UNIT_CHECK = 10


def prepare_batch(x: Batch, mean: Tensor, schema: Schema) -> Tensor:
    """Return float32 [n, features] in the units of `Dataset.train`, whose mean is `mean`.

    A DataFrame is preprocessed as the training data were. Its unusable rows become NaN.
    """
    if not hasattr(x, "columns"):
        batch = convert_to_batch(x, schema.features)
        if _has_original_units(batch, schema):
            warn_caller(
                "This array seems to be in its original units, but an array is taken to be "
                "standardised, like data.train. Pass aecore.data.read_inputs(x, run.schema).x."
            )
        else:
            warn_of_mismatch(batch, mean, schema)
        return batch
    if not len(x):
        return torch.zeros(0, schema.features)
    inputs = read_inputs(x, schema)
    for remark in inputs.remarks:
        warn_caller(remark)
    if unusable_count := int((~inputs.usable).sum()):
        warn_caller(
            f"Found no usable cell in {format_count(unusable_count, 'row')}: the result is NaN."
        )
    warn_of_mismatch(inputs.x[inputs.usable], mean, schema)
    return torch.where(inputs.usable[:, None], inputs.x, torch.nan)


def convert_to_batch(x: Batch, width: int) -> Tensor:
    """Return `x` as float32 [n, width] on the CPU, with its values unchanged."""
    if not isinstance(x, Tensor):
        try:
            x = torch.from_numpy(np.array(x, dtype=np.float32))
        except TypeError, ValueError:
            raise LabError(
                f"Expected a DataFrame, or numbers of shape [n, {width}], "
                f"not this {type(x).__name__}."
                + " For one row of a DataFrame, pass frame.iloc[[index]]."
                * hasattr(x, "iloc")
            ) from None
    if x.ndim != 2 or x.shape[1] != width:
        raise LabError(f"Expected an array of shape [n, {width}], not {list(x.shape)}.")
    return x.detach().to("cpu", torch.float32).contiguous()


def _has_original_units(x: Tensor, schema: Schema) -> bool:
    """Whether every column's statistics fit the data before standardisation, and not after it."""
    if schema.kind == "images" or schema.unit_range or len(x) < MIN_ROWS_FOR_UNIT_CHECK:
        return False
    deviation, mean = torch.std_mean(x, 0)

    def fits_columns(offset: Tensor, scale: Tensor) -> Tensor:
        return ((mean - offset).abs() < scale) & ((deviation / scale).log2().abs() < 1.5)

    fits_original = fits_columns(torch.tensor(schema.offset), torch.tensor(schema.scale))
    fits_standardised = fits_columns(torch.tensor(0.0), torch.tensor(1.0))
    return bool(fits_original.all() and not fits_standardised.all())
