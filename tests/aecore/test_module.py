import pickle
from copy import deepcopy

import pytest
import torch

from aecore import Config, LabError, Run, load_data
from aecore.config.presets import PRESETS
from aecore.data.dataset import make_data
from tests.support.categorical import make_customer_dataset

_shapes = load_data("shapes")
IMAGES = make_data(
    _shapes.train[:64],
    _shapes.test[:16],
    _shapes.train_labels[:64],
    _shapes.test_labels[:16],
    **_shapes.schema.model_dump(include={"name", "kind", "shape", "classes"}),
)


def create_run(preset, step_fraction=1, **settings):
    hidden = tuple(min(width, 6) for width in Config.preset(preset).hidden)
    run = Run(Config.preset(preset, hidden=hidden, latent=4, epochs=10, **settings), IMAGES)
    run.advance(steps=round(step_fraction * run.plan.steps))
    return run


@pytest.mark.parametrize(
    "run_arguments",
    [
        *({"preset": name} for name in PRESETS),
        {"preset": "stacked", "step_fraction": 0.2},
        {"preset": "stacked", "step_fraction": 0.9},
        {"preset": "variational", "pretrain": True, "step_fraction": 0.1},
        {"preset": "convolutional", "tied": True, "sparsity": "top-k"},
    ],
    ids=str,
)
def test_the_module_equals_the_run_and_trains_without_changing_it(run_arguments):
    run, x = create_run(**run_arguments), IMAGES.test
    module, expected = run.to_module(), run.reconstruct(x)
    labels = run.network.infer_labels(x)
    torch.testing.assert_close(module(x), expected)
    torch.testing.assert_close(module.encode(x), run.encode(x))
    torch.testing.assert_close(module.decode(run.encode(x), labels), expected)

    initial_state = deepcopy(module.state_dict())
    torch.manual_seed(0)
    (module.train()(x) - x).square().mean().backward()
    untrained = {name for name, value in module.named_parameters() if value.grad is None}
    assert all(name.startswith(("codebook", "flow.")) for name in untrained)
    module.zero_grad()
    module.compute_loss(x).backward()
    assert [name for name, value in module.named_parameters() if value.grad is None] == []
    optimiser = torch.optim.SGD(module.eval().parameters(), lr=0.01)
    for _ in range(3):
        optimiser.zero_grad()
        (module(x) - x).square().mean().backward()
        optimiser.step()
    assert (module(x) - x).double().square().sum() < (expected - x).double().square().sum()
    assert run.reconstruct(x).equal(expected)

    module.load_state_dict(initial_state)
    torch.testing.assert_close(module(x), expected)


@pytest.mark.parametrize("preset", ["vq", "sparse", "contractive"])
def test_compute_loss_is_the_loss_that_the_run_reports(preset):
    run = create_run(preset)
    loss = run.to_module().compute_loss(IMAGES.test).item()
    assert loss == pytest.approx(run.metrics()["test_loss"], rel=1e-4)


def test_a_tied_weight_is_one_parameter_with_its_run_file_name():
    module = create_run("simple").to_module()
    assert set(dict(module.named_parameters())) == {
        "encoder.0.weight",
        "encoder.0.bias",
        "decoder.0.bias",
    }
    assert set(dict(module.named_buffers())) == {"mean"}
    assert "encoder.0.weight: [4, " in repr(module)


@pytest.mark.parametrize(
    ("preset", "is_random"), [("variational", True), ("denoising", True), ("deep", False)]
)
def test_only_training_mode_is_random_and_it_follows_the_global_seed(preset, is_random):
    module, x = create_run(preset).to_module(), IMAGES.test
    assert module(x).equal(module(x))
    module.train()
    torch.manual_seed(3)
    first, second = module(x), module(x)
    torch.manual_seed(3)
    assert first.equal(module(x)) and first.equal(second) != is_random


@pytest.mark.parametrize("dtype", [torch.float64, torch.bfloat16])
def test_the_module_converts_moves_and_pickles(dtype):
    run = create_run("convolutional", bottleneck="gaussian", noise_level=0.2)
    images, module = IMAGES.test.view(-1, *IMAGES.schema.shape), run.to_module()
    expected = module(images)
    assert expected.shape == images.shape
    torch.testing.assert_close(tuple(module.posterior(images)), tuple(run.posterior(IMAGES.test)))
    converted = pickle.loads(pickle.dumps(module)).to(dtype)
    torch.testing.assert_close(converted(images.to(dtype)), expected.to(dtype), atol=0.02, rtol=0)
    assert converted.train()(images.to(dtype)).dtype == dtype
    assert module.train().to("meta")(images.to("meta")).is_meta


def test_invalid_calls_name_their_cause():
    module = create_run("variational", 0.1, pretrain=True).to_module()
    with pytest.raises(LabError, match=r"shape \[n, \d+\], not \[16, 3\]"):
        module(IMAGES.test[:, :3])
    with pytest.raises(LabError, match="still pretraining"):
        module.posterior(IMAGES.test)


def test_categorical_columns_come_out_as_probabilities():
    data = make_customer_dataset()
    run = Run(Config.preset("denoising", latent=4, epochs=2), data)
    run.advance()
    module = run.to_module()
    torch.testing.assert_close(module(data.test), run.decode(run.encode(data.test)))
    output = module.train().double()(data.test.double())
    for column in data.schema.categorical_columns:
        torch.testing.assert_close(output[:, column.features].sum(1), torch.ones(100).double())
