"""The frozen fixtures, and the measurements that their expected values record.

The released code computed those values with `measure_run` and `measure_snapshot`, so both use only
the documented Python API.
"""

import csv
import json
from pathlib import Path

import pytest

from aecore import load_data
from aecore.analysis.quality import assess

FIXTURE_DIRECTORY = Path(__file__).parents[1] / "compatibility" / "fixtures"
EXAMPLE_COUNT = 4
# Above the rounding differences between CPUs, and far below the effect of another random draw.
TOLERANCE = {"rel": 1e-3, "abs": 1e-4}


def read_expected(name):
    return json.loads((FIXTURE_DIRECTORY / "expected" / f"{name}.json").read_text("utf-8"))


def load_fixture_data(source):
    """`source` is the name of a built-in data set, or of a file in `fixtures/data`."""
    return load_data(FIXTURE_DIRECTORY / "data" / source if Path(source).suffix else source)


def measure_run(run, data):
    """Return the step, the metrics and the network's outputs for the first test examples."""
    inputs = data.test[:EXAMPLE_COUNT]
    # During pretraining, the released `encode` also went through the layers not yet built.
    model = run.network if run.snapshot.depth < run.network.depth else run
    codes = model.encode(inputs)
    reconstructions = model.decode(codes)[:, :: inputs.shape[1] // 5 + 1]
    outputs = {"codes": codes, "reconstructions": reconstructions}
    if run.config.bottleneck == "gaussian":
        outputs["log_variances"] = run.posterior(inputs)[1]
    if run.config.classifier:
        outputs["probabilities"] = run.classify(inputs)
    values = {name: output.flatten().tolist() for name, output in outputs.items()}
    # An accuracy is a count, which rounding can change by more than the tolerance.
    excluded = ("seconds", "accuracy")
    return values | {name: value for name, value in run.metrics().items() if name not in excluded}


def measure_snapshot(snapshot):
    measures = assess(snapshot)
    names = ("test_error", "sparsity", "kl")
    return {name: measures[name] for name in names if measures.get(name) is not None}


def assert_matches(actual, expected):
    """Compare each entry of `expected`. `actual` may have more, such as a new metric."""
    for name, value in expected.items():
        assert actual[name] == pytest.approx(value, **TOLERANCE), name


def assert_sweep_results_match(path, expected_name):
    """Compare a sweep's `results.csv` with the one that the released code finished."""
    expected_rows = read_csv_rows(FIXTURE_DIRECTORY / "expected" / f"{expected_name}.csv")
    for row, expected_row in zip(read_csv_rows(path), expected_rows, strict=True):
        assert row.keys() >= expected_row.keys()
        for column in ("key", "status", "seed"):
            assert row[column] == expected_row[column]
        for column in ("steps", "test_error", "test_loss"):
            assert float(row[column]) == pytest.approx(float(expected_row[column]), **TOLERANCE)


def read_csv_rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))
