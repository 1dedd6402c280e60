"""Read a DataFrame, an array or a tensor."""

from typing import Any

import numpy as np
import pyarrow as pa
import torch
lazy import pandas as pd

from aecore.data import limits
from aecore.data.columns import list_column_names
from aecore.data.limits import enforce_limit
from aecore.data.options import ReadOptions
from aecore.data.readers.arrays import convert_arrays
from aecore.data.readers.dispatch import convert_contents, reject_options
from aecore.data.readers.examples import Examples
from aecore.data.schema import Schema
from aecore.errors import LabError
lazy from aecore.data.readers.frames import convert_frame


def get_object_name(source: object) -> str:
    if isinstance(source, torch.Tensor):
        return "tensor"
    return "array" if isinstance(source, np.ndarray) else "DataFrame"


def read_object(source: Any, options: ReadOptions, schema: Schema | None = None) -> Examples:
    name = get_object_name(source)
    if schema is None:
        reject_options(options, ("header_rows", "encoding"), f"the {name}")
    if isinstance(source, torch.Tensor | np.ndarray):
        enforce_limit(int(np.prod(source.shape)), limits.MAX_VALUES, "values", f"The {name}")
        source = _convert_to_array(source)
    if isinstance(source, np.ndarray):
        return convert_contents(
            convert_arrays({name: source}, f"The {name}", options, schema), options, schema
        )
    frame = _convert_to_frame(source)
    if schema and not set(map(str, frame.columns)).isdisjoint(list_column_names(schema)):
        options = options.model_copy(update={"transpose": False})  # unlike the training file
    return convert_contents(convert_frame(frame, options, f"the {name}"), options, schema)


def _convert_to_array(source: torch.Tensor | np.ndarray) -> np.ndarray | pd.DataFrame:
    """Return a DataFrame for an array of records, text or Python objects."""
    if isinstance(source, torch.Tensor):
        if source.is_meta:
            raise LabError("The tensor is on the meta device, so it has no values.")
        tensor = source.detach().to_dense()
        is_narrow_float = tensor.is_floating_point() and tensor.itemsize < 4  # NumPy lacks most
        return (tensor.float() if is_narrow_float else tensor).numpy(force=True)
    if source.dtype.kind in "biuf":
        return (
            np.ma.filled(source.astype(float), np.nan)
            if np.ma.is_masked(source)
            else np.asarray(source)
        )
    if source.ndim == (1 if source.dtype.names else 2) and source.dtype.kind in "OUV":
        return pd.DataFrame(source).infer_objects()
    return source


def _convert_to_frame(source: Any) -> pd.DataFrame:
    if isinstance(source, pd.DataFrame):
        return source
    if hasattr(source, "__arrow_c_stream__") and len(getattr(source, "shape", ())) == 2:
        return pa.table(source).to_pandas(types_mapper=pd.ArrowDtype)  # such as Polars's
    raise LabError(
        f"Invalid source of type {type(source).__name__}: expected the name of a built-in data "
        "set, a path, a DataFrame, a NumPy array or a tensor."
    )
