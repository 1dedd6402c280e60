"""The one training loop. Live runs, replay, branches and sweeps all call it."""

import time
from collections.abc import Sequence
from math import inf
from typing import NamedTuple

from aecore.data import Dataset
from aecore.training.batched_trainer import BatchedTrainer
from aecore.training.computation import Computation, configure_arithmetic
from aecore.training.history import History, create_evaluation_network, is_record_due
from aecore.training.plan import Plan
from aecore.training.trainer import (
    DivergenceError,
    Trainer,
    TrainingState,
)

DEFAULT_COMPUTATION = Computation()


class TrainingResult(NamedTuple):
    state: TrainingState
    history: History | None
    seconds: float
    has_diverged: bool  # the loss at `state` is not finite, so the state is not usable


def train_steps(
    plan: Plan,
    state: TrainingState,
    dataset: Dataset,
    stop_step: int,
    *,
    computation: Computation = DEFAULT_COMPUTATION,
    history: History | None = None,
    timeout_seconds: float = inf,
) -> TrainingResult:
    """Train from `state` to `stop_step`, or to the first step that ends after `timeout_seconds`.

    No argument is modified, and arguments and result can be pickled, so a call can run in any
    thread or process. The weights do not depend on how a run is divided into calls. Records are
    added to `history`; without one, nothing is evaluated, which suits a replay.
    """
    # Copies of a run that trained in a batch take the place of the others, so it rounds as it did.
    count, index = computation.run_count, computation.run_index
    return train_batch_steps(
        [plan] * count,
        [state] * count,
        dataset,
        stop_step,
        computation=computation,
        histories=[history if position == index else None for position in range(count)],
        timeout_seconds=timeout_seconds,
    )[index]


def train_batch_steps(
    plans: Sequence[Plan],
    states: Sequence[TrainingState],
    dataset: Dataset,
    stop_step: int,
    *,
    computation: Computation,
    histories: Sequence[History | None],
    timeout_seconds: float = inf,
) -> list[TrainingResult]:
    """`train_steps` for runs of one shape, at one step. All stop when one of them diverges."""
    start_time, histories, is_batched = time.perf_counter(), list(histories), len(plans) > 1
    stop_step, diverged_indices = min(stop_step, plans[0].steps), list[int]()
    with configure_arithmetic(computation.threads):
        trainers = [Trainer(state, dataset, computation) for state in states]
        batch = BatchedTrainer(trainers) if is_batched else None
        while trainers[0].step < stop_step and not diverged_indices:
            try:
                values = batch.take_step(plans) if batch else [trainers[0].take_step(plans[0])]
            except DivergenceError as error:
                diverged_indices += error.run_indices
                break
            is_due = is_record_due(plans[0], trainers[0].step)
            for index, history in enumerate(histories):
                if history is not None:
                    history = history.add_batch(values[index])
                    try:
                        histories[index] = (
                            _add_record(history, trainers[index], plans[index])
                            if is_due
                            else history
                        )
                    except DivergenceError:
                        diverged_indices.append(index)
            if time.perf_counter() - start_time > timeout_seconds:
                break
    seconds = (time.perf_counter() - start_time) / len(plans)
    return [
        TrainingResult(
            trainer.get_state(copy=is_batched), histories[index], seconds, index in diverged_indices
        )
        for index, trainer in enumerate(trainers)
    ]


def _add_record(history: History, trainer: Trainer, plan: Plan) -> History:
    dataset = trainer.dataset
    network = create_evaluation_network(plan, trainer.step, dataset.schema, trainer.weights)
    return history.add_record(network, plan, trainer.step, dataset, trainer.gradients)
