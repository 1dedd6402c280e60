"""A group of examples as a CSV file: their names, their columns and their codes."""

from collections.abc import Iterator, Sequence
from math import isnan

import torch
from torch import Tensor

from aecore.analysis.codes import ExampleCodes, compute_squared_errors
from aecore.analysis.variables import Variable, list_variables, read_variable
from aecore.data import Dataset
from aecore.storage.codes_csv import encode_csv, escape_formula, make_header_unique
from aecore.training.snapshot import Snapshot

CELLS_PER_CHUNK = 2**18


def create_group_csv(snapshot: Snapshot, indices: Tensor) -> bytes:
    """Return one row for each example in `indices`, in the order of the data's source."""
    return encode_csv(_iterate_rows(snapshot, indices))


def _iterate_rows(snapshot: Snapshot, indices: Tensor) -> Iterator[Sequence[str]]:
    data, variables = snapshot.data, list_variables(snapshot.data)
    if data.origin:
        indices = indices[data.origin.row_indices[indices].argsort()]
    header = [(data.origin and data.origin.identifier_column) or "name"]
    header += [variable.name for variable in variables]
    header += [f"z{index + 1}" for index in range(snapshot.codes.shape[1])]
    header += ["reconstruction_error"] * snapshot.config.reconstructs
    yield make_header_unique(header)
    for chunk in indices.split(max(CELLS_PER_CHUNK // len(header), 1)):
        columns = [list(map(escape_formula, data.list_example_names(chunk)))]
        columns += [_format_variable(data, variable, chunk) for variable in variables]
        codes = ExampleCodes(snapshot, chunk, snapshot.depth)
        numbers = codes.get_codes(slice(None))
        if snapshot.config.reconstructs:
            numbers = torch.column_stack([numbers, compute_squared_errors(snapshot, codes)])
        columns += [[f"{value:.8g}" for value in column] for column in numbers.T.tolist()]
        yield from zip(*columns, strict=True)


def _format_variable(data: Dataset, variable: Variable, indices: Tensor) -> list[str]:
    values, categories = read_variable(data, variable, indices).tolist(), variable.categories
    if categories:
        return ["" if isnan(value) else escape_formula(categories[int(value)]) for value in values]
    digit_count = 7 if variable.kind == "factor" else 15  # a factor is float32
    return ["" if isnan(value) else f"{value:.{digit_count}g}" for value in values]
