from math import isnan

import numpy as np
import pytest
import torch
from scipy.stats import entropy, rankdata
from sklearn.metrics import mutual_info_score

from aecore import Config, Run, load_data
from aecore.analysis.disentanglement import (
    compute_gaps,
    compute_information_shares,
    list_factors,
    measure_disentanglement,
)
from aecore.data import ReadOptions, read_upload
from tests.support.features import compute_reference_information


def sample_factors(count=1000):
    return torch.rand(count, 3, generator=torch.Generator().manual_seed(0))


def compute_information(codes, factors):
    return torch.stack([compute_information_shares(codes, values) for values in factors.T])


def test_information_matches_scikit_learn():
    factors = sample_factors()
    codes = (factors @ torch.tensor([[1, 0.3, 0, 1], [0, 1, 0, -1], [0, 0, 0.1, 1]])).exp()
    expected = compute_reference_information(codes, factors.T)
    np.testing.assert_allclose(compute_information(codes, factors), expected, atol=1e-9)


def test_categories_with_missing_values_match_scikit_learn():
    codes = sample_factors(1200)
    labels = (3 * codes[:, 0] ** 2 + codes[:, 1]).floor().double()
    labels[1000:] = torch.nan
    known = labels[:1000].long().numpy()
    bins = (rankdata(codes[:1000], axis=0).astype(int) - 1) // 100
    expected = [mutual_info_score(known, b) / entropy(np.bincount(known)) for b in bins.T]
    np.testing.assert_allclose(compute_information_shares(codes, labels, True), expected, atol=1e-9)


def test_the_gap_is_high_only_if_one_dimension_alone_has_each_factor():
    factors = sample_factors()
    rotation = torch.tensor([[1.0, 1, 0], [1, -1, 0], [0, 0, 1]])
    aligned, rotated, duplicated, constant = (
        compute_gaps(compute_information(codes, factors))
        for codes in (-(factors**3), factors @ rotation, factors.repeat(1, 2), 0 * factors)
    )
    assert (aligned > 0.95).all() and rotated[2] > 0.95 and (rotated[:2] < 0.05).all()
    assert duplicated.tolist() == constant.tolist() == [0, 0, 0]
    assert compute_gaps(compute_information(factors[:, :1], factors))[0] == pytest.approx(1)


@pytest.mark.parametrize("rare_value", [0.0, 1.0])
def test_a_rare_value_of_a_binary_factor_has_its_own_bin(rare_value):
    values = torch.full([1000], 1 - rare_value)
    values[:30] = rare_value
    assert compute_information_shares(values[:, None], values).item() == pytest.approx(1)


def test_few_examples_do_not_make_noise_look_informative():
    assert compute_information(sample_factors(80)[:40], sample_factors(80)[40:]).max() < 0.15


def test_inactive_dimensions_of_a_vae_carry_nothing():
    run = Run(Config.preset("disentangled", hidden=(), latent=3), load_data("shapes"))
    run.network.weights["encoder.0.weight"].mul_(torch.tensor([[100], [100], [1e-4]]))
    result = measure_disentanglement(run.snapshot)
    expected = compute_reference_information(run.encode(run.data.test), run.data.factors.values())
    assert result.factor_names == ["x position", "y position", "size", "angle"]
    np.testing.assert_allclose(result.information[:, :2], expected[:, :2], atol=2e-3)
    assert result.information[:, 2].max() < 1e-9 < expected[:, 2].min()


def test_without_factors_the_label_and_the_attributes_stand_in():
    rows = (f"{i % 7},{i * i % 11},{i % 50},{'ab'[i % 2]}" for i in range(200))
    content = "\n".join(["u,v,age,class", *rows]).encode()
    data = read_upload([("t.csv", content)], ReadOptions(roles=(("age", "colour only"),)))
    assert [(f.name, f.is_categorical) for f in list_factors(data)] == [
        ("class", True),
        ("age", False),
    ]
    unlabelled = Run(Config(), load_data("superposition"))
    assert isnan(measure_disentanglement(unlabelled.snapshot).gap)
