"""The layers of every autoencoder, as functions of a dictionary of weights.

    encoder   h₀ = x − mean,   hₖ₊₁ = f(Wₖ hₖ + bₖ),   the last h is the code z
    decoder   the same layers in reverse, with their own weights or, if tied, with Wₖᵀ
    head      dense layers and a softmax on the code
    label     in a conditional model, a learned vector added to each half's first layer

Subtracting the data's mean only shifts the first bias, but makes training converge much faster.
Every layer takes and returns [batch, features], so any range of layers is itself an autoencoder.
"""

from collections.abc import Callable
from math import prod

import torch
from torch import Tensor
from torch.nn import functional as F

from aecore.config.settings import Config
from aecore.data import Schema
from aecore.devices import NATIVE_BFLOAT16
from aecore.errors import LabError
from aecore.models import kernels
from aecore.models.categorical import apply_column_softmax
from aecore.models.kernels import PADDING, STRIDE, MatmulBackend

Weights = dict[str, Tensor]

ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "relu": torch.relu,
    "elu": kernels.apply_elu,
    "tanh": torch.tanh,
    "sigmoid": torch.sigmoid,
    "linear": lambda a: a,
}


class LayerStack:
    """The deterministic part of a network. `index` counts layers from the input, from 0."""

    def __init__(
        self, config: Config, schema: Schema, weights: Weights, backend: MatmulBackend | None = None
    ) -> None:
        self.config, self.schema, self.weights = config, schema, weights
        self.shapes = get_layer_shapes(config, schema)
        self.depth = len(self.shapes) - 1
        self.code_size = prod(self.shapes[-1])
        self.activations = [config.activation] * (self.depth - 1) + [config.code_nonlinearity]
        self.output_activation = config.get_output_activation(schema)
        self.matmul_backend = backend or self._select_inference_backend()
        # ReLU is exact in bfloat16, so an output that only feeds the next layer needs no upcast.
        dense_relu = config.activation == "relu" and config.layers == "dense"
        self._upcast = not dense_relu or config.pretrain or config.contraction > 0

    def encode(self, x: Tensor, stop: int | None = None, condition: Tensor | None = None) -> Tensor:
        """The activations after `stop` layers: by default the code, or the posterior mean."""
        for index in range(self.depth if stop is None else stop):
            x = self.apply_encoder_layer(index, x, condition=condition)
            x = self.apply_activation(index, x, in_place=True)
        return x

    def decode(
        self, h: Tensor, start: int | None = None, condition: Tensor | None = None
    ) -> Tensor:
        """Reconstruct the input from the activations after `start` layers: by default the code."""
        layers = range(self.depth if start is None else start)
        return self.apply_output_activation(self.compute_logits(h, layers, condition))

    def apply_output_activation(self, logits: Tensor) -> Tensor:
        """The reconstruction x̂. A categorical column holds its categories' probabilities."""
        if self.schema.categorical_columns:
            return apply_column_softmax(logits, self.schema.categorical_columns)
        return ACTIVATIONS[self.output_activation](logits)

    def compute_logits(self, h: Tensor, layers: range, condition: Tensor | None = None) -> Tensor:
        """Apply the decoder's `layers`, in reverse order, without the final activation."""
        for index in reversed(layers[1:]):
            h = self._get_activation(index - 1, in_place=True)(
                self.apply_decoder_layer(index, h, condition)
            )
        return self.apply_decoder_layer(layers.start, h, condition)

    def class_scores(self, z: Tensor) -> Tensor:
        """The classifier head's logits."""
        for index in range(len(self.config.head) + 1):
            z = self.apply_head_layer(index, z.relu() if index else z)
        return z

    def apply_head_layer(self, index: int, h: Tensor) -> Tensor:
        return F.linear(h, self.weights[f"head.{index}.weight"], self.weights[f"head.{index}.bias"])

    def apply_encoder_layer(
        self, index: int, h: Tensor, prefix: str = "encoder", condition: Tensor | None = None
    ) -> Tensor:
        """The pre-activations Wh + b. `prefix` selects a parallel layer of the same shape."""
        weight = self.weights[f"{prefix}.{index}.weight"]
        bias = self.weights[f"{prefix}.{index}.bias"]
        if index == 0:
            h = h - self.weights["mean"]
        if weight.ndim == 2:
            upcast = self._upcast or index == self.depth - 1
            h = kernels.apply_linear(h, weight, bias, self.matmul_backend, upcast)
        else:
            h = F.conv2d(h.view(-1, *self.shapes[index]), weight, bias, STRIDE, PADDING).flatten(1)
        return self._add_label(h, f"{prefix}.{index}", condition)

    def apply_decoder_layer(self, index: int, h: Tensor, condition: Tensor | None = None) -> Tensor:
        """The pre-activations Wᵀh + c of the layer that inverts encoder layer `index`."""
        weight, bias = self.get_decoder_weight(index), self.weights[f"decoder.{index}.bias"]
        if weight.ndim == 2:
            upcast = self._upcast or index == 0
            h = kernels.apply_linear(h, weight.T, bias, self.matmul_backend, upcast)
        else:
            maps = h.reshape(-1, *self.shapes[index + 1])
            maps = kernels.apply_transposed_convolution(maps, weight, *self.shapes[index][1:])
            h = maps.flatten(1) + bias
        return self._add_label(h, f"decoder.{index}", condition)

    def _add_label(self, pre_activations: Tensor, layer: str, condition: Tensor | None) -> Tensor:
        """Adding the label's vector equals appending the one-hot label to the layer's input."""
        if not self.config.conditional or f"{layer}.label_weight" not in self.weights:
            return pre_activations
        if condition is None:
            raise LabError("A conditional model needs labels: one class, or one for each row.")
        return pre_activations + F.embedding(condition, self.weights[f"{layer}.label_weight"])

    def apply_activation(
        self, index: int, pre_activations: Tensor, in_place: bool = False
    ) -> Tensor:
        """Encoder layer `index`'s nonlinearity, followed by top-k selection if it is enabled."""
        h = self._get_activation(index, in_place)(pre_activations)
        if self.config.sparsity == "top-k" and self.is_sparse(index):
            largest = h.topk(self.count_kept_units(index), sorted=False)
            return torch.zeros_like(h).scatter(1, largest.indices, largest.values)
        return h

    def _get_activation(self, index: int, in_place: bool) -> Callable[[Tensor], Tensor]:
        """With `in_place`, it may overwrite its argument. That is slow for a convolution's view."""
        if in_place and self.activations[index] == "relu" and not self.config.convolutional:
            return torch.relu_
        return ACTIVATIONS[self.activations[index]]

    def count_kept_units(self, index: int) -> int:
        """The k of top-k sparsity in encoder layer `index`."""
        return max(round(self.config.sparsity_target * prod(self.shapes[index + 1])), 1)

    def get_decoder_weight(self, index: int) -> Tensor:
        """It has the encoder weight's shape, so that tying is one parameter used twice."""
        weight = self.weights[f"{'encoder' if self.config.tied else 'decoder'}.{index}.weight"]
        if self.config.unit_decoder and index == self.depth - 1:
            return F.normalize(weight.flatten(1), dim=1).view_as(weight)
        return weight

    def is_sparse(self, index: int) -> bool:
        return self.config.sparsity != "none" and (self.config.pretrain or index == self.depth - 1)

    @property
    def is_linear(self) -> bool:
        config = self.config
        if config.sparsity != "none" or config.classifier or self.schema.categorical_columns:
            return False
        if config.conditional or config.quantised:
            return False
        return {self.output_activation, *self.activations} == {"linear"}

    def _select_inference_backend(self) -> MatmulBackend:
        if not (NATIVE_BFLOAT16 and self.weights["mean"].is_cpu):
            return "default"
        return "default" if self.config.contraction else "onednn"


def get_layer_shapes(config: Config, schema: Schema) -> list[tuple[int, ...]]:
    """The shape of the input, of each hidden layer, and of the code."""
    shapes = [schema.shape]
    for index, width in enumerate((*config.hidden, config.latent)):
        is_map = config.convolutional and (index < len(config.hidden) or config.layers == "spatial")
        map_size = [(side + 1) // 2 for side in shapes[-1][1:]]
        shapes.append((width, *map_size) if is_map else (width,))
    return shapes


def get_code_size(config: Config, schema: Schema) -> int:
    """The number of values in a code. In a spatial one, `latent` counts only the channels."""
    return prod(get_layer_shapes(config, schema)[-1])
