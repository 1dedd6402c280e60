import csv
import io

import numpy as np
import pytest
import torch
from PIL import Image

from aecore import LabError
from aecore.data import Schema, get_dataset_inputs, load_data, read_inputs
from aecore.data.inputs import load_inputs
from tests.support.codes import create_identity_csv
from tests.support.data_files import GREY_IMAGES, write_csv

VALUES = np.random.default_rng(0).normal(10, 3, (20, 4)).round(2)


def encode_to_rows(inputs):
    """Return the rows of the codes CSV, for a network whose code is the first two features."""
    content = create_identity_csv(inputs, code_size=2)
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"))))


@pytest.fixture
def data(tmp_path):
    rows = ([*row, "pq"[index % 2]] for index, row in enumerate(VALUES))
    return load_data(write_csv(tmp_path / "train.csv", [[*"abcd", "kind"], *rows]))


def test_columns_are_matched_by_name_and_rows_keep_their_indices(data, tmp_path):
    schema = Schema.model_validate_json(data.schema.model_dump_json())
    a, b, c, d = VALUES[0]
    rows = [
        ["D", "extra", " c", "b", "a", "kind"],
        [d, 1, c, b, a, "p"],
        ["", 2, "?", "", "", "q"],
        [d, 3, c, b, "", "new"],
    ]
    inputs = read_inputs(write_csv(tmp_path / "new.csv", rows), schema)
    assert torch.equal(inputs.x[0], get_dataset_inputs(data).x[0])
    complete, unusable, imputed = encode_to_rows(inputs)
    expected = (VALUES[0] - schema.offset) / schema.scale
    assert list(complete) == ["row", "label", "z1", "z2", "reconstruction_error", "anomaly_score"]
    assert float(complete["z1"]) == pytest.approx(expected[0])
    assert float(complete["reconstruction_error"]) == pytest.approx((expected[2:] ** 2).sum())
    assert list(unusable.values()) == ["2", "q", "", "", "", ""]
    assert (imputed["row"], imputed["label"], imputed["z1"]) == ("3", "new", "0")


def test_columns_without_a_header_are_matched_by_position(data, tmp_path):
    np.save(tmp_path / "one.npy", VALUES[0])
    unlabelled = write_csv(tmp_path / "a.csv", VALUES[:1])
    labelled = write_csv(tmp_path / "b.csv", [[*VALUES[0], "p"]])
    for path in (tmp_path / "one.npy", unlabelled, labelled):
        assert torch.equal(read_inputs(path, data.schema).x, get_dataset_inputs(data).x[:1])


def test_inputs_that_do_not_match_the_schema_are_rejected(data, tmp_path):
    Image.new("L", (12, 12)).save(tmp_path / "a.png")
    incomplete = write_csv(tmp_path / "incomplete.csv", [["a", "b", "d"], [1, 2, 3]])
    for path, schema, message in (
        (incomplete, data.schema, r"lacks 1 column.*: 'c'"),
        (write_csv(tmp_path / "headerless.csv", [[1, 2, 3]]), data.schema, "4 columns in order"),
        (tmp_path / "a.png", data.schema, "trained on a table"),
        (tmp_path / "a.png", load_data("patches").schema, "whitened"),
        (incomplete, load_data("digits").schema, "do not form a square image"),
        (tmp_path / "missing.csv", data.schema, "Could not read 'missing.csv'"),
    ):
        with pytest.raises(LabError, match=message):
            read_inputs(path, schema)


def test_image_schema_accepts_image_files_arrays_and_pixel_tables(tmp_path):
    digits = load_data("digits")
    x = digits.test[:3]
    pixels = (x * 255).round().byte().numpy()
    directory = tmp_path / "images"
    directory.mkdir()
    for index, image in enumerate(pixels):
        Image.fromarray(image.reshape(28, 28)).convert("RGB").save(directory / f"{index}.png")
    np.save(tmp_path / "bytes.npy", pixels.reshape(3, 28, 28))
    np.save(tmp_path / "flat.npy", x.numpy())
    write_csv(tmp_path / "headerless.csv", ([7, *row] for row in pixels))
    for name in ("images", "bytes.npy", "flat.npy", "headerless.csv"):
        assert torch.equal(read_inputs(tmp_path / name, digits.schema).x, x), name
    Image.new("RGB", (300, 200), "red").save(directory / "3.png")
    (directory / "1.png").write_bytes(b"")
    rows = encode_to_rows(read_inputs(directory, digits.schema))
    assert [row["file"] for row in rows] == ["0.png", "1.png", "2.png", "3.png"]
    assert rows[1]["z1"] == ""
    assert float(rows[3]["z1"]) == pytest.approx(0.299, abs=0.004)


@pytest.mark.parametrize("name", ["spiral", "patches"])
def test_standardised_built_in_schema_accepts_original_units(name, tmp_path):
    data = load_data(name)
    header = [data.schema.columns] if data.schema.columns else []
    rows = data.schema.original_units(data.test[:5]).tolist()
    path = write_csv(tmp_path / "a.csv", [*header, *rows])
    assert torch.allclose(read_inputs(path, data.schema).x, data.test[:5], atol=1e-6)


def test_dataset_inputs_are_in_source_order(data):
    rows = encode_to_rows(get_dataset_inputs(data))
    z1 = np.array([float(row["z1"]) for row in rows])
    np.testing.assert_allclose(
        z1 * data.schema.scale[0] + data.schema.offset[0], VALUES[:, 0], 1e-6
    )
    assert "".join(row["label"] for row in rows) == "pq" * 10
    assert [row["split"] for row in rows].count("test") == 4
    spiral_rows = encode_to_rows(get_dataset_inputs(load_data("spiral")))
    assert [row["row"] for row in spiral_rows] == [str(index + 1) for index in range(5000)]


@pytest.mark.parametrize("spellings", [("01", "02"), ("1.0", "2.50"), ("+1", "1e3"), ("01", "")])
def test_labels_are_exported_as_the_source_spells_them(tmp_path, spellings):
    def write_table(name, labels):
        rows = ([*row, label] for row, label in zip(VALUES, labels, strict=True))
        return write_csv(tmp_path / name, [[*"abcd", "label"], *rows])

    expected = spellings * 10
    path = write_table("spelt.csv", expected)
    data = load_data(path, "label")
    assert get_dataset_inputs(data).labels == read_inputs(path, data.schema).labels == expected
    plain_path = write_table("plain.csv", [label and f"{float(label):g}" for label in expected])
    assert data.schema.fingerprint == load_data(plain_path, "label").schema.fingerprint


def test_only_the_training_table_has_splits(data, tmp_path):
    expected = get_dataset_inputs(data).splits
    header, *lines = (tmp_path / "train.csv").read_text().splitlines(keepends=True)
    assert load_inputs(tmp_path / "train.csv", data.schema).splits == expected
    for content, expected_splits in (
        ([header, lines[0], ",,,,p\n", *lines[1:]], (expected[0], "", *expected[1:])),
        ([header.replace("kind", "label"), *lines], expected),
        ([header, *reversed(lines)], ()),
        ([header, *lines[:5]], ()),
    ):
        (tmp_path / "copy.csv").write_text("".join(content))
        assert load_inputs(tmp_path / "copy.csv", data.schema).splits == expected_splits


@pytest.mark.parametrize("label", [None, ""])
def test_training_images_have_splits(tmp_path, label):
    for index, image in enumerate(GREY_IMAGES):
        (tmp_path / "ab"[index % 2]).mkdir(exist_ok=True)
        Image.fromarray(image).save(tmp_path / "ab"[index % 2] / f"{index}.png")
    data = load_data(tmp_path, label)
    assert load_inputs(tmp_path, data.schema).splits == get_dataset_inputs(data).splits


def test_only_the_training_built_in_set_has_splits():
    schema = load_data("digits").schema
    assert load_inputs("digits", schema).splits.count("test") == 1000
    assert load_inputs("fashion", schema).splits == ()


@pytest.mark.parametrize("source", ["~nosuchuser/x", "~no\0user/x"])
def test_unknown_home_directory_is_a_missing_file(data, source):
    with pytest.raises(LabError, match="There is no data set or file"):
        load_data(source)
    with pytest.raises(LabError, match="Could not read"):
        read_inputs("~nosuchuser/x", data.schema)
