from importlib.metadata import version

import numpy as np
import pytest

from aecore.sweep import Sweep, summarise
from aecore.sweep.results import Result
from tests.support.sweeps import SMALL_CONFIG, create_results, get_result_rows, train_sweep


def test_setting_and_metric_with_the_same_name_get_separate_columns():
    sweep = Sweep(base=SMALL_CONFIG, vary={"sparsity": ("none", "l1")})
    rows = get_result_rows(sweep, train_sweep(sweep))
    assert [row["sparsity"] for row in rows] == ["none", "l1"]
    assert all(0 <= float(row["measured_sparsity"]) <= 1 for row in rows)
    assert [bool(row["sparsity_penalty"]) for row in rows] == [False, True]


def test_summary_gives_mean_and_standard_deviation_over_finished_seeds():
    sweep = Sweep(base=SMALL_CONFIG, vary={"latent": ("1", "2", "3")}, seeds=3)
    results = create_results(sweep, [1, 2, 6, 5])
    first, second, third = summarise(sweep, results, "test_error")
    assert first == ({"latent": "1"}, 3, pytest.approx(np.std([1, 2, 6], ddof=1)), 3, 0, 0)
    assert (second.mean, second.spread, third.mean) == (5, 0, None)
    statuses = [row["status"] for row in get_result_rows(sweep, results)]
    assert statuses == ["done"] * 4 + ["pending"] * 5


def test_combination_with_a_diverged_or_missing_seed_is_marked():
    sweep = Sweep(base=SMALL_CONFIG, vary={"latent": ("1", "2", "3")}, seeds=2)
    results = create_results(sweep, [5, 7, 1, 0, 2])
    results[3] = Result(key=results[3].key, status="diverged")
    summaries = summarise(sweep, iter(results), "test_error")
    assert [(s.mean, s.is_complete, s.describe_shortfall()) for s in summaries] == [
        (6, True, ""),
        (1, False, "1 of 2 seeds diverged"),
        (2, False, "1 of 2 seeds missing"),
    ]


def test_results_record_the_version_the_device_and_the_precision_in_use():
    sweep = Sweep(base=SMALL_CONFIG, vary={"precision": ("auto", "float32")})
    trained = train_sweep(sweep)[0]
    stored = Result.model_validate_json(f'{{"key": "{sweep.cells()[1].key}", "status": "done"}}')
    columns = "precision", "measured_precision", "device", "version"
    assert [[row[c] for c in columns] for row in get_result_rows(sweep, [trained, stored])] == [
        ["auto", "float32", "cpu", version("autoencoder-lab")],
        ["float32", "", "", ""],
    ]
