"""Background runs that measure the mutual information gap. Only that number is kept."""

import time
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from threading import Lock

import torch

from aecore.analysis.disentanglement import measure_disentanglement
from aecore.config.settings import Config
from aecore.data import Dataset
from aecore.errors import LabError
from aecore.models.network import Network
from aecore.training.computation import select_computation
from aecore.training.history import History
from aecore.training.plan import Plan
from aecore.training.snapshot import Snapshot
from aecore.training.train_steps import train_steps
from aecore.training.trainer import create_initial_state
from aeui.panels.base import cache_per_object

MAX_CACHED_JOB_COUNT = 1000  # for each data set
MAX_RUN_CPU_SECONDS = 60
REQUEST_TIMEOUT_SECONDS = 4  # a job is abandoned if no panel has asked for it for this long
SLICE_SECONDS = 0.25

# One thread serves all users, so these runs take at most one core and the memory of one run.
_executor = ThreadPoolExecutor(1, "mig-seeds", torch.set_num_threads, (1,))
_lock = Lock()


@dataclass
class GapJob:
    future: Future[float | None] | None = None  # its result is None if it was abandoned
    request_time: float = 0

    def get_gap(self) -> float | None:
        """Return None unless the run has finished. Raise LabError if it failed."""
        return self.future.result() if self.future and self.future.done() else None


def _create_job(data: Dataset, config: Config) -> GapJob:
    return GapJob()


get_job = cache_per_object(_create_job, MAX_CACHED_JOB_COUNT)


def request_gap(data: Dataset, config: Config) -> None:
    """Start the job of `config`, or renew its request. Call this until the job has a result."""
    with _lock:
        job = get_job(data, config)
        job.request_time = time.monotonic()
        if job.future is None or (job.future.done() and job.get_gap() is None):
            job.future = _executor.submit(_train_and_measure, job, data, config)


def _train_and_measure(job: GapJob, data: Dataset, config: Config) -> float | None:
    """Train as `Run` does, but without records along the way."""
    plan, deadline = Plan(config, data.schema.examples), time.thread_time() + MAX_RUN_CPU_SECONDS
    state = create_initial_state(plan, data)
    computation = select_computation(config, data.schema, "cpu", 1)
    while state.step < plan.steps:
        if time.monotonic() - job.request_time > REQUEST_TIMEOUT_SECONDS:
            return None
        if time.thread_time() > deadline:
            raise LabError(
                f"A run exceeded the limit of {MAX_RUN_CPU_SECONDS} s. Reduce epochs or hidden."
            )
        result = train_steps(
            plan, state, data, plan.steps, computation=computation, timeout_seconds=SLICE_SECONDS
        )
        if result.has_diverged:
            raise LabError(f"The run with seed={config.seed} diverged. Reduce learning_rate.")
        state = result.state
    network = Network(config, data.schema, state.weights)
    return measure_disentanglement(Snapshot(plan, state.step, network, data, History())).gap
