import numpy as np
import pytest
import torch

from aecore import LabError
from aecore.data import get_dataset_inputs, load_data, read_inputs
from tests.support.data_files import format_csv, get_notes, upload_file, write_csv

ROW_COUNT = 20
VALUES = np.random.default_rng(0).normal(0, 1, (ROW_COUNT, 12)).round(2)
NAMED_ROWS = [[f"r{index}", *row[:4]] for index, row in enumerate(VALUES)]
NUMBERED_ROWS = [[index, *row[:4]] for index, row in enumerate(VALUES)]
FLAGGED_ROWS = [
    [cell for value in row[:4] for cell in (int(100 * value), "hi" if value > 0 else "lo")]
    for row in VALUES
]
NUMERIC_HEADERS = {  # the header rows, the data rows, and the name of the first feature
    "falling axis": ([[9.5 - index / 4 for index in range(12)]], VALUES.tolist(), "9.5"),
    "short axis": ([[400, 410, 420, 430]], VALUES[:, :4].tolist(), "400"),
    "years": ([["region", 1990, 2000, 2005, 2010]], NAMED_ROWS, "1990"),
    "years and units": (
        [["region", 1990, 2000, 2005, 2010], ["", *["kg"] * 4]],
        NAMED_ROWS,
        "1990",
    ),
    "above exponents": (
        [[400, 410, 420, 430]],
        [
            [f"{value:E}".replace("-", "−", value < 0) for value in row[:4]]
            for row in VALUES.tolist()
        ],
        "400",
    ),
    "sample numbers": ([[1, "flag", 2, "flag", 7, "flag", 4, "flag"]], FLAGGED_ROWS, "1"),
    "three rows": (
        [["block", 1, 1, 2, 2], ["unit", 1, 2, 1, 2], ["side", *"lrlr"]],
        NUMBERED_ROWS,
        "1 1 l",
    ),
}


@pytest.mark.parametrize("variant", NUMERIC_HEADERS)
def test_header_with_numbers_is_not_an_example(tmp_path, variant):
    header, rows, first_name = NUMERIC_HEADERS[variant]
    path = write_csv(tmp_path / "t.csv", [*header, *rows])
    data = load_data(path)
    assert (len(data.train) + len(data.test), data.schema.columns[0]) == (ROW_COUNT, first_name)
    assert load_data(path, header_rows=len(header)).schema.fingerprint == data.schema.fingerprint
    one_row = read_inputs(write_csv(tmp_path / "new.csv", [*header, rows[0]]), data.schema)
    assert torch.equal(one_row.x, get_dataset_inputs(data).x[:1])


def test_ambiguous_first_row_is_rejected_until_header_rows_is_set():
    table = format_csv([[70, 40, 90], *VALUES[:, :3]])
    with pytest.raises(LabError, match=r"Line 1 .*'70, 40, 90'.*header_rows to 1 .* or to 0"):
        upload_file(table)
    assert upload_file(table, header_rows=1).schema.columns == ("70", "40", "90")
    assert upload_file(table, header_rows=0).origin.row_count == ROW_COUNT + 1


@pytest.mark.parametrize("header", [[], [["name", *"abcd"]]])
def test_header_rows_counts_titles_but_not_blank_lines(header):
    titled = format_csv([["Survey"], [], *header, *NAMED_ROWS])
    expected = upload_file(format_csv([*header, *NAMED_ROWS])).schema.fingerprint
    assert upload_file(titled, header_rows=1 + len(header)).schema.fingerprint == expected


def test_first_row_without_numbers_keeps_its_index():
    data = upload_file(format_csv([["name", *"abcd"], ["r99", *["n.d."] * 4], *NAMED_ROWS]))
    inputs = get_dataset_inputs(data)
    assert (inputs.identifiers[:2], inputs.usable[:2].tolist()) == (("r99", "r0"), [False, True])


@pytest.mark.parametrize("corner", [[""], ["gene"], []])
def test_transposed_table_equals_the_upright_one(tmp_path, corner):
    header, *rows = zip(["", *"abcd"], *NAMED_ROWS, strict=True)
    path = write_csv(tmp_path / "t.csv", [["Counts"], [*corner, *header[1:]], *rows])
    data = load_data(path, transpose=True)
    expected = upload_file(format_csv([["name", *"abcd"], *NAMED_ROWS]))
    assert data.schema.fingerprint == expected.schema.fingerprint
    assert data.origin.identifiers == expected.origin.identifiers
    assert torch.equal(read_inputs(path, data.schema).x, get_dataset_inputs(data).x)


def test_spaces_and_tabs_both_separate_aligned_columns():
    names = ["van"] * 70 + ["long van mark two"] * 2
    lines = (f'{index % 7}.5  {index % 5}.25\t"{name}"\n' for index, name in enumerate(names))
    data = upload_file("".join(lines), name="t.data")
    assert (data.origin.row_count, data.schema.classes) == (72, ("long van mark two", "van"))


@pytest.mark.parametrize(
    ("encoding", "names"), [("cp1250", ("výška", "šířka")), ("windows-1251", ("рост", "вес"))]
)
def test_encoding_is_shown_and_can_be_set(encoding, names):
    content = format_csv([names, *VALUES[:, :2]]).encode(encoding)
    assert "as cp1252 text" in get_notes(upload_file(content))
    assert upload_file(content, encoding=encoding).schema.columns == names
    with pytest.raises(LabError, match="not text in utf-8"):
        upload_file(content, encoding="utf-8")
