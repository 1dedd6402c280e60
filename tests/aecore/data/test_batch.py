"""A run's inference methods take a DataFrame in its original units."""

import numpy as np
import pandas as pd
import pytest
import torch

from aecore import Config, LabError, Run, load_data, train
from aecore.data import InputMismatchWarning, read_inputs
from tests.support.customers import generate_customers

pytestmark = pytest.mark.filterwarnings("error::aecore.data.InputMismatchWarning")

FRAME = pd.DataFrame(generate_customers(200))
DATA = load_data(FRAME, label="region")
TEST_ROWS = FRAME.iloc[DATA.origin.row_indices[len(DATA.train) :].numpy()]


@pytest.fixture(scope="module")
def run():
    return train(Config.preset("variational", hidden=(4,), epochs=3), DATA)


def test_columns_are_found_by_name_and_scaled_as_in_training(run, tmp_path):
    rows = TEST_ROWS[TEST_ROWS.columns[::-1]].drop(columns="region").assign(note="unused")
    run.save(tmp_path / "run.aerun")
    reopened = Run.open(tmp_path / "run.aerun")
    torch.testing.assert_close(reopened.encode(rows), run.encode(DATA.test))
    torch.testing.assert_close(reopened.encode(rows.iloc[[3]]), run.encode(DATA.test[3:4]))
    torch.testing.assert_close(tuple(run.posterior(rows)), tuple(run.posterior(DATA.test)))
    torch.testing.assert_close(run.score_anomalies(rows), run.score_anomalies(DATA.test))
    assert run.encode(rows[:0]).shape == (0, 2)
    classifier = train(Config.preset("stacked", hidden=(4,), epochs=3), DATA)
    torch.testing.assert_close(classifier.classify(rows), classifier.classify(DATA.test))


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        ("plan", "gold", "'plan' has a new category in 1 row: 'gold'"),
        ("monthly_fee", np.nan, "1 missing cell with the training mean"),
        ("monthly_fee", 1e7, "far outside the training range"),
    ],
)
def test_a_remark_is_a_warning_at_the_callers_line(run, column, value, message):
    rows = TEST_ROWS.copy()
    rows.loc[rows.index[0], column] = value
    with pytest.warns(InputMismatchWarning, match=message) as warnings:
        codes = run.encode(rows)
    assert [warning.filename for warning in warnings] == [__file__]
    assert codes.isfinite().all()
    torch.testing.assert_close(codes[1:], run.encode(DATA.test[1:]))


def test_an_empty_row_keeps_its_position_and_has_no_result(run):
    rows = TEST_ROWS.reindex([TEST_ROWS.index[0], -1, TEST_ROWS.index[1]])
    with pytest.warns(InputMismatchWarning, match="no usable cell in 1 row"):
        codes, scores = run.encode(rows), run.score_anomalies(rows)
    assert codes[1].isnan().all() and scores.isnan().tolist() == [False, True, False]
    torch.testing.assert_close(codes[[0, 2]], run.encode(DATA.test[:2]))


@pytest.mark.parametrize(
    ("x", "message"),
    [
        (FRAME.drop(columns="seats"), "lacks 1 column .*'seats'"),
        (FRAME.assign(seats="many"), "only text in 'seats'"),
        (FRAME.iloc[0], r"frame.iloc\[\[index\]\]"),
        ("customers.csv", "Expected a DataFrame.*not this str"),
        ({"seats": 3}, "Expected a DataFrame.*not this dict"),
    ],
)
def test_invalid_input_names_its_cause(run, x, message):
    with pytest.raises(LabError, match=message):
        run.encode(x)


def test_an_array_in_its_original_units_is_recognised():
    array = np.random.default_rng(0).normal([5, 3, 1], [1, 0.5, 2], (100, 3))
    data = load_data(array)
    run = Run(Config(), data)
    with pytest.warns(InputMismatchWarning, match="original units"):
        run.encode(array)
    expected = run.encode(data.train)
    rows = array[data.origin.row_indices[: len(data.train)]]
    torch.testing.assert_close(run.encode(read_inputs(rows, run.schema).x), expected)
    assert run.decode(pd.DataFrame(expected)).equal(run.decode(expected))
