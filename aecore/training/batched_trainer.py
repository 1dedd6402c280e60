"""One gradient step of several runs of one shape, which share the cost of each operation's call."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from aecore.models.network import Network
from aecore.training.objective import compute_loss_terms
from aecore.training.plan import Plan
from aecore.training.trainer import StepInputs, Trainer, check_loss_values
from aecore.vectorisation import RunValues, Tensors, vectorise_call


class BatchedTrainer:
    """Steps `trainers` together. Their weights become views of [run count, ...] tensors.

    A run's result depends on its index and on the run count, at most, and never on the other runs.
    """

    def __init__(self, trainers: Sequence[Trainer]) -> None:
        self._trainers = trainers
        self._weights = {
            name: torch.stack([trainer.weights[name] for trainer in trainers])
            for name in trainers[0].weights
        }
        for index, trainer in enumerate(trainers):
            trainer.weights = {name: w.detach()[index] for name, w in self._weights.items()}

    def take_step(self, plans: Sequence[Plan]) -> list[dict[str, float]]:
        """Like `Trainer.take_step`, for each run. If one has diverged, none takes the step."""
        pairs = list(zip(self._trainers, plans, strict=True))
        inputs = [trainer.prepare_step(plan) for trainer, plan in pairs]
        names = self._trainers[0].trainable_names
        for name, tensor in self._weights.items():
            tensor.requires_grad_(name in names)

        terms = self._compute_terms(inputs)
        matrix = torch.stack(list(terms.values()), 1)  # [runs, terms]
        values = [dict(zip(terms, row, strict=True)) for row in matrix.tolist()]
        check_loss_values(*values)
        weights = matrix.new_tensor([[run.term_weights[name] for name in terms] for run in inputs])
        gradients = torch.autograd.grad(
            (weights * matrix).sum(), [self._weights[name] for name in names]
        )
        gradients_by_run = zip(*(g.contiguous().unbind() for g in gradients), strict=True)
        for (trainer, plan), run_gradients in zip(pairs, gradients_by_run, strict=True):
            trainer.finish_step(plan, run_gradients)
        return values

    def _compute_terms(self, inputs: Sequence[StepInputs]) -> dict[str, Tensor]:
        """Return each loss term of every run: [run count]."""
        first = inputs[0]
        levels = RunValues(run.network.config.noise_level for run in inputs)
        config = first.network.config.model_copy(update={"noise_level": levels})
        generators: Any = RunValues(run.generator for run in inputs)
        examples = {"batch": torch.stack([run.batch for run in inputs])}
        if first.labels is not None:
            examples["labels"] = torch.stack([r.labels for r in inputs if r.labels is not None])

        def compute_run_terms(tensors: Tensors) -> Tensors:
            batch, labels = tensors.pop("batch"), tensors.pop("labels", None)
            network = Network(config, first.network.schema, tensors, "default")
            return compute_loss_terms(
                network, first.stage, batch, labels, generators, skip_frozen=True
            )

        return vectorise_call(compute_run_terms, self._weights | examples)
