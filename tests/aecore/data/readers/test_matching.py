import pytest
import torch

from aecore.data import Schema, get_dataset_inputs, read_inputs
from tests.support.data_files import upload_file, write_csv
from tests.support.tables import NUMBERS, create_table, repeat_cells

HEADER = ["name", "a", "b", "plan", "paid", "depth", "leak"]


@pytest.fixture(scope="module")
def data():
    table = create_table(
        name=[f"n{index}" for index in range(len(NUMBERS))],
        plan=repeat_cells("basic", "teams", "teams"),
        paid=repeat_cells("true", "false"),
        depth=repeat_cells(-999, 1.5, 2.5, 4),
        leak=repeat_cells(0),
    )
    return upload_file(table, "")


def read_rows(data, directory, *rows):
    schema = Schema.model_validate_json(data.schema.model_dump_json())
    return read_inputs(write_csv(directory / "new.csv", [HEADER, *rows]), schema)


def test_single_row_is_interpreted_like_the_training_rows(data, tmp_path):
    inputs = read_rows(data, tmp_path, ["x", *NUMBERS[0], "BASIC", "Y", -999, "0.0"])
    assert torch.allclose(inputs.x, get_dataset_inputs(data).x[:1], atol=1e-6)
    assert (inputs.identifier_column, inputs.identifiers) == ("name", ("x",))
    assert inputs.remarks == ("Filled 1 missing cell with the training mean.",)


def test_new_category_is_all_zeros_and_a_missing_one_is_the_most_frequent(data, tmp_path):
    inputs = read_rows(data, tmp_path, *(["x", 1, 2, plan, "no", 2, 0] for plan in ("gold", "?")))
    assert inputs.x[:, data.schema.categorical_columns[0].features].tolist() == [[0, 0], [0, 1]]
    remark, fill_remark = inputs.remarks
    assert fill_remark == "Filled 1 missing cell with the most frequent training category."
    assert "'plan' has a new category in 1 row: 'gold'" in remark


def test_change_in_a_constant_column_gets_a_remark(data, tmp_path):
    inputs = read_rows(data, tmp_path, *(["x", 1, 2, "basic", "no", 2, leak] for leak in (0, 900)))
    [remark] = inputs.remarks
    assert "'leak' is '900' in 1 row, where training saw only '0'" in remark
