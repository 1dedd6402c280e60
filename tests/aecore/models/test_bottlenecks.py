import torch
from torch.testing import assert_close

from aecore import Config, Run, load_data
from aecore.config.settings import get_choices
from aecore.models.bottlenecks import BOTTLENECKS
from aecore.randomness import create_generator


def test_every_bottleneck_choice_has_a_bottleneck():
    assert tuple(BOTTLENECKS) == get_choices("bottleneck")


def test_the_gaussian_bottleneck_samples_from_the_posterior():
    run = Run(Config(bottleneck="gaussian"), load_data("spiral"))
    x = run.data.test[:1]
    codes = run.network.forward(x.repeat(20_000, 1), generator=create_generator(0)).code
    mean, log_variance = run.network.posterior(x)
    standardised = (codes - mean) / (log_variance / 2).exp()
    assert_close(standardised.mean(0), torch.zeros(2), rtol=0, atol=0.03)
    assert_close(standardised.T.cov(), torch.eye(2), rtol=0, atol=0.04)
