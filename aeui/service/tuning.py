"""One user's search for settings. It is one background job, and its result is an experiment."""

import logging
import threading
from collections.abc import Callable, Generator, Iterator
from functools import partial

from pydantic import BaseModel

from aecore.config.settings import Config
from aecore.data import Dataset
from aecore.data.builtin import BUILT_IN
from aecore.errors import FileWriteError, LabError
from aecore.run import Run
from aecore.tune.goals import GOALS
from aecore.tune.search import Search
from aecore.tune.tasks import advance_trial, measure_final_run
from aecore.tune.trials import Budget, Tuning
from aecore.tune.tuner import Tuner
from aecore.tune.validation import split_validation
from aeui.service.datasets import DatasetStore
from aeui.service.experiments import ExperimentStore
from aeui.service.limits import Limits
from aeui.service.memory import estimate_run_memory
from aeui.service.notifications import Notifications
from aeui.service.quotas import MemoryReserver
from aeui.service.repository import RunRepository
from aeui.service.scheduler import TIME_SLICE_SECONDS, Job, Scheduler

MAX_SECONDS = 600  # that one request adds to a budget
RECORD_PATH = "sweeps/latest.tuning"

logger = logging.getLogger(__name__)


class TuningRecord(BaseModel):
    """Stored as JSON, so the field names are part of the format."""

    tuning: Tuning
    preset: str
    data_name: str
    run_id: str = ""  # of the final run, once the search has ended
    error: str = ""  # why the search is paused

    @property
    def is_running(self) -> bool:
        return not (self.run_id or self.error)


class TuningService:
    """It keeps only the latest search. The final runs of earlier ones stay, like any other run."""

    def __init__(
        self,
        owner: str,
        repository: RunRepository,
        datasets: DatasetStore,
        experiments: ExperimentStore,
        scheduler: Scheduler,
        notifications: Notifications,
        limits: Limits,
        reserve_memory: MemoryReserver,
        reserve_disk: Callable[[int, int], None],
        device: str,
    ) -> None:
        self._owner, self._repository, self._datasets = owner, repository, datasets
        self._experiments, self._scheduler, self._limits = experiments, scheduler, limits
        self._notifications, self._device = notifications, device
        self._reserve_memory, self._reserve_disk = reserve_memory, reserve_disk
        self._lock, self._job_key = threading.RLock(), (owner, "tuning")
        self._slices: Iterator[None] | None = None  # of the job; each item is one time slice
        self.memory_bytes = 0  # of the validation split and the run in training
        stored = repository.read_files(
            RECORD_PATH, lambda path: TuningRecord.model_validate_json(path.read_bytes())
        )
        self.record = next(stored, None)

    def start_search(self, search: Search, preset: str, dataset_id: str, seconds: float) -> None:
        """Replace the previous search, which must have ended."""
        with self._lock:
            if self.record and self.record.is_running:
                raise LabError("A search is already running. Finish or discard it first.")
            data = self._datasets.load_dataset(dataset_id)
            self._check_request(seconds, search.base, data)
            tuning = Tuning(
                search=search, data=dataset_id, budget=Budget(max(seconds, TIME_SLICE_SECONDS))
            )
            self._set_record(TuningRecord(tuning=tuning, preset=preset, data_name=data.schema.name))

    def continue_search(self, added_seconds: float = 0) -> None:
        """Resume a search that has ended or is paused, with its trials so far."""
        with self._lock:
            if (record := self.record) and not record.is_running:
                tuning = record.tuning.model_copy(deep=True)
                data = self._load_dataset(record)
                self._check_request(added_seconds, tuning.search.base, data)
                tuning.budget = Budget(max(tuning.budget.seconds, tuning.seconds + added_seconds))
                tuning.conclusion = None
                fields = {"tuning": tuning, "run_id": "", "error": ""}
                self._set_record(record.model_copy(update=fields))

    def finish_search(self) -> None:
        """End the budget now, so that the best values so far get their final run."""
        with self._lock:
            if (record := self.record) and record.is_running:
                record.tuning.budget = Budget(max(record.tuning.seconds, TIME_SLICE_SECONDS))

    def discard_search(self) -> None:
        with self._lock:
            self._stop_job()
            self.record = None
            self._repository.delete_file(self._repository.directory / RECORD_PATH)

    def schedule_search(self) -> None:
        """Submit the job of a running search that has none, as after a restart."""
        with self._lock:
            if (record := self.record) and record.is_running and self._slices is None:
                self._slices = slices = self._iterate_slices(record)
                train = partial(self._run_time_slice, record, slices)
                self._scheduler.submit_job(
                    Job(self._job_key, self._owner, train, is_background=True)
                )

    def _load_dataset(self, record: TuningRecord) -> Dataset:
        dataset_id = record.tuning.data
        if dataset_id not in BUILT_IN and dataset_id not in self._datasets.schemas:
            raise LabError(f"Its data set, {record.data_name}, has been deleted.")
        return self._datasets.load_dataset(dataset_id)

    def _check_request(self, seconds: float, config: Config, data: Dataset) -> None:
        if not 0 <= seconds <= MAX_SECONDS:
            raise LabError(f"Invalid time budget of {seconds:g} s: the limit is {MAX_SECONDS} s.")
        self._reserve_disk(0, 1)
        self._reserve_memory(data.train.nbytes + sum(estimate_run_memory(config, data)))

    def _set_record(self, record: TuningRecord) -> None:
        self._write_record(record)
        self._stop_job()
        self.record = record
        self.schedule_search()

    def _stop_job(self) -> None:
        self._scheduler.cancel_job(self._job_key)
        self._slices, self.memory_bytes = None, 0

    def _write_record(self, record: TuningRecord) -> None:
        path = self._repository.directory / RECORD_PATH
        self._repository.write_file(path, record.model_dump_json().encode())

    # In a scheduler thread

    def _run_time_slice(self, record: TuningRecord, slices: Iterator[None], max_steps: int) -> int:
        """A slice is bounded by time and not by `max_steps`, because trials differ in cost."""
        try:
            return next(slices) or 1
        except StopIteration:
            pass
        except LabError as error:
            record.error = str(error)
        except Exception:
            logger.exception("The search of %s failed.", self._owner)
            record.error = "The search was paused by an internal error."
        with self._lock:
            self._save_record(record)
            if self._slices is slices:
                self._stop_job()
        return 1

    def _iterate_slices(self, record: TuningRecord) -> Iterator[None]:
        tuning = record.tuning
        data = self._load_dataset(record)
        self._reserve_memory(data.train.nbytes)
        validation_data = split_validation(data)

        def check_config(config: Config) -> None:
            self._limits.check_memory_request(sum(estimate_run_memory(config, data)))

        tuner = Tuner(tuning, data, check_config)
        while True:
            while task := tuner.start_trial():
                self._load_dataset(record)
                self._reserve_run_memory(record, task.config, data)
                while task:
                    output = advance_trial(task, validation_data, self._device, TIME_SLICE_SECONDS)
                    task = tuner.record_output(task, output)
                    yield
                self._save_record(record)
            run = yield from self._train_final_run(record, tuner.get_final_config(), data)
            tuner.record_final_output(measure_final_run(tuning.search.goal, run))
            if tuning.conclusion:
                return self._store_run(record, run)

    def _train_final_run(
        self, record: TuningRecord, config: Config, data: Dataset
    ) -> Generator[None, None, Run]:
        self._reserve_run_memory(record, config, data)
        run = Run(config, data, device=self._device, threads=1)
        while not run.finished:
            yield
            run.advance(seconds=TIME_SLICE_SECONDS)
        return run

    def _reserve_run_memory(self, record: TuningRecord, config: Config, data: Dataset) -> None:
        required_bytes = data.train.nbytes + sum(estimate_run_memory(config, data))
        self._reserve_memory(max(required_bytes - self.memory_bytes, 0))
        with self._lock:
            if self.record is record:
                self.memory_bytes = required_bytes

    def _store_run(self, record: TuningRecord, run: Run) -> None:
        self._load_dataset(record)
        name = f"{record.preset}, tuned to {GOALS[record.tuning.search.goal].label.lower()}"
        if self.record is record:
            run_id = self._experiments.add_run(run, name=name, preset=record.preset)
            self._experiments.save_experiment(run_id)
            record.run_id = run_id

    def _save_record(self, record: TuningRecord) -> None:
        with self._lock:
            try:
                if self.record is record:
                    self._write_record(record)
            except FileWriteError as error:  # the search goes on in memory
                self._notifications.report_write_error(error)
