"""Uploads that have equal fingerprints, but different rows, names or label spellings."""

from dataclasses import replace

import pytest

from aecore.data import get_dataset_inputs, read_upload
from aeui.service.datasets import DatasetStore, get_dataset_bytes
from aeui.service.notifications import Notifications
from aeui.service.repository import RunRepository
from tests.support.data_files import (
    GREY_IMAGES,
    VALUES,
    create_png_uploads,
    format_csv,
    upload_file,
)

ROWS = [[*"abc", "label"], *([*row, f"0{index % 2}"] for index, row in enumerate(VALUES))]


def open_store(directory):
    notifications = Notifications()
    repository = RunRepository(directory, notifications)
    store = DatasetStore(repository, 1, int, int, notifications.add_message)
    return store, notifications


def describe_rows(dataset):
    inputs = get_dataset_inputs(dataset)
    return dataset.schema, inputs.x.tolist(), inputs.files, inputs.labels, inputs.splits


@pytest.fixture(params=["tables", "images"])
def uploads(request):
    if request.param == "tables":
        with_unusable_rows = [*ROWS[:4], *[["?", "?", "?", "01"]] * 3, *ROWS[4:]]
        return upload_file(format_csv(with_unusable_rows)), upload_file(format_csv(ROWS))
    files = create_png_uploads(GREY_IMAGES)
    return read_upload(files), read_upload([(f"new-{name}", content) for name, content in files])


def test_each_run_keeps_its_source_and_new_runs_get_the_latest(tmp_path, uploads):
    first, second = uploads
    store, notifications = open_store(tmp_path)
    dataset_id = store.add_dataset(first)
    assert store.add_dataset(second) == dataset_id
    for current_store in (store, open_store(tmp_path)[0]):
        latest = current_store.load_dataset(dataset_id)
        assert describe_rows(latest) == describe_rows(second)
        for upload in uploads:
            loaded = current_store.load_run_dataset(upload.schema)
            assert describe_rows(loaded) == describe_rows(upload)
            assert loaded.train is latest.train
        assert current_store.memory_bytes == get_dataset_bytes(first)
    assert not notifications.list_messages()
    store.add_dataset(first)
    assert describe_rows(store.load_dataset(dataset_id)) == describe_rows(first)
    store.purge_dataset(dataset_id)
    assert not list((tmp_path / "data").iterdir())


def test_run_whose_source_was_never_uploaded_gets_the_latest_with_a_notice(tmp_path, uploads):
    store, notifications = open_store(tmp_path)
    store.add_dataset(uploads[1])
    assert describe_rows(store.load_run_dataset(uploads[0].schema)) == describe_rows(uploads[1])
    [message] = notifications.list_messages()
    assert "rows and names of that upload" in message


def test_run_without_a_source_id_keeps_the_upload_stored_with_it(tmp_path, uploads):
    stored = replace(uploads[0], schema=uploads[0].schema.model_copy(update={"source_id": ""}))
    store, _ = open_store(tmp_path)
    store.add_dataset(stored)
    store.add_dataset(uploads[1])
    store, notifications = open_store(tmp_path)
    assert describe_rows(store.load_run_dataset(stored.schema)) == describe_rows(stored)
    assert not notifications.list_messages()


def test_corrupt_source_file_does_not_lose_the_examples(tmp_path, uploads):
    store, notifications = open_store(tmp_path)
    for upload in uploads:
        dataset_id = store.add_dataset(upload)
    next(tmp_path.glob("data/*.source")).write_bytes(b"corrupt")
    assert describe_rows(store.load_run_dataset(uploads[1].schema)) == describe_rows(uploads[0])
    assert store.get_schema(dataset_id) == uploads[0].schema
    assert len(notifications.list_messages()) == 2
