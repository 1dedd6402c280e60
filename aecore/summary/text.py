"""Phrases that describe a run, for its `repr`, its progress bar and its summary."""

from collections.abc import Sequence
from math import prod

from aecore.config.settings import Config
from aecore.data import Schema
from aecore.models.layers import get_layer_shapes
from aecore.models.quantisation import count_bits
from aecore.training.plan import Plan
from aecore.training.records import Record


def describe_network(config: Config, schema: Schema) -> str:
    """Return, for example, "variational autoencoder 784 → 64 → 2": the encoder's layer sizes."""
    _, *shapes = get_layer_shapes(config, schema)
    sizes = [str(schema.features), *("×".join(map(str, shape)) for shape in shapes)]
    traits = {
        "tied": config.tied,
        "conditional": config.conditional,
        "masked" if config.noise == "patches" else "denoising": config.noise_level > 0,
        "sparse": config.sparsity != "none",
        "contractive": config.contraction > 0,
        "convolutional": config.convolutional,
        "disentangled": config.disentangle,
        "vector-quantised": config.quantised,
        "variational": config.variational,
        "pretrained": config.pretrain,
    }
    kind = "classifier" if config.classifier else "autoencoder"
    words = [*(name for name, applies in traits.items() if applies), kind, " → ".join(sizes)]
    if config.quantised:
        words.append(f"({count_bits(config, prod(shapes[-1])):,.4g} bits)")
    return " ".join(words + ["with a flow"] * config.flow)


def describe_progress(plan: Plan, step: int, records: Sequence[Record], failure: str | None) -> str:
    """Return the step, the stage if there are several, and the latest recorded test score."""
    parts = [f"{'failed at ' if failure else ''}step {step:,} of {plan.steps:,}"]
    if len(plan.stages) > 1:
        parts.append(plan.get_stage_at(step - 1).name.lower())
    values = records[-1].test if records else {}
    when = f" at step {records[-1].step:,}" if records and records[-1].step != step else ""
    if "accuracy" in values:
        parts.append(f"test accuracy {values['accuracy']:.1%}{when}")
    elif "error" in values:
        parts.append(f"test error {values['error']:.4g}{when}")
    return ", ".join(parts)
