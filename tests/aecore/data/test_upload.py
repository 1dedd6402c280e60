from concurrent.futures import ThreadPoolExecutor

import pytest

from aecore import LabError
from aecore.data import ReadOptions, read_upload, upload
from aecore.data.upload import Upload
from tests.support.data_files import (
    GREY_IMAGES,
    HEADER,
    ROWS,
    create_npz,
    create_png_uploads,
    create_stroke_images,
    format_csv,
)
from tests.support.tables import NUMBERS

TABLE_FILES = [("t.csv", format_csv().encode())]


@pytest.fixture
def parse_calls(monkeypatch):
    calls, parse_files = [], upload.parse_files
    monkeypatch.setattr(upload, "parse_files", lambda *args: calls.append(1) or parse_files(*args))
    return calls


@pytest.mark.parametrize(
    ("files", "changes", "expected_parse_count"),
    [
        (TABLE_FILES, [{"label": ""}, {"roles": [("width", "ignore")]}, {"resplit": True}], 1),
        (TABLE_FILES, [{"holdout_classes": ["setosa"]}, {"encoding": "cp1250"}], 2),
        (create_png_uploads(create_stroke_images(0)), [{"background": "grey"}], 2),
        (
            [("a.npz", create_npz(x=GREY_IMAGES, y=[0, 1] * 6))],
            [{"holdout_classes": ["1"]}, {"label": ""}],
            2,
        ),
    ],
)
def test_files_are_parsed_again_only_for_an_option_that_changes_them(
    parse_calls, files, changes, expected_parse_count
):
    source = Upload(files)
    for options in map(ReadOptions.model_validate, [{}, {}, *changes]):
        assert source.read_dataset(options).schema == read_upload(files, options).schema
    assert len(parse_calls) == expected_parse_count


def test_invalid_table_is_parsed_once_and_shows_its_rows(parse_calls):
    source = Upload([("t.csv", format_csv([HEADER, *ROWS, [1] * 9]).encode())])
    for stage in (source.parse_contents, source.read_dataset):
        with pytest.raises(LabError, match="has 9 cells"):
            stage(ReadOptions())
    assert len(parse_calls) == 1
    assert source.read_leading_rows(ReadOptions(), 2) == [HEADER, list(map(str, ROWS[0]))]


def test_ambiguous_header_is_refused_until_it_is_set():
    source = Upload([("t.csv", format_csv([[70, 40], *NUMBERS]).encode())])
    with pytest.raises(LabError, match="header_rows"):
        source.read_dataset(ReadOptions())
    assert source.read_leading_rows(ReadOptions(), 1) == [["70", "40"]]
    assert source.read_dataset(ReadOptions(header_rows=1)).schema.columns == ("70", "40")


def test_small_table_is_read_while_a_large_upload_holds_the_lock():
    with ThreadPoolExecutor(1) as executor, upload.read_lock:
        future = executor.submit(Upload(TABLE_FILES).read_dataset, ReadOptions())
        assert future.result(timeout=60).schema.name == "t.csv"
