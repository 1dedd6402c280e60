import numpy as np
import pytest

from aecore.data import get_dataset_inputs
from tests.support.data_files import create_workbook, get_notes, upload_file
from tests.support.tables import NUMBERS, create_table, get_column

VALUES = [round(0.7 + 1.3 * index, 1) for index in range(len(NUMBERS))]


def test_percentages_equal_those_of_a_workbook():
    text = upload_file(create_table(c=[f"{value}%" for value in VALUES]))
    rows = ([*row, float(f"{value}e-2")] for row, value in zip(NUMBERS, VALUES, strict=True))
    workbook = upload_file(create_workbook([["a", "b", "c"], *rows]), name="t.xlsx")
    assert text.schema.fingerprint == workbook.schema.fingerprint
    assert "50% is 0.5" in get_notes(text)


@pytest.mark.parametrize("unit", [" mm", "kg", " m²", " °C", " km/h"])
def test_one_unit_is_removed(unit):
    data = upload_file(create_table(c=[f"{value}{unit}" for value in VALUES]))
    assert get_column(data, "c") == pytest.approx(VALUES, abs=1e-5)
    assert f"has the unit '{unit.strip()}'" in get_notes(data)


def test_mixed_units_are_not_compared():
    cells = [f"{value} {'kg' if index % 2 else 'g'}" for index, value in enumerate(VALUES)]
    assert upload_file(create_table(c=cells)).schema.columns == ("a", "b")


@pytest.mark.parametrize(("cell", "expected"), [("<0.01", 0.01), ("> 50", 50), ("≤0.5", 0.5)])
def test_bound_is_read_as_its_number(cell, expected):
    data = upload_file(create_table(c=[cell] * 10 + VALUES[10:]))
    assert get_column(data, "c")[:10] == pytest.approx([expected] * 10, abs=1e-5)
    assert f"10 bounds, such as '{cell}'" in get_notes(data)


@pytest.mark.parametrize("cell", ["13²", "-999", "-9999.9", "9999", "1e+20", "-1e+20"])
def test_marker_or_superscript_is_missing(cell):
    data = upload_file(create_table(c=[cell, *VALUES[1:]]))
    is_train = np.array(get_dataset_inputs(data).splits[1:]) == "train"
    assert get_column(data, "c")[0] == pytest.approx(np.mean(VALUES[1:], where=is_train))
    assert cell in get_notes(data)


@pytest.mark.parametrize(
    ("cells", "missing_values"),
    [
        ([999, *(20 * value for value in VALUES[1:])], None),
        ([-999, *(-20 * value for value in VALUES[1:])], None),
        ([1e24 * value for value in VALUES], None),
        ([-999, *VALUES[1:]], ()),
    ],
)
def test_plausible_or_requested_value_is_not_a_marker(cells, missing_values):
    data = upload_file(create_table(c=cells), missing_values=missing_values)
    assert get_column(data, "c")[0] == pytest.approx(cells[0], rel=1e-4)


def test_requested_marker_is_missing():
    data = upload_file(create_table(c=[-1, *VALUES[1:]]), missing_values=[-1])
    assert (
        data.schema.fingerprint == upload_file(create_table(c=["", *VALUES[1:]])).schema.fingerprint
    )
