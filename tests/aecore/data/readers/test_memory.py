from decimal import Decimal
from uuid import UUID

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import torch

from aecore import LabError, load_data
from aecore.data import get_dataset_inputs, limits, read_inputs
from aecore.data.inputs import load_inputs
from tests.support.data_files import (
    GREY_IMAGES,
    HEADER,
    ROWS,
    VALUES,
    format_csv,
    get_notes,
    get_original_values,
    get_pixels,
    upload_file,
)

NAMES = ["NA", "?", "007", *(f"plot {index}" for index in range(27))]


def create_frame(**columns):
    return pd.DataFrame(VALUES, columns=["a", "b", "c"]).assign(**columns)


def test_frame_gives_the_dataset_of_its_csv():
    expected = upload_file(format_csv()).schema.fingerprint
    frame = pd.DataFrame(ROWS, columns=HEADER)
    for source in (frame, frame.convert_dtypes(), pa.table(frame)):
        assert load_data(source).schema.fingerprint == expected


@pytest.mark.parametrize(
    ("index", "expected_names"),
    [
        (pd.Index(NAMES), NAMES),
        (pd.Index(range(0, 60, 2)), [str(number) for number in range(0, 60, 2)]),
        (pd.date_range("2024-01-01", periods=30), [f"2024-01-{day:02}" for day in range(1, 31)]),
        (pd.MultiIndex.from_product([["a"], range(30)]), [f"a {number}" for number in range(30)]),
        (pd.RangeIndex(30), []),
    ],
)
def test_index_names_the_rows(index, expected_names):
    data = load_data(create_frame().set_axis(index))
    assert data.schema.columns == ("a", "b", "c")
    assert list(get_dataset_inputs(data).identifiers) == expected_names


def test_dtypes_decide_the_features():
    frame = create_frame(
        grade=pd.Categorical([1, 2, None] * 10),
        district=["01", "02"] * 15,
        member=pd.array([True, False, None] * 10),
        count=pd.array([5, None, 9] * 10),
        price=[Decimal("1.5"), Decimal("2.5")] * 15,
        mixed=[1.5, "2.5", None] * 10,
        wait=pd.to_timedelta([60, 120] * 15, "s"),
        day=pd.date_range("2024-01-01", periods=30, tz="UTC"),
        blob=[b"\xff"] * 30,
    )
    data = load_data(frame, label="")
    assert [column.name for column in data.schema.categorical_columns] == ["grade", "district"]
    first_row = dict(zip(data.schema.columns, get_original_values(data)[0], strict=True))
    expected = {"member": 1, "count": 5, "price": 1.5, "mixed": 1.5, "wait": 60}
    assert {name: first_row[name] for name in expected} == pytest.approx(expected)
    assert "day" not in first_row
    assert "neither numbers nor text: 'blob'" in get_notes(data)


def test_categorical_column_may_be_the_label():
    assert load_data(create_frame(target=pd.Categorical([1, 2] * 15))).schema.classes == ("1", "2")


@pytest.mark.parametrize("create_id", [int, lambda number: UUID(int=number)])
def test_large_identifiers_are_exact(create_id):
    identifiers = [create_id(2**60 + index * 4096 + 1) for index in range(30)]
    data = load_data(create_frame(user_id=identifiers))
    assert get_dataset_inputs(data).identifiers == tuple(map(str, identifiers))


def test_transposed_frame_is_named_by_its_columns():
    frame = create_frame().set_axis(NAMES)
    data = load_data(frame.T, transpose=True)
    assert data.schema.fingerprint == load_data(frame).schema.fingerprint
    assert data.origin.identifiers == tuple(NAMES)
    for source in (frame, frame.T):
        assert torch.allclose(read_inputs(source, data.schema).x, get_dataset_inputs(data).x)


def test_new_frame_is_matched_by_name_in_original_units():
    frame = create_frame(plan=["basic", "basic", "pro"] * 10).set_axis(NAMES)
    data = load_data(frame, label="")
    expected = get_dataset_inputs(data)
    inputs = read_inputs(frame.iloc[2:3, ::-1], data.schema)
    assert torch.allclose(inputs.x, expected.x[2:3])
    assert inputs.identifiers == ("007",)
    assert load_inputs(frame, data.schema).splits == expected.splits


@pytest.mark.parametrize(
    "source",
    [VALUES, torch.tensor(VALUES, requires_grad=True), VALUES.astype(object), pd.DataFrame(VALUES)],
)
def test_rows_are_read_from_an_array_or_a_tensor(source):
    data = load_data(source)
    assert data.schema.columns == ("column 1", "column 2", "column 3")
    np.testing.assert_allclose(get_original_values(data), VALUES, atol=1e-2)
    assert load_data(source.T, transpose=True).schema.fingerprint == data.schema.fingerprint


def test_masked_values_are_missing():
    assert "Filled 1 missing" in get_notes(load_data(np.ma.masked_equal(VALUES, VALUES[0, 2])))


def test_images_are_read_from_a_tensor():
    data = load_data(torch.tensor(GREY_IMAGES / 255, dtype=torch.bfloat16)[:, None])
    assert np.abs(get_pixels(data)[..., 0] - GREY_IMAGES).max() <= 1


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        (VALUES.tolist(), {}, "type list: expected .* a DataFrame"),
        (None, {}, "type NoneType"),
        (pd.Series(range(30)), {}, "type Series"),
        (pd.DataFrame(), {}, "no cells"),
        (torch.zeros(30, 3, device="meta"), {}, "no values"),
        (torch.zeros(30), {}, r"The tensor has the shape \(30\)"),
        (torch.zeros(30, 3, dtype=torch.complex64), {}, "real numbers"),
        (torch.zeros(1).expand(limits.MAX_VALUES, 2), {}, "too large"),
        (create_frame(), {"header_rows": 1}, "header_rows does not apply to the DataFrame"),
        (GREY_IMAGES, {"ignore": "a"}, "ignore does not apply to images"),
    ],
)
def test_invalid_source_is_rejected_with_its_cause(source, options, message):
    with pytest.raises(LabError, match=message):
        load_data(source, **options)
