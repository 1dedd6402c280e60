"""One network for every kind of autoencoder, and its weights.

    x ─ corruption ─► x′ ─ encoder ─► h ─ bottleneck ─► z ─ decoder ─► x̂

The kinds differ only in the corruption, the layers, the bottleneck and the loss terms.
"""

from collections.abc import Callable
from functools import partial
from typing import Protocol

import torch
from torch import Tensor

from aecore.errors import LabError
from aecore.models.bottlenecks import BOTTLENECKS, Bottleneck
from aecore.models.corruptions import CorruptionContext, corrupt_input
from aecore.models.layers import ACTIVATIONS, LayerStack
from aecore.models.memory import get_chunk_size
from aecore.models.outputs import EncoderOutput, ForwardOutput, Posterior


class TrainingStage(Protocol):
    """The attributes of a plan's `Stage` that a forward pass reads."""

    @property
    def task(self) -> str: ...

    @property
    def layers(self) -> range: ...

    @property
    def supervised(self) -> bool: ...


class Network(LayerStack):
    def forward(
        self,
        batch: Tensor,
        condition: Tensor | None = None,
        *,
        stage: TrainingStage | None = None,
        generator: torch.Generator | None = None,
        track_input_gradient: bool = False,
        encoder_hook: Callable[[EncoderOutput], None] | None = None,
        skip_decoder: bool = False,
    ) -> ForwardOutput:
        """Corrupt, encode, apply the bottleneck and decode `batch`, [batch size, features].

        condition             class indices, [batch size] or [1]; only a conditional model uses them
        stage                 selects the layers and the output; by default the whole autoencoder.
                              A supervised stage applies the head. It and a flow stage add no noise
        generator             the source of the input noise and of the sampled code. If it is None,
                              the input is not corrupted and the code is the posterior mean
        track_input_gradient  make the activations differentiable by the input, even under no_grad
        encoder_hook          called with the encoder's output, before the bottleneck
        skip_decoder          return empty logits, for a loss that needs only the code
        """
        supervised = stage is not None and stage.supervised
        layers = range(self.depth) if stage is None or supervised else stage.layers
        bottleneck = self.get_bottleneck(stage)

        # In layerwise pretraining, the target is the output of the frozen layers before `layers`.
        target = inputs = super().encode(batch, layers.start)
        activation: Callable[[Tensor], Tensor] = self.apply_output_activation
        if layers.start:
            activation = ACTIVATIONS[self.activations[layers.start - 1]]
        if generator is not None and (stage is None or stage.task in ("layer", "autoencoder")):
            inputs = self.apply_corruption(target, generator, layer=layers.start)

        if track_input_gradient:
            with torch.enable_grad():
                inputs = inputs.detach().requires_grad_()
                encoded = self._run_encoder(target, inputs, layers, bottleneck, condition)
        else:
            encoded = self._run_encoder(target, inputs, layers, bottleneck, condition)
        if encoder_hook:
            encoder_hook(encoded)

        code = bottleneck.compute_code(self, encoded, generator)
        if supervised:
            logits, activation = self.class_scores(code), _apply_softmax
        elif skip_decoder:
            logits = code[:, :0]
        else:
            logits = self.compute_logits(code, layers, condition)
        return ForwardOutput(
            **vars(encoded), code=code, logits=logits, output_activation=activation
        )

    def apply_corruption(
        self,
        x: Tensor,
        generator: torch.Generator,
        level: float | None = None,
        layer: int = 0,
    ) -> Tensor:
        """Corrupt the input of encoder `layer`, by default with the configured noise."""
        level = self.config.noise_level if level is None else level
        context = self.get_corruption_context(layer)
        return corrupt_input(x, self.config.noise, level, context, generator)

    def get_corruption_context(self, layer: int = 0) -> CorruptionContext:
        schema = self.schema
        unit_range = self.activations[layer - 1] == "sigmoid" if layer else schema.unit_range
        columns = () if layer else schema.categorical_columns
        shape, patches_per_side = self.shapes[layer], self.config.patches_per_side
        return CorruptionContext(unit_range, columns, shape, patches_per_side)

    # Inference takes any number of rows, and splits them if their activations would be large.

    def encode(self, x: Tensor, stop: int | None = None, condition: Tensor | None = None) -> Tensor:
        """The activations after `stop` layers: by default the code that the decoder receives."""
        h = self._apply_in_chunks(super().encode, x, stop, condition)
        return self.get_bottleneck().project_code(self, h) if stop in (None, self.depth) else h

    def encode_continuous(self, x: Tensor, condition: Tensor | None = None) -> Tensor:
        """The code before quantisation."""
        return self._apply_in_chunks(super().encode, x, None, condition)

    def decode(
        self, h: Tensor, start: int | None = None, condition: Tensor | None = None
    ) -> Tensor:
        return self._apply_in_chunks(super().decode, h, start, condition)

    def infer_labels(self, x: Tensor) -> Tensor | None:
        """The class under which each row is reconstructed best; None unless conditional."""
        if not self.config.conditional:
            return None
        errors = [
            (self.decode(self.encode(x, None, label), None, label) - x).square().sum(1)
            for label in torch.arange(len(self.schema.classes), device=x.device)[:, None]
        ]
        return torch.stack(errors).argmin(0)

    def _apply_in_chunks(
        self,
        function: Callable[[Tensor, int | None, Tensor | None], Tensor],
        rows: Tensor,
        depth: int | None,
        condition: Tensor | None,
    ) -> Tensor:
        chunk_size = get_chunk_size(self.shapes, len(rows))
        if chunk_size >= len(rows):
            return function(rows, depth, condition)
        output = None
        for start in range(0, len(rows), chunk_size):  # `torch.cat` would hold the output twice
            part = slice(start, start + chunk_size)
            chunk = function(rows[part], depth, _select_labels(condition, part))
            output = chunk.new_empty(len(rows), chunk.shape[1]) if output is None else output
            output[part] = chunk
        assert output is not None
        return output

    def posterior(self, x: Tensor, condition: Tensor | None = None) -> Posterior:
        """The mean and log-variance of q(z|x)."""
        if (chunk_size := get_chunk_size(self.shapes, len(x))) < len(x):
            parts = (slice(start, start + chunk_size) for start in range(0, len(x), chunk_size))
            posteriors = (self.posterior(x[p], _select_labels(condition, p)) for p in parts)
            return Posterior(*map(torch.cat, zip(*posteriors, strict=True)))
        layers, bottleneck = range(self.depth), self.get_bottleneck()
        posterior = self._run_encoder(x, x, layers, bottleneck, condition).posterior
        if posterior is None:
            raise LabError(
                "Only a run with a Gaussian bottleneck has a posterior: "
                f"got bottleneck={self.config.bottleneck}."
            )
        return posterior

    def get_bottleneck(self, stage: TrainingStage | None = None) -> Bottleneck:
        """The configured bottleneck. Pretraining a layer and training a classifier bypass it."""
        is_bypassed = stage is not None and stage.task not in ("autoencoder", "flow")
        return BOTTLENECKS["plain" if is_bypassed else self.config.bottleneck]

    def _run_encoder(
        self,
        target: Tensor,
        inputs: Tensor,
        layers: range,
        bottleneck: Bottleneck,
        condition: Tensor | None,
    ) -> EncoderOutput:
        hidden = inputs
        for index in layers[:-1]:
            hidden = self.apply_encoder_layer(index, hidden, condition=condition)
            hidden = self.apply_activation(index, hidden, in_place=True)
        pre_activations = self.apply_encoder_layer(layers[-1], hidden, condition=condition)
        activations = self.apply_activation(layers[-1], pre_activations)
        posterior = bottleneck.compute_posterior(self, hidden, activations)
        return EncoderOutput(target, inputs, layers, pre_activations, activations, posterior)


_apply_softmax: Callable[[Tensor], Tensor] = partial(torch.softmax, dim=1)


def _select_labels(condition: Tensor | None, rows: slice) -> Tensor | None:
    return condition if condition is None or len(condition) == 1 else condition[rows]
