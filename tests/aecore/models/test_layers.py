import pytest
import torch
from torch.testing import assert_close

from aecore import Config, LabError, Run, load_data


def test_a_label_acts_as_a_concatenated_one_hot_vector():
    run = Run(Config(conditional=True, hidden=(8,)), load_data("swiss-roll"))
    run.advance(steps=3)  # so that no bias is zero
    weights, x, labels = run.network.weights, run.data.test, run.data.test_labels
    one_hot = torch.eye(len(run.data.schema.classes))[labels]

    def apply_layer(name, h):
        matrix = weights[f"{name}.weight"]
        matrix = matrix.T if name.startswith("encoder") else matrix
        if name in ("encoder.0", "decoder.1"):
            h = torch.cat([h, one_hot], 1)
            matrix = torch.cat([matrix, weights[f"{name}.label_weight"]])
        return h @ matrix + weights[f"{name}.bias"]

    z = apply_layer("encoder.1", apply_layer("encoder.0", x - weights["mean"]).relu())
    output = run.network.forward(x, labels)
    assert_close(output.code, z)
    assert_close(output.prediction, apply_layer("decoder.0", apply_layer("decoder.1", z).relu()))
    with pytest.raises(LabError, match="needs labels"):
        run.network.decode(z)


def test_a_dictionary_sums_k_unit_directions():
    run = Run(Config.preset("dictionary"), load_data("superposition"))
    run.advance(steps=10)
    network = run.network
    directions = network.decode(torch.eye(96)) - network.decode(torch.zeros(1, 96))
    assert_close(directions.norm(dim=1), torch.ones(96))
    assert (network.encode(run.data.test) > 0).sum(1).max() == 4


def test_a_spatial_code_moves_with_the_image():
    run = Run(Config.preset("spatial"), load_data("photos"))
    mean, spot = run.data.mean, torch.zeros(1, 3, 32, 32)
    spot[..., 12:16, 12:16] = 1
    first, second = (
        run.network.encode(mean + image.flatten(1)).view(4, 8, 8)
        for image in (spot, spot.roll(4, 3))
    )
    assert first.any()
    assert_close(second, first.roll(1, 2))
