"""Categorical columns: a softmax output and a cross-entropy loss, in every kind of network."""

import io
import zipfile
from math import log, pi

import pytest
import torch
from torch.distributions import Normal, OneHotCategorical

from aecore import Config, Run, train
from aecore.analysis.evidence import compute_exact_evidence
from aecore.config.presets import PRESETS
from aecore.models.corruptions import CorruptionContext, corrupt_input
from aecore.portable import export_bytes
from aecore.randomness import create_generator
from aecore.training.objective import compute_loss_terms
from tests.support.categorical import make_customer_dataset

DATA = make_customer_dataset()
NUMBERS, PLAN, REGION = [0, 1, 8], slice(2, 5), slice(5, 8)


def compute_reference_log_likelihood(logits, x, sigma):
    numeric = Normal(logits[:, NUMBERS], sigma).log_prob(x[:, NUMBERS]).sum(1)
    return numeric + sum(
        OneHotCategorical(logits=logits[:, column]).log_prob(x[:, column])
        for column in (PLAN, REGION)
    )


@pytest.mark.parametrize(
    "preset",
    [name for name in PRESETS if not name.startswith(("convolutional", "spatial", "paper"))],
)
def test_every_preset_decodes_probabilities_and_learns_the_categories(preset):
    run = train(Config.preset(preset, epochs=40, classifier=False), DATA)
    assert run.failure is None
    output = run.snapshot.reconstruct(DATA.test, DATA.test_labels)
    for column in (PLAN, REGION):
        torch.testing.assert_close(output[:, column].sum(1), torch.ones(100))
        assert output[:, column].min() >= 0
    accuracy = (output[:, PLAN].argmax(1) == DATA.test[:, PLAN].argmax(1)).float().mean()
    assert accuracy > DATA.test[:, PLAN].mean(0).max() + 0.1


@pytest.mark.parametrize("preset", ["deep", "variational"])
def test_loss_is_the_negative_log_likelihood(preset):
    run = train(Config.preset(preset, epochs=2), DATA)
    network, stage = run.network, run.snapshot.stage
    logits = network.forward(DATA.test, generator=create_generator(0)).logits
    terms = compute_loss_terms(network, stage, DATA.test, None, create_generator(0))
    sigma = network.weights["log_sigma"].exp() if run.config.variational else 1.0
    expected = -compute_reference_log_likelihood(logits, DATA.test, sigma).mean()
    constant = 0 if run.config.variational else len(NUMBERS) / 2 * log(2 * pi)
    assert run.snapshot.term_weights["reconstruction"] == 1
    assert terms["reconstruction"].item() + constant == pytest.approx(expected.item(), rel=1e-5)


def test_evidence_matches_a_sum_over_a_grid():
    run = train(Config.preset("variational", latent=1, epochs=20), DATA)
    z, x, network = torch.linspace(-6, 6, 12_001)[:, None], DATA.test[:1], run.network
    logits, sigma = network.compute_logits(z, range(3)), network.weights["log_sigma"].exp()
    log_joint = compute_reference_log_likelihood(logits, x, sigma) + Normal(0, 1).log_prob(z[:, 0])
    evidence = compute_exact_evidence(run.snapshot, x[0])
    assert evidence.log_px == pytest.approx(log_joint.logsumexp(0).item() + log(0.001), abs=0.02)


@pytest.mark.parametrize("preset", ["deep", "variational"])
def test_table_without_numbers_trains(preset):
    data = make_customer_dataset(("plan", "region"))
    run = train(Config.preset(preset, epochs=30), data)
    entropy = -data.mean.xlogy(data.mean).sum()  # the columns are independent: a VAE's optimum
    assert run.failure is None
    assert run.metrics()["test_loss"] < (entropy + 0.2 if run.config.variational else entropy / 4)


def test_untrained_decoder_outputs_the_frequencies():
    torch.testing.assert_close(Run(Config(), DATA).decode(torch.zeros(1, 2))[0], DATA.mean)


def test_salt_and_pepper_noise_draws_another_category():
    x, columns = DATA.train.repeat(50, 1), DATA.schema.categorical_columns
    plans = corrupt_input(
        x, "salt-and-pepper", 0.3, CorruptionContext(False, columns), create_generator(0)
    )[:, PLAN]
    assert plans.unique().tolist() == [0, 1] and (plans.sum(1) == 1).all()
    assert (plans != x[:, PLAN]).any(1).float().mean() == pytest.approx(0.3 * 2 / 3, abs=0.01)


def test_exported_decoder_applies_the_softmax():
    run = train(Config.preset("deep", epochs=2), DATA)
    program = zipfile.ZipFile(io.BytesIO(export_bytes(run))).read("decoder.pt2")
    z = run.encode(DATA.test)
    torch.testing.assert_close(torch.export.load(io.BytesIO(program)).module()(z), run.decode(z))
