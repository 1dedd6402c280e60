"""One gradient step, the same for every stage, interface and device."""

from collections.abc import Sequence
from functools import reduce
from operator import add
from typing import NamedTuple
from weakref import WeakKeyDictionary

import torch
from torch import Tensor

from aecore.data import Dataset
from aecore.data.dataset import interleave_classes
from aecore.devices import retain_freed_memory
from aecore.models.flow import measure_code_statistics
from aecore.models.layers import Weights
from aecore.models.network import Network
from aecore.models.weights import create_initial_weights
from aecore.randomness import create_generator
from aecore.training.computation import Computation, make_device_deterministic
from aecore.training.objective import compute_loss_terms, get_term_weights, list_trainable_weights
from aecore.training.optimiser import Optimiser, create_moments
from aecore.training.plan import Plan, Stage

MAX_LOSS = 1e12  # training does not recover from a larger loss, and float32 soon overflows

# Training splits by device, so that each Trainer need not upload them again.
_device_splits: WeakKeyDictionary[Dataset, dict[str, Tensor]] = WeakKeyDictionary()


class DivergenceError(Exception):
    def __init__(self, run_indices: Sequence[int] = (0,)) -> None:
        self.run_indices = run_indices  # within a batch of runs


def check_loss_values(*values_by_run: dict[str, float]) -> None:
    run_indices = [
        index
        for index, values in enumerate(values_by_run)
        if not all(abs(value) < MAX_LOSS for value in values.values())
    ]
    if run_indices:
        raise DivergenceError(run_indices)


class TrainingState(NamedTuple):
    """Everything needed to continue training from `step`. Its tensors are never modified."""

    step: int
    weights: Weights
    moments: Weights  # the optimiser's state

    def move_to(self, device: str, *, copy: bool = False) -> TrainingState:
        groups = (move_tensors(group, device, copy=copy) for group in (self.weights, self.moments))
        return TrainingState(self.step, *groups)


def move_tensors(tensors: Weights, device: str, *, copy: bool = False) -> Weights:
    return {name: tensor.detach().to(device, copy=copy) for name, tensor in tensors.items()}


def create_initial_state(plan: Plan, dataset: Dataset) -> TrainingState:
    generator = create_generator(plan.config.seed, "weights")
    return TrainingState(0, create_initial_weights(plan.config, dataset, generator), {})


class StepInputs(NamedTuple):
    network: Network
    stage: Stage
    batch: Tensor
    labels: Tensor | None
    generator: torch.Generator
    term_weights: dict[str, float]


class Trainer:
    """A mutable working copy of a TrainingState."""

    def __init__(self, state: TrainingState, dataset: Dataset, computation: Computation) -> None:
        device, self._backend = computation.device, computation.backend
        make_device_deterministic(device)
        retain_freed_memory()
        self.step, self.weights, self._moments = state.move_to(device, copy=True)
        self.dataset, self.device = dataset, device
        self.gradients: Weights = {}  # of the last step
        splits = _device_splits.setdefault(dataset, {})
        if device not in splits:
            splits[device] = dataset.train.to(device)
        self._x = splits[device]
        self._labels = None if dataset.train_labels is None else dataset.train_labels.to(device)
        self._network: Network | None = None  # rebuilt when a change takes effect
        self._optimiser: Optimiser | None = None  # of the current stage
        self._stage_start = -1
        self._term_weights: dict[str, float] = {}
        self.trainable_names: list[str] = []
        self._stage_rows = self._shuffled_rows = torch.empty(0)
        self._epoch = -1  # within the stage

    def get_state(self, *, copy: bool = False) -> TrainingState:
        """Return the state. Unless it is a copy, the trainer must not be used afterwards."""
        weights = move_tensors(self.weights, self.device, copy=copy)
        moments = self._optimiser.get_moments() if self._optimiser else self._moments
        return TrainingState(self.step, weights, moments)

    def take_step(self, plan: Plan) -> dict[str, float]:
        """Take one gradient step, and return the value of each loss term on its batch."""
        network, stage, batch, labels, generator, weights = self.prepare_step(plan)
        terms = compute_loss_terms(network, stage, batch, labels, generator, skip_frozen=True)
        values = {name: term.item() for name, term in terms.items()}
        check_loss_values(values)
        loss = reduce(add, (weights[name] * term for name, term in terms.items()))
        parameters = [self.weights[name] for name in self.trainable_names]
        self.finish_step(plan, torch.autograd.grad(loss, parameters))
        return values

    def prepare_step(self, plan: Plan) -> StepInputs:
        """Select the step's settings, examples and random generator."""
        stage, config = plan.get_stage_at(self.step), plan.get_config_at(self.step)
        network = self._network
        if network is None or network.config is not config:
            network = Network(config, self.dataset.schema, self.weights, self._backend)
            self._network, self._term_weights = network, {}
        if stage.start != self._stage_start:
            self._start_stage(stage, network)
        if config.kl_warmup or not self._term_weights:
            self._term_weights = get_term_weights(network, stage, plan, self.step)
        rows = self._select_batch_rows(stage, config.batch_size, config.seed)
        needs_labels = stage.supervised or config.conditional
        labels = self._labels[rows] if needs_labels and self._labels is not None else None
        generator = create_generator(config.seed, "step", self.step)
        batch = self._x.index_select(0, rows)
        return StepInputs(network, stage, batch, labels, generator, self._term_weights)

    def finish_step(self, plan: Plan, gradients: Sequence[Tensor]) -> None:
        """Update the trainable weights, given their `gradients`."""
        self.gradients = dict(zip(self.trainable_names, gradients, strict=True))
        assert self._optimiser
        self._optimiser.apply_gradients(self.gradients, plan.get_learning_rate_at(self.step))
        self.step += 1

    def _start_stage(self, stage: Stage, network: Network) -> None:
        self._stage_start, self._epoch, self._term_weights = stage.start, -1, {}
        self.trainable_names = list_trainable_weights(network, stage)
        for name, tensor in self.weights.items():
            tensor.requires_grad_(name in self.trainable_names)
        if self.step == stage.start:  # each stage's optimiser starts from zero
            self._moments = create_moments(self.weights, self.trainable_names)
            if stage.task == "flow":
                codes = network.encode_continuous(self._x, self._labels)
                for name, statistic in measure_code_statistics(codes).items():
                    self.weights[name].copy_(statistic)
        config = network.config
        self._optimiser = Optimiser(
            config, self.dataset, self.trainable_names, self.weights, self._moments
        )
        self._stage_rows = torch.arange(len(self._x))
        if stage.supervised:
            self._stage_rows = select_labelled_rows(self.dataset, config.labels, config.seed)

    def _select_batch_rows(self, stage: Stage, batch_size: int, seed: int) -> Tensor:
        # Batches have near-equal sizes, since a last batch of a few examples has a noisy gradient.
        row_count = len(self._stage_rows)
        batch_count = -(-row_count // batch_size)
        epoch, batch_index = divmod(self.step - stage.start, batch_count)
        if epoch != self._epoch:
            generator = create_generator(seed, "order", stage.start, epoch)
            permutation = torch.randperm(row_count, generator=generator)
            self._shuffled_rows, self._epoch = self._stage_rows[permutation].to(self.device), epoch
        start, stop = (index * row_count // batch_count for index in (batch_index, batch_index + 1))
        return self._shuffled_rows[start:stop]


def select_labelled_rows(data: Dataset, count: int, seed: int) -> Tensor:
    """Return `count` training rows whose labels a classifier may use, balanced across classes."""
    assert data.train_labels is not None
    shuffled = torch.randperm(len(data.train), generator=create_generator(seed, "labels"))
    return shuffled[interleave_classes(data.train_labels[shuffled])[:count]]
