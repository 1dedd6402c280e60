import numpy as np
import pytest

from aecore.sweep import Sweep
from aecore.sweep.results import Result
from aecore.sweep.tradeoff import find_frontier, list_points
from tests.support.sweeps import SMALL_CONFIG, create_results, train_sweep


@pytest.mark.parametrize(("measure", "sign"), [("test_error", 1), ("knn_accuracy", -1)])
def test_frontier_matches_pairwise_dominance(measure, sign):
    sweep = Sweep(base=SMALL_CONFIG, vary={"epochs": tuple(map(str, range(1, 41)))})
    scores = np.random.default_rng(0).random((40, 2))
    results = [
        Result(key=cell.key, status="done", metrics={"kl": cost, measure: value})
        for cell, (cost, value) in zip(sweep.cells(), scores, strict=True)
    ]
    losses = scores * [1, sign]
    expected = {index for index, row in enumerate(losses) if not (losses < row).all(1).any()}
    frontier = find_frontier(list_points(sweep, results, measure, "kl"))
    assert len(expected) > 1 and {point.combination_index for point in frontier} == expected


def test_frontier_omits_collapsed_and_incomplete_combinations():
    sweep = Sweep(base=SMALL_CONFIG, vary={"latent": ("1", "2", "3", "4")}, seeds=2)
    results = create_results(sweep, [9, 9, 5, 7, 1, 1, 0])
    results[0] = results[0].model_copy(update={"has_constant_output": True})
    results[5] = Result(key=results[5].key, status="diverged")
    points = list_points(sweep, results, "test_error", "latent")
    assert [point.is_collapsed for point in points] == [True, False, False]
    assert [point.cost.mean for point in points if not point.is_complete] == [4]
    (point,) = find_frontier(points)
    assert (point.cost.mean, point.measure.mean) == (2, 6)
    assert point.measure.spread == pytest.approx(np.std([5, 7], ddof=1))


def test_network_that_sees_no_input_is_collapsed():
    base = SMALL_CONFIG.replace_settings(noise="masking", epochs=3, weight_decay=0.1)
    clean, masked = train_sweep(Sweep(base=base, vary={"noise_level": ("0", "1")}))
    assert masked.is_collapsed and not clean.is_collapsed
    assert clean.metrics["noisy_error"] > 1.5 * clean.metrics["test_error"]


def test_result_without_the_constant_output_field_is_collapsed_by_its_kl():
    stored = '{"key": "a", "status": "done", "metrics": {"kl": %s, "active_units": 1}}'
    assert Result.model_validate_json(stored % 0.01).is_collapsed
    assert not Result.model_validate_json(stored % 3).is_collapsed
