"""The result of each cell of a sweep, its statistics over seeds, and the results table."""

import csv
import io
from collections.abc import Iterable
from functools import cache
from importlib import metadata
from math import isfinite
from statistics import fmean, stdev
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict

from aecore.analysis.quality import assess
from aecore.data.text import format_count
from aecore.models.corruptions import corrupt_input
from aecore.models.losses import compute_squared_error
from aecore.randomness import create_generator
from aecore.run import Run
from aecore.storage.codes_csv import escape_formula
from aecore.sweep.grid import Cell, Sweep
from aecore.training.computation import configure_arithmetic
from aecore.training.records import is_posterior_collapsed
from aecore.training.snapshot import Snapshot

PROVENANCE_FIELDS = ("version", "device", "precision")
NOISY_ERROR, TEST_NOISE_LEVEL = "noisy_error", 0.3  # a measure of sweeps over noise_level
COLLAPSE_MAX_VARIANCE = 0.01  # of the outputs, as a fraction of the inputs' variance


class Result(BaseModel):
    model_config = ConfigDict(frozen=True)

    key: str
    status: Literal["done", "diverged", "invalid", "failed"]
    message: str = ""
    metrics: dict[str, float] = {}
    # How the run was computed. Empty if it never started, or if its version did not record this.
    version: str = ""  # of Autoencoder Lab
    device: str = ""
    precision: str = ""  # as used: "float32" or "bfloat16"
    has_constant_output: bool = False

    @property
    def is_collapsed(self) -> bool:
        """Whether the code tells the decoder nothing about the input."""
        if "kl" in self.metrics and "active_units" in self.metrics:
            return is_posterior_collapsed(self.metrics) or self.has_constant_output
        return self.has_constant_output


class Summary(NamedTuple):
    values: dict[str, str]
    mean: float | None  # None until a seed has finished
    spread: float  # the sample standard deviation over the seeds; 0 for one seed
    seeds: int  # the number of seeds in `mean`
    diverged: int = 0  # seeds that diverged
    missing: int = 0  # seeds that are pending, failed or invalid, or lack the metric

    @property
    def is_complete(self) -> bool:
        """If False, `mean` omits seeds, and must not be ranked against other combinations."""
        return not (self.diverged or self.missing)

    def describe_shortfall(self) -> str:
        """Return text such as "1 of 3 seeds diverged", or "" if the combination is complete."""
        total = format_count(self.seeds + self.diverged + self.missing, "seed")
        counts = {"diverged": self.diverged, "missing": self.missing}
        return ", ".join(f"{count} of {total} {state}" for state, count in counts.items() if count)


def result_of(cell: Cell, run: Run) -> Result:
    """Measure a finished run.

    `run.metrics()` uses the whole test split, so it takes precedence over `assess`.
    """
    provenance: dict[str, Any] = {
        "version": _get_package_version(),
        "device": run.computation.device,
        "precision": run.computation.precision,
    }
    if run.failure:
        progress = {"steps": run.step, "seconds": run.seconds}
        return Result(
            key=cell.key, status="diverged", message=run.failure, metrics=progress, **provenance
        )
    with configure_arithmetic(run.threads):
        test_metrics, probe_metrics = run.metrics(), assess(run.snapshot)
        has_decoder = "test_error" in probe_metrics
        has_constant_output = has_decoder and _has_constant_output(run.snapshot)
        # Errors under different kinds of noise would not be comparable.
        if has_decoder and cell.values.keys() & {"noise_level", "noise"} == {"noise_level"}:
            probe_metrics[NOISY_ERROR] = _compute_noisy_error(run.snapshot)
    # Rename the loss term: "sparsity" is the measure that `assess` reports for every run.
    if "sparsity" in test_metrics:
        test_metrics["sparsity_penalty"] = test_metrics.pop("sparsity")
    metrics = {
        name: value for name, value in (probe_metrics | test_metrics).items() if isfinite(value)
    }
    return Result(
        key=cell.key, status="done", metrics=metrics, has_constant_output=has_constant_output,
        **provenance,
    )  # fmt: skip


def _has_constant_output(snapshot: Snapshot) -> bool:
    variance = snapshot.outputs.var(0, correction=0).sum()
    return bool(variance < COLLAPSE_MAX_VARIANCE * snapshot.data.probe.var(0, correction=0).sum())


def _compute_noisy_error(snapshot: Snapshot) -> float:
    """Return the error from the corrupted probe to the clean one. All runs get the same noise."""
    data, context = snapshot.data, snapshot.network.get_corruption_context()
    generator = create_generator(0, "test noise")
    noisy = corrupt_input(data.probe, snapshot.config.noise, TEST_NOISE_LEVEL, context, generator)
    return compute_squared_error(snapshot.reconstruct(noisy, data.probe_labels), data.probe).item()


@cache
def _get_package_version() -> str:
    try:
        return metadata.version("autoencoder-lab")
    except metadata.PackageNotFoundError:  # imported from a checkout that is not installed
        return "unknown"


def summarise(sweep: Sweep, results: Iterable[Result], metric: str) -> list[Summary]:
    """Return a Summary of `metric` for each combination, over its seeds with status "done"."""
    results = list(results)
    diverged_keys = {result.key for result in results if result.status == "diverged"}
    score_by_key = {
        result.key: result.metrics[metric]
        for result in results
        if result.status == "done" and metric in result.metrics
    }
    cells, summaries = sweep.cells(), []
    for start in range(0, len(cells), sweep.seeds):
        keys = [cell.key for cell in cells[start : start + sweep.seeds]]
        scores = [score_by_key[key] for key in keys if key in score_by_key]
        mean = fmean(scores) if scores else None
        deviation = stdev(scores) if len(scores) > 1 else 0.0
        diverged_count = len(diverged_keys.intersection(keys))
        counts = len(scores), diverged_count, sweep.seeds - len(scores) - diverged_count
        summaries.append(Summary(cells[start].values, mean, deviation, *counts))
    return summaries


def create_results_csv(sweep: Sweep, results: Iterable[Result]) -> bytes:
    """Return a CSV with a row for each cell. A cell without a result has status "pending"."""
    result_by_key = {result.key: result for result in results}
    rows = []
    for cell in sweep.cells():
        row: dict[str, Any] = {name: escape_formula(value) for name, value in cell.values.items()}
        row |= {"seed": cell.seed, "status": "pending"}
        if result := result_by_key.get(cell.key):
            row |= {"status": result.status, "message": escape_formula(result.message)}
            row |= {_get_column_name(name, sweep): value for name, value in result.metrics.items()}
            provenance = result.model_dump(include=set(PROVENANCE_FIELDS))
            row |= {_get_column_name(name, sweep): value for name, value in provenance.items()}
        rows.append(row | {"key": cell.key})
    metric_names = {name for result in result_by_key.values() for name in result.metrics}
    metric_columns = sorted(_get_column_name(name, sweep) for name in metric_names)
    output = io.StringIO()
    columns = [*sweep.vary, "seed", "status", *metric_columns, "message", "key"]
    columns += [_get_column_name(name, sweep) for name in PROVENANCE_FIELDS]
    writer = csv.DictWriter(output, columns)
    writer.writeheader()
    writer.writerows(rows)
    return output.getvalue().encode()


def _get_column_name(name: str, sweep: Sweep) -> str:
    """Avoid a collision: `sparsity`, `contraction` and `precision` also name settings."""
    return f"measured_{name}" if name in sweep.vary else name
