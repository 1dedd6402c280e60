"""One user's runs in memory: loaded on demand, saved, and evicted."""

import logging
import threading
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from pydantic import TypeAdapter

from aecore.devices import select_device
from aecore.errors import FileUnavailableError, LabError
from aecore.run import Run
from aecore.training.plan import Change, Plan
from aeui.service.datasets import DatasetStore
from aeui.service.errors import RunNotFoundError
from aeui.service.memory import get_state_bytes
from aeui.service.metadata import SWEEP_ORIGIN_PREFIX, RunMetadata
from aeui.service.quotas import MemoryReserver
from aeui.service.repository import RunRepository
from aeui.service.trajectories import Frame, TrajectoryCache

# The format of an experiment's `.changes` file: all the changes of each run, by run ID.
CHANGES_ADAPTER = TypeAdapter(dict[str, tuple[Change, ...]])

LESSON_ORIGIN_PREFIX = "lesson "

logger = logging.getLogger(__name__)


class RunVersion(NamedTuple):
    step: int
    changes: tuple[Change, ...]
    failure: object


@dataclass
class CacheEntry:
    run: Run
    saved_version: RunVersion | None = None
    access_time: float = field(default_factory=time.monotonic)
    save_seconds: float = 0  # the CPU time of the last save, had it shared no work

    @property
    def is_saved(self) -> bool:
        return self.saved_version == _get_version(self.run)


class RunCache:
    """A cached Run is never modified, so any thread may read it. `put_run` replaces it."""

    def __init__(
        self,
        repository: RunRepository,
        datasets: DatasetStore,
        reserve_memory: MemoryReserver,
        device: str,
        trajectories: TrajectoryCache,
    ) -> None:
        self.trajectories = trajectories
        self._repository, self._datasets = repository, datasets
        self._reserve_memory, self._device = reserve_memory, device
        self.entries: dict[str, CacheEntry] = {}
        self._lock = threading.Lock()  # guards `entries`; never held during file access
        self._load_lock, self._write_lock = threading.Lock(), threading.Lock()
        self._changes_lock = threading.Lock()  # so that newer changes are never discarded

    @property
    def memory_bytes(self) -> int:
        """A shared run's checkpoints are free. Its state is not, since steering would copy it."""
        runs = (entry.run for entry in self.entries.copy().values())
        is_shared = self.trajectories.is_retained
        return sum(2 * get_state_bytes(run) if is_shared(run) else run.memory_bytes for run in runs)

    def share_new_runs(self, runs: Frame, origin: str) -> Frame:
        """Return a new experiment's runs, or the equal ones that another experiment has."""
        if origin.startswith(SWEEP_ORIGIN_PREFIX):  # its frames would displace those on display
            return runs
        owner, is_lesson = self._repository.directory.name, origin.startswith(LESSON_ORIGIN_PREFIX)
        return self.trajectories.share_initial_runs(owner, runs, is_lesson)

    def get_run(self, run_id: str) -> Run:
        """Return the run, reading its file if necessary. This never starts training."""
        metadata = self._repository.get_metadata(run_id)
        if (entry := self.entries.get(run_id)) is None:
            with self._load_lock:
                entry = self.entries.get(run_id) or self._load_entry(metadata)
        entry.access_time = time.monotonic()
        return entry.run

    def add_run(self, metadata: RunMetadata, run: Run) -> None:
        with self._lock:  # the entry comes first, or a reader would look for the run's file
            metadata.update_from_run(run)
            self.entries[metadata.id] = CacheEntry(run)
            self._repository.metadata[metadata.id] = metadata

    def put_run(self, run_id: str, run: Run) -> None:
        """Replace a run, unless it has been deleted for good."""
        with self._lock:
            if metadata := self._repository.metadata.get(run_id):
                self.entries.setdefault(run_id, CacheEntry(run)).run = run
                metadata.update_from_run(run)

    def save_run(self, run_id: str) -> None:
        """Write the run's file if it is missing or outdated."""
        if (entry := self.entries.get(run_id)) is None or entry.is_saved:
            return
        with self._write_lock:
            run, metadata = entry.run, self._repository.metadata.get(run_id)
            if metadata and not entry.is_saved:
                content, seconds = self.trajectories.serialize_run(run)
                start_time = time.thread_time()
                self._repository.write_run(metadata, content)
                entry.save_seconds = seconds + time.thread_time() - start_time
                entry.saved_version = _get_version(run)

    def put_replanned_runs(self, experiment_id: str, runs: Mapping[str, Run]) -> None:
        """Replace an experiment's runs, and store their changes without their weights.

        A slider causes ten of these writes a second, so they are not synchronised to the device.
        They survive the process; after a power cut, the last autosave applies.
        """
        with self._changes_lock:
            for run_id, run in runs.items():
                self.put_run(run_id, run)
            content = CHANGES_ADAPTER.dump_json({key: run.changes for key, run in runs.items()})
            path = self._repository.get_changes_path(experiment_id)
            self._repository.write_file(path, content, sync=False)

    def discard_saved_changes(self, experiment_id: str, run_ids: Iterable[str]) -> None:
        """Delete the experiment's `.changes` file if its run files hold the same changes."""
        path = self._repository.get_changes_path(experiment_id)
        with self._changes_lock:
            if self._repository.get_file_size(path) and all(
                entry and entry.saved_version and entry.saved_version.changes == entry.run.changes
                for entry in map(self.entries.get, run_ids)
            ):
                self._repository.delete_file(path)

    def evict_run(self, run_id: str) -> None:
        """Remove the run from memory if its file is up to date."""
        with self._lock:
            if (entry := self.entries.get(run_id)) and entry.is_saved:
                del self.entries[run_id]

    def delete_run(self, run_id: str) -> None:
        """Remove the run from memory and from disk."""
        with self._lock:
            self._repository.metadata.pop(run_id, None)
            self.entries.pop(run_id, None)
        with self._write_lock:  # or a save in progress would write the file again
            self._repository.delete_run_files(run_id)

    def _load_entry(self, metadata: RunMetadata) -> CacheEntry:
        self._reserve_memory(2 * self._repository.get_run_size(metadata.id))
        run = self._open_run(metadata)
        run.attach_dataset(self._datasets.load_run_dataset(run.schema))
        saved_version = _get_version(run)
        self._apply_stored_changes(metadata, run)
        with self._lock:
            if metadata.id not in self._repository.metadata:
                raise RunNotFoundError
            entry = self.entries.setdefault(metadata.id, CacheEntry(run, saved_version))
            metadata.has_history |= metadata.step > 0
            metadata.update_from_run(entry.run)
        return entry

    def _open_run(self, metadata: RunMetadata) -> Run:
        path = self._repository.get_run_path(metadata.id)
        select_device(self._device, 0)  # so that a missing device is not taken for a damaged file
        try:
            path.stat()
            return Run.open(path, device=self._device)
        except FileNotFoundError as error:
            self.delete_run(metadata.id)
            raise RunNotFoundError from error
        except OSError as error:
            raise FileUnavailableError(
                f"{path.name} cannot be opened: {error.strerror}."
            ) from error
        except FileUnavailableError:
            raise
        except LabError as error:
            self._repository.metadata.pop(metadata.id, None)
            raise RunNotFoundError(self._repository.quarantine_file(path, metadata.name)) from error

    def _apply_stored_changes(self, metadata: RunMetadata, run: Run) -> None:
        """Apply the changes that were acknowledged after the run's file was written."""
        path = self._repository.get_changes_path(metadata.twin_of or metadata.id)
        try:
            changes = CHANGES_ADAPTER.validate_json(path.read_bytes()).get(metadata.id, run.changes)
            if changes != run.changes and not run.failure:
                run.set_plan(Plan(run.config, run.plan.examples, changes))
                metadata.has_history = True
        except FileNotFoundError:
            pass
        except OSError as error:
            raise FileUnavailableError(
                f"{path.name} cannot be opened: {error.strerror}."
            ) from error
        except ValueError:
            logger.exception("The changes in %s are invalid.", path)
            self._repository.quarantine_file(path, f"the latest changes to {metadata.name}")


def _get_version(run: Run) -> RunVersion:
    return RunVersion(run.step, run.changes, run.failure)
