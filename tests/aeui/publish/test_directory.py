import pytest

from aecore import LabError
from aeui.publish import directory
from aeui.publish.directory import MANIFEST_FILENAME, write_site

FIRST_SITE = {"index.html": b"first", "data/1/lesson.js": b"1", "data/2/lesson.js": b"2"}
SECOND_SITE = {"data/2/lesson.js": b"two", "data/3/lesson.js": b"3", "index.html": b"second"}


def read_files(root):
    paths = (path for path in root.rglob("*") if path.is_file() and path.name != MANIFEST_FILENAME)
    return {path.relative_to(root).as_posix(): path.read_bytes() for path in paths}


def test_publication_replaces_the_previous_one(tmp_path):
    write_site(tmp_path, FIRST_SITE)
    (tmp_path / ".DS_Store").write_bytes(b"view")
    for site in (SECOND_SITE, FIRST_SITE):
        write_site(tmp_path, site)
        assert read_files(tmp_path) == site | {".DS_Store": b"view"}


@pytest.mark.parametrize("name", ["notes.txt", "data/1/notes.txt", ".git/HEAD", "index.html"])
def test_added_or_edited_file_prevents_any_write(tmp_path, name):
    write_site(tmp_path, FIRST_SITE)
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_bytes(b"mine")
    with pytest.raises(LabError, match=f"it contains {name.removesuffix('/HEAD')}"):
        write_site(tmp_path, SECOND_SITE)
    assert read_files(tmp_path) == FIRST_SITE | {name: b"mine"}


def test_interrupted_publication_can_be_repeated(tmp_path, monkeypatch):
    write_site(tmp_path, FIRST_SITE)
    write_atomically = directory.write_atomically

    def write_until_index(path, content, **options):
        if path.name == "index.html":
            raise KeyboardInterrupt
        write_atomically(path, content, **options)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(directory, "write_atomically", write_until_index)
        write_site(tmp_path, SECOND_SITE)
    write_site(tmp_path, SECOND_SITE)
    assert read_files(tmp_path) == SECOND_SITE
