"""List the files of a path, an upload or a zip archive. Nothing is extracted to disk."""

import gzip
import io
import os
import stat
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import IO, NoReturn

lazy from bs4 import UnicodeDammit

from aecore.data import limits
from aecore.data.limits import enforce_limit
from aecore.data.text import get_natural_sort_key, quote_name
from aecore.errors import FileUnavailableError, LabError
from aecore.paths import get_file_status

IGNORED_FILENAMES = {
    "__macosx", "thumbs.db", "ehthumbs.db", "desktop.ini", "icon\r", "$recycle.bin", "@eadir",
}  # fmt: skip
GZIP_BLOCK_BYTES = 1 << 22
ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError)
ZIP_ENTRY_SIGNATURE = b"PK\x01\x02"
ZIP_ENCRYPTED_FLAG, ZIP_UTF8_FLAG = 1, 1 << 11
ZIP_DEFAULT_ENCODING = "cp437"
# zipfile decompresses the other methods with no bound on memory.
ZIP_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)


@dataclass(frozen=True)
class SourceFile:
    name: str  # with "/" as the separator; never used as a file system path
    size: int
    open_stream: Callable[[], IO[bytes]]
    encoded_name: bytes = b""  # of a zip member, if the archive does not state its encoding

    @property
    def suffix(self) -> str:
        _, dot, extension = self.name.rpartition(".")
        return dot + extension.lower()

    @property
    def content_suffix(self) -> str:
        """The suffix of the file once it is decompressed: .csv for a.csv.gz."""
        return replace(self, name=self.name[:-3]).suffix if self.suffix == ".gz" else self.suffix

    def read_bytes(self, max_bytes: int = limits.MAX_BYTES) -> bytes:
        subject = quote_name(self.name)
        enforce_limit(self.size, max_bytes, "bytes", subject)
        if not self.size:
            raise LabError(f"{subject} is empty.")
        try:
            with self.open_stream() as stream:
                return stream.read(self.size)
        except OSError as error:
            raise FileUnavailableError(f"Could not read {subject}: {error.strerror}.") from error
        except ZIP_ERRORS as error:
            raise LabError(f"The archive member {subject} is corrupt.") from error


def list_files(path: Path) -> list[SourceFile]:
    """List the files under a directory, the members of a zip archive, or a single file."""
    try:
        status = path.stat()
        if stat.S_ISDIR(status.st_mode):
            return _collect_files(_walk_directory(path), limits.MAX_UNPACKED_BYTES, "The directory")
        return _expand_zip([_create_disk_file(path, path.name, status)])
    except OSError as error:
        name = _sanitise_filename(Path(error.filename or path).name)
        raise LabError(f"Could not read {quote_name(name)}: {error.strerror}.") from error


def list_uploaded_files(uploads: Sequence[tuple[str, bytes]]) -> list[SourceFile]:
    files = (
        SourceFile(_sanitise_filename(name), len(content), partial(io.BytesIO, content))
        for name, content in uploads
    )
    return _expand_zip(_collect_files(files, limits.MAX_BYTES, "The upload"))


def list_archive_members(
    content: bytes, name: str, max_bytes: int = limits.MAX_UNPACKED_BYTES
) -> list[SourceFile]:
    """List the files in a zip, an npz or an xlsx. `max_bytes` limits their uncompressed size."""
    subject = f"{quote_name(name)}, uncompressed,"
    # Count signatures first, because ZipFile allocates an object for each entry.
    enforce_limit(content.count(ZIP_ENTRY_SIGNATURE), 3 * limits.MAX_FILES, "entries", subject)
    try:
        archive = zipfile.ZipFile(io.BytesIO(content))
    except ZIP_ERRORS as error:
        raise LabError(
            f"{quote_name(name)} is truncated or corrupt, or does not match its file extension."
        ) from error
    entries = [entry for entry in archive.infolist() if not entry.filename.endswith("/")]
    enforce_limit(sum(entry.file_size for entry in entries), max_bytes, "bytes", subject)
    if any(entry.flag_bits & ZIP_ENCRYPTED_FLAG for entry in entries):
        raise LabError(f"{quote_name(name)} is encrypted. Save it without a password.")
    if any(entry.compress_type not in ZIP_METHODS for entry in entries):
        raise LabError(
            f"{quote_name(name)} uses an unsupported compression method. "
            "Save it as a standard zip (Deflate)."
        )
    return [
        SourceFile(
            _sanitise_filename(entry.filename),
            entry.file_size,
            partial(archive.open, entry),
            _get_encoded_name(entry),
        )
        for entry in entries
    ]


def decompress_file(file: SourceFile) -> SourceFile:
    """Return the contents of a gzip file, or any other `file` itself."""
    if file.suffix != ".gz":
        return file
    subject, output = quote_name(file.name), io.BytesIO()
    try:
        with gzip.open(io.BytesIO(file.read_bytes())) as stream:
            while block := stream.read(GZIP_BLOCK_BYTES):
                size = output.tell() + len(block)
                enforce_limit(size, limits.MAX_BYTES, "bytes", f"{subject}, uncompressed,")
                output.write(block)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise LabError(f"{subject} is truncated or corrupt, or is not a gzip file.") from error
    return SourceFile(file.name[:-3], output.tell(), partial(io.BytesIO, output.getvalue()))


def decode_filenames(files: list[SourceFile], encoding: str | None) -> list[SourceFile]:
    """Decode the names that a zip stores in no stated encoding: as UTF-8, or else `encoding`."""

    def decode_filename(file: SourceFile) -> SourceFile:
        encodings = ["utf-8", encoding or ZIP_DEFAULT_ENCODING]
        name = UnicodeDammit(file.encoded_name, encodings).unicode_markup
        return replace(file, name=_sanitise_filename(name or file.name))

    if not any(file.encoded_name for file in files):
        return files
    return _sort_files(decode_filename(file) if file.encoded_name else file for file in files)


def _get_encoded_name(entry: zipfile.ZipInfo) -> bytes:
    is_decoded = entry.flag_bits & ZIP_UTF8_FLAG or entry.filename != entry.orig_filename
    if is_decoded or entry.filename.isascii():
        return b""
    return entry.filename.encode(ZIP_DEFAULT_ENCODING, errors="replace")


def _expand_zip(files: list[SourceFile]) -> list[SourceFile]:
    if len(files) != 1 or files[0].suffix != ".zip":
        return files
    [archive] = files
    members = list_archive_members(archive.read_bytes(), archive.name)
    return _collect_files(members, limits.MAX_UNPACKED_BYTES, quote_name(archive.name))


def _collect_files(files: Iterable[SourceFile], max_bytes: int, subject: str) -> list[SourceFile]:
    """Drop ignored files, enforce the limits, and sort the rest by name."""
    collected, total_bytes = [], 0
    for file in files:
        if not any(map(_is_ignored, file.name.split("/"))):
            collected.append(file)
            total_bytes += file.size
            enforce_limit(len(collected), limits.MAX_FILES, "files", subject)
            enforce_limit(total_bytes, max_bytes, "bytes", subject)
    if not collected:
        raise LabError(f"{subject} is empty.")
    return _sort_files(collected)


def _sort_files(files: Iterable[SourceFile]) -> list[SourceFile]:
    return sorted(files, key=lambda file: (get_natural_sort_key(file.name), file.name))


def _walk_directory(root: Path) -> Iterator[SourceFile]:
    """Yield the regular files under `root`.

    Raise OSError for an inaccessible entry: skipping it could drop a whole class unnoticed.
    """

    def raise_error(error: OSError) -> NoReturn:
        raise error

    for directory, subdirectories, filenames in os.walk(root, onerror=raise_error):
        subdirectories[:] = [name for name in subdirectories if not _is_ignored(name)]
        for path in (Path(directory, name) for name in filenames if not _is_ignored(name)):
            status = get_file_status(path)  # None for a dangling symbolic link
            if status and stat.S_ISREG(status.st_mode):
                yield _create_disk_file(path, path.relative_to(root).as_posix(), status)


def _create_disk_file(path: Path, name: str, status: os.stat_result) -> SourceFile:
    return SourceFile(_sanitise_filename(name), status.st_size, lambda: path.open("rb"))


def _sanitise_filename(name: str) -> str:
    """Replace undecodable characters, and use "/" as the separator."""
    return name.encode(errors="replace").decode().replace("\\", "/")


def _is_ignored(name: str) -> bool:
    """Return whether this file or directory is metadata of an operating system or an editor."""
    is_hidden = name.startswith((".", "~$")) and name not in (".", "..")
    return is_hidden or name.lower() in IGNORED_FILENAMES
