import gzip

import numpy as np
import pytest

from aecore import LabError
from aecore.data import get_dataset_inputs, limits, read_upload
from tests.support.data_files import (
    HEADER,
    ROWS,
    VALUES,
    format_csv,
    get_notes,
    get_original_values,
    upload_file,
)

COMPRESSED_CSV = gzip.compress(format_csv().encode())


def test_compressed_table_gives_the_dataset_of_the_plain_one():
    data = upload_file(COMPRESSED_CSV, name="t.CSV.GZ")
    assert data.schema.fingerprint == upload_file(format_csv()).schema.fingerprint


@pytest.mark.parametrize("content", [COMPRESSED_CSV[:-30], format_csv()], ids=["cut", "plain"])
def test_invalid_gzip_file_is_rejected(content):
    with pytest.raises(LabError, match="corrupt, or is not a gzip file"):
        upload_file(content, name="t.csv.gz")


def test_size_limit_applies_to_the_uncompressed_table(monkeypatch):
    monkeypatch.setattr(limits, "MAX_BYTES", 1000)
    with pytest.raises(LabError, match="uncompressed, is too large"):
        upload_file(gzip.compress(b"0" * 1001), name="t.csv.gz")


def test_plain_table_is_preferred_to_a_copy_and_a_compressed_one_to_a_readme():
    compressed, readme = ("t.csv.gz", COMPRESSED_CSV), ("README.txt", b"Flowers")
    assert "file: 'README.txt'" in get_notes(read_upload([compressed, readme]))
    assert "file: 't.csv.gz'" in get_notes(
        read_upload([compressed, ("t.csv", format_csv().encode())])
    )


def read_split(train_rows, test_rows):
    files = {"test.csv": test_rows, "train.csv": train_rows}
    return read_upload([(name, format_csv(rows).encode()) for name, rows in files.items()])


def test_train_and_test_tables_keep_their_split():
    data = read_split([HEADER, *ROWS[:18]], [row[::-1] for row in (HEADER, *ROWS[18:])])
    assert get_dataset_inputs(data).splits == ("train",) * 18 + ("test",) * 12
    np.testing.assert_allclose(get_original_values(data), VALUES, atol=1e-2)


def test_test_table_may_lack_one_column_only():
    data = read_split([HEADER, *ROWS[:18]], [row[:-1] for row in (HEADER, *ROWS[18:])])
    assert get_dataset_inputs(data).labels[17:19] == ("virginica", "")
    with pytest.raises(LabError, match="differ in the columns 'note', 'species'"):
        read_split([HEADER, *ROWS[:18]], [row[:-2] for row in (HEADER, *ROWS[18:])])
