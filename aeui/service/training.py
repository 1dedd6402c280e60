"""Trains one user's experiments in the background: start, pause, steer and extend."""

import time
from collections.abc import Callable, Hashable, Sequence
from copy import copy
from functools import partial
from math import inf

from aecore.errors import LabError
from aecore.models.memory import estimate_training_bytes
from aecore.training.plan import Plan
from aeui.service.batch_jobs import BatchJobs
from aeui.service.errors import QuotaExceededError, RunNotFoundError
from aeui.service.experiment import Status, derive_baseline_plan, get_latest_step, is_finished
from aeui.service.experiments import ExperimentStore
from aeui.service.frame_trainer import FrameTrainer
from aeui.service.memory import estimate_time_slice_bytes, is_heavy_run
from aeui.service.metadata import PACE_SECONDS, Pace, RunMetadata
from aeui.service.notifications import Notifications
from aeui.service.quotas import MemoryReserver
from aeui.service.run_cache import RunCache
from aeui.service.scheduler import Job, Scheduler
from aeui.service.worker_pool import WorkerPool

AUTOSAVE_CORE_SHARE = 0.05  # for all jobs together
MAX_AUTOSAVE_INTERVAL_RATIO = 6


class TrainingService:
    """An experiment is one job, which takes its runs through the same steps in each time slice."""

    def __init__(
        self,
        owner: str,
        store: ExperimentStore,
        cache: RunCache,
        scheduler: Scheduler,
        worker_pool: WorkerPool,
        notifications: Notifications,
        reserve_memory: MemoryReserver,
        max_training_runs: int,
    ) -> None:
        self._owner, self._store, self._cache, self._scheduler = owner, store, cache, scheduler
        self._notifications, self._max_training_runs = notifications, max_training_runs
        self._lock, self._reserve_memory = store.lock, reserve_memory
        self._frame_trainer = FrameTrainer(scheduler, cache.trajectories, worker_pool)
        self._activation_sizes: dict[str, int] = {}  # in bytes, of the jobs submitted recently
        self._slice_stop_steps: dict[str, int] = {}  # of the time slices in progress
        self._subscription_times: dict[str, float] = {}
        self.finish_listeners: list[Callable[[str], None]] = []  # called with the experiment's ID
        self._batches = BatchJobs(owner, store, cache, scheduler, self.finish_listeners)

    def get_status(self, experiment_id: str) -> Status:
        # In this order, so that a job that ends meanwhile is not reported as paused.
        state = self._scheduler.get_job_state(self._get_job_key(experiment_id))
        if state != "idle":
            return state
        runs = self._store.get_runs(experiment_id)
        if is_finished(runs):
            return "failed" if runs[0].failure else "finished"
        return "paused" if runs[0].step else "ready"

    def is_active(self, experiment_id: str) -> bool:
        return self._scheduler.is_active(self._get_job_key(experiment_id))

    def list_training(self) -> list[tuple[RunMetadata, Status]]:
        states = (
            (metadata, self._scheduler.get_job_state(self._get_job_key(metadata.id)))
            for metadata in self._store.list_loaded_experiments()
        )
        return [(metadata, state) for metadata, state in states if state != "idle"]

    def list_activation_sizes(self) -> list[int]:
        """Return the bytes that each job needs while it occupies a worker."""
        return [size for key, size in self._activation_sizes.copy().items() if self.is_active(key)]

    def select_autosave_interval(self, experiment_id: str, min_seconds: float) -> float:
        """Return a longer interval if the runs are costly to save, or if many are training."""
        entries = map(self._cache.entries.get, self._store.get_experiment(experiment_id).run_ids)
        save_seconds = sum(entry.save_seconds for entry in entries if entry)
        seconds = save_seconds * self._scheduler.job_count / AUTOSAVE_CORE_SHARE
        return min(max(seconds, min_seconds), MAX_AUTOSAVE_INTERVAL_RATIO * min_seconds)

    # Subscriptions

    def renew_subscription(self, experiment_id: str) -> None:
        """Record that a session displays the experiment, and resume it if it was suspended."""
        with self._lock:
            self._subscription_times[experiment_id] = time.monotonic()
            metadata = self._store.get_metadata(experiment_id)
            if metadata.playing and not self._scheduler.is_queued(self._get_job_key(experiment_id)):
                try:
                    self.start_training(experiment_id)
                except LabError as error:
                    self.pause_training(experiment_id)
                    self._notifications.add_message(f"{metadata.name} stays paused. {error}")
            elif not metadata.is_started:
                self._frame_trainer.prefetch_runs(
                    self._store.get_runs(experiment_id), metadata.pace
                )

    def suspend_unsubscribed(self, timeout_seconds: float) -> None:
        """Stop the jobs without a recent subscriber. They resume at the next subscription."""
        with self._lock:
            for experiment_id, renewal_time in self._subscription_times.copy().items():
                if time.monotonic() - renewal_time >= timeout_seconds:
                    del self._subscription_times[experiment_id]
                    self._scheduler.cancel_job(self._get_job_key(experiment_id))
            sizes = self._activation_sizes.items()
            self._activation_sizes = {key: size for key, size in sizes if self.is_active(key)}

    # Commands

    def start_training(self, experiment_id: str, step_count: float = inf) -> None:
        """Train to the end, or take `step_count` steps and stay paused."""
        with self._lock:
            metadata = self._store.get_metadata(experiment_id)
            runs = self._store.get_runs(experiment_id)
            if is_finished(runs):
                metadata.playing = False
                return
            self._batches.remove_run(experiment_id)
            if not metadata.is_sweep_cell:
                self._check_training_limit(metadata)
                self._subscription_times[experiment_id] = time.monotonic()
            self._store.reserve_storage(experiment_id)
            if not self.is_active(experiment_id):
                size = max(estimate_time_slice_bytes(run.config, run.data) for run in runs)
                self._reserve_memory(0, size)
                self._activation_sizes[experiment_id] = size
            self._store.update_metadata(experiment_id, playing=step_count == inf)
            if not metadata.playing:
                self._store.update_metadata(experiment_id, has_history=True)
            self._store.save_new_runs(experiment_id)
            is_paced = metadata.playing and not metadata.is_sweep_cell
            planned_steps = runs[0].config.epochs * runs[0].plan.steps_per_epoch
            job = Job(
                self._get_job_key(experiment_id),
                self._owner,
                partial(self._train_time_slice, experiment_id),
                min_step_seconds=PACE_SECONDS[metadata.pace] / planned_steps if is_paced else 0,
                is_background=metadata.is_sweep_cell,
                remaining_steps=step_count,
                is_heavy=any(map(is_heavy_run, runs)),
            )
            self._scheduler.submit_job(job)

    def start_batch(self, experiment_ids: Sequence[str]) -> None:
        """Train unfinished sweep cells of one shape in one job. Pausing one pauses them all."""
        if len(experiment_ids) == 1:
            return self.start_training(experiment_ids[0])
        with self._lock:
            run = self._store.get_run(experiment_ids[0])
            size = len(experiment_ids) * estimate_training_bytes(run.config, run.schema)
            size += estimate_time_slice_bytes(run.config, run.data)
            self._reserve_memory(0, size)
            self._activation_sizes[experiment_ids[0]] = size
            for experiment_id in experiment_ids:
                self._store.reserve_storage(experiment_id)
                self._store.update_metadata(experiment_id, playing=True)
                self._store.save_new_runs(experiment_id)
            return self._batches.submit_batch(tuple(experiment_ids))

    def pause_training(self, experiment_id: str) -> None:
        with self._lock:
            self._scheduler.cancel_job(self._get_job_key(experiment_id))
            self._store.update_metadata(experiment_id, playing=False)

    def set_pace(self, experiment_id: str, pace: Pace) -> None:
        with self._lock:
            self._store.update_metadata(experiment_id, pace=pace)
            if self._store.get_metadata(experiment_id).playing:
                self.start_training(experiment_id)

    def steer_experiment(self, experiment_id: str, setting: str, value: float) -> int:
        """Change a live setting after the steps in progress, and return the change's step.

        A finished experiment is extended, and continues training. The change is stored when this
        returns; if the disk is full, it applies in memory and the owner is notified.
        """
        with self._lock:
            runs = self._store.get_runs(experiment_id)
            plan = runs[0].plan
            step = max(runs[0].step, min(self._slice_stop_steps.get(experiment_id, 0), plan.steps))
            step = max(step, 1)  # the record of step 0 already exists, with the initial settings
            self._set_plan(experiment_id, plan.add_change(step, setting, value))
            if is_finished(runs):
                self.start_training(experiment_id)
            return step

    def extend_experiment(self, experiment_id: str) -> None:
        """Add epochs if the experiment is finished, and train."""
        with self._lock:
            runs = self._store.get_runs(experiment_id)
            if is_finished(runs):
                self._set_plan(experiment_id, runs[0].plan.add_extension())
            self.start_training(experiment_id)

    def _set_plan(self, experiment_id: str, plan: Plan) -> None:
        experiment = self._store.get_experiment(experiment_id)
        primary, *baselines = runs = list(map(copy, self._store.get_runs(experiment_id)))
        primary.set_plan(plan)
        for baseline in baselines:
            if not baseline.failure:
                overrides = experiment.baseline_overrides
                baseline.set_plan(derive_baseline_plan(plan, overrides, baseline.plan))
        self._store.put_replanned_runs(experiment_id, runs)

    def _check_training_limit(self, metadata: RunMetadata) -> None:
        others = (other for other, _ in self.list_training() if other is not metadata)
        if sum(not other.is_sweep_cell for other in others) >= self._max_training_runs:
            raise QuotaExceededError(
                f"The limit is {self._max_training_runs} runs training at once."
            )

    def _get_job_key(self, experiment_id: str) -> Hashable:
        return self._batches.job_keys.get(experiment_id, (self._owner, experiment_id))

    # In a scheduler thread

    def _train_time_slice(self, experiment_id: str, max_steps: int) -> int:
        try:
            step_count, has_finished = self._advance_experiment(experiment_id, max_steps)
        except RunNotFoundError:  # it was deleted meanwhile
            self._scheduler.cancel_job(self._get_job_key(experiment_id))
            return 0
        except Exception:  # or each renewal of a subscription would submit the failing job again
            self.pause_training(experiment_id)
            self._notifications.add_message("A run was paused by an internal error.")
            raise
        finally:
            self._slice_stop_steps.pop(experiment_id, None)
        if has_finished:  # the status is still "training", so what shows as finished is stored
            self._store.save_experiment(experiment_id)
            for listener in self.finish_listeners:
                listener(experiment_id)
        return step_count

    def _advance_experiment(self, experiment_id: str, max_steps: int) -> tuple[int, bool]:
        with self._lock:
            run_ids = self._store.get_experiment(experiment_id).run_ids
            originals = self._store.get_runs(experiment_id)
            start_step, key = get_latest_step(originals), self._get_job_key(experiment_id)
            is_continuous = self._scheduler.get_job_state(key) != "idle"
            pace = self._store.get_metadata(experiment_id).pace if is_continuous else None
            stop_step = self._cache.trajectories.select_stop_step(originals, max_steps, pace)
            self._slice_stop_steps[experiment_id] = stop_step
        trained = self._frame_trainer.advance_runs(key, originals, stop_step, max_steps, pace)
        with self._lock:
            for run_id, original, run in zip(run_ids, originals, trained, strict=True):
                current = self._store.get_run(run_id)
                if current.state is not original.state:  # its past was replanned meanwhile
                    continue
                if current.plan is not original.plan and not run.failure:  # it was steered
                    (run := copy(run)).set_plan(current.plan)
                self._cache.put_run(run_id, run)
            del self._slice_stop_steps[experiment_id]
            runs = self._store.get_runs(experiment_id)
            if has_finished := is_finished(runs):
                self._store.get_metadata(experiment_id).playing = False
                self._scheduler.cancel_job(self._get_job_key(experiment_id))
        return max(get_latest_step(runs) - start_step, 0), has_finished
