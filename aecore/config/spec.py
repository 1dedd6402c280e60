"""What a user asks for (a preset, overrides and a data set), and the Config that results."""

from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

from aecore.config.presets import PRESETS, UNDERCOMPLETE_PRESETS
from aecore.config.settings import Config
from aecore.data.schema import Schema
from aecore.errors import LabError


class RunSpec(NamedTuple):
    preset: str
    overrides: Mapping[str, Any]  # settings that replace the preset's, and never adapt
    dataset_id: str  # a built-in name, or the fingerprint of an uploaded data set

    def override(self, /, **settings: Any) -> RunSpec:
        return self._replace(overrides={**self.overrides, **settings})


def resolve_config(spec: RunSpec, schema: Schema) -> Config:
    """Return the exact Config that `spec` trains with on the data that `schema` describes."""
    return Config.preset(spec.preset, **spec.overrides).adapt_to(schema)


@lru_cache(maxsize=512)
def infer_spec(preset: str, schema: Schema, config: Config) -> RunSpec:
    """Invert `resolve_config`: find the fewest overrides that turn `preset` into `config`."""

    def find_mismatches(overrides: Mapping[str, Any]) -> dict[str, Any]:
        try:
            return config.get_differences(resolve_config(RunSpec(preset, overrides, ""), schema))
        except LabError:
            return config.get_values()

    overrides: dict[str, Any] = {}
    while mismatches := find_mismatches(overrides):
        overrides |= mismatches
    for name in list(overrides):  # one override can make another redundant, through adaptation
        reduced = {key: value for key, value in overrides.items() if key != name}
        overrides = overrides if find_mismatches(reduced) else reduced
    return RunSpec(preset, frozendict(overrides), schema.fingerprint)


def infer_preset(schema: Schema, config: Config) -> str:
    """Return the preset closest to `config`, for a run file, which does not name one."""

    def get_traits(config: Config) -> tuple[Any, ...]:
        structure = config.bottleneck, config.layers, config.pretrain, config.sparsity != "none"
        extras = config.conditional, config.flow, config.disentangle, config.unit_decoder
        return (
            *structure,
            *extras,
            config.noise == "patches",
            config.noise_level > 0,
            config.contraction > 0,
        )

    distances = {}
    for name in PRESETS:
        with suppress(LabError):  # the preset does not apply to this data
            preset = Config.preset(name).adapt_to(schema)
            pairs = zip(get_traits(preset), get_traits(config), strict=True)
            distances[name] = [a != b for a, b in pairs], len(config.get_differences(preset))
    return min(distances, key=distances.__getitem__)


def suggest_overrides(preset: str, schema: Schema) -> dict[str, Any]:
    """Keep an undercomplete preset's code smaller than an input of few features."""
    if preset in UNDERCOMPLETE_PRESETS and Config.preset(preset).latent >= schema.features > 1:
        return {"latent": min(schema.features - 1, 2)}
    return {}


def select_sparsity(config: Config) -> str:
    """Return a kind of sparsity that has a target, and that this network's activations allow."""
    try:
        return config.replace_settings(sparsity="kl").sparsity
    except LabError:
        return "top-k"
