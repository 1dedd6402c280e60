"""One user's services, and the operations that involve several of them."""

import logging
import tempfile
import time
from collections.abc import Callable
from math import inf
from pathlib import Path
from typing import NamedTuple

from aecore.config.spec import infer_preset
from aecore.errors import LabError
from aecore.paths import write_atomically
from aecore.run import Run
from aecore.storage.run_file import read_run_header
from aeui.service.deletions import DeletionService, RemovableItem
from aeui.service.errors import QuotaExceededError
from aeui.service.experiments import ExperimentStore
from aeui.service.memory import estimate_run_memory
from aeui.service.metadata import RunMetadata
from aeui.service.notifications import CLEANUP_ADVICE, Notifications
from aeui.service.quotas import Quotas
from aeui.service.repository import RunRepository
from aeui.service.run_cache import RunCache
from aeui.service.scheduler import Scheduler
from aeui.service.shared_datasets import SharingDatasetStore
from aeui.service.sweeps import SweepService
from aeui.service.training import TrainingService
from aeui.service.trajectories import TrajectoryCache
from aeui.service.tuning import TuningService
from aeui.service.worker_pool import WorkerPool

# The idle timeout of a paused run that no page displays, and of any run when memory is short.
SHORT_IDLE_SECONDS = 5.0

logger = logging.getLogger(__name__)


class CleanupProposal(NamedTuple):
    limit: str  # a description of the limit that has been reached
    candidates: list[RemovableItem]
    proposed_ids: list[str]  # the fewest leading candidates that suffice; empty if none do


class Workspace:
    def __init__(
        self,
        owner: str,
        directory: Path,
        scheduler: Scheduler,
        quotas: Quotas,
        device: str,
        threads: int | None,
        trajectories: TrajectoryCache,
        worker_pool: WorkerPool,
        find_teacher_store: Callable[[], SharingDatasetStore | None],
    ) -> None:
        self.owner, self.limits = owner, quotas.limits
        self._quotas, self._device, self._threads = quotas, device, threads
        self.notifications = notifications = Notifications()
        self.repository = repository = RunRepository(directory, notifications)
        self.datasets = SharingDatasetStore(
            repository,
            self.limits.max_datasets,
            self.reserve_memory,
            self.reserve_disk,
            notifications.add_message,
            find_teacher_store,
        )
        self.cache = cache = RunCache(
            repository, self.datasets, self.reserve_memory, device, trajectories
        )
        self.experiments = experiments = ExperimentStore(
            repository,
            cache,
            notifications,
            self.reserve_memory,
            self.reserve_disk,
            device,
            threads,
        )
        self.training = training = TrainingService(
            owner,
            experiments,
            cache,
            scheduler,
            worker_pool,
            notifications,
            self.reserve_memory,
            self.limits.max_training_runs,
        )
        self.sweeps = SweepService(
            repository,
            self.datasets,
            experiments,
            training,
            notifications,
            self.limits,
            scheduler.worker_count,
        )
        self.tuning = TuningService(
            owner,
            repository,
            self.datasets,
            experiments,
            scheduler,
            notifications,
            self.limits,
            self.reserve_memory,
            self.reserve_disk,
            device,
        )
        self.deletions = DeletionService(
            repository, self.datasets, experiments, training, self.sweeps
        )
        self._refused_bytes = 0  # of the last request that a disk limit refused
        self.last_shown: dict[tuple[str, str], str] = {}  # experiment IDs by (browser, page)
        # The newest experiment of each page and lesson, as of start-up.
        self.restored_ids = {m.origin: m.id for m in reversed(experiments.list_experiments())}
        self._save_attempts: dict[str, tuple[float, bool]] = {}  # (time, succeeded) by ID
        quotas.users.append(self)

    def import_run_file(self, file_name: str, content: bytes) -> str:
        self.reserve_memory(2 * len(content))
        with tempfile.TemporaryDirectory() as directory:
            path = Path(directory, "The upload")  # error messages show this name
            write_atomically(path, content)
            header = read_run_header(path)
            dataset = self.datasets.prepare_run_dataset(header.data)
            self.reserve_memory(*estimate_run_memory(header.config, dataset))
            run = Run.open(path, dataset, self._device)
        run.threads = self._threads or run.threads
        name, preset = file_name.removesuffix(".aerun")[:60], infer_preset(run.schema, run.config)
        experiment_id = self.experiments.add_run(run, name=name, preset=preset, kept=True)
        try:
            self.cache.save_run(experiment_id)
        except LabError:
            self.experiments.purge_experiment(experiment_id)
            raise
        return experiment_id

    def stop_training(self, experiment_id: str, requester: str) -> None:
        """Pause an experiment or its whole sweep at another user's request, and say so."""
        metadata = self.experiments.get_metadata(experiment_id)
        if record := self.sweeps.records.get(metadata.sweep_id or ""):
            self.sweeps.set_cancelled(record.id, True)
        else:
            self.training.pause_training(experiment_id)

        def is_stopped() -> bool:
            if record:
                return record.cancelled and not record.deleted
            return not (metadata.playing or metadata.deleted or metadata.step >= metadata.steps)

        name = "your sweep" if record else metadata.name
        self.notifications.add_notice(f"{requester} stopped {name}. Nothing is lost.", is_stopped)

    # Quotas

    @property
    def memory_bytes(self) -> int:
        return self.cache.memory_bytes + self.datasets.memory_bytes + self.tuning.memory_bytes

    @property
    def disk_bytes(self) -> int:
        return self.repository.size_bytes - self.datasets.linked_bytes

    @property
    def has_loaded_runs(self) -> bool:
        return bool(self.cache.entries)

    def list_activation_sizes(self) -> list[int]:
        return self.training.list_activation_sizes()

    def reserve_memory(self, resident_bytes: int, activation_bytes: int = 0) -> None:
        self._quotas.reserve_memory(self, resident_bytes, activation_bytes)

    def reserve_disk(self, added_bytes: int, added_run_count: int = 0) -> None:
        """Raise QuotaExceededError at a limit. Nothing is removed without the owner's consent."""
        run_count = added_run_count and added_run_count + self.deletions.count_runs()
        if limit := self._quotas.find_exceeded_disk_limit(self, added_bytes, run_count):
            self._refused_bytes = added_bytes
            raise QuotaExceededError(f"The limit is {limit}. {CLEANUP_ADVICE}")
        self._refused_bytes = 0

    def propose_cleanup(self) -> CleanupProposal | None:
        """Return what to remove so that one more run, or the last refused request, would fit."""
        added_bytes, run_count = self._refused_bytes, 1 + self.deletions.count_runs()
        if not (limit := self._quotas.find_exceeded_disk_limit(self, added_bytes, run_count)):
            return None
        candidates, proposed_ids = self.deletions.list_removable_items(), []
        for item in candidates:
            lacks_space = self._quotas.find_exceeded_disk_limit(self, added_bytes, 0)
            if lacks_space or (item.run_count and run_count > self.limits.max_runs):
                proposed_ids.append(item.id)
                added_bytes, run_count = added_bytes - item.size_bytes, run_count - item.run_count
        is_enough = not self._quotas.find_exceeded_disk_limit(self, added_bytes, run_count)
        return CleanupProposal(limit, candidates, proposed_ids if is_enough else [])

    # Maintenance

    def run_maintenance(self) -> None:
        """Save changed runs, evict idle ones, purge old deletions and schedule sweep cells."""
        timeout = self.limits.idle_timeout_seconds
        displayed_ids = set(self.last_shown.copy().values())
        self.training.suspend_unsubscribed(timeout)
        for metadata in self.experiments.list_loaded_experiments():
            is_abandoned = metadata.step and not (metadata.playing or metadata.id in displayed_ids)
            idle_seconds = min(timeout, SHORT_IDLE_SECONDS) if is_abandoned else timeout
            try:
                self._autosave_experiment(metadata)
                self._evict_experiment(metadata, idle_seconds)
            except Exception:  # the other experiments must still be saved
                logger.exception("Maintenance of experiment %s failed.", metadata.id)
        self.deletions.purge_expired_items()
        self.retry_failed_writes()
        self.sweeps.schedule_pending_cells()
        self.tuning.schedule_search()

    def retry_failed_writes(self) -> None:
        self.repository.save_pending_metadata()
        self.sweeps.save_pending_records()

    def evict_idle_runs(self) -> None:
        for metadata in self.experiments.list_loaded_experiments():
            self._evict_experiment(metadata, SHORT_IDLE_SECONDS)

    def _autosave_experiment(self, metadata: RunMetadata) -> None:
        attempt_time, succeeded = self._save_attempts.get(metadata.id, (-inf, True))
        is_throttled = self.training.is_active(metadata.id) or not succeeded
        min_interval = self.limits.autosave_interval_seconds
        interval = self.training.select_autosave_interval(metadata.id, min_interval)
        if is_throttled and time.monotonic() - attempt_time < interval:
            return
        succeeded = self.experiments.save_experiment(metadata.id)
        self._save_attempts[metadata.id] = time.monotonic(), succeeded

    def _evict_experiment(self, metadata: RunMetadata, idle_seconds: float) -> None:
        _, succeeded = self._save_attempts.get(metadata.id, (0, True))
        if not (succeeded and self._is_idle(metadata.id, idle_seconds)):
            return
        # The caller may hold another workspace's lock, so waiting for this one could deadlock.
        lock = self.experiments.lock
        if not (self.experiments.save_experiment(metadata.id) and lock.acquire(blocking=False)):
            return
        try:
            if self._is_idle(metadata.id, idle_seconds):
                self._save_attempts.pop(metadata.id, None)
                for run_id in self.experiments.get_experiment(metadata.id).run_ids:
                    self.cache.evict_run(run_id)
                if not metadata.is_started:
                    self.experiments.purge_experiment(metadata.id)
        finally:
            lock.release()

    def _is_idle(self, experiment_id: str, idle_seconds: float) -> bool:
        run_ids = self.experiments.get_experiment(experiment_id).run_ids
        entries = filter(None, map(self.cache.entries.get, run_ids))
        access_time = max((entry.access_time for entry in entries), default=inf)
        is_recent = time.monotonic() - access_time < idle_seconds
        return not (is_recent or self.training.is_active(experiment_id))
