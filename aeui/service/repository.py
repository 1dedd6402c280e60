"""One user's directory: a run file and metadata for each run, data sets and sweeps."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from stat import S_ISREG

from aecore.errors import FileUnavailableError, FileWriteError
from aecore.paths import remove_incomplete_writes, write_atomically
from aecore.storage.run_file import read_run_header
from aeui.service.errors import RunNotFoundError
from aeui.service.metadata import RunMetadata
from aeui.service.migrations import migrate_metadata
from aeui.service.notifications import Notifications

QUARANTINE_SUFFIX = ".damaged"

logger = logging.getLogger(__name__)


class RunRepository:
    """`metadata` also holds the runs that have no file yet."""

    def __init__(self, directory: Path, notifications: Notifications) -> None:
        self.directory, self._notifications = directory, notifications
        self._metadata_lock = threading.Lock()  # so that older metadata never overwrites newer
        self._unsaved_ids: set[str] = set()  # of the metadata whose last write failed
        remove_incomplete_writes(directory)
        self._file_sizes: dict[Path, int] = {}
        self._modified_times: dict[Path, float] = {}  # at start-up
        self._scan_files()
        self.metadata = {m.id: m for m in self.read_files("runs/*.aerun", self._read_metadata)}
        stored_ids = {path.stem for path in self._file_sizes}
        migrate_metadata(
            self.metadata, stored_ids, lambda run_id: read_run_header(self.get_run_path(run_id))
        )

    def get_run_path(self, run_id: str) -> Path:
        return self.directory / "runs" / f"{run_id}.aerun"

    def get_changes_path(self, experiment_id: str) -> Path:
        return self.get_run_path(experiment_id).with_suffix(".changes")

    def get_dataset_path(self, fingerprint: str) -> Path:
        return self.directory / "data" / f"{fingerprint}.safetensors"

    def get_sweep_path(self, sweep_id: str) -> Path:
        return self.directory / "sweeps" / f"{sweep_id}.json"

    @property
    def size_bytes(self) -> int:
        return sum(list(self._file_sizes.values()))

    def get_file_size(self, path: Path) -> int:
        """Return the size in bytes, or 0 if there is no such file."""
        return self._file_sizes.get(path, 0)

    def get_run_size(self, run_id: str) -> int:
        return self.get_file_size(self.get_run_path(run_id))

    def has_run_file(self, run_id: str) -> bool:
        """True even if the run's metadata could not be read."""
        return self.get_run_path(run_id) in self._file_sizes

    def get_metadata(self, run_id: str) -> RunMetadata:
        metadata = self.metadata.get(run_id)
        if metadata is None or metadata.deleted:
            raise RunNotFoundError
        return metadata

    def list_metadata(self) -> list[RunMetadata]:
        """Return the metadata of all runs, deleted ones included, oldest first."""
        return sorted(self.metadata.copy().values(), key=lambda metadata: metadata.created)

    def read_files[T](self, pattern: str, read_file: Callable[[Path], T]) -> Iterator[T]:
        """Read the matching files found at start-up, oldest first. Report those that fail."""
        paths = (path for path in self._modified_times if path.match(pattern))
        for path in sorted(paths, key=self._modified_times.__getitem__):
            try:
                yield read_file(path)
            except FileUnavailableError as error:
                self._notifications.add_message(str(error))
            except OSError as error:
                self._report_unavailable(path, error)
            except ValueError:
                self.quarantine_file(path, path.name)

    def write_file(self, path: Path, content: bytes, sync: bool = True) -> None:
        write_atomically(path, content, is_private=True, sync=sync)
        self._file_sizes[path] = len(content)

    def write_run(self, metadata: RunMetadata, content: bytes) -> None:
        written_metadata = None
        if not self.has_run_file(metadata.id):  # first, so that no run file lacks its metadata
            self._write_metadata_file(written_metadata := metadata.model_copy())
        self.write_file(self.get_run_path(metadata.id), content)
        if metadata != written_metadata:
            self.write_metadata(metadata)

    def write_metadata(self, *runs: RunMetadata) -> None:
        """Store the metadata of each of `runs` that has a run file."""
        with self._metadata_lock:
            for index, metadata in enumerate(runs):
                try:
                    if self.has_run_file(metadata.id):
                        self._write_metadata_file(metadata)
                except FileWriteError:
                    self._unsaved_ids.update(unsaved.id for unsaved in runs[index:])
                    raise
                self._unsaved_ids.discard(metadata.id)

    def save_pending_metadata(self) -> None:
        """Retry the writes that failed, as on a full disk."""
        with suppress(FileWriteError):  # the first failure has been reported
            self.write_metadata(*filter(None, map(self.metadata.get, self._unsaved_ids.copy())))

    def delete_file(self, path: Path) -> None:
        self._file_sizes.pop(path, None)
        try:
            path.unlink(missing_ok=True)
        except OSError:
            logger.exception("Deleting %s failed.", path)

    def delete_run_files(self, run_id: str) -> None:
        with self._metadata_lock:
            self.delete_file(self.get_run_path(run_id))
            self.delete_file(self._get_metadata_path(run_id))
            self.delete_file(self.get_changes_path(run_id))

    def quarantine_file(self, path: Path, name: str) -> str:
        """Rename a damaged file, and notify its owner. Return the notification."""
        self._file_sizes.pop(path, None)
        with suppress(OSError):
            path.rename(path.with_suffix(QUARANTINE_SUFFIX))
        logger.warning("%s is damaged, and was renamed to *%s.", path, QUARANTINE_SUFFIX)
        message = f"The file of {name} is damaged, and was skipped. No other file is affected."
        self._notifications.add_message(message)
        return message

    def _scan_files(self) -> None:
        for path in self._list_paths():
            try:
                status = path.stat()
            except OSError as error:
                self._report_unavailable(path, error)
                continue
            if S_ISREG(status.st_mode) and path.suffix != QUARANTINE_SUFFIX:
                self._file_sizes[path], self._modified_times[path] = status.st_size, status.st_mtime

    def _list_paths(self) -> Iterator[Path]:
        for name in ("runs", "data", "sweeps"):
            try:
                yield from (self.directory / name).iterdir()
            except FileNotFoundError:
                continue
            except OSError as error:  # `glob` would report the directory as empty
                self._report_unavailable(self.directory / name, error)

    def _report_unavailable(self, path: Path, error: OSError) -> None:
        self._notifications.add_message(f"{path.name} cannot be opened: {error.strerror}.")

    def _read_metadata(self, run_path: Path) -> RunMetadata:
        try:
            content = self._get_metadata_path(run_path.stem).read_bytes()
            metadata = RunMetadata.model_validate_json(content)
        except FileNotFoundError, ValueError:  # the run file itself may be intact
            metadata = RunMetadata(created=self._modified_times[run_path], kept=True)
            message = f"A run's metadata was damaged. It is now listed as {metadata.name}."
            self._notifications.add_message(message)
        metadata.id = run_path.stem
        return metadata

    def _write_metadata_file(self, metadata: RunMetadata) -> None:
        self.write_file(self._get_metadata_path(metadata.id), metadata.model_dump_json().encode())

    def _get_metadata_path(self, run_id: str) -> Path:
        return self.get_run_path(run_id).with_suffix(".json")
