import gzip

import numpy as np
import pytest

from aecore import LabError
from aecore.data import get_dataset_inputs, read_inputs, read_upload
from tests.support.data_files import format_csv, get_notes, get_original_values, upload_file

WORDS = ["#", '"', ",", "NA", "nan", "?", "1990", "007", ". . .", "'s", "a,b", "猫"]
WORDS += [f"word{index}" for index in range(7)] + ["total"]
VECTORS = np.random.default_rng(0).normal(size=(20, 6)).round(3)
LINES = [[word, *vector] for word, vector in zip(WORDS, VECTORS.tolist(), strict=True)]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("glove.txt", format_csv(LINES, " ")),
        ("word2vec.txt", format_csv([[20, 6], *LINES], " ", "\r\n")),
        ("fasttext.vec", format_csv([[20, 6], *LINES], " ", " \n")),
        ("fasttext.vec.gz", gzip.compress(format_csv(LINES, "\t").encode())),
    ],
    ids=["GloVe", "word2vec", "fastText", "gzip"],
)
def test_words_are_the_identifiers_of_their_vectors(name, text):
    data = upload_file(text, name=name)
    assert (data.origin.identifiers, data.schema.classes) == (tuple(WORDS), ())
    np.testing.assert_allclose(get_original_values(data), VECTORS, atol=1e-5)


def test_new_word_vectors_are_encoded_with_their_words(tmp_path):
    data = upload_file(format_csv(LINES, " "), name="a.vec")
    (tmp_path / "b.vec").write_text(format_csv(LINES[3:5], " "))
    inputs = read_inputs(tmp_path / "b.vec", data.schema)
    assert inputs.identifiers == ("NA", "nan")
    np.testing.assert_allclose(inputs.x, get_dataset_inputs(data).x[3:5], atol=1e-6)


def test_count_line_of_a_shortened_file_is_reported():
    data = upload_file(format_csv([[2_000_000, 6], *LINES], " "), name="a.vec")
    assert "announces 2,000,000 words" in get_notes(data)


@pytest.mark.parametrize("last_line", [["cut", 0.5], ["bad", 1, 2, "x", 4, 5, 6]])
def test_invalid_line_is_named(last_line):
    with pytest.raises(LabError, match=r"Line 21 of 'a\.vec' is not a word and 6 numbers"):
        upload_file(format_csv([*LINES, last_line], " "), name="a.vec")


def test_text_table_with_a_header_or_a_label_is_not_word_vectors():
    rows = [[f"site{index}", *vector, index % 2] for index, vector in enumerate(VECTORS.tolist())]
    assert upload_file(format_csv(rows, " "), name="a.txt").schema.classes == ("0", "1")
    rows = [["site", *range(2001, 2007)], *(row[:-1] for row in rows)]
    assert upload_file(format_csv(rows, " "), name="a.txt").schema.columns[0] == "2001"


def test_text_table_with_a_late_missing_cell_is_not_word_vectors():
    rows = [[f"site{index}", *VECTORS[index % 20]] for index in range(100)]
    data = upload_file(format_csv([*rows, ["last", "NA", *VECTORS[0, 1:]]], " "), name="a.txt")
    assert "Filled 1 missing cell" in get_notes(data)


def read_pair(metadata_rows):
    files = {"metadata.tsv": metadata_rows, "tensor.tsv": VECTORS.tolist()}
    return read_upload([(name, format_csv(rows, "\t").encode()) for name, rows in files.items()])


@pytest.mark.parametrize("classes", [("A", "B"), ("0", "1")])
def test_projector_metadata_that_repeat_are_labels(classes):
    data = read_pair([[name] for name in classes * 10])
    assert get_dataset_inputs(data).labels == classes * 10
    np.testing.assert_allclose(get_original_values(data), VECTORS, atol=1e-5)


def test_projector_metadata_that_are_distinct_are_identifiers():
    data = read_pair([[word] for word in WORDS])
    assert (data.origin.identifiers, data.schema.classes) == (tuple(WORDS), ())


def test_projector_metadata_are_not_features():
    rows = [[word, 0.5 + index, "xy"[index % 2]] for index, word in enumerate(WORDS)]
    data = read_pair([["token", "frequency", "topic"], *rows])
    assert (data.schema.features, data.schema.classes) == (6, ("x", "y"))
    assert data.origin.identifier_column == "token"
    assert [attribute.name for attribute in data.origin.attributes] == ["frequency"]


def test_projector_metadata_of_another_length_are_rejected():
    with pytest.raises(LabError, match=r"has 18 lines, expected one for each of the 20 vectors"):
        read_pair([["A"]] * 18)
