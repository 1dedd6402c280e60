"""The lessons on disentangling and on dictionaries, against independently computed values."""

from math import isnan
from typing import ClassVar

import numpy as np
import pytest

from aecore import Config, Run, load_data
from aeui.lessons.feature_measures import MEASURES
from tests.support.features import (
    compute_reference_cosines,
    compute_reference_gap,
    compute_reference_gaps,
)
from tests.support.lesson_checks import LessonChecks
from tests.support.lessons import assert_conclusion, compute_error, run_lesson


class TestDisentangled(LessonChecks):
    lesson_id = "disentangled"
    solution: ClassVar = {"correlation_weight": 1}

    def test_the_penalty_widens_the_gap_and_angle_is_not_found(self):
        result, penalised, plain = run_lesson(self.lesson_id)
        gaps = compute_reference_gaps(penalised)
        assert gaps.mean() > 1.25 * compute_reference_gap(plain) and gaps[3] < 0.15
        assert result.answer_index == 1
        assert_conclusion(result, "sharpens", gaps.mean(), compute_reference_gap(plain))
        errors = map(compute_error, (penalised, plain))
        assert_conclusion(result, "Angle is not found", gaps[3], *errors)


class TestDictionary(LessonChecks):
    lesson_id = "dictionary"
    solution: ClassVar = {"sparsity_target": 0.06}

    def test_only_the_sparse_code_finds_the_features(self):
        result, *runs = run_lesson(self.lesson_id)
        sparse, dense = (np.mean(compute_reference_cosines(run).max(1) > 0.9) for run in runs)
        assert sparse > 0.9 and dense < 0.1 and result.answer_index == 1
        assert_conclusion(result, "dictionary **finds", sparse, dense)
        assert_conclusion(result, "lower error", *map(compute_error, runs))
        expected = compute_reference_cosines(runs[0]).max(1).mean()
        assert MEASURES["best_cosine"](runs[0].snapshot) == pytest.approx(expected, abs=1e-3)


def test_a_measure_is_nan_without_its_factors_or_planted_features():
    snapshot = Run(Config(), load_data("spiral")).snapshot
    measured = {name for name, measure in MEASURES.items() if not isnan(measure(snapshot))}
    assert measured == {"mig", "firing_units"}
