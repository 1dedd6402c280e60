"""`train`: a run from start to end, with progress output and recoverable interrupts."""

from collections.abc import Callable, Iterable
from typing import Any

from aecore.config.settings import Config
from aecore.data import Dataset
from aecore.progress import show_progress
from aecore.run.facade import Run

PROGRESS_INTERVAL_SECONDS = 0.5


class TrainingInterrupt(KeyboardInterrupt):
    """An interrupt of `train`. `run` has the steps so far, and `run.advance()` continues it."""

    def __init__(self, run: Run) -> None:
        super().__init__(
            f"Interrupted at step {run.step:,} of {run.plan.steps:,}. The exception holds the run: "
            "in a notebook, `import sys; run = sys.last_value.run`. `run.advance()` continues it."
        )
        self.run = run


def train(
    config: Config,
    data: Dataset,
    changes: Iterable[tuple[int, str, float]] = (),
    *,
    progress: Callable[[Run], None] | bool | None = True,
    **options: Any,
) -> Run:
    """Train to the end. A run that diverges is returned too, with the reason in `failure`.

    `progress` is True for a bar in a notebook or a terminal, False for no output, or a function
    that is called with the run twice a second. An interrupt raises `TrainingInterrupt`.
    """
    run = Run(config, data, changes, **options)
    try:
        if progress is True:
            with show_progress(run.plan.steps, run._describe_progress()) as update_bar:
                _train_with_callback(
                    run, lambda run: update_bar(run.step, run._describe_progress())
                )
        elif progress:
            _train_with_callback(run, progress)
        else:
            run.advance()
    except KeyboardInterrupt:
        raise TrainingInterrupt(run) from None
    return run


def _train_with_callback(run: Run, callback: Callable[[Run], None]) -> None:
    while not run.finished:
        run.advance(seconds=PROGRESS_INTERVAL_SECONDS)
        callback(run)
