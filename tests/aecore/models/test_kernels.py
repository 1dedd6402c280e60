"""Each fast path against the reference formula, in value and in gradient."""

import pytest
import torch
from torch.nn import functional as F
from torch.testing import assert_close

from aecore.models import kernels
from aecore.randomness import create_generator


def create_tensors(*shapes):
    generator = create_generator(0)
    return [torch.randn(shape, generator=generator).requires_grad_() for shape in shapes]


def assert_values_and_gradients_close(fast, reference, inputs, tolerance=1e-5):
    direction = torch.randn(reference.shape, generator=create_generator(1))
    actual_values, expected_values = (
        [y, *torch.autograd.grad(y, inputs, direction)] for y in (fast, reference)
    )
    for actual, expected in zip(actual_values, expected_values, strict=True):
        assert_close(actual, expected, rtol=0, atol=tolerance * expected.abs().max().item())


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="oneDNN is not available")
@pytest.mark.parametrize(("backend", "tolerance"), [("onednn", 1e-5), ("bfloat16", 0.01)])
@pytest.mark.parametrize("transposed", [False, True])
def test_linear(backend, tolerance, transposed):
    h, stored, bias = inputs = create_tensors((100, 200), (200, 200), 200)
    weight = stored.T if transposed else stored
    assert len(h) * weight.numel() >= kernels.MIN_ACCELERATED_MULTIPLICATIONS
    assert_values_and_gradients_close(
        kernels.apply_linear(h, weight, bias, backend), h @ weight.T + bias, inputs, tolerance
    )


@pytest.mark.parametrize("channels", [1, 3, 12])
@pytest.mark.parametrize("sides", [(14, 14), (7, 10), (1, 3)])
def test_transposed_convolution(channels, sides):
    map_size = [(side + 1) // 2 for side in sides]
    maps, weight = inputs = create_tensors((2, 4, *map_size), (4, channels, 5, 5))
    reference = F.conv_transpose2d(maps, weight, None, 2, 2, [1 - side % 2 for side in sides])
    assert_values_and_gradients_close(
        kernels.apply_transposed_convolution(maps, weight, *sides), reference, inputs
    )


@pytest.mark.parametrize("value", [-1e4, -100, -5, -0.1, 0, 0.1, 5, 100, 1e4])
def test_elementwise_functions(value):
    a, x = torch.tensor([[float(value)]], requires_grad=True), torch.tensor([[0.25]])
    entropies = kernels.sum_cross_entropy(a, x), F.binary_cross_entropy_with_logits(a, x)
    for fast, reference in [(kernels.apply_elu(a), F.elu(a)), entropies]:
        assert_close(fast, reference)
        assert_close(*(torch.autograd.grad(y.sum(), a) for y in (fast, reference)))


@pytest.mark.parametrize("scale", [0, 1, 100])
def test_cross_entropy_of_wide_rows(scale):
    a, x = create_tensors((4, 1000), (4, 1000))
    x = x.detach().sigmoid()
    assert_close(kernels.sum_softplus(scale * a), F.softplus(scale * a).sum(1).detach())
    reference = F.binary_cross_entropy_with_logits(scale * a, x, reduction="sum")
    assert_values_and_gradients_close(kernels.sum_cross_entropy(scale * a, x), reference, [a])
