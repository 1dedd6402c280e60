from functools import cache

import numpy as np
import pytest
import torch
from scipy.spatial.distance import mahalanobis

from aecore import Config, LabError, Run, load_data, train
from aecore.analysis.anomalies import compute_auc
from aecore.data.inputs import load_inputs
from tests.support.categorical import make_customer_dataset
from tests.support.compatibility import FIXTURE_DIRECTORY

DATA = make_customer_dataset()


@cache
def train_customers():
    return train(Config.preset("deep", epochs=40), DATA)


def test_score_follows_its_formula():
    run, numbers = train_customers(), [0, 1, 8]
    z = run.encode(DATA.train)
    variances = (run.decode(z) - DATA.train).square().mean(0).numpy()
    variances = variances + 0.05 * variances.mean()
    covariance = np.cov(z.T, bias=True)
    precision = np.linalg.inv(covariance + 0.05 * np.trace(covariance) / 2 * np.eye(2))
    x = DATA.test[0].numpy()
    code = run.encode(x[None])[0]
    output = run.decode(code[None])[0].numpy()
    expected = ((x - output) ** 2 / variances)[numbers].sum()
    expected -= 2 * np.log(output[2:8][x[2:8] == 1]).sum()
    expected += mahalanobis(code.numpy(), z.mean(0).numpy(), precision) ** 2
    assert run.score_anomalies(x[None]).item() == pytest.approx(expected / (5 + 2), rel=1e-3)


@pytest.mark.parametrize("preset", ["deep", "overcomplete", "convolutional"])
def test_score_is_independent_of_the_batch_and_of_the_data(preset, tmp_path):
    data = load_data("digits") if preset == "convolutional" else DATA
    run = Run(Config.preset(preset), data)
    run.advance(5)
    x = torch.cat([data.test[:100], data.train[:450]])
    scores = run.score_anomalies(x)
    assert torch.equal(run.score_anomalies(x[37:38]), scores[37:38])
    assert torch.equal(run.score_anomalies(x.flip(0)), scores.flip(0))
    assert run.score_anomalies(x[:0]).shape == (0,)
    run.save(tmp_path / "run.aerun")
    assert torch.equal(Run.open(tmp_path / "run.aerun").score_anomalies(x), scores)


def test_statistics_follow_the_weights_of_a_resumed_run(tmp_path):
    run = Run(Config.preset("deep", pretrain=True), DATA)
    run.advance(2)
    run.save(tmp_path / "run.aerun")
    opened = Run.open(tmp_path / "run.aerun", DATA)
    for each in (run, opened):
        each.advance(10)
    assert torch.equal(opened.score_anomalies(DATA.test), run.score_anomalies(DATA.test))


@pytest.mark.filterwarnings("ignore::aecore.data.InputMismatchWarning")
def test_unknown_category_and_overflow_score_high():
    run, x = train_customers(), DATA.test[:2].clone()
    x[0, 2:5], x[1, 0] = 0, 3e38
    scores = run.score_anomalies(x)
    assert scores.isfinite().all() and scores.min() > run.score_anomalies(DATA.test).quantile(0.9)


def test_version_1_file_ranks_corrupted_rows_first_with_or_without_its_data():
    path = FIXTURE_DIRECTORY / "runs" / "own-table.aerun"
    run = Run.open(path)
    x = load_inputs(FIXTURE_DIRECTORY / "data" / "flowers.csv", run.schema).x
    corrupted = x + 5 * torch.eye(x.shape[1])[torch.arange(len(x)) % x.shape[1]]
    scores = run.score_anomalies(torch.cat([x, corrupted]))
    assert compute_auc(scores, torch.arange(len(scores)) >= len(x)) > 0.95
    with_data = Run.open(path, load_data(FIXTURE_DIRECTORY / "data" / "flowers.csv"))
    assert torch.equal(with_data.snapshot.scorer.score_examples(x), scores[: len(x)])


def test_classifier_has_no_score():
    with pytest.raises(LabError, match="classifier=False"):
        Run(Config.preset("stacked"), DATA).score_anomalies(DATA.test)
