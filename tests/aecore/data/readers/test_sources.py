import errno
import os
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest

from aecore import LabError
from aecore.data import limits, load_data, read_upload
from aecore.data.readers.sources import ZIP_ENTRY_SIGNATURE, list_files
from tests.support.data_files import (
    COLOUR_IMAGES,
    encode_image,
    format_csv,
    get_notes,
    get_pixels,
    upload_file,
)

IMAGE_FILES = [
    (f"pets/{'cat' if index < 6 else 'dog'}/{index}.png", encode_image(image))
    for index, image in enumerate(COLOUR_IMAGES)
]
IGNORED_FILES = [
    (name, b"metadata")
    for name in (
        "__MACOSX/pets/cat/._0.png",
        "pets/.DS_Store",
        "pets/dog/Thumbs.db",
        "pets/._1.png",
    )
]


@pytest.fixture
def image_directory(tmp_path):
    directory = tmp_path / "images"
    for name, content in IMAGE_FILES + IGNORED_FILES:
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_bytes(content)
    return directory


def test_directory_zip_and_upload_give_equal_data(image_directory, tmp_path):
    data = load_data(image_directory)
    assert (data.schema.shape, data.schema.classes) == ((3, 6, 10), ("cat", "dog"))
    assert np.array_equal(get_pixels(data), COLOUR_IMAGES)
    assert "Left out" not in get_notes(data)
    archive = shutil.make_archive(str(tmp_path / "pets"), "zip", image_directory)
    for other in (load_data(archive), read_upload((IMAGE_FILES + IGNORED_FILES)[::-1])):
        assert other.schema.fingerprint == data.schema.fingerprint
    assert load_data(archive, label="").train_labels is None


def test_inaccessible_file_is_not_skipped(image_directory):
    (image_directory / "pets/loop.png").symlink_to("loop.png")
    with pytest.raises(LabError, match=f"Could not read 'loop.png': {os.strerror(errno.ELOOP)}"):
        list_files(image_directory)


def test_inaccessible_subdirectory_is_not_skipped(image_directory, monkeypatch):
    scandir = os.scandir

    def deny_dog_directory(path):
        if Path(path).name == "dog":
            raise PermissionError(errno.EACCES, "Permission denied", path)
        return scandir(path)

    with monkeypatch.context() as patch:
        patch.setattr(os, "scandir", deny_dog_directory)
        with pytest.raises(LabError, match="Could not read 'dog': Permission denied"):
            list_files(image_directory)


def test_dangling_links_and_inaccessible_hidden_files_are_skipped(image_directory):
    (image_directory / "dangling.png").symlink_to("missing.png")
    (image_directory / ".loop").symlink_to(".loop")
    assert [file.name for file in list_files(image_directory)] == [name for name, _ in IMAGE_FILES]


def test_unreadable_image_is_not_reported_as_corrupt(image_directory, monkeypatch):
    open_path = Path.open

    def deny_one_image(path, *args, **kwargs):
        if path.name == "3.png":
            raise PermissionError(errno.EACCES, "Permission denied")
        return open_path(path, *args, **kwargs)

    monkeypatch.setattr(Path, "open", deny_one_image)
    notes = get_notes(load_data(image_directory))
    assert "unreadable (no permission, or an I/O error): 'pets/cat/3.png'" in notes


def test_zipped_table_is_read_unless_its_uncompressed_size_exceeds_the_limit(tmp_path):
    path = tmp_path / "t.zip"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("data/t.csv", format_csv())
        archive.writestr("README.txt", "Flowers")
    assert load_data(path).schema.fingerprint == upload_file(format_csv()).schema.fingerprint
    content = bytearray(path.read_bytes())
    size_offset = content.index(ZIP_ENTRY_SIGNATURE) + 24
    content[size_offset : size_offset + 4] = (limits.MAX_UNPACKED_BYTES + 1).to_bytes(4, "little")
    with pytest.raises(LabError, match=r"uncompressed, is too large.*1,000,000,008 bytes"):
        upload_file(bytes(content), name="t.zip")
