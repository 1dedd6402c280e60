"""The activations of the selected example, or of the code under the pointer, layer by layer."""

from typing import NamedTuple

import torch
from torch import Tensor

from aecore.models.layers import ACTIVATIONS
from aecore.randomness import create_generator
from aecore.training.snapshot import Snapshot
from aeui.panels.base import PanelContext, cache_per_object
from aeui.panels.latent.embedding import resolve_position
from aeui.panels.reconstruction.examples import corrupt_for_display, find_hidden_features
from aeui.panels.selection import (
    SELECTION_INPUT_NAMES,
    erase_features,
    get_decoded_label,
    get_selection,
    project_codes,
)

ENCODER_INPUT_NAMES = (*SELECTION_INPUT_NAMES, "erasures", "sample_index")
DECODER_INPUT_NAMES = (*ENCODER_INPUT_NAMES, "pointer", "decoded_class")


class EncoderPass(NamedTuple):
    """Each tensor is [1, features]."""

    x: Tensor
    corrupted: Tensor | None  # by the noise or the eraser
    activations: list[Tensor]  # of each layer in use, before sampling and quantisation
    deviation: Tensor | None  # of the posterior
    code: Tensor  # what the decoder receives: a sample, if there is a posterior
    label: Tensor | None  # int64 [1]; None unless the model is conditional
    hidden: Tensor | None  # True for the features in hidden patches, or under the eraser

    @property
    def mean_code(self) -> Tensor:
        """The code without sampling noise."""
        return self.code if self.deviation is None else self.activations[-1]


class DecoderPass(NamedTuple):
    code: Tensor
    activations: list[Tensor]  # of the hidden layers of the decoder, or of the classifier's head
    output: Tensor  # the reconstruction, or the class probabilities
    target: Tensor | None  # None for a code at the pointer, or one decoded as another class


@cache_per_object
def _get_pass_cache(snapshot: Snapshot) -> dict[tuple[object, ...], EncoderPass]:
    return {}


def encode_selection(context: PanelContext) -> EncoderPass:
    """The flow's panels share the latest pass of each snapshot."""
    cache = _get_pass_cache(context.snapshot)
    key = context.is_in_explore, *(getattr(context.inputs, name) for name in ENCODER_INPUT_NAMES)
    if (encoded := cache.get(key)) is None:
        cache.clear()
        encoded = cache[key] = _encode_example(context)
    return encoded


def _encode_example(context: PanelContext) -> EncoderPass:
    snapshot, (x, label) = context.snapshot, get_selection(context)
    inputs, hidden = erase_features(context, x)
    level = 0 if snapshot.stage.supervised else snapshot.config.noise_level
    if level and (hidden is None or snapshot.config.noise != "patches"):  # or the eraser's only
        inputs = corrupt_for_display(snapshot, inputs, level)
        hidden = find_hidden_features(snapshot, x, level) if hidden is None else hidden
    activations = compute_encoder_activations(snapshot, inputs, label)
    deviation, code = None, project_codes(snapshot, activations[-1])
    if snapshot.variational:
        posterior = snapshot.network.posterior(inputs, label)
        generator = create_generator(context.inputs.sample_index, "shown sample", snapshot.step)
        deviation, code = (0.5 * posterior.log_variance).exp(), posterior.sample_code(generator)
    corrupted = None if inputs is x else inputs
    return EncoderPass(x, corrupted, activations, deviation, code, label, hidden)


def compute_encoder_activations(
    snapshot: Snapshot, x: Tensor, labels: Tensor | None
) -> list[Tensor]:
    network, activations = snapshot.network, []
    for index in range(snapshot.depth):
        x = network.apply_activation(index, network.apply_encoder_layer(index, x, condition=labels))
        activations.append(x)
    return activations


def compute_decoder_activations(
    snapshot: Snapshot, code: Tensor, labels: Tensor | None
) -> list[Tensor]:
    """Return the hidden layers' activations, from the code towards the output."""
    network, h, activations = snapshot.network, code, []
    if snapshot.stage.supervised:
        for index in range(len(snapshot.config.head)):
            activations.append(h := network.apply_head_layer(index, h).relu())
        return activations
    for index in range(snapshot.depth - 1, 0, -1):
        activation = ACTIVATIONS[network.activations[index - 1]]
        activations.append(h := activation(network.apply_decoder_layer(index, h, labels)))
    return activations


def decode_selection(context: PanelContext) -> DecoderPass:
    snapshot, pointer, label = context.snapshot, context.inputs.pointer, get_decoded_label(context)
    if pointer is None:
        encoded = encode_selection(context)
        code, target = encoded.code, encoded.x if label == encoded.label else None
    else:
        code, target = project_codes(snapshot, resolve_position(context, pointer).code), None
    if snapshot.stage.supervised:
        output = torch.softmax(snapshot.network.class_scores(code), dim=1)
    else:
        output = snapshot.decode(code, label)
    return DecoderPass(code, compute_decoder_activations(snapshot, code, label), output, target)
