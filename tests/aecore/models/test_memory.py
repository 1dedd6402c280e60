import pytest
import torch

from aecore import Config, Run, load_data
from aecore.config.presets import PRESETS
from aecore.models import memory
from aecore.models.layers import get_layer_shapes
from aecore.training.records import evaluate_network

ROW_COUNT = 50


@pytest.mark.parametrize("preset", PRESETS)
def test_no_preset_is_chunked_on_the_full_mnist_test_split(preset):
    shapes = get_layer_shapes(Config.preset(preset), load_data("digits").schema)
    assert memory.get_chunk_size(shapes, 10_000) == 10_000


def test_estimate_grows_with_the_feature_maps_and_the_batch():
    schema = load_data("digits").schema
    config = Config.preset("convolutional", hidden=(4096,), latent=2, batch_size=4096)
    layer_bytes = 4 * 4096 * 14 * 14
    assert memory.estimate_training_bytes(config, schema) > 2 * schema.examples * layer_bytes
    assert memory.estimate_evaluation_bytes(config, schema, 10_000) < 100 * layer_bytes


@pytest.mark.parametrize(
    ("preset", "settings"),
    [
        ("convolutional", {}),
        ("variational", {"latent": 8}),
        ("sparse", {}),
        ("sparse", {"sparsity": "l1", "weight_decay": 0.01}),
        ("contractive", {}),
        ("stacked", {"hidden": (16,), "latent": 8, "sparsity": "kl", "noise_level": 0}),
    ],
)
def test_chunked_evaluation_agrees_with_a_single_pass(monkeypatch, preset, settings):
    dataset = load_data("digits")
    run = Run(Config.preset(preset, **settings), dataset)
    run.advance(steps=2)
    network, x, labels = run.network, dataset.probe[:ROW_COUNT], dataset.probe_labels[:ROW_COUNT]

    def compute_results():
        metrics = [evaluate_network(network, stage, x, labels) for stage in run.plan.stages]
        tensors = [network.encode(x, 1), network.decode(network.encode(x))]
        return metrics, [*tensors, *(network.posterior(x) if preset == "variational" else ())]

    expected_metrics, expected_tensors = compute_results()
    max_width = max(torch.Size(shape).numel() for shape in network.shapes)
    monkeypatch.setattr(memory, "MAX_UNCHUNKED_VALUES", 16 * max_width)
    monkeypatch.setattr(memory, "VALUES_PER_CHUNK", 16 * max_width)
    assert memory.get_chunk_size(network.shapes, ROW_COUNT) == 16
    metrics, tensors = compute_results()
    torch.testing.assert_close(tensors, expected_tensors)
    for actual, expected in zip(metrics, expected_metrics, strict=True):
        if preset == "variational":  # this term depends on the samples of the code
            assert actual.pop("reconstruction") == pytest.approx(
                expected.pop("reconstruction"), 0.02
            )
        assert actual == pytest.approx(expected, rel=1e-4, abs=1e-5)
