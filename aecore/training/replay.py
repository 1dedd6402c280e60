"""Recomputes an earlier step of a run, and verifies it against the run's records."""

import time
from bisect import bisect_right
from contextlib import suppress
from dataclasses import dataclass, field
from math import inf, isfinite

from aecore.data import Dataset
from aecore.devices import select_device
from aecore.errors import LabError
from aecore.training.checkpoints import Checkpoints
from aecore.training.computation import (
    Computation,
    configure_arithmetic,
    select_accelerated_backend,
)
from aecore.training.history import create_evaluation_network
from aecore.training.plan import Plan
from aecore.training.records import Record, evaluate_network
from aecore.training.train_steps import train_steps
from aecore.training.trainer import TrainingState, create_initial_state

# (first step, how the steps from there on were computed), in the order of the steps
type ComputationLog = tuple[tuple[int, Computation], ...]

# Evaluating equal weights on another CPU differs by about 1e-6; a replay that has drifted, by 1e-3.
MAX_RELATIVE_DIFFERENCE = 1e-4
EXACT_RELATIVE_DIFFERENCE = 1e-7
BATCH_PROBE_STEP_COUNT = 3
COUNT_METRICS = {"accuracy", "active_units", "dead_units"}  # one rounding error can change these
RERUN_NOTICE = (
    "This step is from a re-run: this machine cannot reproduce the original training exactly, "
    "so the earlier steps on the timeline differ from what happened."
)


@dataclass
class ReplayFindings:
    """What replays have established. Copies of a run share it, as they share checkpoints."""

    has_mismatch: bool = False
    unrecorded_computation: Computation | None = None
    # By a batch's computation and a stage's first step: a cheaper one with the same results.
    equivalent_computations: dict[tuple[Computation, int], Computation] = field(
        default_factory=dict
    )


@dataclass(frozen=True)
class Replayer:
    plan: Plan
    dataset: Dataset
    records: tuple[Record, ...]
    log: ComputationLog
    default_computation: Computation
    checkpoints: Checkpoints
    findings: ReplayFindings

    def replay_to(
        self, step: int, start: TrainingState | None = None, seconds: float = inf
    ) -> TrainingState:
        """Return the state at `step`, or at an earlier step after `seconds`.

        It is computed from the nearest checkpoint, or from `start` if that is nearer.
        """
        starts = [s for s in (start, self.checkpoints.find_state(step)) if s and s.step <= step]
        state = max(starts, key=lambda state: state.step, default=None)
        state = state or create_initial_state(self.plan, self.dataset)
        records, deadline = {r.step: r for r in self.records}, time.perf_counter() + seconds
        boundaries = sorted({step, *records, *(first_step for first_step, _ in self.log)})
        while state.step < step:
            next_boundary = boundaries[bisect_right(boundaries, state.step)]
            state, _, _, has_diverged = train_steps(
                self.plan,
                state,
                self.dataset,
                min(next_boundary, self.checkpoints.get_next_step(state.step)),
                computation=self._shrink_batch(self.get_computation(state.step), state),
                timeout_seconds=deadline - time.perf_counter(),
            )
            if has_diverged:  # the original did not
                self.findings.has_mismatch = True
                break
            record = None if self.findings.has_mismatch else records.get(state.step)
            if record and self._measure_difference(state, record) > MAX_RELATIVE_DIFFERENCE:
                self.findings.has_mismatch = True
            self.checkpoints.add_state(state)
            if time.perf_counter() > deadline:
                break
        return state

    def get_computation(self, step: int) -> Computation:
        """Return how `step` was computed, or the nearest way that this machine has."""
        index = bisect_right(self.log, step, key=lambda entry: entry[0]) - 1
        computation = self.log[index][1] if index >= 0 else self._infer_computation()
        try:
            select_device(computation.device, 0)
        except LabError:
            return computation._replace(device="cpu")
        return computation

    def _shrink_batch(self, computation: Computation, state: TrainingState) -> Computation:
        """Return a batch of two runs, if it computes the same bits as the logged batch does.

        The last run of a batch is excluded: a vector kernel rounds its final elements differently,
        which is too rare for a few steps to detect.
        """
        if computation.run_index == computation.run_count - 1:
            return computation
        known = self.findings.equivalent_computations
        key = computation, self.plan.get_stage_at(state.step).start
        if key not in known:
            pair = computation._replace(run_count=2, run_index=0)
            stop_step = state.step + BATCH_PROBE_STEP_COUNT
            expected, actual = (
                train_steps(self.plan, state, self.dataset, stop_step, computation=c).state.moments
                for c in (computation, pair)
            )
            is_equal = all(tensor.equal(actual[name]) for name, tensor in expected.items())
            known[key] = pair if is_equal else computation
        return known[key]

    def _infer_computation(self) -> Computation:
        """For a run file without a log: find the way that matches the first records best."""
        if self.findings.unrecorded_computation is None:
            differences = {}
            for candidate in self._list_candidates():
                differences[candidate] = self._measure_candidate(candidate)
                if differences[candidate] < EXACT_RELATIVE_DIFFERENCE:
                    break
            self.findings.unrecorded_computation = min(differences, key=differences.__getitem__)
        return self.findings.unrecorded_computation

    def _list_candidates(self) -> list[Computation]:
        threads = self.default_computation.threads
        backend = select_accelerated_backend(self.plan.config, self.dataset.schema)
        candidates = [Computation("cpu", threads), Computation("cpu", threads, backend)]
        with suppress(LabError):
            candidates.append(Computation(select_device("cuda", 0), threads))
        return list(dict.fromkeys([self.default_computation, *candidates]))

    def _measure_candidate(self, computation: Computation) -> float:
        record = self.records[:3][-1]  # the first two are at steps 0 and 1, too early to differ
        state = create_initial_state(self.plan, self.dataset)
        result = train_steps(self.plan, state, self.dataset, record.step, computation=computation)
        return inf if result.has_diverged else self._measure_difference(result.state, record)

    def _measure_difference(self, state: TrainingState, record: Record) -> float:
        """Return the largest difference of a test value from its record, relative to its size."""
        data, stage = self.dataset, self.plan.get_stage_at(state.step - 1)
        network = create_evaluation_network(self.plan, state.step, data.schema, state.weights)
        with configure_arithmetic(self.default_computation.threads):
            values = evaluate_network(network, stage, data.probe, data.probe_labels)
        # A value near zero is a difference of larger numbers, and has their rounding errors.
        differences = (
            abs(values[name] - expected) / max(abs(expected), 0.1)
            for name, expected in record.test.items()
            if name in values and name not in COUNT_METRICS
        )
        return max((d if isfinite(d) else inf for d in differences), default=0)
