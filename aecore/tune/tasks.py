"""The work that a search gives to a thread, a process or a Dask worker."""

import time
from math import isfinite
from typing import NamedTuple

import numpy as np
import torch

from aecore.config.settings import Config
from aecore.data import Dataset
from aecore.devices import select_device
from aecore.models.weights import count_parameters
from aecore.run import Run
from aecore.training.computation import configure_arithmetic, select_computation
from aecore.training.history import History, create_evaluation_network
from aecore.training.plan import Plan
from aecore.training.snapshot import Snapshot
from aecore.training.train_steps import train_steps
from aecore.training.trainer import TrainingState, create_initial_state
from aecore.tune.goals import GoalName
from aecore.tune.measures import MEASURES
from aecore.tune.trials import RUNGS

type Arrays = dict[str, np.ndarray]  # between processes, tensors would use shared memory


class TrialTask(NamedTuple):
    trial_number: int
    goal: GoalName
    config: Config
    rung_index: int = 0  # of the rung to train to
    step: int = 0
    arrays: tuple[Arrays, ...] = ()  # the weights and the moments at `step`, unless that is 0


class TrialOutput(NamedTuple):
    step: int
    arrays: tuple[Arrays, ...]
    seconds: float
    measure: float | None = None  # None until the rung is reached
    has_diverged: bool = False


def advance_trial(
    task: TrialTask, validation_data: Dataset, device: str, timeout_seconds: float
) -> TrialOutput:
    """Train towards the task's rung for about `timeout_seconds` at most, and measure it there."""
    start_time, config, schema = time.perf_counter(), task.config, validation_data.schema
    plan = Plan(config, schema.examples)
    if task.arrays:
        groups = ({name: torch.tensor(array) for name, array in g.items()} for g in task.arrays)
        state = TrainingState(task.step, *groups)
    else:
        state = create_initial_state(plan, validation_data)
    stage = plan.stages[-1]  # before it, a network may lack its last layer or its prior
    stop_step = stage.start + max(
        (stage.stop - stage.start) * RUNGS[task.rung_index] // RUNGS[-1], 1
    )
    device = select_device(device, count_parameters(config, schema) * config.batch_size)
    computation = select_computation(config, schema, device, 1)
    state, _, _, has_diverged = train_steps(
        plan, state, validation_data, stop_step, computation=computation,
        timeout_seconds=timeout_seconds,
    )  # fmt: skip
    state, measure = state.move_to("cpu"), None
    if state.step >= stop_step and not has_diverged:
        network = create_evaluation_network(plan, state.step, schema, state.weights)
        snapshot = Snapshot(plan, state.step, network, validation_data, History())
        has_diverged = (measure := measure_snapshot(task.goal, snapshot)) is None
    is_final = has_diverged or (measure is not None and task.rung_index == len(RUNGS) - 1)
    groups_to_send = () if is_final else (state.weights, state.moments)
    arrays = tuple({name: tensor.numpy() for name, tensor in g.items()} for g in groups_to_send)
    return TrialOutput(state.step, arrays, time.perf_counter() - start_time, measure, has_diverged)


def measure_snapshot(goal: GoalName, snapshot: Snapshot) -> float | None:
    """Return None if the measure is not finite."""
    with configure_arithmetic(1):
        measure = MEASURES[goal](snapshot)
    return measure if isfinite(measure) else None


class FinalOutput(NamedTuple):
    failure: str | None
    test_measure: float | None


def measure_final_run(goal: GoalName, run: Run) -> FinalOutput:
    return FinalOutput(run.failure, None if run.failure else measure_snapshot(goal, run.snapshot))
