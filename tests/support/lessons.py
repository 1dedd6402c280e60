"""Runs lessons without a page, and computes reference values independently of their measures."""

import re
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from sklearn.decomposition import PCA

from aecore import load_data, train
from aeui.lessons.catalogue import load_catalogue
from aeui.lessons.evaluation import evaluate_lesson
from aeui.panels.base import PanelContext, RunView
from aeui.panels.inputs import Inputs

TEACHING_GUIDE = (Path(__file__).parents[2] / "docs" / "teaching.md").read_text("utf-8")
SAMPLE_LESSON = re.search(r"```toml\n(.*?)```", TEACHING_GUIDE, re.S)[1]
LESSONS = {lesson_id: entry.lesson for lesson_id, entry in load_catalogue().items()}


@cache
def train_cached(config, data_name, holdout_classes=()):
    return train(config, load_data(data_name, holdout_classes=holdout_classes), threads=1)


def train_lesson_runs(lesson, with_baseline=True, **overrides):
    experiment = lesson.experiment.select_data(**overrides)
    source = experiment.data, experiment.holdout_classes
    runs = [train_cached(config, *source) for config in experiment.build_configs(**overrides)[:1]]
    if experiment.twin and with_baseline:  # as on the page, it derives from the adapted config
        runs.append(train_cached(runs[0].config.replace_settings(**experiment.twin), *source))
    return runs


def make_context(runs, slider_values=None):
    status = "finished" if any(run.step for run in runs) else "ready"
    views = (RunView(run.snapshot, "", status, run.step, failure=run.failure) for run in runs)
    return PanelContext(tuple(views), Inputs(control_values=slider_values or {}))


def run_lesson(lesson_id, **overrides):
    """Return the LessonResult, followed by the runs. Without runs, `overrides` set the sliders."""
    lesson = LESSONS[lesson_id]
    runs = train_lesson_runs(lesson, **overrides) if lesson.experiment.preset else []
    return evaluate_lesson(lesson, make_context(runs, {} if runs else overrides)), *runs


def assert_conclusion(result, phrase, *expected_values, tolerance=0.006):
    assert phrase in result.conclusion
    matches = re.findall(r"(?<![\w.])(−?\d[\d,]*(?:\.\d+)?)(%?)", result.conclusion)
    values = [float(n.replace("−", "-").replace(",", "")) / (100 if p else 1) for n, p in matches]
    for expected in expected_values:
        assert pytest.approx(float(expected), rel=tolerance, abs=6e-4) in values, result.conclusion


def compute_error(run, x=None, target=None):
    x = run.data.probe if x is None else x
    difference = run.decode(run.encode(x)) - (x if target is None else target)
    return float(np.square(difference.numpy()).sum(1).mean())


def compute_pca_error(data, size):
    pca, x = PCA(size, svd_solver="covariance_eigh").fit(data.train.numpy()), data.probe.numpy()
    return np.square(pca.inverse_transform(pca.transform(x)) - x).sum(1).mean()
