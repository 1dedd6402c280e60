"""The shape and the initial value of every weight of a network."""

from itertools import pairwise
from math import log, prod, sqrt

import torch

from aecore.config.settings import MAX_PARAMETERS, Config
from aecore.data import Dataset, Schema
from aecore.errors import LabError
from aecore.models.bottlenecks import BOTTLENECKS, WeightShapes
from aecore.models.flow import STATISTICS_NAMES, get_flow_shapes
from aecore.models.kernels import KERNEL_SIZE
from aecore.models.layers import Weights, get_layer_shapes
from aecore.models.network import Network

MAX_CONDITION_CLASSES = 100  # inferring a label reconstructs the example once for each class


def get_weight_shapes(config: Config, schema: Schema) -> WeightShapes:
    """The shape of every weight. Raise LabError if `config` is incompatible with `schema`.

    The order of the keys is the order of the random initialisation, which stored runs depend on.
    """
    _validate_compatibility(config, schema)
    shapes: WeightShapes = {"mean": (schema.features,)}

    def add_layer(name: str, weight_shape: tuple[int, ...], bias_size: int) -> None:
        shapes.update({f"{name}.weight": weight_shape, f"{name}.bias": (bias_size,)})

    layer_shapes = get_layer_shapes(config, schema)
    for index, (in_shape, out_shape) in enumerate(pairwise(layer_shapes)):
        is_convolution = len(out_shape) == 3
        fan_in = (in_shape[0], KERNEL_SIZE, KERNEL_SIZE) if is_convolution else (prod(in_shape),)
        add_layer(f"encoder.{index}", (out_shape[0], *fan_in), out_shape[0])
        add_layer(f"decoder.{index}", (out_shape[0], *fan_in), prod(in_shape))
        if config.tied:
            del shapes[f"decoder.{index}.weight"]
    shapes |= BOTTLENECKS[config.bottleneck].get_weight_shapes(config, shapes)
    code_size, class_count = prod(layer_shapes[-1]), len(schema.classes) * config.conditional
    if config.conditional:
        shapes["encoder.0.label_weight"] = (class_count, prod(layer_shapes[1]))
        shapes[f"decoder.{len(config.hidden)}.label_weight"] = (class_count, prod(layer_shapes[-2]))
    if config.flow:
        shapes |= get_flow_shapes(code_size, class_count)
    if config.classifier:
        widths = (code_size, *config.head, len(schema.classes))
        for index, (in_width, out_width) in enumerate(pairwise(widths)):
            add_layer(f"head.{index}", (out_width, in_width), out_width)
    if (parameter_count := sum(map(prod, shapes.values()))) > MAX_PARAMETERS:
        raise LabError(
            f"This network has {parameter_count:,} parameters; the limit is {MAX_PARAMETERS:,}. "
            "Reduce hidden or latent."
        )
    return shapes


def count_parameters(config: Config, schema: Schema) -> int:
    """The number of trainable values, which excludes the statistics of the data and the codes."""
    shapes = get_weight_shapes(config, schema).items()
    return sum(prod(shape) for name, shape in shapes if name not in ("mean", *STATISTICS_NAMES))


def count_multiplications(config: Config, schema: Schema) -> int:
    """The multiplications by weights in one batch's forward pass, which a step's time follows.

    A filter is applied at every position of its output map, and a tied weight twice.
    """
    shapes, layer_shapes = get_weight_shapes(config, schema), get_layer_shapes(config, schema)
    count = 0
    for name, shape in shapes.items():
        if name.endswith(".weight"):
            part, index, _ = name.split(".")
            position_count = prod(layer_shapes[int(index) + 1][1:]) if len(shape) == 4 else 1
            count += prod(shape) * position_count * (2 if config.tied and part == "encoder" else 1)
    if config.quantised:  # the distance from each token to each vector of the codebook
        count += prod(layer_shapes[-1]) * config.codebook_size
    return count * min(config.batch_size, schema.examples)


def create_initial_weights(config: Config, dataset: Dataset, generator: torch.Generator) -> Weights:
    weights = {}
    for name, shape in get_weight_shapes(config, dataset.schema).items():
        weights[name] = torch.zeros(shape)
        if name.endswith(("weight", "codebook")):
            bound = sqrt(6 / ((shape[0] + shape[1]) * prod(shape[2:])))  # Glorot initialisation
            weights[name].uniform_(-bound, bound, generator=generator)
    # The untrained network outputs the data's mean, so no step is spent on learning it.
    network, mean = Network(config, dataset.schema, weights), dataset.mean
    has_sigmoid_output = network.output_activation == "sigmoid"
    weights["mean"] += mean
    weights["decoder.0.bias"] += mean.logit(eps=0.01) if has_sigmoid_output else mean
    for column in dataset.schema.categorical_columns:  # a softmax inverts the logarithm
        weights["decoder.0.bias"][column.features] = mean[column.features].clamp(min=1e-4).log()
    if config.sparsity == "kl":
        # Start at the target activation, or the penalty's first gradients saturate the units.
        target_logit = log(config.sparsity_target / (1 - config.sparsity_target))
        for index in filter(network.is_sparse, range(network.depth)):
            weights[f"encoder.{index}.bias"] += target_logit
    if config.conditional and len(network.shapes[-2]) == 1:
        # With unit variance, the decoder uses the label before the code can learn the class.
        label_weight = weights[f"decoder.{network.depth - 1}.label_weight"]
        label_weight /= label_weight.square().mean().sqrt()
    if config.flow:
        weights["flow_scale"] += 1
    network.get_bottleneck().initialise_weights(config, weights)
    return weights


def _validate_compatibility(config: Config, schema: Schema) -> None:
    if not schema.unit_range and (config.output == "sigmoid" or config.loss == "cross-entropy"):
        raise LabError(
            f"A sigmoid output and cross-entropy need values in 0..1, and {schema.name} is "
            "standardised. Set loss=squared and output=linear."
        )
    if config.convolutional and schema.kind != "images":
        raise LabError(
            f"Convolutional layers need images, and {schema.name} has none. Set layers=dense."
        )
    if config.conditional and not schema.classes:
        raise LabError(
            f"A conditional model needs labels, and {schema.name} has none. Set conditional=false."
        )
    if config.conditional and len(schema.classes) > MAX_CONDITION_CLASSES:
        raise LabError(
            f"A conditional model takes at most {MAX_CONDITION_CLASSES} classes, and "
            f"{schema.name} has {len(schema.classes):,}. Set conditional=false."
        )
    if config.classifier and not schema.classes:
        raise LabError(
            f"A classifier needs labels, and {schema.name} has none. Set classifier=false."
        )
