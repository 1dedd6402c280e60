"""Deleting one user's runs, sweeps and data sets, undoing that, and removing them for good.

Each command names its target and is idempotent. Files stay on disk until their deletion is
UNDO_SECONDS old, or until their owner asks to purge them.
"""

import threading
import time
from collections import Counter
from collections.abc import Collection, Iterator
from typing import Literal, NamedTuple

from aecore.errors import LabError
from aeui.service.datasets import DatasetStore
from aeui.service.errors import RunNotFoundError
from aeui.service.experiments import ExperimentStore
from aeui.service.metadata import RunMetadata, make_labels_unique
from aeui.service.repository import RunRepository
from aeui.service.sweeps import SweepRecord, SweepService
from aeui.service.training import TrainingService

UNDO_SECONDS = 3600


class RemovableItem(NamedTuple):
    kind: Literal["run", "sweep", "dataset"]
    id: str
    name: str
    size_bytes: int
    run_count: int  # towards the limit on runs
    deletion_time: float | None


class DeletionService:
    def __init__(
        self,
        repository: RunRepository,
        datasets: DatasetStore,
        experiments: ExperimentStore,
        training: TrainingService,
        sweeps: SweepService,
    ) -> None:
        self._repository, self._datasets, self._experiments = repository, datasets, experiments
        self._training, self._sweeps = training, sweeps
        self._lock = threading.RLock()  # acquired before the locks of the other services

    # Deleting and restoring

    def delete_experiment(self, experiment_id: str) -> None:
        self._mark_experiment_deleted(experiment_id, time.time())

    def restore_experiment(self, experiment_id: str) -> None:
        """If its data set has been deleted since, that deletion is undone too."""
        with self._lock:
            if (metadata := self._repository.metadata.get(experiment_id)) is None:
                raise RunNotFoundError
            self._restore_deleted_dataset(metadata.data)
            self._experiments.update_metadata(experiment_id, deleted=None)

    def delete_sweep(self, sweep_id: str) -> None:
        with self._lock:
            if (record := self._sweeps.records.get(sweep_id)) and not record.deleted:
                self._sweeps.set_deletion_time(sweep_id, time.time())

    def restore_sweep(self, sweep_id: str) -> None:
        """If its data set has been deleted since, that deletion is undone too."""
        with self._lock:
            if (record := self._sweeps.records.get(sweep_id)) is None:
                raise RunNotFoundError("That sweep no longer exists.")
            self._restore_deleted_dataset(record.data)
            self._sweeps.set_deletion_time(sweep_id, None)

    def delete_dataset(self, dataset_id: str) -> None:
        """Delete an upload, with the runs and sweeps that use it. They share its deletion time."""
        with self._lock:
            if dataset_id not in self._datasets.schemas:
                return
            runs, records = self._list_dependents(dataset_id)
            if kept := next((run for run in runs if run.kept and not run.deleted), None):
                raise LabError(f"{kept.name} is kept, and needs this data. Delete that run first.")
            deletion_time = time.time()
            for record in records:
                if not record.deleted:
                    self._sweeps.set_deletion_time(record.id, deletion_time)
            for run in runs:
                self._mark_experiment_deleted(run.id, deletion_time)
            self._datasets.set_deletion_time(dataset_id, deletion_time)

    def restore_dataset(self, dataset_id: str) -> None:
        """Restore an upload, with the runs and sweeps that were deleted with it."""
        with self._lock:
            if dataset_id not in self._datasets.stored_schemas:
                raise LabError("That data set no longer exists.")
            self._restore_deleted_dataset(dataset_id)

    def _restore_deleted_dataset(self, dataset_id: str) -> None:
        if deletion_time := self._datasets.deletion_times.get(dataset_id):
            self._datasets.set_deletion_time(dataset_id, None)
            runs, records = self._list_dependents(dataset_id)
            for run in runs:
                if run.deleted == deletion_time:
                    self._experiments.update_metadata(run.id, deleted=None)
            for record in records:
                if record.deleted == deletion_time:
                    self._sweeps.set_deletion_time(record.id, None)

    def _mark_experiment_deleted(self, experiment_id: str, deletion_time: float) -> None:
        with self._lock, self._experiments.lock:
            metadata = self._repository.metadata.get(experiment_id)
            if metadata and not metadata.deleted:
                self._training.pause_training(experiment_id)
                self._experiments.update_metadata(experiment_id, deleted=deletion_time)

    def _list_dependents(self, dataset_id: str) -> tuple[list[RunMetadata], list[SweepRecord]]:
        runs = [run for run in self._list_independent_runs() if run.data == dataset_id]
        records = [r for r in self._sweeps.records.copy().values() if r.data == dataset_id]
        return runs, records

    def _list_independent_runs(self) -> list[RunMetadata]:
        """Return the primary runs that are not stored and deleted as part of a sweep."""
        primaries = filter(self._experiments.is_primary, self._repository.list_metadata())
        sweep_ids = self._sweeps.records.copy()
        return [run for run in primaries if not (run.is_sweep_cell and run.sweep_id in sweep_ids)]

    # Removing for good

    def count_runs(self) -> int:
        """Count the experiments that take part in the limit on runs."""
        deleted_ids = {r.id for r in self._sweeps.records.copy().values() if r.deleted}
        return sum(
            run.is_started and not (run.is_sweep_cell and run.sweep_id in deleted_ids)
            for run in self._repository.metadata.copy().values()
            if self._experiments.is_primary(run) and not run.deleted
        )

    def list_removable_items(self) -> list[RemovableItem]:
        """Return what is deleted, then the unprotected runs and the sweeps that are not training.

        Within each group, runs come before sweeps, and older items before newer ones.
        """
        items = [*self._list_run_items(), *self._list_sweep_items(), *self._list_dataset_items()]
        names = make_labels_unique({item.id: item.name for item in items})
        items.sort(key=lambda item: not item.deletion_time)
        return [item._replace(name=names[item.id]) for item in items]

    def purge_items(self, item_ids: Collection[str], deleted_only: bool = False) -> None:
        """Remove the items from disk at once. Skip any that is no longer removable."""
        with self._lock:
            for item in self.list_removable_items():
                if item.id in item_ids and (item.deletion_time or not deleted_only):
                    self._purge_item(item)

    def purge_expired_items(self) -> None:
        deletion_times = {m.id: m.deleted for m in self._repository.metadata.copy().values()}
        deletion_times |= {r.id: r.deleted for r in self._sweeps.records.copy().values()}
        deletion_times |= self._datasets.deletion_times.copy()
        cutoff_time = time.time() - UNDO_SECONDS
        if expired_ids := {key for key, t in deletion_times.items() if t and t <= cutoff_time}:
            self.purge_items(expired_ids, deleted_only=True)

    def _purge_item(self, item: RemovableItem) -> None:
        match item.kind:
            case "run":
                self._experiments.purge_experiment(item.id)
            case "sweep":
                self._sweeps.purge_sweep(item.id)
            case "dataset":
                runs, records = self._list_dependents(item.id)
                for record in records:
                    self._sweeps.purge_sweep(record.id)
                for run in runs:
                    self._experiments.purge_experiment(run.id)
                self._datasets.purge_dataset(item.id)

    def _list_run_items(self) -> Iterator[RemovableItem]:
        names = self._experiments.get_run_names()
        for run in self._list_independent_runs():
            size_bytes = self._get_experiment_size(run.id)
            if run.deleted:
                yield RemovableItem("run", run.id, run.name, size_bytes, 0, run.deleted)
            elif size_bytes and not (run.is_protected or self._training.is_active(run.id)):
                name = names.get(run.id, run.name)
                yield RemovableItem("run", run.id, name, size_bytes, int(run.is_started), None)

    def _list_sweep_items(self) -> Iterator[RemovableItem]:
        sizes: Counter[str | None] = Counter()
        run_counts: Counter[str | None] = Counter()
        for run in self._repository.list_metadata():
            if run.is_sweep_cell:
                sizes[run.sweep_id] += self._get_experiment_size(run.id)
                run_counts[run.sweep_id] += run.is_started and not run.deleted
        for sweep_id, name in self._sweeps.get_names().items():
            record = self._sweeps.records.get(sweep_id)
            if record and not record.is_running:
                run_count = 0 if record.deleted else run_counts[sweep_id]
                yield RemovableItem(
                    "sweep", sweep_id, f"sweep {name}", sizes[sweep_id], run_count, record.deleted
                )

    def _list_dataset_items(self) -> Iterator[RemovableItem]:
        for dataset_id, name in self._datasets.get_names(include_deleted=True).items():
            if deletion_time := self._datasets.deletion_times.get(dataset_id):
                size_bytes = self._datasets.get_size_bytes(dataset_id)
                yield RemovableItem("dataset", dataset_id, name, size_bytes, 0, deletion_time)

    def _get_experiment_size(self, experiment_id: str) -> int:
        run_ids = self._experiments.get_experiment(experiment_id).run_ids
        return sum(map(self._repository.get_run_size, run_ids))
