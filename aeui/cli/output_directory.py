"""What the output directories of `sweep` and `tune` share: the table and the error log."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from itertools import count
from pathlib import Path

from aecore.errors import FileWriteError, LabError
from aecore.paths import get_file_status, write_atomically
from aeui.cli.terminal import print_status

TABLE_NAME, ERROR_LOG_NAME = "results.csv", "worker-errors.log"


class OutputDirectory:
    def __init__(self, path: Path, logger: logging.Logger) -> None:
        """`logger` is the one that receives the tracebacks of workers."""
        self.path, self.error_log_path, self._logger = path, path / ERROR_LOG_NAME, logger
        self._fallback_path: Path | None = None  # has the table while TABLE_NAME is locked

    def reject_existing_files(self, names: Iterable[str]) -> None:
        for name in names:
            if get_file_status(self.path / name):
                raise LabError(f"{self.path} already contains {name}. Choose another --out.")

    @contextmanager
    def log_worker_errors(self) -> Iterator[None]:
        """Append the tracebacks of workers to `error_log_path` instead of stderr."""
        # With delay=True, the file is created by the first record.
        with closing(
            logging.FileHandler(self.error_log_path, encoding="utf-8", delay=True)
        ) as handler:
            handler.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
            self._logger.addHandler(handler)
            previous_propagate, self._logger.propagate = self._logger.propagate, False
            try:
                yield
            finally:
                self._logger.propagate = previous_propagate
                self._logger.removeHandler(handler)

    def write_table(self, content: bytes) -> None:
        if _write_unless_locked(self.path / TABLE_NAME, content):
            if self._fallback_path:
                with suppress(OSError):  # it may be open in turn
                    self._fallback_path.unlink()
                self._fallback_path = None
                print_status(f"{self.path / TABLE_NAME} is up to date again.")
        elif not (self._fallback_path and _write_unless_locked(self._fallback_path, content)):
            paths = (self.path / f"results-{number}.csv" for number in count(2))
            self._fallback_path = next(path for path in paths if not get_file_status(path))
            write_atomically(self._fallback_path, content)
            self.report_fallback_path()

    def report_fallback_path(self) -> None:
        if self._fallback_path:
            print_status(
                f"{TABLE_NAME} cannot be replaced, and may be open in another program. "
                f"The current table is {self._fallback_path}."
            )


def _write_unless_locked(path: Path, content: bytes) -> bool:
    """Return False if access is denied, as on Windows while Excel has the file open."""
    try:
        write_atomically(path, content)
    except FileWriteError as error:
        if isinstance(error.__cause__, PermissionError):
            return False
        raise
    return True
