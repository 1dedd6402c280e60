"""Background jobs that each train a batch of sweep cells, of one shape, together."""

import logging
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from copy import copy
from functools import partial

from aecore.run import Run
from aecore.run.batching import advance_batch
from aeui.service.errors import RunNotFoundError
from aeui.service.experiments import ExperimentStore
from aeui.service.run_cache import RunCache
from aeui.service.scheduler import MAX_TIME_SLICE_SECONDS, Job, Scheduler

logger = logging.getLogger(__name__)


class BatchJobs:
    """A batch trains in the scheduler's thread: most of its step runs without the GIL."""

    def __init__(
        self,
        owner: str,
        store: ExperimentStore,
        cache: RunCache,
        scheduler: Scheduler,
        finish_listeners: Sequence[Callable[[str], None]],
    ) -> None:
        self._owner, self._store, self._cache, self._scheduler = owner, store, cache, scheduler
        self._finish_listeners = finish_listeners
        self.job_keys: dict[str, Hashable] = {}  # by the ID of each unfinished run of a batch

    def submit_batch(self, run_ids: tuple[str, ...]) -> None:
        key = self._owner, run_ids
        self.job_keys.update(dict.fromkeys(run_ids, key))
        train = partial(self._train_time_slice, key, run_ids)
        self._scheduler.submit_job(Job(key, self._owner, train, is_background=True))

    def remove_run(self, run_id: str) -> None:
        """Take the run out of its batch, if it has one. The others continue."""
        self.job_keys.pop(run_id, None)

    def _train_time_slice(self, key: Hashable, run_ids: Sequence[str], max_steps: int) -> int:
        """Every slice is of the maximum length, because it begins by copying each run's state."""
        originals = self._get_runs(key, run_ids)
        trained = _advance_copies(list(originals.values()))
        with self._store.lock:
            runs = self._get_runs(key, run_ids)
            for (run_id, original), run in zip(originals.items(), trained, strict=True):
                if runs.get(run_id) is original:  # it was neither replanned nor removed meanwhile
                    self._cache.put_run(run_id, run)
                    runs[run_id] = run
            finished_ids = [run_id for run_id, run in runs.items() if run.finished]
            for run_id in finished_ids:
                self._store.get_metadata(run_id).playing = False
            if len(finished_ids) == len(runs):
                self._scheduler.cancel_job(key)
        for run_id in finished_ids:  # its status is "training" until it is stored
            self._store.save_experiment(run_id)
            self.remove_run(run_id)
            for listener in self._finish_listeners:
                listener(run_id)
        return max_steps

    def _get_runs(self, key: Hashable, run_ids: Sequence[str]) -> dict[str, Run]:
        runs = {}
        for run_id in run_ids:
            if self.job_keys.get(run_id) == key:
                with suppress(RunNotFoundError):  # it was deleted
                    runs[run_id] = self._store.get_run(run_id)
        return runs


def _advance_copies(originals: Sequence[Run]) -> list[Run]:
    runs = list(map(copy, originals))
    try:
        advance_batch(runs, seconds=MAX_TIME_SLICE_SECONDS)
    except Exception as error:
        logger.exception("Training a batch of %d runs failed.", len(runs))
        return [mark_failed(original, error) for original in originals]
    return runs


def mark_failed(original: Run, error: Exception) -> Run:
    """Return a copy of a run whose training raised `error`."""
    run = copy(original)
    run.failure = f"This run stopped on an error ({type(error).__name__}). Reset it."
    return run
