"""Takes an experiment through one time slice: from shared frames, in a worker, or locally."""

import logging
import time
from collections.abc import Hashable
from copy import copy

from aecore.run import Run
from aecore.run.timeline import TrainFunction
from aecore.training.train_steps import train_steps
from aeui.service.batch_jobs import mark_failed
from aeui.service.experiment import get_latest_step, is_finished
from aeui.service.memory import is_heavy_run
from aeui.service.metadata import Pace
from aeui.service.scheduler import Job, Scheduler
from aeui.service.trajectories import Frame, Trajectory, TrajectoryCache
from aeui.service.worker_pool import MIN_CLASS_SIZE, WorkerPool, fits_worker

MIN_READ_AHEAD_OWNERS = 4
READ_AHEAD_TIMEOUT_SECONDS = 2  # since an experiment last advanced along the trajectory
PREFETCH_SECONDS = 20  # the most that is spent on a run that nobody has started
READ_AHEAD_OWNER = ""  # these jobs together get one user's share of the CPU

logger = logging.getLogger(__name__)


class FrameTrainer:
    def __init__(
        self, scheduler: Scheduler, trajectories: TrajectoryCache, worker_pool: WorkerPool
    ) -> None:
        self._scheduler, self._trajectories = scheduler, trajectories
        self._worker_pool = worker_pool

    def advance_runs(
        self, job_key: Hashable, runs: Frame, stop_step: int, max_steps: int, pace: Pace | None
    ) -> Frame:
        """The arguments are those of `TrajectoryCache.advance_runs`."""
        frame = self._advance_job(job_key, runs, stop_step, max_steps, pace)
        if pace and (trajectory := self._trajectories.find_trajectory(frame)):
            trajectory.request_time = time.monotonic()
            if len(trajectory.owners) >= MIN_READ_AHEAD_OWNERS and trajectory.ends_with(frame):
                self._start_read_ahead(trajectory, frame, pace)
        return frame

    def prefetch_runs(self, runs: Frame, pace: Pace) -> None:
        """Start reading ahead from step 0, if a whole class displays these untrained runs."""
        trajectory = self._trajectories.find_trajectory(runs)
        if trajectory is None or trajectory.was_prefetched:
            return
        if len(trajectory.owners) >= MIN_CLASS_SIZE and trajectory.ends_with(runs):
            trajectory.was_prefetched = True
            trajectory.request_time = time.monotonic() + PREFETCH_SECONDS
            self._start_read_ahead(trajectory, runs, pace)

    def _start_read_ahead(self, trajectory: Trajectory, frame: Frame, pace: Pace) -> None:
        """Train the rest of a lecture's trajectory at full speed, in a job of its own.

        At the students' pace, it would compete with their frames for the GIL, and each delay
        would hold up all of them.
        """

        def train_time_slice(max_steps: int) -> int:
            nonlocal frame
            start_step = get_latest_step(frame)
            stop_step = self._trajectories.select_stop_step(frame, max_steps, pace)
            frame = self._advance_job(trajectory, frame, stop_step, max_steps, pace)
            is_unused = time.monotonic() - trajectory.request_time > READ_AHEAD_TIMEOUT_SECONDS
            if is_finished(frame) or is_unused or not self._trajectories.is_retained(frame[0]):
                self._scheduler.cancel_job(trajectory)
            return max(get_latest_step(frame) - start_step, 0)

        if not (is_finished(frame) or self._scheduler.is_active(trajectory)):
            is_heavy = any(map(is_heavy_run, frame))
            job = Job(trajectory, READ_AHEAD_OWNER, train_time_slice, is_heavy=is_heavy)
            self._scheduler.submit_job(job)

    def _advance_job(
        self, job_key: Hashable, runs: Frame, stop_step: int, max_steps: int, pace: Pace | None
    ) -> Frame:
        frame = self._trajectories.advance_runs(runs, stop_step, max_steps, pace, self._train_runs)
        seconds = sum(run.seconds for run in frame) - sum(run.seconds for run in runs)
        self._scheduler.report_training_time(job_key, seconds)
        return frame

    def _train_runs(self, runs: Frame, stop_step: int) -> Frame:
        uses_worker = self._scheduler.job_count > 1 and all(map(fits_worker, runs))
        train = self._worker_pool.train_steps if uses_worker else train_steps
        return tuple(_advance_copy(run, stop_step, train) for run in runs)


def _advance_copy(original: Run, stop_step: int, train: TrainFunction) -> Run:
    run = copy(original)
    try:
        run.advance(steps=stop_step - run.step, train=train)
    except Exception as error:
        logger.exception("Training failed after step %d.", original.step)
        return mark_failed(original, error)
    return run
