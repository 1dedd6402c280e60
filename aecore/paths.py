"""The asset and home directories, and file system helpers."""

import os
import secrets
import shutil
import stat
from contextlib import suppress
from functools import partial
from pathlib import Path

from platformdirs import user_data_path

from aecore.errors import FileWriteError

PRIVATE_DIRECTORY_MODE, PRIVATE_FILE_MODE = 0o700, 0o600
GROUP_AND_OTHER_BITS = 0o077
TEMPORARY_PREFIX = ".writing-"
# Only these are modified, since AELAB_HOME may name a directory that also holds other files.
HOME_ENTRY_NAMES = ("people", "class.json", "server.lock")


def get_home_directory() -> Path:
    return Path(os.environ.get("AELAB_HOME") or user_data_path("autoencoder-lab"))


def get_file_status(path: Path) -> os.stat_result | None:
    """Return None if `path` does not exist, and raise OSError if that cannot be determined.

    `Path.exists`, `is_file` and `is_dir` return False for every OSError, so they report a name
    that is too long, a denied permission or an I/O error as a missing file.
    """
    try:
        return path.stat()
    except FileNotFoundError, NotADirectoryError:
        return None


def find_assets_directory(package_directory: Path) -> Path:
    """In a wheel the assets are inside the package; in a checkout, in the repository root."""
    bundled = package_directory / "bundled"
    return bundled if get_file_status(bundled) else package_directory.parent / "assets"


ASSETS_DIRECTORY = find_assets_directory(Path(__file__).parent)


def create_home_directory() -> Path:
    """Return the home directory, after creating it or removing other accounts' access to it."""
    home_directory = get_home_directory()
    with suppress(OSError):  # each later write reports its own error
        # On Windows, this mode gives a new directory an ACL for its owner alone.
        home_directory.mkdir(PRIVATE_DIRECTORY_MODE, parents=True, exist_ok=True)
    _restrict_to_owner(home_directory)
    for path in (home_directory / name for name in HOME_ENTRY_NAMES):
        if _restrict_to_owner(path):  # otherwise its content is already inaccessible
            for child_path in path.rglob("*"):
                if not child_path.is_symlink():
                    _restrict_to_owner(child_path)
    return home_directory


def _restrict_to_owner(path: Path) -> bool:
    """Return whether the mode changed. A shared directory, such as /tmp, is left unchanged."""
    with suppress(OSError):
        mode = stat.S_IMODE(path.stat().st_mode)
        if os.name == "posix" and mode & GROUP_AND_OTHER_BITS and not mode & stat.S_ISVTX:
            path.chmod(mode & ~GROUP_AND_OTHER_BITS)
            return True
    return False


def write_atomically(
    path: Path, content: bytes, *, is_private: bool = False, sync: bool = True
) -> None:
    """Write `content`. If interrupted, `path` has either its previous content or all of the new.

    An existing file keeps its mode and its group, and a symlink keeps its target. A new file and
    its new directories follow the umask or, if `is_private`, are accessible to their owner alone.
    Without `sync`, the write survives the end of the process, but not a power cut.
    """
    try:
        status = get_file_status(path)
        if status and not stat.S_ISREG(status.st_mode):  # a device or a pipe cannot be replaced
            path.write_bytes(content)
            return
        target_path = path.resolve()
        _create_directories(target_path.parent, PRIVATE_DIRECTORY_MODE if is_private else 0o777)
        mode = PRIVATE_FILE_MODE if is_private or status else 0o666
        _replace_file(target_path, content, mode, status, sync)
    except OSError as error:
        raise FileWriteError(path.name, error.strerror or str(error)) from error


def remove_incomplete_writes(directory: Path) -> None:
    """Remove the temporary files and directories that a crash left in `directory`'s children."""
    for path in directory.glob(f"*/{TEMPORARY_PREFIX}*"):
        shutil.rmtree(path, ignore_errors=True)
        with suppress(OSError):
            path.unlink()


def _create_directories(directory: Path, mode: int) -> None:
    """Unlike `mkdir(parents=True)`, apply `mode` to the new parents too."""
    for path in (*reversed(directory.parents), directory):
        if get_file_status(path) is None:
            path.mkdir(mode, exist_ok=True)


def _replace_file(
    path: Path, content: bytes, mode: int, previous_status: os.stat_result | None, sync: bool
) -> None:
    # On Windows a moved file keeps its ACL, so it must be created in its final directory.
    temporary_path = path.with_name(TEMPORARY_PREFIX + secrets.token_hex(8))
    try:
        with open(temporary_path, "xb", opener=partial(os.open, mode=mode)) as file:
            file.write(content)
            file.flush()
            if previous_status and os.name == "posix":
                _copy_permissions(previous_status, file.fileno())
            if sync:
                os.fsync(file.fileno())
        temporary_path.replace(path)
    except BaseException:
        with suppress(OSError):
            temporary_path.unlink()
        raise


def _copy_permissions(status: os.stat_result, descriptor: int) -> None:
    mode = stat.S_IMODE(status.st_mode)
    try:
        os.fchown(descriptor, status.st_uid if os.geteuid() == 0 else -1, status.st_gid)
    except OSError:
        mode &= ~stat.S_IRWXG  # these bits would apply to a different group
    with suppress(OSError):  # some file systems, such as FAT, have no modes
        os.fchmod(descriptor, mode)
