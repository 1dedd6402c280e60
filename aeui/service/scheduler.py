"""A thread pool that trains jobs in short time slices, and shares the CPU fairly among users."""

import logging
import threading
import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from math import inf
from typing import Literal

TIME_SLICE_SECONDS = 0.04  # exceeded only if one step takes longer
# Each slice also costs a frame and a copy of the state, so slices grow while jobs queue up.
SECONDS_PER_QUEUED_JOB, MAX_TIME_SLICE_SECONDS = 0.003, 0.1
HEAVY_STEP_SECONDS = 0.2  # jobs whose steps last this long may not occupy every worker
HEAVY_SLICE_COUNT = 4  # consecutive slow slices; on a busy machine, any job has one now and then
MIN_SLEEP_SECONDS = 0.01  # so that one wake-up serves many paced jobs
FRAME_SECONDS = 0.09  # a paced job runs at least this often
WAITING_THRESHOLD_SECONDS = 1.0  # a job whose first slice is this late is reported as waiting
LATER_SLICE_THRESHOLD_RATIO = 10  # or a large class's statuses would change with every slice

logger = logging.getLogger(__name__)


@dataclass(eq=False)
class Job:
    """A job runs until it is cancelled, or until `remaining_steps` reaches 0."""

    key: Hashable
    owner: str
    train: Callable[[int], int]  # takes at most this many steps, and returns how many it took
    min_step_seconds: float = 0  # the pace; 0 is full speed
    is_background: bool = False  # yields to its owner's other jobs
    remaining_steps: float = inf
    due_time: float = field(default_factory=time.monotonic)
    measured_step_seconds: float = inf
    training_seconds: float = 0  # of the current time slice, if reported
    is_heavy: bool = False  # an estimate until the first time slice, then measured
    slow_slice_count: int = 0  # consecutive

    @property
    def is_continuous(self) -> bool:
        return self.remaining_steps == inf

    def update_heavy_flag(self) -> None:
        is_slow = self.measured_step_seconds > HEAVY_STEP_SECONDS
        self.slow_slice_count = self.slow_slice_count + 1 if is_slow else 0
        self.is_heavy = is_slow and (self.is_heavy or self.slow_slice_count >= HEAVY_SLICE_COUNT)


class Scheduler:
    """One spare thread serves light jobs while heavy ones occupy all `worker_count` workers."""

    def __init__(self, worker_count: int) -> None:
        self.worker_count = worker_count
        self._jobs: dict[Hashable, Job] = {}
        self._running: dict[Hashable, Job] = {}
        self._used_seconds: dict[str, float] = {}  # by owner
        self._virtual_time = 0.0  # the largest usage that an owner had when selected
        self._condition = threading.Condition()
        self._is_closed = False
        self.threads = [
            threading.Thread(target=self._run_worker, name="trainer", daemon=True)
            for _ in range(worker_count + 1)
        ]
        for thread in self.threads:
            thread.start()

    @property
    def job_count(self) -> int:
        return len(self._jobs)

    def submit_job(self, job: Job) -> None:
        """Replace the job with the same key. Step-limited jobs add up instead."""
        with self._condition:
            existing = self._jobs.get(job.key)
            if existing and not (existing.is_continuous or job.is_continuous):
                existing.remaining_steps += job.remaining_steps
            else:
                self._jobs[job.key] = job
            self._condition.notify()

    def cancel_job(self, key: Hashable) -> None:
        """A time slice in progress still finishes."""
        with self._condition:
            self._jobs.pop(key, None)

    def report_training_time(self, key: Hashable, seconds: float) -> None:
        """From a running job: how long this slice's steps took, wherever and whenever that was.

        Transfers and waits then do not shorten its next slice, and steps that were shared play no
        faster than they were trained.
        """
        if job := self._running.get(key):
            job.training_seconds = seconds

    def get_job_state(self, key: Hashable) -> Literal["training", "waiting", "idle"]:
        with self._condition:  # or a job that moves between the two tables could be missed
            running = self._running.get(key)
            job = self._jobs.get(key) or running
        if job is None or not job.is_continuous:
            return "idle"
        ratio = 1 if job.measured_step_seconds == inf else LATER_SLICE_THRESHOLD_RATIO
        is_late = time.monotonic() - job.due_time > ratio * WAITING_THRESHOLD_SECONDS
        return "waiting" if is_late and not running else "training"

    def is_queued(self, key: Hashable) -> bool:
        return key in self._jobs

    def is_active(self, key: Hashable) -> bool:
        with self._condition:
            return key in self._jobs or key in self._running

    def close(self) -> None:
        """No time slice starts after this."""
        with self._condition:
            self._is_closed = True
            self._condition.notify_all()

    def _run_worker(self) -> None:
        while selection := self._wait_for_job():
            (job, slice_seconds), start_time = selection, time.monotonic()
            try:
                self._run_time_slice(job, slice_seconds)
            except Exception:
                logger.exception("Job %s failed, and was cancelled.", job.key)
                self.cancel_job(job.key)
            seconds = time.monotonic() - start_time
            with self._condition:
                del self._running[job.key]
                self._used_seconds[job.owner] += seconds
                job.update_heavy_flag()

    def _wait_for_job(self) -> tuple[Job, float] | None:
        """Return the next job, and the length of its time slice in seconds."""
        with self._condition:
            while not self._is_closed:
                jobs, now = self._list_runnable_jobs(), time.monotonic()
                if due_jobs := [job for job in jobs if job.due_time <= now]:
                    if len(jobs) > 1:  # another thread must start those, or wait for them
                        self._condition.notify()
                    seconds = SECONDS_PER_QUEUED_JOB * len(due_jobs) / self.worker_count
                    seconds = min(max(seconds, TIME_SLICE_SECONDS), MAX_TIME_SLICE_SECONDS)
                    return self._select_job(due_jobs), seconds
                due_time = min((job.due_time for job in jobs), default=None)
                timeout = None if due_time is None else max(due_time - now, MIN_SLEEP_SECONDS)
                self._condition.wait(timeout)
        return None

    def _list_runnable_jobs(self) -> list[Job]:
        """Heavy jobs leave one worker free while any light job exists."""
        jobs, running = self._jobs.values(), self._running
        heavy_count = sum(job.is_heavy for job in running.values())
        if len(running) >= self.worker_count + (heavy_count == self.worker_count):
            return []
        has_only_heavy_jobs = all(job.is_heavy for job in jobs)
        heavy_limit = self.worker_count if has_only_heavy_jobs else max(self.worker_count - 1, 1)
        skip_heavy = heavy_count >= heavy_limit
        return [j for j in jobs if not (skip_heavy and j.is_heavy) and j.key not in running]

    def _select_job(self, jobs: list[Job]) -> Job:
        """Select a job of the owner who has used the least time."""
        used = self._used_seconds
        floor = self._virtual_time - 2 * TIME_SLICE_SECONDS  # idle time earns at most two slices
        for job in jobs:
            used[job.owner] = max(used.get(job.owner, floor), floor)
        job = min(jobs, key=lambda job: (used[job.owner], job.is_background, job.due_time))
        self._virtual_time = max(self._virtual_time, used[job.owner])
        self._running[job.key] = job
        return job

    def _run_time_slice(self, job: Job, slice_seconds: float) -> None:
        # The step count is fixed beforehand, so that a change can be placed after this slice.
        start_time, pace = time.monotonic(), job.min_step_seconds
        max_steps = slice_seconds / job.measured_step_seconds
        if pace:
            max_steps = min(max_steps, (max(start_time - job.due_time, 0) + FRAME_SECONDS) // pace)
        step_limit = int(max(min(max_steps, job.remaining_steps), 1))
        job.training_seconds = 0
        step_count = job.train(step_limit)
        now = time.monotonic()
        seconds = min(now - start_time, job.training_seconds if job.training_seconds > 0 else inf)
        job.measured_step_seconds = max(seconds, 1e-6) / max(step_count, 1)
        if pace:
            job.due_time = max(job.due_time + step_count * pace, now - FRAME_SECONDS)
        else:
            job.due_time = max(start_time + job.training_seconds, now)
        with self._condition:
            job.remaining_steps -= step_limit
            if job.remaining_steps <= 0 and self._jobs.get(job.key) is job:
                del self._jobs[job.key]
