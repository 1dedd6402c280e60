from functools import cache

import pytest
import torch

from aecore import Config, train
from aecore.analysis.attribution import attribute_to_columns
from tests.support.categorical import make_customer_dataset

DATA = make_customer_dataset(("seats", "monthly_fee", "storage_gb", "plan", "region", "latency_ms"))
BASIC_ROWS = DATA.test[DATA.test[:, 3] == 1]


@cache
def get_scorer():
    return train(Config.preset("deep", epochs=60), DATA).snapshot.scorer


@pytest.mark.parametrize("value", [3, 1e4, 3e38])
def test_one_wrong_number_is_the_only_cause(value):
    x = BASIC_ROWS.clone()
    x[:, 1] = value
    attribution = attribute_to_columns(get_scorer(), x)
    assert attribution.is_cause.nonzero()[:, 1].tolist() == [1] * len(x)
    torch.testing.assert_close(attribution.expected[:, 1], BASIC_ROWS[:, 1], atol=0.2, rtol=0)


def test_wrong_category_is_the_cause_and_the_right_one_is_expected():
    x = BASIC_ROWS.clone()
    x[:, 3:6] = torch.tensor([0, 0, 1])
    attribution = attribute_to_columns(get_scorer(), x)
    assert attribution.is_cause[:, 3].float().mean() > 0.9
    assert (attribution.expected[:, 3] > 0.5).float().mean() > 0.9


def test_terms_sum_to_the_score():
    scorer, x = get_scorer(), torch.cat([DATA.test, DATA.test + 3 * torch.eye(10)[0]])
    scores = attribute_to_columns(scorer, x).terms.sum(1) / scorer.term_count
    torch.testing.assert_close(scores.float(), scorer.score_examples(x), rtol=1e-4, atol=1e-5)
