import numpy as np
import pytest
import torch
from scipy.cluster.vq import vq
from torch.testing import assert_close

from aecore import Config, Run, load_data
from aecore.models import quantisation
from aecore.models.quantisation import count_bits, find_tokens, look_up_tokens
from aecore.randomness import create_generator
from aecore.training.objective import compute_loss_terms


@pytest.mark.parametrize("distances_per_chunk", [2**22, 100])
def test_tokens_equal_scipys(monkeypatch, distances_per_chunk):
    monkeypatch.setattr(quantisation, "DISTANCES_PER_CHUNK", distances_per_chunk)
    generator = create_generator(0)
    maps = torch.randn(50, 3, 2, 2, generator=generator).double()
    codebook = torch.randn(16, 3, generator=generator).double()
    expected, distances = vq(maps.permute(0, 2, 3, 1).reshape(-1, 3).numpy(), codebook.numpy())
    tokens = find_tokens(maps.flatten(1), codebook)
    assert tokens.flatten().tolist() == expected.tolist()
    error = (look_up_tokens(tokens, codebook) - maps.flatten(1)).square().sum()
    assert error.item() == pytest.approx(np.square(distances).sum())


def test_eight_tokens_of_32_take_40_bits():
    assert count_bits(Config(bottleneck="vq", latent=16, codebook_size=32), 16) == 40


def test_terms_and_gradients_equal_the_hand_written_ones():
    config = Config(bottleneck="vq", hidden=(), latent=2, codebook_size=5)
    run = Run(config, load_data("swiss-roll"))
    network, x = run.network, run.data.test[:40]
    names = ("encoder.0.weight", "decoder.0.weight", "codebook")
    encoder, decoder, codebook = (network.weights[name].clone() for name in names)
    centred = x - network.weights["mean"]
    h = centred @ encoder.T
    tokens = torch.cdist(h, codebook).argmin(1)
    e = codebook[tokens]
    residual = e @ decoder + network.weights["decoder.0.bias"] - x
    # Straight through: the gradient of the decoder's input is used as that of h.
    h_gradient = residual @ decoder.T + 2 * config.commitment * (h - e)
    expected = (
        h_gradient.T @ centred / len(x),
        e.T @ residual / len(x),
        torch.zeros(5, 2).index_add(0, tokens, 2 * (e - h)) / len(x),
    )

    parameters = [network.weights[name].requires_grad_() for name in names]
    terms = compute_loss_terms(network, run.plan.stages[0], x, None, create_generator(0))
    loss = sum(weight * terms[name] for name, weight in run.snapshot.term_weights.items())
    assert_close(torch.autograd.grad(loss, parameters), expected)
    for name in ("codebook", "commitment"):
        assert_close(terms[name], (h - e).square().sum(1).mean())
