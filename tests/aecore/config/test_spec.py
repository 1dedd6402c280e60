import pytest

from aecore import Config, load_data
from aecore.config.presets import PRESETS
from aecore.config.spec import RunSpec, infer_preset, infer_spec, resolve_config


@pytest.mark.parametrize(
    ("data", "settings"),
    [
        ("digits", {"sparsity": "l1"}),
        ("digits", {"sparsity": "l1", "sparsity_weight": Config.preset("sparse").sparsity_weight}),
        ("spiral", {"optimiser": "sgd"}),
        ("spiral", {"epochs": Config.preset("sparse").epochs}),
    ],
)
def test_inferred_spec_holds_only_the_overrides(data, settings):
    schema = load_data(data).schema
    config = Config.preset("sparse", **settings).adapt_to(schema)
    spec = infer_spec("sparse", schema, config)
    assert spec == RunSpec("sparse", settings, data)
    assert resolve_config(spec, schema) == config


@pytest.mark.parametrize("data", ["digits", "spiral"])
@pytest.mark.parametrize("preset", PRESETS)
def test_each_preset_is_inferred_from_its_config(preset, data):
    schema = load_data(data).schema
    assert infer_preset(schema, Config.preset(preset, seed=3).adapt_to(schema)) == preset


def test_inferred_preset_has_the_same_bottleneck():
    schema = load_data("digits").schema
    config = Config.preset("deep", bottleneck="gaussian").adapt_to(schema)
    assert infer_preset(schema, config) == "variational"
