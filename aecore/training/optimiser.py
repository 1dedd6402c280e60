"""The update of a stage's weights, by Adam or by gradient descent with momentum."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from aecore.config.settings import Config
from aecore.data import Dataset
from aecore.models.layers import Weights

SGD_REFERENCE_VARIANCE = 5  # SGD's rate is scaled down if the data's top variance is larger


class ParameterGroup(NamedTuple):
    names: list[str]
    rate_multiplier: float  # of the plan's learning rate
    weights: list[Tensor]
    first_moments: list[Tensor]
    second_moments: list[Tensor]


class Optimiser:
    """Updates the weights in `names`, and their `moments`, in place.

    It calls Torch's fused kernels directly: Torch's optimiser classes import its compiler, which
    costs a second, and its optimiser functions take four times as long as a small update.
    """

    def __init__(
        self, config: Config, dataset: Dataset, names: list[str], weights: Weights, moments: Weights
    ) -> None:
        self._is_adam, self._names, self._moments = config.optimiser == "adam", names, moments
        self._count = moments[f"count.{names[0]}"]  # it is equal for all weights
        self._rate_scale = 1.0
        if not self._is_adam:
            # The loss's curvature grows with the data's variance. That is rounded to two digits,
            # so that rounding errors in the PCA cannot change a run.
            variance = float(f"{dataset.pca.top_variance:.2g}")
            self._rate_scale = SGD_REFERENCE_VARIANCE / max(variance, SGD_REFERENCE_VARIANCE)
        self._groups = [
            ParameterGroup(
                group,
                multiplier,
                [weights[name].detach() for name in group],
                [moments[f"first.{name}"] for name in group],
                [moments[f"second.{name}"] for name in group],
            )
            for group, multiplier in _group_by_learning_rate(names, config)
        ]

    def get_moments(self) -> Weights:
        return self._moments | {f"count.{name}": self._count.clone() for name in self._names}

    def apply_gradients(self, gradients: Weights, learning_rate: float) -> None:
        if self._is_adam:
            self._count += 1
        for names, multiplier, weights, first, second in self._groups:
            group_gradients = [gradients[name].contiguous() for name in names]
            rate = multiplier * learning_rate * self._rate_scale
            if self._is_adam:
                torch._fused_adam_(
                    weights, group_gradients, first, second, [], [self._count] * len(names),
                    lr=rate, beta1=0.9, beta2=0.99, eps=1e-8,
                    weight_decay=0, amsgrad=False, maximize=False,
                )  # fmt: skip
            else:
                torch._fused_sgd_(
                    weights, group_gradients, first, lr=rate, momentum=0.9, dampening=0,
                    weight_decay=0, nesterov=False, maximize=False, is_first_step=False,
                )  # fmt: skip


def create_moments(weights: Weights, names: Sequence[str]) -> Weights:
    """The optimiser's state at the start of a stage that trains the weights in `names`."""
    moments = {}
    for name in names:
        moments[f"first.{name}"] = torch.zeros_like(weights[name])
        moments[f"second.{name}"] = torch.zeros_like(weights[name])
        moments[f"count.{name}"] = weights[name].new_zeros(())
    return moments


def _group_by_learning_rate(names: list[str], config: Config) -> list[tuple[list[str], float]]:
    """Return groups of tensor names, each with its multiplier of the plan's learning rate."""
    decoder = [name for name in names if name.startswith("decoder.")]
    if config.decoder_rate == 1 or config.tied or not decoder:
        return [(names, 1)]
    return [([name for name in names if name not in decoder], 1), (decoder, config.decoder_rate)]
