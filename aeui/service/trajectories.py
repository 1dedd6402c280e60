"""Shares the training of equal experiments among users.

Experiments with equal plans and the same `Dataset` object follow one `Trajectory`. They stop at
the same steps and hold the same `Run` objects there, so each step is trained once, and each
snapshot and file is computed once. Every user's uploads are separate `Dataset` objects, so they
are never shared.

Membership is by descent: a run is on a trajectory if it was created or trained here. A run that
was steered, branched or read from a file is not, so it can neither receive nor supply weights.
"""

import threading
import time
from collections.abc import Callable, Hashable
from typing import NamedTuple
from weakref import WeakKeyDictionary, WeakValueDictionary

from aecore.run import Run
from aeui.service.experiment import get_latest_step, is_finished
from aeui.service.memory import get_state_bytes
from aeui.service.metadata import PACE_SECONDS, Pace

FRAMES_PER_SECOND = 10  # of playback
ACTIVE_SECONDS = 15  # if memory is short, a trajectory used this recently is thinned, not evicted
EXPIRY_SECONDS = 600  # since the last use; a lesson's trajectory does not expire
MIN_FRAME_COUNT = 8  # a trajectory is not retained if the limit has room for fewer frames

type Frame = tuple[Run, ...]  # an experiment's runs at one step


class SerializedRun(NamedTuple):
    content: bytes
    cpu_seconds: float  # that `to_bytes` took


class Trajectory:
    """Its dictionaries are replaced and never modified, so readers need no lock."""

    def __init__(self, runs: Frame) -> None:
        self.run_count, self.step_count = len(runs), runs[0].plan.steps
        # A displayed snapshot also caches its reconstructions of the probe.
        self.frame_bytes = sum(get_state_bytes(run) + run.data.probe.nbytes for run in runs)
        self.owners: set[str] = set()
        self.is_lesson = self.was_prefetched = False
        self.initial_runs: WeakValueDictionary[int, Run] = WeakValueDictionary()  # by index
        self.frames: dict[int, Frame] = {}  # by step
        self.files: dict[Run, SerializedRun] = {}  # of runs in `frames`
        self.partial_step: int | None = None  # of the one frame that lies between grid steps
        self.min_stride = 1  # doubled whenever memory is short
        self.access_time = self.request_time = time.monotonic()  # the latter is by an experiment
        self.training_lock, self.file_lock = threading.Lock(), threading.Lock()

    @property
    def size_bytes(self) -> int:
        file_bytes = sum(len(file.content) for file in self.files.values())
        return len(self.frames) * self.frame_bytes + file_bytes

    @property
    def idle_seconds(self) -> float:
        return time.monotonic() - self.access_time

    def get_stride(self, pace: Pace) -> int:
        """Return the spacing of the grid of steps at which experiments with `pace` stop."""
        frame_count = FRAMES_PER_SECOND * (PACE_SECONDS[pace] or PACE_SECONDS["watch"])
        stride = max(int(self.step_count // frame_count), 1)
        while stride < self.min_stride:  # doubling keeps every second frame on the grid
            stride *= 2
        return stride

    def find_frame(self, start_step: int, stop_step: int) -> Frame | None:
        """Return the latest frame after `start_step`, up to and including `stop_step`."""
        frames = self.frames
        return frames.get(max((s for s in frames if start_step < s <= stop_step), default=-1))

    def ends_with(self, frame: Frame) -> bool:
        frames = self.frames
        return frames.get(max(frames, default=0)) == frame

    def has_run(self, run: Run) -> bool:
        return run in self.frames.get(run.step, ())

    def set_frames(self, frames: dict[int, Frame]) -> None:
        self.frames = frames
        self.files = {run: file for run, file in self.files.items() if self.has_run(run)}

    def thin_frames(self) -> None:
        """Double `min_stride`, and discard the frames that are no longer on any pace's grid."""
        self.min_stride *= 2
        strides = set(map(self.get_stride, PACE_SECONDS))
        self.set_frames({
            step: frame
            for step, frame in self.frames.items()
            if is_finished(frame) or any(step % stride == 0 for stride in strides)
        })  # fmt: skip


class TrajectoryCache:
    """Retains frames, up to `max_bytes`, for lessons and for experiments that two users have."""

    def __init__(self, max_bytes: int) -> None:
        self._max_bytes = max_bytes
        self._trajectories: WeakValueDictionary[Hashable, Trajectory] = WeakValueDictionary()
        self._memberships: WeakKeyDictionary[Run, Trajectory] = WeakKeyDictionary()
        self._retained: set[Trajectory] = set()  # those with frames
        self._lock = threading.Lock()  # held to modify any trajectory; never during training

    @property
    def size_bytes(self) -> int:
        return sum(trajectory.size_bytes for trajectory in self._retained.copy())

    def share_initial_runs(self, owner: str, runs: Frame, is_lesson: bool) -> Frame:
        """Put new `runs` on their trajectory. Return them, or equal runs that already exist."""
        key = tuple((run.data, run.plan, run.device, run.threads) for run in runs)
        with self._lock:
            trajectory = self._trajectories.setdefault(key, Trajectory(runs))
            trajectory.owners.add(owner)
            trajectory.is_lesson |= is_lesson and runs[0].schema.built_in
            runs = tuple(trajectory.initial_runs.setdefault(*item) for item in enumerate(runs))
        self._add_frame(trajectory, runs, is_partial=False)
        return runs

    def is_retained(self, run: Run) -> bool:
        """Return whether `run` is in a retained frame."""
        trajectory = self._memberships.get(run)
        return trajectory is not None and trajectory.has_run(run)

    def serialize_run(self, run: Run) -> SerializedRun:
        """`run.to_bytes` is called only once for a retained run."""
        if not self.is_retained(run):
            return _serialize_run(run)
        trajectory = self._memberships[run]
        with trajectory.file_lock:
            if (file := trajectory.files.get(run)) is None:
                file = _serialize_run(run)
                with self._lock:
                    if trajectory.has_run(run):
                        trajectory.files = trajectory.files | {run: file}
                        self._enforce_limit()
        return file

    def select_stop_step(self, runs: Frame, max_steps: int, pace: Pace | None) -> int:
        """Return the latest step that a time slice of about `max_steps` steps may reach.

        With `pace=None`, or if the runs are not shared, that is exactly `max_steps` steps ahead.
        """
        start_step, trajectory = get_latest_step(runs), self.find_trajectory(runs)
        stop_step = start_step + max_steps
        if not (pace and trajectory and self._should_retain(trajectory)):
            return stop_step
        stride = trajectory.get_stride(pace)
        next_step = (start_step // stride + 1) * stride
        if len(trajectory.owners) == 1 and next_step - start_step > 2 * max_steps:
            return stop_step  # a single user has the CPU for frames between those of the grid
        # A paced job that is late skips frames. At full speed, `max_steps` could span the run.
        return next_step if pace == "full" else max(next_step, stop_step // stride * stride)

    def advance_runs(
        self,
        runs: Frame,
        stop_step: int,
        max_steps: int,
        pace: Pace | None,
        train_runs: Callable[[Frame, int], Frame],
    ) -> Frame:
        """Return `runs` at a later step, at most `stop_step`. The result must not be modified.

        `train_runs(runs, step)` is called only if no retained frame is in that range.
        """
        if (trajectory := self.find_trajectory(runs)) is None:
            return train_runs(runs, stop_step)
        start_step, trajectory.access_time = get_latest_step(runs), time.monotonic()
        if not (pace and self._should_retain(trajectory)):
            self._add_members(trajectory, frame := train_runs(runs, stop_step))
            return frame
        if retained_frame := trajectory.find_frame(start_step, stop_step):
            return retained_frame
        with trajectory.training_lock:
            if retained_frame := trajectory.find_frame(start_step, stop_step):
                return retained_frame
            stride = trajectory.get_stride(pace)
            step = min(stop_step, (start_step // stride + 1) * stride)
            frame = train_runs(
                runs, step if step - start_step <= 2 * max_steps else start_step + max_steps
            )
            if (step := get_latest_step(frame)) > start_step:  # a run that diverges goes back
                self._add_frame(trajectory, frame, step % stride > 0 and not is_finished(frame))
        return frame

    def evict_expired(self) -> None:
        with self._lock:
            for trajectory in self._retained.copy():
                if trajectory.idle_seconds > EXPIRY_SECONDS and not trajectory.is_lesson:
                    self._evict_trajectory(trajectory)
                elif trajectory.idle_seconds > ACTIVE_SECONDS:
                    trajectory.min_stride = 1

    def find_trajectory(self, runs: Frame) -> Trajectory | None:
        trajectory, *others = map(self._memberships.get, runs)
        is_complete = trajectory and others == [trajectory] * (trajectory.run_count - 1)
        return trajectory if is_complete else None

    def _should_retain(self, trajectory: Trajectory) -> bool:
        has_demand = trajectory.is_lesson or len(trajectory.owners) > 1
        return has_demand and MIN_FRAME_COUNT * trajectory.frame_bytes <= self._max_bytes

    def _add_members(self, trajectory: Trajectory, frame: Frame) -> bool:
        """Return False if training raised an exception, which another attempt may not."""
        if any(run.failure and not run.has_diverged for run in frame):
            return False
        self._memberships.update(dict.fromkeys(frame, trajectory))
        return True

    def _add_frame(self, trajectory: Trajectory, frame: Frame, is_partial: bool) -> None:
        if not (self._add_members(trajectory, frame) and self._should_retain(trajectory)):
            return
        with self._lock:
            for run in frame:
                _ = run.snapshot  # it is created lazily, so concurrent readers could get two
            step, frames = get_latest_step(frame), trajectory.frames.items()
            others = {s: other for s, other in frames if s != trajectory.partial_step}
            trajectory.partial_step = step if is_partial else None
            trajectory.set_frames(others | {step: frame})
            trajectory.access_time = time.monotonic()
            self._retained.add(trajectory)
            self._enforce_limit()

    def _enforce_limit(self) -> None:
        while self.size_bytes > self._max_bytes:
            oldest = max(self._retained, key=lambda trajectory: trajectory.idle_seconds)
            largest = max(self._retained, key=lambda trajectory: trajectory.size_bytes)
            if oldest.idle_seconds > ACTIVE_SECONDS or len(largest.frames) < MIN_FRAME_COUNT:
                self._evict_trajectory(oldest)
            else:
                largest.thin_frames()

    def _evict_trajectory(self, trajectory: Trajectory) -> None:
        self._retained.remove(trajectory)
        trajectory.set_frames({})
        trajectory.min_stride = 1


def _serialize_run(run: Run) -> SerializedRun:
    start_time = time.thread_time()
    return SerializedRun(run.to_bytes(), time.thread_time() - start_time)
