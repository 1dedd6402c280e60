import numpy as np
import pytest
import torch

from aecore import LabError
from aecore.data import get_dataset_inputs, limits
from tests.support.data_files import format_csv, get_notes, upload_file
from tests.support.tables import NUMBERS, ROW_COUNT, create_table, get_column, repeat_cells

PLANS = repeat_cells("basic", "team", "business")
INDICES = range(ROW_COUNT)


def test_text_categories_are_one_hot_and_other_columns_stay_single():
    table = create_table(plan=PLANS, paid=repeat_cells("Yes", "no"), seats=repeat_cells(1, 2, 5))
    data = upload_file(table, "")
    [plan] = data.schema.categorical_columns
    assert data.schema.columns[2:] == (
        "plan = basic", "plan = business", "plan = team", "paid", "seats",
    )  # fmt: skip
    assert (data.schema.kind, data.schema.boolean_columns) == ("table", ("paid",))
    expected = torch.eye(3)[[plan.categories.index(name) for name in PLANS]]
    assert torch.equal(get_dataset_inputs(data).x[:, plan.features], expected)
    assert set(data.schema.offset[plan.features]) == {0}
    assert set(data.schema.scale[plan.features]) == {1}
    assert get_column(data, "paid") == pytest.approx(repeat_cells(1, 0), abs=1e-6)


def test_missing_cells_are_one_category_and_none_is_a_category():
    data = upload_file(
        create_table(pain=repeat_cells("none", "Severe", "SEVERE", "", "?", "NA")), ""
    )
    assert data.schema.categorical_columns[0].categories == ("Severe", "none", "(missing)")
    assert get_column(data, "pain = (missing)") == repeat_cells(0, 0, 0, 1, 1, 1)


def test_short_codes_that_differ_in_case_stay_distinct_with_a_note():
    data = upload_file(create_table(genotype=repeat_cells("AA", "Aa", "aa")), "")
    assert data.schema.categorical_columns[0].categories == ("AA", "Aa", "aa")
    assert "kept apart as short category codes: 'AA', 'Aa', 'aa'" in get_notes(data)


def test_missing_markers_are_not_classes():
    data = upload_file(create_table(kind=repeat_cells("+", "-", "NA", "?", "+")), "kind")
    assert data.schema.classes == ("+", "-", "(no label)")


@pytest.mark.parametrize("has_header", [True, False])
def test_table_of_only_categories_is_read(has_header):
    rows = zip(PLANS, repeat_cells("x", "b"), repeat_cells("p", "q", "q", "p"), strict=True)
    data = upload_file(format_csv([*[["plan", "cap", "kind"]] * has_header, *rows]))
    assert (len(data.train) + len(data.test), data.schema.features) == (ROW_COUNT, 5)


def test_text_with_too_many_categories_is_a_feature_only_on_request(monkeypatch):
    monkeypatch.setattr(limits, "MAX_INFERRED_CLASSES", 2)
    table = create_table(plan=PLANS)
    assert upload_file(table, "").schema.columns == ("a", "b")
    assert upload_file(table, "", roles={"plan": "category"}).schema.features == 5
    monkeypatch.setattr(limits, "MAX_VALUES", 4 * ROW_COUNT)
    with pytest.raises(LabError, match=r"too large.*ignore a column such as 'plan'"):
        upload_file(table, "", roles={"plan": "category"})


@pytest.mark.parametrize(("name", "label"), [("species", ""), ("label", "plan")])
def test_text_column_named_like_a_label_is_not_an_input(name, label):
    data = upload_file(create_table(plan=PLANS, **{name: repeat_cells("u", "v")}), label)
    assert not any(column.startswith(name) for column in data.schema.columns)
    assert [attribute.name for attribute in data.origin.attributes] == [name]


def test_requested_roles_override_inference():
    codes = [f"{index:04}" for index in INDICES]
    table = create_table(code=codes, zone=repeat_cells(7, 9), plan=PLANS, fraud=repeat_cells(0, 1))
    roles = {"code": "identifier", "ZONE": "category", "plan": "colour only"}
    data = upload_file(table, roles=roles, ignore="fraud")
    assert data.schema.columns == ("a", "b", "zone = 7", "zone = 9")
    assert (data.origin.identifier_column, data.origin.identifiers) == ("code", tuple(codes))
    [plan] = data.origin.attributes
    assert [plan.categories[int(index)] for index in plan.values] == PLANS
    assert "Left out as requested: 'fraud'" in get_notes(data)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"ignore": ["c"]}, "no column 'c' to ignore. Choose from 'a', 'b', 'plan'"),
        ({"roles": {"plan": "number"}}, "Invalid number column 'plan': it has no numbers"),
        ({"roles": {"plan": "feature"}}, "Invalid roles='feature'"),
        ({"roles": {"plan": "train/test split"}}, "expected both train and test"),
        ({"roles": {"a": "label"}, "label": "plan"}, "Only one column can be the label"),
        ({"header_rows": -1}, "Invalid header_rows=-1"),
        ({"header_rows": 100}, "no data rows"),
        ({"encoding": "rot13"}, "no encoding 'rot13'"),
        ({"holdout_classes": ["gold"]}, "no class 'gold' to hold out. Choose from 'basic'"),
        ({"holdout_classes": PLANS}, "names every class"),
    ],
)
def test_invalid_option_is_rejected_with_its_cause(arguments, message):
    with pytest.raises(LabError, match=message):
        upload_file(create_table(plan=PLANS), **arguments)


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("", [index + index // 3 for index in INDICES]),
        ("state", [f"state {index}" for index in INDICES]),
        ("order_id", [10**18 + index for index in INDICES]),
        (None, np.random.default_rng(0).integers(10**5, 10**6, ROW_COUNT).tolist()),
    ],
)
def test_identifier_names_the_examples_and_is_not_a_feature(name, cells):
    rows = ([cell, *row] for cell, row in zip(cells, NUMBERS, strict=True))
    data = upload_file(format_csv([*([] if name is None else [[name, "a", "b"]]), *rows]))
    assert data.schema.features == 2
    assert get_dataset_inputs(data).identifiers == tuple(map(str, cells))
    assert data.get_example_name(0) == str(cells[data.origin.row_indices[0]])


@pytest.mark.parametrize(
    ("name", "start", "is_feature"),
    [("year", 1950, True), ("Jahr", 1950, True), ("age", 18, True), ("employee", 101, False)],
)
def test_counter_is_a_feature_if_it_measures_time(name, start, is_feature):
    data = upload_file(create_table(**{name: range(start, start + ROW_COUNT)}))
    assert (name in data.schema.columns) == is_feature


def test_class_column_is_found_by_a_word_of_its_name_and_may_have_many_classes():
    assert upload_file(create_table(class_type=repeat_cells(1, 2, 3))).reading.label == "class_type"
    values = np.random.default_rng(0).random((280, 2)).tolist()
    rows = ([*row, index % 70] for index, row in enumerate(values))
    assert len(upload_file(format_csv([["a", "b", "label"], *rows])).schema.classes) == 70


def test_last_column_of_few_integers_is_offered_as_the_label():
    data = upload_file(format_csv(np.random.default_rng(0).integers(1, 5, (ROW_COUNT, 4))))
    assert data.reading.label is None and "column 4" in data.reading.label_choices
    assert "The last column, 'column 4', is a feature" in get_notes(data)


def test_stray_separators_are_not_a_label():
    cells = repeat_cells("", ",", ",,")
    rows = ([*row, cell] for row, cell in zip(NUMBERS, cells, strict=True))
    data = upload_file(format_csv([["a", "b", ",,,"], *rows], ";"))
    assert (data.reading.label, data.schema.columns) == (None, ("a", "b"))


@pytest.mark.parametrize(
    ("name", "train", "test"),
    [("set", "Train", "test"), ("train", "T", "F"), ("is_test", 0, 1), ("x", "train", "val")],
)
def test_given_split_is_used_unless_it_is_discarded(name, train, test):
    table = create_table(**{name: repeat_cells(train, train, test)})
    data = upload_file(table)
    assert list(get_dataset_inputs(data).splits) == repeat_cells("train", "train", "test")
    assert (data.schema.columns, data.reading.label) == (("a", "b"), None)
    expected = upload_file(create_table()).schema.fingerprint
    assert upload_file(table, resplit=True).schema.fingerprint == expected
