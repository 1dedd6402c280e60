"""Writes a site into a directory that holds nothing but an earlier publication."""

from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from aecore.errors import LabError
from aecore.paths import get_file_status, write_atomically
from aeui.publish.chunks import SiteFiles

MANIFEST_FILENAME = "aelab-site.sha256"  # in the format of `sha256sum`
FILE_MANAGER_FILENAMES = (".ds_store", "thumbs.db", "desktop.ini")  # are left as they are


def list_published_files(directory: Path) -> dict[str, str]:
    """Return the manifest line of each file, by path. Raise LabError if there is anything else."""
    if get_file_status(directory) is None:
        return {}
    if not directory.is_dir():
        raise LabError(f"{directory} is not a directory.")
    lines: set[str] = set()
    with suppress(FileNotFoundError):
        lines = set((directory / MANIFEST_FILENAME).read_text("utf-8", "replace").splitlines())
    names = {line.partition("  ")[2] for line in lines}
    published = {}
    for parent, directory_names, filenames in directory.walk(on_error=_raise_error):
        for path in (parent / name for name in sorted([*directory_names, *filenames])):
            name = path.relative_to(directory).as_posix()
            if path.is_symlink():
                is_ours = False
            elif path.is_dir():
                is_ours = any(each.startswith(f"{name}/") for each in names)
            elif name in names:
                published[name] = _format_line(name, path.read_bytes())
                is_ours = published[name] in lines
            else:
                is_ours = name == MANIFEST_FILENAME or path.name.lower() in FILE_MANAGER_FILENAMES
            if not is_ours:
                reason = (
                    "was changed after publishing"
                    if name in names
                    else "`aelab publish` did not write"
                )
                raise LabError(
                    f"Cannot publish to {directory}: it contains {name}, which {reason}. "
                    "Choose a new or empty directory."
                )
    return published


def _raise_error(error: OSError) -> None:
    raise error


def write_site(directory: Path, files: SiteFiles) -> None:
    """The manifest lists both publications until the end, so an interrupted write can be redone."""
    previous = list_published_files(directory)
    lines = [_format_line(name, content) for name, content in files.items()]
    _write_manifest(directory, [*previous.values(), *lines])
    for name, content in files.items():
        write_atomically(directory / name, content, sync=False)
    for name in previous.keys() - files.keys():
        (directory / name).unlink()
        with suppress(OSError):  # it still has files
            (directory / name).parent.rmdir()
    _write_manifest(directory, lines)


def _format_line(name: str, content: bytes) -> str:
    return f"{sha256(content).hexdigest()}  {name}"


def _write_manifest(directory: Path, lines: list[str]) -> None:
    write_atomically(directory / MANIFEST_FILENAME, "".join(f"{x}\n" for x in lines).encode())
