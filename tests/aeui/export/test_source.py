import ast
import importlib
import inspect
import re
from functools import reduce

import pytest

from aecore import Config, Run, load_data, train
from aecore.config.presets import PRESETS
from aecore.models import losses
from aecore.training.train_steps import train_steps
from aeui.export.source import PACKAGE_DIRECTORY, list_source_excerpts, list_source_sections
from tests.support.categorical import make_customer_dataset
from tests.support.panels import DATASETS

SPIRAL = load_data("spiral")


def list_function_names(source):
    return set(re.findall(r"^def (\w+)", source, re.MULTILINE))


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, {"compute_squared_error"}),
        (
            {"bottleneck": "gaussian"},
            {"compute_squared_error", "compute_gaussian_nll", "compute_gaussian_kl"},
        ),
        (
            {"classifier": True, "weight_decay": 0.1},
            {"compute_classification_loss", "compute_weight_decay"},
        ),
        (
            {"pretrain": True, "contraction": 1, "sparsity": "l1"},
            {
                "compute_squared_error",
                "compute_l1_norm",
                "compute_layer_contraction",
                "estimate_contraction",
            },
        ),
    ],
)
def test_the_loss_holds_the_formulas_that_any_stage_calls(settings, expected):
    source = list_source_sections(Run(Config(**settings), SPIRAL))["Loss"]
    assert list_function_names(source) & vars(losses).keys() == expected
    assert all(inspect.getsource(getattr(losses, name)).strip() in source for name in expected)


def test_a_run_shows_only_its_own_layers_noise_and_sampling():
    plain = list_source_sections(Run(Config(), SPIRAL))
    assert list(plain) == ["Forward pass", "Loss", "Gradient step"]
    assert "F.linear(" in plain["Forward pass"] and "adam_(" in plain["Gradient step"]
    assert not re.search(r"conv2d|topk|sgd\(|log_variance", "".join(plain.values()))

    config = Config.preset("convolutional", bottleneck="gaussian", noise="masking")
    run = Run(config, DATASETS[0], [(1, "noise_level", 0.5)])
    sections = list_source_sections(run)
    assert "F.conv2d(" in sections["Forward pass"]
    assert "self.mean + deviation * sample_normal_like" in sections["Noise and sampling"]
    assert "mask_features" not in sections["Noise and sampling"]
    run.advance(steps=2)
    sampling = list_source_sections(run)["Noise and sampling"]
    assert "def mask_features" in sampling and "add_gaussian_noise" not in sampling


def test_quantisation_has_its_own_section():
    sections = list_source_sections(Run(Config(bottleneck="vq"), SPIRAL))
    assert list(sections) == ["Forward pass", "Quantisation", "Loss", "Gradient step"]
    assert {"compute_code", "find_tokens"} <= list_function_names(sections["Quantisation"])


def replace_with_excerpt(excerpt, monkeypatch):
    """Make the real function execute the displayed source."""
    parts = excerpt.path.relative_to(PACKAGE_DIRECTORY.parent).with_suffix("").parts
    *class_names, name = excerpt.qualified_name.split(".")
    owner = reduce(getattr, class_names, importlib.import_module(".".join(parts)))
    function = inspect.getattr_static(owner, name)
    function = inspect.unwrap(getattr(function, "fget", function))
    [node] = ast.parse(excerpt.source).body
    [class_node] = ast.parse("class Owner: pass").body  # for super()
    class_node.body = [node]
    code = compile(ast.Module([class_node], []), "displayed", "exec")
    for code_name in ("Owner", name):
        [code] = (each for each in code.co_consts if getattr(each, "co_name", "") == code_name)
    monkeypatch.setattr(function, "__code__", code)


@pytest.mark.parametrize(
    ("preset", "settings", "data"),
    [
        *((name, {}, DATASETS[0]) for name in PRESETS if not name.startswith("paper")),
        ("deep", {"sparsity": "top-k", "contraction": 0.1, "pretrain": True}, DATASETS[0]),
        ("variational", {"noise": "salt-and-pepper"}, make_customer_dataset()),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_displayed_source_trains_the_same_weights(preset, settings, data, monkeypatch):
    hidden = tuple(min(width, 4) for width in Config.preset(preset).hidden)
    config = Config.preset(preset, hidden=hidden, latent=4, epochs=5, batch_size=64, **settings)
    run = train(config, data, [(3, "noise_level", 0.3)])
    excerpts = list_source_excerpts(run)
    assert {"Network.forward", "Trainer.take_step"} <= {each.qualified_name for each in excerpts}
    initial_state = run.rewind(0).state
    with monkeypatch.context() as patch:
        for excerpt in excerpts:
            replace_with_excerpt(excerpt, patch)
        result = train_steps(run.plan, initial_state, data, run.step, computation=run.computation)
    assert result.state.step == run.step > 3
    assert all(value.equal(run.state.weights[name]) for name, value in result.state.weights.items())
