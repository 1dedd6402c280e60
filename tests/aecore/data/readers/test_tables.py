import codecs

import numpy as np
import pytest
import torch

from aecore import LabError
from aecore.data import get_dataset_inputs, limits, load_data
from tests.support.data_files import (
    HEADER,
    ROWS,
    SPECIES,
    VALUES,
    create_workbook,
    format_csv,
    get_notes,
    upload_file,
)

CLEAN_CSV = format_csv()


def get_original_values(data):
    inputs = get_dataset_inputs(data)
    return data.schema.original_units(inputs.x[inputs.usable]).numpy()


def replace_cell(row_index, column_index, cell):
    rows = [list(cells) for cells in ROWS]
    rows[row_index][column_index] = cell
    return format_csv([HEADER, *rows])


def test_clean_table_is_read_and_described(tmp_path):
    (tmp_path / "iris.csv").write_text(CLEAN_CSV, encoding="utf-8")
    data = load_data(tmp_path / "iris.csv")
    assert (data.schema.name, data.schema.kind) == ("iris.csv", "points")
    assert data.schema.columns == ("length", "width", "weight")
    assert data.schema.classes == tuple(SPECIES)
    assert data.reading.label == "species"
    assert data.test_labels.bincount().tolist() == [2, 2, 2]
    np.testing.assert_allclose(get_original_values(data), VALUES, atol=1e-3)
    for note in ("identifiers: 'id'", "dates: 'date'", "text: 'note'", "Kept 30 of 30 rows"):
        assert note in get_notes(data)
    assert data.schema.fingerprint == upload_file(CLEAN_CSV).schema.fingerprint


def test_standardisation_uses_only_the_training_split():
    data = upload_file(CLEAN_CSV)
    train = VALUES[[split == "train" for split in get_dataset_inputs(data).splits]]
    np.testing.assert_allclose(data.schema.offset, train.mean(0))
    np.testing.assert_allclose(data.schema.scale, train.std(0))


THOUSANDS_ROWS = [HEADER, *([*row[:4], f"{row[4]:,}", *row[5:]] for row in ROWS)]
FORMAT_VARIANTS = {
    "decimal commas": format_csv(delimiter=";").replace(".", ","),
    "thousands points": format_csv(THOUSANDS_ROWS, ";").translate(str.maketrans(".,", ",.")),
    "thousands commas": format_csv([[f'"{cell}"' for cell in row] for row in THOUSANDS_ROWS]),
    "tabs": format_csv(delimiter="\t"),
    "aligned with spaces": format_csv(delimiter="   ").replace("plot ", "").replace(" €", "x"),
    "BOM": CLEAN_CSV.encode("utf-8-sig"),
    "UTF-16": format_csv(delimiter="\t").encode("utf-16"),
    "UTF-16, big-endian": codecs.BOM_UTF16_BE + CLEAN_CSV.encode("utf-16-be"),
    "Windows-1252": CLEAN_CSV.encode("cp1252"),
    "CRLF": format_csv(newline="\r\n"),
    "CR": format_csv(newline="\r"),
    "no final newline": CLEAN_CSV.strip(),
    "title": "Flowers, spring 2024\nRows,30\n\n" + CLEAN_CSV,
    "padded title": "Flowers,,,,,,\n" + CLEAN_CSV,
    "sep line": "sep=;\n" + format_csv(delimiter=";"),
    "units": format_csv([HEADER, ["", "", "cm", "cm", "g", "", ""], *ROWS]),
    "total": format_csv([HEADER, *ROWS, ["Total", "", 150, 2, 270000, "", ""]]),
    "empty rows": format_csv([HEADER, *ROWS[:5], [], [""] * 7, ["  "], *ROWS[5:], [""] * 7]),
    "padding": format_csv(delimiter=" , "),
    "trailing delimiter": format_csv(newline=",\n"),
    "row names from R": format_csv([HEADER[1:], *ROWS]),
    "header as a comment": "# " + CLEAN_CSV,
    "minus signs": CLEAN_CSV.replace(",-", ",−"),
    "upper-case label": replace_cell(1, 6, "SETOSA"),
}


@pytest.mark.parametrize("variant", FORMAT_VARIANTS)
def test_format_variant_gives_the_same_fingerprint(variant):
    expected = upload_file(CLEAN_CSV).schema.fingerprint
    assert upload_file(FORMAT_VARIANTS[variant]).schema.fingerprint == expected


def test_workbook_gives_the_same_fingerprint():
    sheet = [["Flowers"], [], *([None, *row] for row in (HEADER, *ROWS))]
    data = upload_file(create_workbook([["Notes"], ["none"]], sheet), name="t.XLSX")
    assert data.schema.fingerprint == upload_file(CLEAN_CSV).schema.fingerprint
    assert "Sheets left out" in get_notes(data)


@pytest.mark.parametrize("header", [[], [[0, 1, 2, 3]]], ids=["none", "numbered"])
def test_rows_are_preserved_without_a_text_header(header):
    data = upload_file(format_csv([*header, *([*row[2:5], row[6]] for row in ROWS)]))
    np.testing.assert_allclose(get_original_values(data), VALUES, atol=1e-3)
    assert data.schema.classes == tuple(SPECIES)


def test_increasing_wavelengths_are_a_header():
    wavelengths = [400 + index + index * index / 8 for index in range(12)]
    data = upload_file(format_csv([wavelengths, *np.random.default_rng(0).random((15, 12))]))
    assert data.schema.columns == tuple(map(str, wavelengths))
    assert len(data.train) + len(data.test) == 15


def test_label_column_can_be_selected_or_disabled():
    rows = ([*row, index % 2] for index, row in enumerate(ROWS))
    table = format_csv([[*HEADER, "Plot"], *rows])
    assert "Plot" in upload_file(table).schema.columns
    assert {"species", "Plot"} <= set(upload_file(table).reading.label_choices)
    labelled = upload_file(table, " PLOT ")
    assert (labelled.reading.label, labelled.schema.classes) == ("Plot", ("0", "1"))
    assert "Plot" not in labelled.schema.columns
    unlabelled = upload_file(table, "")
    assert (unlabelled.train_labels, unlabelled.reading.label) == (None, None)
    with pytest.raises(LabError, match=r"no label column 'kind'.*'species'"):
        upload_file(table, "kind")


def test_label_column_with_too_many_classes_is_rejected():
    table = format_csv([["a", "b", "c"], *np.random.default_rng(0).random((110, 3))])
    with pytest.raises(LabError, match=r"110 distinct values.*100 classes"):
        upload_file(table, "c")


@pytest.mark.parametrize("cell", ["", "NA", "#DIV/0!", "inf", "about 5"])
def test_missing_cell_is_imputed_with_the_training_mean(cell):
    data = upload_file(replace_cell(0, 2, cell))
    is_train = [split == "train" for split in get_dataset_inputs(data).splits]
    assert get_original_values(data)[0, 0] == pytest.approx(VALUES[1:, 0][is_train[1:]].mean())
    assert "Filled 1 missing cell" in get_notes(data)
    assert ("'about 5'" in get_notes(data)) == (cell == "about 5")


def test_constant_and_sparse_columns_are_excluded():
    rows = ([*row, 0.1, index if index < 3 else ""] for index, row in enumerate(ROWS))
    data = upload_file(format_csv([[*HEADER, "k", "rare"], *rows]))
    assert data.schema.columns == ("length", "width", "weight")
    assert "constant in the training rows: 'k'" in get_notes(data)
    assert "more than half empty: 'rare'" in get_notes(data)


def test_names_are_not_escaped_and_duplicates_get_a_suffix():
    data = upload_file(format_csv([["<b>x</b>", "=1+1", "=1+1"], *VALUES]), name="../../$a$.csv")
    assert data.schema.columns == ("<b>x</b>", "=1+1", "=1+1 (2)")
    assert data.schema.name == "$a$.csv"


def test_ambiguous_decimal_mark_is_resolved_from_context_or_rejected():
    rows = [[f"{index + 1}.234", index * index] for index in range(12)]
    table = [["a", "b"], *rows]
    comma_separated = upload_file(format_csv(table))
    assert get_original_values(comma_separated)[0, 0] == pytest.approx(1.234, abs=1e-4)
    with pytest.raises(LabError, match=r"'a' has 1\.234, which could be 1234"):
        upload_file(format_csv(table, ";"))
    with pytest.raises(LabError, match="'a' has 1,234, which could be 1234"):
        upload_file(format_csv(table, "\t").replace(".", ","))
    resolved = upload_file(format_csv([["a", "b"], *([a, f"{b},5"] for a, b in rows)], ";"))
    assert get_original_values(resolved)[0].tolist() == pytest.approx([1234, 0.5], abs=1e-2)


@pytest.mark.parametrize("variant", ["named", "reversed", "label first", "label last"])
def test_pixel_columns_are_read_as_images(variant):
    digits = load_data("digits")
    pixels, labels = digits.test[::25], digits.test_labels[::25]
    cells = np.column_stack([labels, (pixels * 255).round()]).astype(int).tolist()
    header = ["label", *(f"pixel{index}" for index in range(784))]
    rows = {
        "named": [header, *cells],
        "reversed": [row[::-1] for row in (header, *cells)],
        "label first": cells,
        "label last": [[*row[1:], row[0]] for row in cells],
    }[variant]
    data = upload_file(format_csv(rows))
    assert (data.schema.kind, data.schema.shape) == ("images", (1, 28, 28))
    assert torch.equal(get_dataset_inputs(data).x, pixels)
    assert get_dataset_inputs(data).labels == tuple(map(str, labels.tolist()))


def test_square_column_count_alone_does_not_imply_images():
    assert upload_file(format_csv(np.random.default_rng(0).random((20, 64)))).schema.kind == "table"


INVALID_FILES = {  # by expected message
    "is empty": ("t.csv", ""),
    "is empty.$": ("t.csv", " \n\n"),
    "no data rows": ("t.csv", format_csv([HEADER])),
    "Found 9 usable rows": ("t.csv", format_csv([HEADER, *ROWS[:9]])),
    "truncated: its last line, 31": ("t.csv", CLEAN_CSV[:-30]),
    "Line 5 .* quotation mark": ("t.csv", replace_cell(3, 5, '"open')),
    "Line 5 .* has 8 cells": ("t.csv", replace_cell(3, 2, "5,1")),
    "has no numbers": ("t.txt", "Dear reader,\nthis is a letter.\nGoodbye.\n"),
    "expected at least 2. .*Left out as identifiers: 'id'": (
        "t.csv",
        format_csv([row[:3] for row in (HEADER, *ROWS)]),
    ),
    "is not text": ("t.csv", create_workbook(ROWS)),
    "truncated or corrupt": ("t.xlsx", create_workbook(ROWS)[:900]),
    "Unsupported file type: 't.pkl'": ("t.pkl", "x"),
}


@pytest.mark.parametrize("message", INVALID_FILES)
def test_invalid_file_is_rejected_with_its_cause(message):
    name, content = INVALID_FILES[message]
    with pytest.raises(LabError, match=message):
        upload_file(content, name=name)


def test_outlier_in_the_test_split_is_rejected():
    rows = np.random.default_rng(0).random((30, 4))
    rows[upload_file(format_csv(rows)).origin.row_indices[-1], 2] = 1e10
    with pytest.raises(LabError, match=r"'column 3' contains 1e\+10"):
        upload_file(format_csv(rows))


def test_table_with_only_a_label_column_is_rejected():
    with pytest.raises(LabError, match="no usable columns"):
        upload_file("a\n" + "0\n1\n2\n" * 10, "a")


def test_table_with_mostly_text_in_every_row_is_rejected():
    rows = [
        [row + column if (row + column) % 5 < 2 else "low" for column in range(5)]
        for row in range(40)
    ]
    with pytest.raises(LabError, match="numbers"):
        upload_file(format_csv([list("abcde"), *rows]))


@pytest.mark.parametrize(
    ("limit", "unit"),
    [("MAX_ROWS", "rows"), ("MAX_COLUMNS", "columns"), ("MAX_CELLS", "cells"), ("MAX_BYTES", "MB")],
)
def test_table_limits_are_enforced(monkeypatch, limit, unit):
    monkeypatch.setattr(limits, limit, 20 if unit == "rows" else 5)
    with pytest.raises(LabError, match=f"too large: the limit is .* {unit}"):
        upload_file(CLEAN_CSV)
