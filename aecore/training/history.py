"""A run's past: a bounded list of records, and reconstructions from each pretraining stage."""

from collections.abc import Mapping
from math import isfinite
from typing import NamedTuple

import torch
from torch import Tensor

from aecore.data import Dataset, Schema
from aecore.models.layers import Weights
from aecore.models.network import Network
from aecore.training.plan import Plan, Stage
from aecore.training.records import Record, compute_pca_angles, evaluate_network
from aecore.training.trainer import DivergenceError, move_tensors

RECORDS_PER_RUN, RECORDS_PER_STAGE, MAX_RECORDS = 40, 10, 300
LARGE_DATASET_SIZE, RECORDS_PER_LARGE_EPOCH = 20_000, 5


class History(NamedTuple):
    records: tuple[Record, ...] = ()
    stage_samples: tuple[Tensor, ...] = ()  # the showcase, as each finished stage reconstructed it
    loss_sums: Mapping[str, float] = frozendict()  # over the batches since the last record
    batch_count: int = 0

    def add_batch(self, loss_values: dict[str, float]) -> History:
        previous = self.loss_sums
        sums = {name: previous.get(name, 0) + value for name, value in loss_values.items()}
        return History(self.records, self.stage_samples, sums, self.batch_count + 1)

    def add_record(
        self, network: Network, plan: Plan, step: int, data: Dataset, gradients: Weights
    ) -> History:
        """Evaluate `network` at `step`. Raise DivergenceError if a test value is not finite."""
        stage = plan.get_stage_at(step - 1)
        test = evaluate_network(network, stage, data.probe, data.probe_labels)
        if not all(map(isfinite, test.values())):
            raise DivergenceError
        train = {name: total / self.batch_count for name, total in self.loss_sums.items()}
        gradient_sizes = _measure_gradients(gradients, network.depth) if gradients else ()
        record = Record(step, test, train, gradient_sizes, compute_pca_angles(network, data))
        records, samples = (*self.records, record), self.stage_samples
        if len(records) > MAX_RECORDS:  # keep every second record, and both ends of each stage
            ends = {0, step, *(end for s in plan.stages for end in (s.start + 1, s.stop))}
            records = tuple(r for i, r in enumerate(records) if i % 2 or r.step in ends)
        if step == stage.stop and stage.task == "layer":
            samples += (_reconstruct_showcase(network, stage, data),)
        return History(records, samples)

    def discard_after(self, plan: Plan, step: int) -> History:
        finished_count = sum(stage.stop <= step for stage in plan.stages)
        records = tuple(record for record in self.records if record.step <= step)
        return History(records, self.stage_samples[:finished_count])


def create_evaluation_network(plan: Plan, step: int, schema: Schema, weights: Weights) -> Network:
    """Return the network that the record of `step` measures: with the settings that led to it."""
    return Network(plan.get_config_at(max(step - 1, 0)), schema, move_tensors(weights, "cpu"))


def is_record_due(plan: Plan, step: int) -> bool:
    stage = plan.get_stage_at(step - 1)
    record_count = RECORDS_PER_RUN
    if plan.examples > LARGE_DATASET_SIZE:  # a short run would spend a sixth of its time on records
        record_count = min(record_count, RECORDS_PER_LARGE_EPOCH * plan.config.epochs)
    interval = min(
        plan.config.epochs * plan.steps_per_epoch // record_count,
        (stage.stop - stage.start) // RECORDS_PER_STAGE,
    )
    return step in (stage.start + 1, stage.stop) or (step - stage.start) % max(interval, 1) == 0


def _measure_gradients(gradients: Weights, depth: int) -> tuple[float, ...]:
    """Return the root mean square gradient of each encoder layer; 0 for a frozen one."""
    layers = (gradients.get(f"encoder.{k}.weight", torch.zeros(1)) for k in range(depth))
    return tuple(layer.square().mean().sqrt().item() for layer in layers)


def _reconstruct_showcase(network: Network, stage: Stage, data: Dataset) -> Tensor:
    depth = stage.layers.stop
    return network.decode(network.encode(data.probe[data.showcase], depth), depth)
