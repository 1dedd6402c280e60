"""The tensors of a forward pass. Each is [batch, features]."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from aecore.randomness import sample_normal_like


class Posterior(NamedTuple):
    """q(z|x) = N(μ, σ²), with a diagonal covariance."""

    mean: Tensor
    log_variance: Tensor

    def sample_code(self, generator: torch.Generator) -> Tensor:
        """The reparameterisation trick: z = μ + σε, ε ~ N(0, 1), is differentiable in μ and σ."""
        deviation = (0.5 * self.log_variance).exp()
        return self.mean + deviation * sample_normal_like(self.mean, generator)


@dataclass
class EncoderOutput:
    target: Tensor  # the uncorrupted input of the first layer in `layers`
    inputs: Tensor  # `target` after corruption
    layers: range  # the encoder layers that were applied to `inputs`
    pre_activations: Tensor  # of the last of those layers
    activations: Tensor  # of the last of those layers: the deterministic code
    posterior: Posterior | None  # None unless the bottleneck is stochastic


@dataclass
class ForwardOutput(EncoderOutput):
    code: Tensor  # the bottleneck's output
    logits: Tensor  # the last pre-activations of the decoder or, if supervised, of the head
    output_activation: Callable[[Tensor], Tensor]

    @property
    def prediction(self) -> Tensor:
        """The reconstruction x̂ or, in a supervised stage, the class probabilities.

        It is computed on access, because the cross-entropy losses need only `logits`.
        """
        return self.output_activation(self.logits)
