"""Replays an experiment's runs to the step that a session displays."""

from math import inf

from aecore.run import Run
from aeui.panels.base import ExperimentView, RunView
from aeui.sessions.run_views import create_run_view, load_compared_runs
from aeui.sessions.view_session import ViewSession


class Timeline:
    """Keeps its last replay, so that moving forward continues from there."""

    def __init__(self) -> None:
        self._rewound: dict[int, Run] = {}  # by index within the experiment
        self.is_catching_up = False  # the last replay timed out before the selected step

    def get_run_views(self, view: ExperimentView, seconds: float = inf) -> tuple[RunView, ...]:
        """Return all runs at one step: `view.step`, or an earlier one after `seconds`."""
        primary = self._rewind_run(0, view.runs[0], view.step, seconds)
        self.is_catching_up = primary.step < min(view.step, view.runs[0].step)
        step = primary.step if self.is_catching_up else view.step
        runs = [primary, *(self._rewind_run(1, run, step, inf) for run in view.runs[1:])]
        return tuple(
            create_run_view(run, name, view.status, latest.step)
            for run, name, latest in zip(runs, view.names, view.runs, strict=True)
        )

    def _rewind_run(self, index: int, run: Run, step: int, seconds: float) -> Run:
        previous = self._rewound.pop(index, None)
        if step >= run.step:
            return run
        if previous and previous.plan is not run.plan:  # another run, or other changes
            previous = None
        is_current = previous and previous.step == step
        rewound = previous if previous and is_current else run.rewind(step, previous, seconds)
        self._rewound[index] = rewound
        return rewound


def load_displayed_runs(session: ViewSession) -> tuple[RunView, ...]:
    """Return the runs that `session` displays, at the displayed step."""
    if session.experiment_id:
        return Timeline().get_run_views(session.get_experiment_view())
    return load_compared_runs(session.workspace, session.content.compared_runs, wait=True)
