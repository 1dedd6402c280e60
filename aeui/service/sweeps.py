"""One user's sweeps. Each cell is an experiment, which trains in a background job."""

import logging
import threading
import time
from contextlib import suppress
from functools import cached_property
from math import prod

from pydantic import BaseModel, Field

from aecore.config.settings import SETTINGS
from aecore.data.text import format_count
from aecore.errors import FileUnavailableError, FileWriteError, LabError
from aecore.run import Run
from aecore.sweep.batches import split_cells
from aecore.sweep.grid import Cell, Sweep
from aecore.sweep.results import Result, result_of
from aeui.service.datasets import DatasetStore
from aeui.service.errors import QuotaExceededError, RunNotFoundError
from aeui.service.experiments import ExperimentStore
from aeui.service.limits import Limits
from aeui.service.memory import MemoryRequest, estimate_run_memory
from aeui.service.metadata import SWEEP_ORIGIN_PREFIX, generate_id
from aeui.service.notifications import Notifications
from aeui.service.repository import RunRepository
from aeui.service.training import TrainingService

MAX_CELLS, MAX_SWEEPS = 125, 20

logger = logging.getLogger(__name__)


class SweepRecord(BaseModel):
    """Stored as JSON, so the field names are part of the format."""

    id: str = Field(default_factory=generate_id)
    created: float = Field(default_factory=time.time)
    sweep: Sweep
    preset: str
    data: str  # the data set's ID
    cancelled: bool = False
    deleted: float | None = None  # the time of deletion, which can be undone for a while
    runs: dict[str, str] = {}  # run IDs by cell key
    results: dict[str, Result] = {}  # by cell key

    @cached_property
    def cells(self) -> list[Cell]:
        return self.sweep.cells()

    @property
    def is_running(self) -> bool:
        return not (self.cancelled or self.deleted) and len(self.results) < len(self.cells)


def validate_grid_size(vary: dict[str, tuple[str, ...]], seed_count: int) -> None:
    if (cell_count := seed_count * prod(map(len, vary.values()))) > MAX_CELLS:
        factors = [
            f"{format_count(len(values), 'value')} of {SETTINGS[name].label}"
            for name, values in vary.items()
        ]
        raise LabError(
            f"{' × '.join(factors)} × {format_count(seed_count, 'seed')} is {cell_count:,} runs; "
            f"the limit here is {MAX_CELLS}. `aelab sweep` takes larger ones."
        )


class SweepService:
    def __init__(
        self,
        repository: RunRepository,
        datasets: DatasetStore,
        experiments: ExperimentStore,
        training: TrainingService,
        notifications: Notifications,
        limits: Limits,
        worker_count: int,
    ) -> None:
        self._repository, self._datasets, self._experiments = repository, datasets, experiments
        self._training, self._notifications = training, notifications
        self._limits, self.worker_count = limits, worker_count
        self._lock = threading.RLock()
        self._batches: dict[str, list[list[Cell]]] = {}  # by sweep ID
        self._unsaved_ids: set[str] = set()  # of the records whose last write failed
        stored = repository.read_files(
            "sweeps/*.json", lambda path: SweepRecord.model_validate_json(path.read_bytes())
        )
        self.records = {record.id: record for record in sorted(stored, key=lambda r: r.created)}
        training.finish_listeners.append(self._handle_finished_run)

    def get_record(self, sweep_id: str) -> SweepRecord:
        if (record := self.records.get(sweep_id)) is None or record.deleted:
            raise RunNotFoundError("That sweep no longer exists.")
        return record

    def get_names(self) -> dict[str, str]:
        """Return a distinct name for each sweep by ID, deleted ones included, oldest first."""
        names, dataset_names = {}, self._datasets.get_names(include_deleted=True)
        for number, record in enumerate(self.records.copy().values(), 1):
            dataset_name = dataset_names.get(record.data, record.data)
            axes = " × ".join(SETTINGS[name].label for name in record.sweep.vary)
            names[record.id] = f"{number}. {record.preset} on {dataset_name}: {axes}"
        return names

    def validate_sweep(self, sweep: Sweep, dataset_id: str) -> MemoryRequest:
        """Raise LabError if `sweep` exceeds a limit. Return the memory of its largest cell."""
        validate_grid_size(sweep.vary, sweep.seeds)
        cells = sweep.cells()
        dataset, requests = self._datasets.load_dataset(dataset_id), [MemoryRequest(0, 0)]
        for config in filter(None, (cell.config for cell in cells[:: sweep.seeds])):
            with suppress(LabError):  # the cell will get the status "invalid"
                requests.append(estimate_run_memory(config, dataset))
        largest = max(requests, key=sum)
        self._limits.check_memory_request(sum(largest))
        return largest

    def start_sweep(self, sweep: Sweep, preset: str, dataset_id: str) -> SweepRecord:
        """Start a sweep. An equal one has equal results, so it is resumed and returned instead."""
        self.validate_sweep(sweep, dataset_id)
        with self._lock:
            records = [record for record in self.records.values() if not record.deleted]
            for record in records:
                if (record.sweep.model_dump_json(), record.preset, record.data) == (
                    sweep.model_dump_json(), preset, dataset_id
                ):  # fmt: skip
                    self.set_cancelled(record.id, False)
                    return record
            if len(records) >= MAX_SWEEPS:
                raise LabError(f"The limit is {MAX_SWEEPS} sweeps. Delete one to start another.")
            record = SweepRecord(sweep=sweep, preset=preset, data=dataset_id)
            self._write_record(record)
            self.records[record.id] = record
        self.schedule_pending_cells()
        return record

    def set_cancelled(self, sweep_id: str, is_cancelled: bool) -> None:
        with self._lock:
            record = self.get_record(sweep_id)
            record.cancelled = is_cancelled
            self._apply_record(record)

    def set_deletion_time(self, sweep_id: str, deletion_time: float | None) -> None:
        with self._lock:
            record = self.records[sweep_id]
            record.deleted = deletion_time
            self._apply_record(record)

    def _apply_record(self, record: SweepRecord) -> None:
        self._try_write_record(record)
        for run in self._repository.list_metadata() if not record.is_running else ():
            if run.sweep_id == record.id and run.is_sweep_cell:
                with suppress(RunNotFoundError):
                    self._training.pause_training(run.id)
        self.schedule_pending_cells()

    def purge_sweep(self, sweep_id: str) -> None:
        """Delete a sweep for good, with those of its runs that are neither kept nor posted."""
        with self._lock:
            for run in self._repository.list_metadata():
                if run.sweep_id == sweep_id and run.is_sweep_cell:
                    self._experiments.purge_experiment(run.id)
                elif run.sweep_id == sweep_id:
                    self._experiments.update_metadata(run.id, origin="")
            self._batches.pop(sweep_id, None)
            if self.records.pop(sweep_id, None):
                self._repository.delete_file(self._repository.get_sweep_path(sweep_id))

    def save_pending_records(self) -> None:
        """Retry the writes that failed, as on a full disk."""
        with self._lock:
            for sweep_id in self._unsaved_ids & self.records.keys():
                self._try_write_record(self.records[sweep_id])

    def schedule_pending_cells(self) -> None:
        """Keep one batch of cells in training for each worker, oldest sweep first."""
        with self._lock:
            pending = (
                (record, cells)
                for record in list(self.records.values())
                if record.is_running
                for batch in self._list_batches(record)
                if (cells := [cell for cell in batch if cell.key not in record.results])
            )
            free_worker_count = self.worker_count
            try:
                for record, cells in pending:
                    free_worker_count -= self._schedule_batch(record, cells)
                    if not free_worker_count:
                        break
            except (QuotaExceededError, FileUnavailableError) as error:
                self._notifications.add_message(f"Your sweep is waiting. {error}")

    def _list_batches(self, record: SweepRecord) -> list[list[Cell]]:
        """Divide the cells seed by seed, so that the grid of the first seed is complete first."""
        if record.id not in self._batches:
            cells = sorted(record.cells, key=lambda cell: cell.seed)
            try:
                schema = self._datasets.load_dataset(record.data).schema
            except LabError:  # `_schedule_batch` reports it
                return [[cell] for cell in cells]
            resolved_cells = (record.sweep.resolve_cell(cell, schema) for cell in cells)
            self._batches[record.id] = split_cells(resolved_cells, schema)
        return self._batches[record.id]

    def _schedule_batch(self, record: SweepRecord, cells: list[Cell]) -> bool:
        """Train the cells or record their results. Return whether they occupy a worker."""
        if any(self._training.is_active(record.runs.get(cell.key, "")) for cell in cells):
            return True
        try:
            if run_ids := [record.runs[c.key] for c in cells if self._prepare_cell(record, c)]:
                self._training.start_batch(run_ids)
            return bool(run_ids)
        except QuotaExceededError, FileUnavailableError:
            raise
        except RunNotFoundError:  # a file was damaged; the next call trains its cell again
            return True
        except LabError as error:  # the cells have one shape, so it applies to each of them
            for cell in cells:
                if cell.key not in record.results:
                    result = Result(key=cell.key, status="invalid", message=str(error))
                    self._add_result(record, result)
            return False

    def _prepare_cell(self, record: SweepRecord, cell: Cell) -> bool:
        """Create the cell's run or record its result. Return whether it needs training."""
        if self._needs_new_run(record.runs.get(cell.key, "")):
            self._create_cell_run(record, cell)
        if (run := self._experiments.get_run(record.runs[cell.key])).finished:
            self._add_result(record, _measure_cell(cell, run))
        return not run.finished

    def _needs_new_run(self, run_id: str) -> bool:
        metadata = self._repository.metadata.get(run_id)
        return metadata is None or metadata.deleted is not None

    def _create_cell_run(self, record: SweepRecord, cell: Cell) -> None:
        dataset = self._datasets.load_dataset(record.data)
        cell = record.sweep.resolve_cell(cell, dataset.schema)
        if cell.config is None:
            raise LabError(cell.problem)
        values = cell.values | {"seed": cell.seed}
        run_id = self._experiments.create_experiment(
            cell.config,
            dataset,
            threads=1,
            name=", ".join(f"{name} {value}" for name, value in values.items()),
            preset=record.preset,
            origin=SWEEP_ORIGIN_PREFIX + record.id,
        )
        record.runs = record.runs | {cell.key: run_id}
        self._try_write_record(record)

    def _handle_finished_run(self, run_id: str) -> None:
        with suppress(RunNotFoundError):  # the run or its sweep has been deleted
            if sweep_id := self._experiments.get_metadata(run_id).sweep_id:
                record = self.get_record(sweep_id)
                for cell in record.cells:
                    if record.runs.get(cell.key) == run_id and cell.key not in record.results:
                        run = self._experiments.get_run(run_id)
                        self._add_result(record, _measure_cell(cell, run))
                self.schedule_pending_cells()

    def _add_result(self, record: SweepRecord, result: Result) -> None:
        with self._lock:
            record.results = record.results | {result.key: result}
            if record.id in self.records:
                self._try_write_record(record)

    def _try_write_record(self, record: SweepRecord) -> None:
        try:
            self._write_record(record)
        except FileWriteError as error:
            self._unsaved_ids.add(record.id)
            self._notifications.report_write_error(error)

    def _write_record(self, record: SweepRecord) -> None:
        path = self._repository.get_sweep_path(record.id)
        self._repository.write_file(path, record.model_dump_json().encode())
        self._unsaved_ids.discard(record.id)


def _measure_cell(cell: Cell, run: Run) -> Result:
    try:
        return result_of(cell, run)
    except Exception:  # without a result, the sweep would retry this cell indefinitely
        logger.exception("Measuring sweep cell %s failed.", cell.key)
        return Result(key=cell.key, status="invalid", message="This run could not be measured.")
