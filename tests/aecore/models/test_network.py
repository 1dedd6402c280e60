import pytest
import torch
from torch.testing import assert_close

from aecore import Config, LabError, Run, load_data
from aecore.randomness import create_generator


def create_run(**settings):
    return Run(Config(**settings), load_data("spiral"))


@pytest.mark.parametrize("bottleneck", ["plain", "gaussian"])
def test_forward_without_a_generator_equals_encode_then_decode(bottleneck):
    run = create_run(bottleneck=bottleneck, noise_level=0.5)
    network, x = run.network, run.data.test
    output = network.forward(x)
    assert torch.equal(output.code, network.encode(x))
    assert torch.equal(output.prediction, network.decode(output.code))


def test_forward_corrupts_the_input_but_not_the_target():
    run = create_run(noise_level=0.5)
    output = run.network.forward(run.data.test, generator=create_generator(0))
    assert torch.equal(output.target, run.data.test)
    assert (output.inputs - output.target).std().item() == pytest.approx(0.5, rel=0.1)
    assert torch.equal(output.code, run.network.encode(output.inputs))


def test_a_pretraining_stage_reconstructs_the_frozen_layers_output_without_sampling():
    run = create_run(pretrain=True, bottleneck="gaussian", hidden=(16, 8))
    network, x = run.network, run.data.test
    output = network.forward(x, stage=run.plan.stages[2], generator=create_generator(0))
    assert torch.equal(output.target, network.encode(x, 2))
    assert output.prediction.shape == (len(x), 8)
    assert output.posterior is None
    assert torch.equal(output.code, network.encode(x))


def test_a_supervised_stage_predicts_class_probabilities_without_noise():
    run = create_run(classifier=True, noise_level=0.5)
    x = run.data.test
    output = run.network.forward(x, stage=run.plan.stages[0], generator=create_generator(0))
    assert_close(output.prediction, run.classify(x))


def test_an_unconditional_network_ignores_a_condition():
    network, x = create_run().network, torch.ones(1, 2)
    assert torch.equal(network.forward(x, torch.tensor([1])).logits, network.forward(x).logits)


def test_a_plain_bottleneck_has_no_posterior():
    with pytest.raises(LabError, match="bottleneck=plain"):
        create_run().network.posterior(torch.zeros(1, 2))
