import io

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from aecore import LabError, load_data
from aecore.data import limits
from tests.support.data_files import (
    HEADER,
    ROWS,
    VALUES,
    format_csv,
    get_notes,
    get_original_values,
    upload_file,
)

FRAME = pd.DataFrame(ROWS, columns=HEADER)


def create_parquet(columns, **options):
    output = io.BytesIO()
    pq.write_table(pa.table(columns), output, **options)
    return output.getvalue()


def test_parquet_gives_the_dataset_of_its_csv():
    data = upload_file(create_parquet(FRAME, row_group_size=7), name="t.parquet")
    assert data.schema.fingerprint == upload_file(format_csv()).schema.fingerprint


def test_index_and_categories_of_a_saved_frame_are_kept():
    frame = FRAME.set_index("note").assign(grade=pd.Categorical([1, 2, None] * 10))
    data, expected = upload_file(frame.to_parquet(), name="t.parquet"), load_data(frame)
    assert data.schema.fingerprint == expected.schema.fingerprint
    assert data.schema.categorical_columns[0].name == "grade"
    assert data.origin.identifiers == tuple(frame.index)


def test_list_of_numbers_gives_a_column_for_each_component():
    columns = {"embedding": VALUES.tolist(), "tags": [["a"]] * 30, "ragged": [[1], [1, 2]] * 15}
    data = upload_file(create_parquet(columns), name="t.parquet")
    assert data.schema.columns == ("embedding 1", "embedding 2", "embedding 3")
    np.testing.assert_allclose(get_original_values(data), VALUES, atol=1e-2)
    assert "'tags" in get_notes(data) and "'ragged'" in get_notes(data)


@pytest.mark.parametrize(
    ("limit", "value", "columns"),
    [
        ("MAX_ROWS", 999, {"a": [0] * 1000}),
        ("MAX_CELLS", 999, {"a": [[0] * 1000]}),
        ("MAX_UNPACKED_BYTES", 99_999, {"a": ["x" * 100] * 1000}),  # stored once
        ("MAX_UNPACKED_BYTES", 99_999, {"a": ["x" * 100_000]}),
    ],
)
def test_limits_apply_to_the_uncompressed_contents(monkeypatch, limit, value, columns):
    content = create_parquet(columns, compression="zstd")
    assert len(content) < 2000
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(LabError, match="too large"):
        upload_file(content, name="t.parquet")


@pytest.mark.parametrize("content", [create_parquet(FRAME)[:-20], format_csv()], ids=["cut", "CSV"])
def test_invalid_file_is_rejected(content):
    with pytest.raises(LabError, match="corrupt, or is not a Parquet file"):
        upload_file(content, name="t.parquet")
