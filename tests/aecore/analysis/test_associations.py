import numpy as np
import pandas as pd
import pytest
import torch

from aecore import load_data
from aecore.analysis import associations
from aecore.analysis.associations import compare_group, compute_correlations, list_terms
from tests.support.explore import make_named_table

DATA, FRAME = make_named_table()


@pytest.fixture(autouse=True)
def use_small_chunks(monkeypatch):
    monkeypatch.setattr(associations, "VALUES_PER_CHUNK", 2**10)


def get_reference_columns():
    """Return one pandas column for each term, with NaN where a value is missing."""
    frame, columns = FRAME.assign(split=["train"] * 240 + ["test"] * 60), {}
    for term in list_terms(DATA):
        values = frame[term.variable.name]
        if term.category is not None:
            values = (values == term.variable.categories[term.category]).where(values.notna())
        columns[term.name] = values.astype(float)
    assert {"outcome = left", "team = blue", "joined", "plan = pro", "age"} <= columns.keys()
    return pd.DataFrame(columns)


def test_correlations_equal_those_of_pandas():
    signals = torch.tensor(FRAME[["spend", "age"]].to_numpy(np.float32)) + torch.tensor([0, 1e5])
    columns = get_reference_columns()
    expected = [columns.corrwith(pd.Series(signal.double().numpy())) for signal in signals.T]
    np.testing.assert_allclose(compute_correlations(DATA, signals), expected, atol=1e-6)


def test_a_constant_signal_has_no_correlation():
    assert not compute_correlations(DATA, torch.full((300, 1), 0.1)).any()


def test_group_means_and_effects_equal_those_of_pandas():
    is_member, columns = FRAME["spend"] > 1200, get_reference_columns()
    group, rest = columns[is_member].mean(), columns[~is_member].mean()
    comparison = compare_group(DATA, torch.tensor(is_member.to_numpy()))
    np.testing.assert_allclose(comparison.group_means, group, rtol=1e-7, atol=1e-9)
    np.testing.assert_allclose(comparison.rest_means, rest, rtol=1e-7, atol=1e-9)
    np.testing.assert_allclose(comparison.effects, (group - rest) / columns.std(ddof=0), atol=1e-6)


def test_pixels_follow_the_terms_and_factors_cover_the_training_split(monkeypatch):
    monkeypatch.undo()
    data = load_data("shapes")
    terms, pixels = list_terms(data), torch.cat([data.train, data.test])
    sizes = torch.cat([data.train_factors["size"], data.factors["size"]])
    correlations = compute_correlations(data, sizes[:, None])[0]
    assert correlations[[term.name for term in terms].index("size")] == pytest.approx(1)
    assert correlations[len(terms) + 210] == pytest.approx(np.corrcoef(sizes, pixels[:, 210])[0, 1])
    assert not pixels[:, -1].any() and correlations[-1] == 0
