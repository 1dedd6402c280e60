import numpy as np
import pytest

from aecore.data import ReadOptions, get_dataset_inputs, read_inputs, read_upload
from tests.support.data_files import (
    COLOUR_IMAGES,
    GREY_IMAGES,
    create_unflagged_zip,
    encode_image,
    get_notes,
)

PNG_FILES = [encode_image(image) for image in GREY_IMAGES]


def create_tree(*directories):
    """Return six images in each directory."""
    return [
        (f"{directory}/{index}.png".lstrip("/"), PNG_FILES[index])
        for directory in directories
        for index in range(6)
    ]


def get_splits_by_directory(data):
    inputs = get_dataset_inputs(data)
    return {
        (name.split("/")[0], split) for name, split in zip(inputs.files, inputs.splits, strict=True)
    }


@pytest.mark.parametrize(
    "directories",
    [
        ("cat/day1", "cat/day2", "dog/day1", "dog/day2"),
        ("pets/cat/anna", "pets/cat/ben", "pets/dog/anna"),
        ("cat/2024-01-05", "dog/2024-01-06"),
        ("day1/cat", "day1/dog", "day2/cat"),
        ("2024-01-05/cat", "2024-01-06/dog"),
        ("cat", "dog/indoors", "dog/outdoors"),
        ("seg_train/seg_train/cat", "seg_train/seg_train/dog", "seg_test/seg_test/cat"),
        ("cat/train", "cat/test", "dog/train"),
    ],
)
def test_classes_come_from_the_outermost_level_that_is_not_a_batch_or_a_split(directories):
    assert read_upload(create_tree(*directories)).schema.classes == ("cat", "dog")


def test_another_level_is_reported_and_can_be_the_label(tmp_path):
    files = create_tree("cat/day1", "cat/day2", "dog/day1")
    assert "'folder level 2' would give 'day1', 'day2'" in get_notes(read_upload(files))
    data = read_upload(files, ReadOptions(label="folder level 2"))
    assert data.schema.classes == ("day1", "day2")
    (tmp_path / "bird/day2").mkdir(parents=True)
    (tmp_path / "bird/day2/0.png").write_bytes(PNG_FILES[0])
    assert read_inputs(tmp_path, data.schema).labels == ("day2",)


@pytest.mark.parametrize("root", ["", "pets/"])
def test_cover_image_is_neither_a_class_nor_an_example(root):
    files, cover = create_tree(f"{root}cat", f"{root}dog"), encode_image(COLOUR_IMAGES[0])
    data = read_upload([*files, (f"{root}cover.png", cover)])
    assert data.schema.fingerprint == read_upload(files).schema.fingerprint
    assert f"outside the class directories: '{root}cover.png'" in get_notes(data)


def test_cover_image_beside_the_only_directory_gives_no_labels():
    files = [(f"all/{index}.png", content) for index, content in enumerate(PNG_FILES)]
    assert read_upload([*files, ("cover.png", PNG_FILES[0])]).schema.classes == ()


def test_many_images_outside_the_classes_are_unlabelled_examples():
    assert read_upload(create_tree("cat", "dog", "")).schema.classes == ("cat", "dog", "(no label)")


@pytest.mark.parametrize(
    "expected",
    [
        {("train", "train"), ("test", "test")},
        {("Training", "train"), ("val", "test")},
        {("train", "train"), ("valid", "train"), ("test_set", "test")},
    ],
)
def test_given_split_is_used(expected):
    files = create_tree(*(f"{name}/{label}" for name, _ in expected for label in ("car", "train")))
    data = read_upload(files)
    assert get_splits_by_directory(data) == expected
    assert data.schema.classes == ("car", "train")
    assert len(read_upload(files, ReadOptions(resplit=True)).test) == len(files) // 5


def test_split_directories_are_not_classes():
    data = read_upload(create_tree("train", "test", "train/more"))
    assert not {"train", "test"} & set(data.schema.classes)
    assert len(data.test) == 6


def test_class_named_train_is_not_a_split():
    data = read_upload(create_tree("plane", "train"))
    assert (data.schema.classes, len(data.test)) == (("plane", "train"), 2)


def test_incomplete_split_is_reported_and_not_used():
    data = read_upload(create_tree("train/cat", "test/dog", "extra/cat"))
    assert "it does not cover 'extra'" in get_notes(data)
    assert np.array_equal(data.test_labels.bincount(), [2, 1])


@pytest.mark.parametrize(
    ("classes", "stored_encoding", "encoding"),
    [
        (("żółw", "猫"), "utf-8", None),
        (("bär", "möwe"), "cp437", None),
        (("кошка", "собака"), "cp866", "cp866"),
    ],
)
def test_names_in_a_zip_without_the_utf8_flag_are_decoded(classes, stored_encoding, encoding):
    archive = create_unflagged_zip(create_tree(*classes), stored_encoding)
    data = read_upload([("pets.zip", archive)], ReadOptions(encoding=encoding))
    assert data.schema.classes == classes
