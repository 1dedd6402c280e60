from contextlib import suppress

import pytest

from aecore import Config, LabError, Run, load_data
from aecore.config.presets import PRESETS
from aecore.config.settings import SETTINGS, format_setting, get_choices
from aecore.data.dataset import make_data


@pytest.mark.parametrize("preset", PRESETS)
def test_every_setting_round_trips_through_text(preset):
    config = Config.preset(preset)
    texts = {name: format_setting(value) for name, value in config.get_values().items()}
    assert Config().replace_settings(**texts).get_values() == config.get_values()


@pytest.mark.parametrize("text", ["128-64", "128, 64", "128 64", "[128, 64]", "128x64"])
def test_widths_accept_common_separators(text):
    assert Config.preset("deep", hidden=text).hidden == (128, 64)


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"epochs": 5001}, "1 to 5,000"),
        ({"hidden": (8,) * 9}, "limit is 8 layers"),
        ({"hidden": (5000,)}, "1 to 4,096"),
        ({"hidden": "-5"}, "hidden"),
        ({"hidden": "64,-5"}, "hidden"),
        ({"noise_level": "nan"}, "finite"),
        ({"latent": "two"}, "latent cannot be 'two'"),
        ({"colour": 1}, "no setting 'colour'"),
        ({"sparsity": "kl", "code_activation": "relu"}, r"activations in \(0, 1\)"),
        ({"loss": "cross-entropy", "output": "linear"}, "needs a sigmoid output"),
        ({"bottleneck": "gaussian", "classifier": True}, "never samples"),
        ({"bottleneck": "vq", "sparsity": "l1"}, "nothing to be sparse"),
        ({"bottleneck": "vq", "pretrain": True}, "bypass the codebook"),
        ({"bottleneck": "vq", "classifier": True}, "bypass the codebook"),
        ({"bottleneck": "vq", "latent": 5}, "latent=5 is not a multiple of token_size=2"),
        ({"conditional": True, "classifier": True}, "a classifier has nothing to find"),
        ({"conditional": True, "pretrain": True}, "gives no layer the label"),
        ({"conditional": True, "hidden": ()}, "needs a hidden layer"),
        ({"disentangle": True}, "use a Gaussian bottleneck"),
        ({"disentangle": True, "bottleneck": "gaussian", "latent": 65}, "at most 64 numbers"),
        ({"disentangle": True, "bottleneck": "gaussian", "layers": "spatial"}, "a dense code"),
        ({"flow": True, "classifier": True}, "which a classifier drops"),
    ],
)
def test_validation_errors_name_the_cause(settings, reason):
    with pytest.raises(LabError, match=reason):
        Config.preset("deep", **settings)


def test_too_many_parameters_are_rejected_before_allocation():
    with pytest.raises(LabError, match="the limit is 30,000,000"):
        Run(Config.preset("deep", hidden=(4096,) * 8), load_data("digits"))


def test_small_data_get_more_epochs_unless_overridden():
    x = load_data("spiral").train
    schema = make_data(x[:100], x[100:120], name="few", kind="table", shape=(2,)).schema
    assert Config.preset("deep").adapt_to(schema).epochs == 40 * Config().epochs
    assert Config.preset("deep", epochs=3).adapt_to(schema).epochs == 3
    assert not Config.preset("stacked").adapt_to(schema).classifier


def test_every_setting_has_a_label_and_a_line_of_help():
    assert all(setting.label and setting.help.endswith(".") for setting in SETTINGS.values())


@pytest.mark.parametrize("name", ["learn_sigma", "loss", "output", "layers", "classifier"])
@pytest.mark.parametrize("data", ["digits", "patches", "spiral"])
@pytest.mark.parametrize("preset", ["deep", "variational", "stacked"])
def test_a_setting_is_effective_only_if_it_can_change_the_run(preset, data, name):
    data = load_data(data)
    base, outcomes = Config.preset(preset, hidden="4", pretrain=False), set()
    base = base.adapt_to(data.schema)
    for value in get_choices(name) or (False, True):
        with suppress(LabError):
            run = Run(base.replace_settings(**{name: value}), data)
            run.advance(steps=3)
            outcomes.add(run.encode(data.probe[:4]).sum().item())
    assert (len(outcomes) > 1) == (name in base.list_effective_settings(data.schema))


def test_equal_configs_train_alike():
    schema = load_data("spiral").schema
    adaptive, explicit = Config.preset("deep"), Config.preset("deep", epochs=16, activation="relu")
    assert adaptive != explicit
    for config, expected in [(adaptive, (48, "elu")), (explicit, (16, "relu"))]:
        copy = Config.model_validate_json(config.model_dump_json())
        assert copy == config and hash(copy) == hash(config)
        resolved = copy.adapt_to(schema)
        assert (resolved.epochs, resolved.activation) == expected
        assert resolved == Config(**resolved.get_values()) == resolved.adapt_to(schema)
