import errno
import os
import stat
from pathlib import Path
from unittest.mock import Mock

import pytest

from aecore.errors import FileWriteError
from aecore.paths import (
    create_home_directory,
    find_assets_directory,
    get_file_status,
    remove_incomplete_writes,
    write_atomically,
)


def test_get_file_status_distinguishes_a_missing_path_from_an_invalid_one(tmp_path):
    assert get_file_status(tmp_path) is not None
    assert get_file_status(tmp_path / "missing") is None
    with pytest.raises(OSError):
        get_file_status(tmp_path / ("x" * 5000))


def test_assets_are_in_the_package_only_if_they_are_bundled(tmp_path):
    package_directory = tmp_path / "aecore"
    assert find_assets_directory(package_directory) == tmp_path / "assets"
    (package_directory / "bundled").mkdir(parents=True)
    assert find_assets_directory(package_directory) == package_directory / "bundled"
    with pytest.raises(OSError):
        find_assets_directory(tmp_path / ("x" * 5000))


@pytest.fixture
def set_umask():
    if os.name != "posix":
        pytest.skip("Needs POSIX modes.")
    previous_umask = os.umask(0o022)
    yield os.umask
    os.umask(previous_umask)


def get_mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize(
    ("umask", "is_private", "file_mode", "directory_mode"),
    [(0o022, False, 0o644, 0o755), (0o007, False, 0o660, 0o770), (0o022, True, 0o600, 0o700)],
)
def test_new_file_follows_the_umask_unless_private(
    tmp_path, set_umask, umask, is_private, file_mode, directory_mode
):
    set_umask(umask)
    write_atomically(path := tmp_path / "a" / "b" / "file", b"new", is_private=is_private)
    assert get_mode(path) == file_mode
    assert [get_mode(parent) for parent in path.parents[:2]] == [directory_mode] * 2


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o666, 0o400], ids=oct)
def test_rewrite_keeps_the_mode_the_owner_and_the_symlink(tmp_path, set_umask, mode):
    target_path, link_path = tmp_path / "elsewhere" / "target", tmp_path / "link"
    link_path.symlink_to("elsewhere/target")
    write_atomically(link_path, b"old")  # through a dangling link
    owner = (65534, 65534) if os.geteuid() == 0 else (os.geteuid(), os.getegid())
    os.chown(target_path, *owner)
    target_path.chmod(mode)
    write_atomically(link_path, b"new")
    assert link_path.is_symlink() and target_path.read_bytes() == b"new"
    status = target_path.stat()
    assert (get_mode(target_path), status.st_uid, status.st_gid) == (mode, *owner)


def test_rewrite_grants_nothing_to_a_different_group(tmp_path, set_umask, monkeypatch):
    (path := tmp_path / "file").touch(0o640)
    monkeypatch.setattr(os, "fchown", Mock(side_effect=PermissionError))
    write_atomically(path, b"new")
    assert get_mode(path) == 0o600


def test_pipe_is_written_to_and_not_replaced(tmp_path, set_umask):
    os.mkfifo(path := tmp_path / "pipe")
    with os.fdopen(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        write_atomically(path, b"new")
        assert reader.read() == b"new" and path.is_fifo()


def test_temporary_file_is_a_sibling_and_is_removed_after_a_failure(tmp_path, monkeypatch):
    """On Windows, a file keeps the ACL of the directory in which it was created."""
    (path := tmp_path / "file").write_bytes(b"old")
    source_paths = []

    def fail_to_replace(source_path, target_path):
        source_paths.append(source_path)
        raise OSError(errno.EIO, "I/O error")

    monkeypatch.setattr(Path, "replace", fail_to_replace)
    with pytest.raises(FileWriteError):
        write_atomically(path, b"new")
    assert {source_path.parent for source_path in source_paths} == {tmp_path}
    assert list(tmp_path.iterdir()) == [path] and path.read_bytes() == b"old"


def test_incomplete_files_and_directories_are_removed(tmp_path):
    for name in ("runs/.writing-a", "runs/.writing-b/content", "runs/complete"):
        write_atomically(tmp_path / name, b"")
    remove_incomplete_writes(tmp_path)
    assert [path.name for path in (tmp_path / "runs").iterdir()] == ["complete"]


def test_new_home_is_private(tmp_path, set_umask, monkeypatch):
    monkeypatch.setenv("AELAB_HOME", str(tmp_path / "a" / "home"))
    assert get_mode(create_home_directory()) == 0o700


@pytest.mark.parametrize(("home_mode", "expected_mode"), [(0o755, 0o700), (0o1777, 0o1777)])
def test_existing_home_becomes_private_and_unrelated_files_do_not(
    tmp_path, set_umask, monkeypatch, home_mode, expected_mode
):
    monkeypatch.setenv("AELAB_HOME", str(tmp_path))
    run_path, unrelated_path = tmp_path / "people/local/runs/a.aerun", tmp_path / "notes.txt"
    for path in (run_path, unrelated_path):
        write_atomically(path, b"")
    run_path.with_name("link").symlink_to(unrelated_path)
    tmp_path.chmod(home_mode)
    assert get_mode(create_home_directory()) == expected_mode
    assert [get_mode(path) for path in (run_path, *run_path.parents[:3])] == [0o600] + [0o700] * 3
    assert get_mode(unrelated_path) == 0o644
