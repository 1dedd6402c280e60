"""The methods that move a run along its timeline: training, steering, rewinding and branching."""

import time
from collections.abc import Callable
from copy import copy
from math import inf
from typing import Self

from aecore.errors import LabError
from aecore.run.fields import RunFields
from aecore.training.computation import Computation
from aecore.training.health import check_final_result, describe_divergence
from aecore.training.history import History
from aecore.training.plan import Plan
from aecore.training.replay import Replayer, ReplayFindings
from aecore.training.snapshot import Snapshot
from aecore.training.train_steps import TrainingResult, train_steps
from aecore.training.trainer import (
    TrainingState,
    create_initial_state,
)

MAX_SLICE_SECONDS = 1.0  # of one call of `train_steps`, whose steps an interrupt discards


type TrainFunction = Callable[..., TrainingResult]  # with the signature of `train_steps`


class TimelineMethods(RunFields):
    # Training

    def advance(
        self, steps: float = inf, seconds: float = inf, *, train: TrainFunction = train_steps
    ) -> None:
        """Train to the end, or for `steps` steps, or for about `seconds` seconds.

        `train` may forward the calls of `train_steps` to another process.
        """
        stop_step = int(min(self.step + steps, self.plan.steps))
        if self.failure or stop_step <= self.step:
            return
        self._train_to_step(stop_step, seconds, self.computation, train)

    def _train_to_step(
        self,
        stop_step: int,
        seconds: float,
        computation: Computation,
        train: TrainFunction = train_steps,
    ) -> None:
        """Call `train_steps` at least once for each checkpoint interval up to `stop_step`."""
        deadline = time.perf_counter() + seconds
        while self.step < stop_step and not self.failure:
            result = train(
                self.plan,
                self.state,
                self.data,
                min(stop_step, self._checkpoints.get_next_step(self.step)),
                history=self.history,
                computation=computation,
                timeout_seconds=min(deadline - time.perf_counter(), MAX_SLICE_SECONDS),
            )
            self.accept_result(result, computation)
            if time.perf_counter() > deadline:
                break

    def accept_result(self, result: TrainingResult, computation: Computation) -> None:
        """Move to the `result` of training from this run's state and history with `computation`."""
        assert result.history is not None
        if not self._computations or self._computations[-1][1] != computation:
            if self._computations:  # a copy's later checkpoints are rounded differently
                self._checkpoints = self._checkpoints.discard_after(self.step)
            self._computations += ((self.step, computation),)
        self.seconds += result.seconds
        self._set_state(result.state, result.history)
        if result.has_diverged:
            self.failure = describe_divergence(self.plan, self.schema, self.step)
            self.has_diverged = True
            self._restore_step(max(self.step - 1, 0))
        else:
            self._checkpoints.add_state(self.state)
            self._check_final_result()

    def _check_final_result(self) -> None:
        if self.step >= self.plan.steps:
            self.failure = check_final_result(self.plan, self.network, self.history.records)
            self.has_diverged = self.failure is not None

    def steer(self, **settings: float) -> None:
        """Change settings from the next step on. A late change extends the run."""
        plan = self.plan
        for name, value in settings.items():
            plan = plan.add_change(self.step, name, value)
        self.set_plan(plan)

    def train_more(self) -> None:
        """Extend the run by half of its epochs, with a new learning-rate cycle."""
        self.set_plan(self.plan.add_extension())

    def set_plan(self, plan: Plan) -> None:
        """Replace the changes. If one that was already trained differs, the run goes back to it."""
        if self.failure:
            raise LabError(self.failure)
        differences = set(plan.changes) ^ set(self.changes)
        last_common_step = min([self.step, *(change.step for change in differences)])
        if last_common_step < self.step:
            self._restore_step(last_common_step)
        self.plan, self._checkpoints = plan, self._checkpoints.discard_after(self.step)
        self._findings = copy(self._findings)
        self._set_state(self.state, self.history)

    def _set_state(self, state: TrainingState, history: History) -> None:
        if state is not self.state:
            self._stored_statistics = None
        self.state, self.history = state, history
        self._network = self._snapshot = None

    # The timeline

    def rewind(self, step: int, start: Self | None = None, seconds: float = inf) -> Self:
        """Return a copy of the run as it was at `step`, with the whole plan.

        The step is replayed from the nearest checkpoint, or from `start`, an earlier result of
        this method, if that is nearer. After `seconds` the copy is returned at an earlier step.
        """
        run = copy(self)
        if step < self.step:
            run._restore_step(max(step, 0), start.state if start else None, seconds)
            run.seconds = self.seconds * run.step / self.step
            run.failure, run.has_diverged = None, False
        return run

    def _restore_step(
        self, step: int, start: TrainingState | None = None, seconds: float = inf
    ) -> None:
        state = self._create_replayer().replay_to(step, start, seconds)
        self._set_state(state, self.history.discard_after(self.plan, state.step))
        self._computations = tuple(entry for entry in self._computations if entry[0] <= state.step)
        self.is_rerun = self._findings.has_mismatch and state.step > 0

    def _create_replayer(self) -> Replayer:
        records, log = self.history.records, self._computations
        return Replayer(
            self.plan,
            self.data,
            records,
            log,
            self._initial_computation,
            self._checkpoints,
            self._findings,
        )

    def at(self, step: int) -> Snapshot:
        return self.rewind(step).snapshot

    def branch(self, step: int) -> Self:
        """Return a new run that shares this one's steps and changes before `step`."""
        run = self.rewind(step)
        if not run.failure:
            run.set_plan(run.plan.discard_changes_from(run.step))
        if run.is_rerun and not run.failure:
            run._replace_records()
        return run

    def _replace_records(self) -> None:
        """Train a re-run again with records of its own, so that its curves and weights agree."""
        replayer, step = self._create_replayer(), self.step
        self._computations, self._findings, self.is_rerun = (), ReplayFindings(), False
        self._checkpoints, self.seconds = self._checkpoints.discard_after(0), 0.0
        initial_state = create_initial_state(self.plan, self.data)
        self._set_state(initial_state, self.history.discard_after(self.plan, 0))
        for stop_step in [*(first for first, _ in replayer.log if first < step), step]:
            if not self.failure:
                self._train_to_step(stop_step, inf, replayer.get_computation(self.step))
