import pytest

from aecore import Config, load_data
from aecore.config.presets import PRESETS
from aecore.config.settings import SETTINGS
from aecore.tune.search import Search, create_search


def test_values_are_normalised_sorted_and_distinct():
    vary = {"latent": ["8", "2", "2.0"], "hidden": ["64,32", "none"], "activation": ["ELU", "elu"]}
    search = create_search(Config.preset("deep"), "separate", load_data("spiral").schema, vary)
    assert search.vary == {
        "latent": ("2", "8"),
        "hidden": ("none", "64-32"),
        "activation": ("elu",),
    }
    assert Search.model_validate_json(search.model_dump_json()) == search


def test_default_settings_omit_fixed_and_ineffective_ones():
    schema = load_data("swiss-roll").schema
    search = create_search(Config.preset("deep"), "detect", schema, fixed_names=["hidden"])
    assert list(search.vary) == ["latent", "learning_rate", "noise_level"]
    assert create_search(Config.preset("deep"), "compress", schema).vary["latent"] == ("1", "2")
    narrow, schema = Config.preset("deep", hidden="16-4"), load_data("shapes").schema
    assert create_search(narrow, "compress", schema).vary["latent"] == ("1", "2", "3", "4")


@pytest.mark.parametrize("preset", sorted(PRESETS.keys() - {"conditional"}))
def test_default_values_of_every_setting_are_valid_and_include_the_starting_value(preset):
    base, schema = Config.preset(preset), load_data("shapes").schema
    search = create_search(base, "separate", schema, dict.fromkeys(SETTINGS.keys() - {"seed"}, ()))
    for name, value in search.get_starting_values(schema).items():
        assert value in search.vary[name]
        search.resolve_config({name: search.vary[name][-1]}, 0, schema)
