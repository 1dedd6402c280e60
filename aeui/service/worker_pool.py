"""Moves training from the scheduler's threads to worker processes, while jobs compete for the GIL.

A worker holds no state of a run. If none is free, or one exits, the calling thread does the work.
"""

import logging
import threading
import time
from collections.abc import Callable
from typing import Any

from aecore.data import Dataset
from aecore.run import Run
from aecore.training.plan import Plan
from aecore.training.train_steps import TrainingResult, train_steps
from aecore.training.trainer import TrainingState
from aeui.service.datasets import get_dataset_bytes
from aeui.service.memory import get_state_bytes
from aeui.service.worker_process import MAX_DATASET_BYTES, WorkerExitError, WorkerProcess

# A larger state is slow to send, and its steps run in Torch's kernels, which release the GIL.
MAX_STATE_BYTES = 8 * 10**6
MAX_LOCAL_CALLS = 4  # at once; more threads only wait for the GIL, and delay rendering
CONTENTION_SECONDS = 2  # of CPU time in concurrent local calls; about the cost of starting a worker
MIN_CLASS_SIZE = 8  # with this many active users, workers start before they are needed
IDLE_TIMEOUT_SECONDS = 60
MAX_START_FAILURES = 3

logger = logging.getLogger(__name__)


def fits_worker(run: Run) -> bool:
    """Return whether a worker process can train `run` about as fast as a thread."""
    is_small = get_state_bytes(run) <= MAX_STATE_BYTES
    has_small_data = get_dataset_bytes(run.data) <= MAX_DATASET_BYTES
    return is_small and has_small_data and (run.device, run.threads) == ("cpu", 1)


class WorkerPool:
    def __init__(self, max_worker_count: int) -> None:
        self._max_worker_count = max_worker_count
        self.workers: set[WorkerProcess] = set()  # starting, busy or idle
        self.idle_workers: list[WorkerProcess] = []
        self._call_count = self._start_failure_count = 0
        self._contention_seconds, self._demand_time = 0.0, time.monotonic()
        self._lock, self._local_semaphore = threading.Lock(), threading.Semaphore(MAX_LOCAL_CALLS)

    def train_steps(
        self, plan: Plan, state: TrainingState, dataset: Dataset, stop_step: int, **options: Any
    ) -> TrainingResult:
        return self.call_function(_call_train_steps, dataset, plan, state, stop_step, options)

    def call_function[T](self, function: Callable[..., T], dataset: Dataset, *arguments: Any) -> T:
        """Return `function(dataset, *arguments)`. It must be importable and pure."""
        with self._lock:
            self._call_count += 1
            call_count, self._demand_time = self._call_count, time.monotonic()
            worker = self.idle_workers.pop() if self.idle_workers else None
        try:
            if worker:
                try:
                    result = worker.call_function(function, dataset, *arguments)
                except WorkerExitError as error:
                    self._remove_worker(worker, error)
                else:
                    self.idle_workers.append(worker)
                    return result
            start_cpu_time = time.thread_time()
            with self._local_semaphore:
                result = function(dataset, *arguments)
            if call_count > 1:
                self._contention_seconds += time.thread_time() - start_cpu_time
                if self._contention_seconds > CONTENTION_SECONDS:
                    self.start_workers(call_count)
            return result
        finally:
            with self._lock:
                self._call_count -= 1

    def start_workers(self, worker_count: int) -> None:
        """Increase the number of workers to `worker_count`, without waiting for them."""
        with self._lock:
            self._demand_time = time.monotonic()
            for _ in range(len(self.workers), min(worker_count, self._max_worker_count)):
                if self._start_failure_count >= MAX_START_FAILURES:
                    return
                try:
                    self.workers.add(worker := WorkerProcess())
                except OSError as error:
                    self._start_failure_count += 1
                    logger.warning("Starting a worker process failed: %s", error)
                    return
                threading.Thread(target=self._await_worker, args=(worker,), daemon=True).start()

    def run_maintenance(self, active_user_count: int) -> None:
        """Start workers for a class, or stop them once they have been unused for a while."""
        if active_user_count >= MIN_CLASS_SIZE:
            self.start_workers(active_user_count)
        elif time.monotonic() - self._demand_time > IDLE_TIMEOUT_SECONDS:
            with self._lock:
                workers, self.idle_workers, self._contention_seconds = self.idle_workers, [], 0
            for worker in workers:
                self._remove_worker(worker)

    def close(self) -> None:
        """Call this once no call is in progress."""
        with self._lock:
            self._max_worker_count, workers, self.idle_workers = 0, self.idle_workers, []
            for worker in self.workers:  # `_await_worker` removes those that are still starting
                worker.process.kill()
        for worker in workers:
            self._remove_worker(worker)

    def _await_worker(self, worker: WorkerProcess) -> None:
        try:
            worker.wait_until_ready()
        except WorkerExitError as error:
            self._start_failure_count += 1
            self._remove_worker(worker, error)
        else:
            self._start_failure_count = 0
            self.idle_workers.append(worker)

    def _remove_worker(self, worker: WorkerProcess, error: WorkerExitError | None = None) -> None:
        if error and self._max_worker_count:
            logger.warning("%s Training continues without it.", error)
        worker.stop_process()
        with self._lock:
            self.workers.discard(worker)


def _call_train_steps(
    dataset: Dataset, plan: Plan, state: TrainingState, stop_step: int, options: dict[str, Any]
) -> TrainingResult:
    return train_steps(plan, state, dataset, stop_step, **options)
