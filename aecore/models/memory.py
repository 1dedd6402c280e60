"""The memory that a network's activations need, and the chunk size that bounds it in evaluation.

A convolutional layer has few parameters and many activations, so the parameter count alone can
underestimate a network's memory by orders of magnitude.
"""

from collections.abc import Sequence
from math import prod

from aecore.config.settings import Config
from aecore.data import Schema
from aecore.models.layers import get_layer_shapes

BYTES_PER_VALUE = 4
# Evaluation is split only if one layer's activations exceed MAX_UNCHUNKED_VALUES, because chunks
# change the rounding and the random samples.
MAX_UNCHUNKED_VALUES, VALUES_PER_CHUNK = 2**25, 2**22
# How many tensors of a layer's size exist at once. Measured on the CPU, and rounded up.
INPUT_COPIES = 6  # the corrupted and the centred input, the logits, the output and the loss's terms
FORWARD_COPIES = 4  # of the widest layer
SAVED_COPIES = 3  # of each layer, which the encoder and the decoder save for the backward pass
UNFOLDED_COPIES = 8  # of a transposed convolution's output, as 5 × 5 patches at stride 2
DISPLAY_COPIES = 2  # of the probe's activations in the widest layer, to project them to a plane


def get_chunk_size(layer_shapes: Sequence[tuple[int, ...]], row_count: int) -> int:
    """The number of rows to evaluate at once: `row_count`, unless the activations are large."""
    max_width = max(map(prod, layer_shapes))
    if row_count * max_width <= MAX_UNCHUNKED_VALUES:
        return row_count
    return max(VALUES_PER_CHUNK // max_width, 1)


def estimate_training_bytes(config: Config, schema: Schema) -> int:
    """The peak size of one batch's activations and their gradients."""
    batch_size = min(config.batch_size, schema.examples)
    return batch_size * _estimate_row_bytes(config, schema, has_gradients=True)


def estimate_evaluation_bytes(config: Config, schema: Schema, row_count: int) -> int:
    """The peak size of the activations while `row_count` rows are evaluated."""
    chunk_size = get_chunk_size(get_layer_shapes(config, schema), row_count)
    return chunk_size * _estimate_row_bytes(config, schema, has_gradients=config.contraction > 0)


def estimate_display_bytes(config: Config, schema: Schema, row_count: int) -> int:
    """The size of a whole layer's activations for `row_count` rows, which cannot be chunked."""
    max_width = max(map(prod, get_layer_shapes(config, schema)[1:]))
    return BYTES_PER_VALUE * DISPLAY_COPIES * row_count * max_width


def _estimate_row_bytes(config: Config, schema: Schema, has_gradients: bool) -> int:
    widths = [*map(prod, get_layer_shapes(config, schema)[1:]), *config.head]
    value_count = FORWARD_COPIES * max(widths) + SAVED_COPIES * sum(widths) * has_gradients
    if config.convolutional:
        map_count = len(config.hidden) + (config.layers == "spatial")
        value_count += UNFOLDED_COPIES * max(widths[: map_count - 1], default=0)
    if config.activation == "elu":  # it is composed of several operations
        value_count *= 2
    if config.contraction:  # it differentiates the backward pass
        value_count *= 2
    return BYTES_PER_VALUE * (value_count + INPUT_COPIES * schema.features)
