"""How release 0.1.0 adapted a config to its data.

A sweep stores its base config and not its cells', so one that this release began must resolve its
remaining cells by these rules. Otherwise its results would mix two sets of settings.
"""

from typing import Any

from aecore.config.settings import MAX_EPOCHS, Config
from aecore.data.schema import Schema

TUNED_EXAMPLE_COUNT, TUNED_FEATURE_COUNT = 4000, 1024


def adapt_version_1_config(config: Config, schema: Schema) -> Config:
    epochs = config.epochs * max(TUNED_EXAMPLE_COUNT // schema.examples, 1)
    rate, is_deep_and_plain = config.learning_rate, config.hidden and not config.variational
    values: dict[str, Any] = {"classifier": config.classifier and bool(schema.classes)}
    if config.sparsity == "l1":
        is_whitened = schema.kind == "images" and not schema.unit_range
        values["sparsity_weight"] = 1.0 if is_whitened else 0.15
    can_overfit = is_deep_and_plain and not (config.classifier or config.activation == "linear")
    if schema.kind == "table" and can_overfit and schema.examples < TUNED_EXAMPLE_COUNT:
        values["weight_decay"] = float(f"{3 / schema.examples:.1g}")
    if config.optimiser == "adam":
        rate *= min(TUNED_FEATURE_COUNT / schema.features, 1) ** 0.5
        if schema.kind == "points":
            epochs, rate = 3 * epochs, max(rate, 0.01)
            values["noise_level"] = min(config.noise_level, 0.2)
            if is_deep_and_plain:
                values |= {"activation": config.activation.replace("relu", "elu"), "batch_size": 64}
    values |= {"epochs": min(epochs, MAX_EPOCHS), "learning_rate": float(f"{rate:.2g}")}
    fitted = {name: value for name, value in values.items() if name in config.adaptive}
    return config.model_copy(update={"adaptive": ()}).replace_settings(**fitted)
