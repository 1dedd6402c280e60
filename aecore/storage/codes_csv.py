"""Codes as a CSV file, escaped against formula injection in spreadsheets."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence

import torch
from torch import Tensor

from aecore.analysis.conditions import complete_condition
from aecore.data import Schema
from aecore.data.columns import list_columns
from aecore.data.inputs import Inputs
from aecore.data.text import UniqueNames
from aecore.models.anomaly_score import AnomalyScorer
from aecore.models.network import Network
from aecore.models.quantisation import find_tokens

BATCH_SIZE = 1024
RELATIVE_ZERO = 2e-7  # of a column's offset: rounding error
# Where a formula can start. Some spreadsheets also split cells at semicolons and tabs.
FORMULA_START_PATTERN = re.compile(r"(^|[;\t\r\n])(?=[\s\"]*[-+=@])")
NUMBER_PATTERN = re.compile(r"[-+]?\d+(\.\d+)?(e[-+]?\d+)?")


def escape_formula(cell: str) -> str:
    return cell if NUMBER_PATTERN.fullmatch(cell) else FORMULA_START_PATTERN.sub(r"\1'", cell)


def encode_csv(rows: Iterable[Sequence[str]]) -> bytes:
    """Write `rows`, whose text cells the caller has escaped."""
    output = io.StringIO()
    csv.writer(output).writerows(rows)
    text = output.getvalue()
    # Excel needs the BOM to decode non-ASCII characters.
    return text.encode("ascii" if text.isascii() else "utf-8-sig")


def get_source_columns(inputs: Inputs) -> dict[str, Sequence[str]]:
    """Return the columns that locate each input in its source: file or row, label, and split."""
    row_count = len(inputs.x)
    columns: dict[str, Sequence[str]] = {"file": inputs.files}
    if not inputs.files:
        columns = {"row": tuple(map(str, range(1, row_count + 1)))}
    columns["label"] = inputs.labels or ("",) * row_count
    return columns | ({"split": inputs.splits} if inputs.splits else {})


def get_identifier_columns(inputs: Inputs) -> dict[str, Sequence[str]]:
    return {inputs.identifier_column or "name": inputs.identifiers} if inputs.identifiers else {}


def make_header_unique(names: Iterable[str]) -> list[str]:
    """Escape `names`, and number each one that repeats an earlier name."""
    return list(map(UniqueNames().add_name, map(escape_formula, names)))


@torch.no_grad()
def create_codes_csv(
    inputs: Inputs, network: Network, depth: int, scorer: AnomalyScorer | None
) -> bytes:
    """Return one row per input, in order. An unusable input has empty code cells.

    The code is the output of `depth` layers. Without `scorer`, as for a classifier, there is no
    reconstruction_error or anomaly_score. The identifier is last, so that every other column has
    the same index with and without it.
    """
    return encode_csv(_iterate_rows(inputs, network, depth, scorer))


def _iterate_rows(
    inputs: Inputs, network: Network, depth: int, scorer: AnomalyScorer | None
) -> Iterator[list[str]]:
    source_columns = get_source_columns(inputs)
    identifiers = get_identifier_columns(inputs)
    for start in range(0, len(inputs.x), BATCH_SIZE):
        rows = slice(start, start + BATCH_SIZE)
        columns = _compute_columns(inputs.x[rows], inputs.labels[rows], network, depth, scorer)
        if not start:
            yield make_header_unique([*source_columns, *columns, *identifiers])
        usable = inputs.usable[rows].tolist()
        for row, cells in enumerate(zip(*columns.values(), strict=True)):
            yield [
                *(escape_formula(column[start + row]) for column in source_columns.values()),
                *(cells if usable[row] else [""] * len(cells)),
                *(escape_formula(column[start + row]) for column in identifiers.values()),
            ]


def _compute_columns(
    x: Tensor, labels: Sequence[str], network: Network, depth: int, scorer: AnomalyScorer | None
) -> dict[str, list[str]]:
    condition = complete_condition(network, x, labels)
    z = network.encode(x, depth, condition)
    numbers = {f"z{number}": values for number, values in enumerate(z.T, 1)}
    if network.config.quantised:
        tokens = find_tokens(z, network.weights["codebook"])
        numbers |= {f"token{number}": values for number, values in enumerate(tokens.T, 1)}
    if scorer:
        numbers["reconstruction_error"] = (network.decode(z, depth, condition) - x).square().sum(1)
        numbers["anomaly_score"] = scorer.score_examples(x)
    columns = {name: [f"{n:.8g}" for n in values.tolist()] for name, values in numbers.items()}
    if condition is not None:
        classes = network.schema.classes
        columns["condition"] = [escape_formula(classes[index]) for index in condition.tolist()]
    return columns


def format_feature_columns(x: Tensor, schema: Schema) -> Iterator[list[str]]:
    """Yield the unescaped cells of each of a table's columns, in its original units."""
    values = schema.original_units(x)
    for column in list_columns(schema):
        if column.categories:
            largest, indices = x[:, column.features].max(1)
            names = (*column.categories, "")  # the last is for an unknown category
            yield [names[index] for index in indices.where(largest > 0, -1).tolist()]
        else:
            index = column.features.start
            numbers, offset = values[:, index], schema.offset[index] if schema.offset else 0
            numbers = numbers.where(numbers.abs() > RELATIVE_ZERO * abs(offset), 0)
            yield [f"{number:.7g}" for number in numbers.tolist()]
