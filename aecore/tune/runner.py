"""Run a search on any executor, without a shared file system."""

import logging
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait

from aecore.config.settings import Config
from aecore.data import Dataset
from aecore.errors import LabError
from aecore.run import train
from aecore.sweep.executors import WorkerPool
from aecore.sweep.runner import DatasetPayload
from aecore.training.computation import configure_arithmetic
from aecore.tune.goals import GoalName
from aecore.tune.tasks import FinalOutput, TrialOutput, TrialTask, advance_trial, measure_final_run
from aecore.tune.tuner import Tuner
from aecore.tune.validation import get_validation_dataset

MIN_TIMEOUT_SECONDS = 1.0  # of a task; the first trial continues after the deadline
MAX_CONSECUTIVE_FAILURES = 5

logger = logging.getLogger(__name__)


def run_search(
    tuner: Tuner,
    data: Dataset,
    pool: WorkerPool,
    device: str = "auto",
    report_progress: Callable[[], None] = lambda: None,
) -> bytes:
    """Train until `tuner.tuning` has a conclusion, and return the serialized final run.

    `report_progress` is called whenever a trial ends. An exception in a worker fails its trial.
    """
    payload = pool.share_value(DatasetPayload.from_dataset(data))
    while True:
        _train_trials(tuner, payload, pool, device, report_progress)
        arguments = tuner.tuning.search.goal, tuner.get_final_config(), payload, device
        try:
            output, run_bytes = pool.executor.submit(_train_final_run, *arguments).result()
        except Exception as error:
            logger.exception("The final run failed.")
            raise LabError(f"The final run failed. {_describe_error(error)}") from None
        tuner.record_final_output(output)
        if tuner.tuning.conclusion:
            return run_bytes


def _train_trials(
    tuner: Tuner,
    payload: DatasetPayload,
    pool: WorkerPool,
    device: str,
    report_progress: Callable[[], None],
) -> None:
    tasks: dict[Future[TrialOutput], TrialTask] = {}
    failure_count = 0

    def submit_task(task: TrialTask) -> None:
        timeout = max(tuner.remaining_seconds, MIN_TIMEOUT_SECONDS)
        tasks[pool.executor.submit(_advance_trial, task, payload, device, timeout)] = task

    while True:
        worker_count = max(pool.count_workers(), 1)
        while len(tasks) < worker_count and (task := tuner.start_trial(worker_count)):
            submit_task(task)
        if not tasks:
            return
        for future in wait(tasks, return_when=FIRST_COMPLETED).done:
            task = tasks.pop(future)
            try:
                output = future.result()
            except Exception as error:  # a bug, a MemoryError, or a terminated worker
                logger.exception("Trial %d failed.", task.trial_number)
                tuner.finish_trial(task.trial_number, "failed", message := _describe_error(error))
                if (failure_count := failure_count + 1) >= MAX_CONSECUTIVE_FAILURES:
                    raise LabError(f"{failure_count} trials failed in a row. {message}") from None
            else:
                failure_count = 0
                if next_task := tuner.record_output(task, output):
                    submit_task(next_task)
                    continue
            report_progress()


def _describe_error(error: BaseException) -> str:
    return f"Worker error: {type(error).__name__} {error}".strip()


def _advance_trial(
    task: TrialTask, payload: DatasetPayload, device: str, timeout_seconds: float
) -> TrialOutput:
    with configure_arithmetic(1):
        data = get_validation_dataset(payload.to_dataset())
        return advance_trial(task, data, device, timeout_seconds)


def _train_final_run(
    goal: GoalName, config: Config, payload: DatasetPayload, device: str
) -> tuple[FinalOutput, bytes]:
    with configure_arithmetic(1):
        run = train(config, payload.to_dataset(), progress=False, device=device, threads=1)
        return measure_final_run(goal, run), run.to_bytes()
