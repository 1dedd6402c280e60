"""Faster implementations of the operations that dominate a step. Each equals a Torch function."""

from typing import Any, Literal

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable
from torch.nn import functional as F

from aecore.devices import NATIVE_BFLOAT16
from aecore.models import batched_kernels
from aecore.vectorisation import apply_per_run, vectorise_with

# default   Torch's default matrix product, in float32
# onednn    the same values from oneDNN, which uses the full vector width of recent CPUs; it has no
#           second derivative
# bfloat16  operands and result rounded to three significant digits; several times faster again
type MatmulBackend = Literal["default", "onednn", "bfloat16"]

KERNEL_SIZE, STRIDE, PADDING = 5, 2, 2
# In a product with fewer multiplications, converting the operands costs more than it saves.
MIN_ACCELERATED_MULTIPLICATIONS = 3_000_000
MAX_PIXEL_SHUFFLE_CHANNELS = 8


@vectorise_with(batched_kernels.apply_linear)
def apply_linear(
    h: Tensor, weight: Tensor, bias: Tensor, backend: MatmulBackend, upcast: bool = True
) -> Tensor:
    """h Wᵀ + b, in float32. If `upcast` is False, the bfloat16 backend returns bfloat16."""
    if backend == "default" or h.shape[0] * weight.numel() < MIN_ACCELERATED_MULTIPLICATIONS:
        return F.linear(h if h.dtype is weight.dtype else h.type_as(weight), weight, bias)
    if backend == "bfloat16":
        operands = [tensor.bfloat16() for tensor in (h, weight, bias)]
        if not NATIVE_BFLOAT16:  # for a replay; Torch's own fallback is five times slower
            operands = [tensor.float() for tensor in operands]
        result = F.linear(*operands).bfloat16()
        return result.float() if upcast else result
    return F.linear(h.to_mkldnn(), weight, bias).to_dense()


def apply_transposed_convolution(maps: Tensor, weight: Tensor, height: int, width: int) -> Tensor:
    """The transpose of the strided convolution whose input was `height` × `width`."""
    in_channels, out_channels = weight.shape[:2]
    if out_channels > MAX_PIXEL_SHUFFLE_CHANNELS:
        upsampled = F.conv_transpose2d(maps, weight, None, STRIDE, PADDING, output_padding=1)
    else:
        # conv_transpose2d is slow for few output channels. Each position in a 2 × 2 output block
        # is an ordinary 3 × 3 convolution with every second weight.
        taps = F.pad(weight, (0, 1, 0, 1)).view(in_channels, out_channels, 3, 2, 3, 2).flip(2, 4)
        subkernels = taps.permute(1, 3, 5, 0, 2, 4).reshape(4 * out_channels, in_channels, 3, 3)
        upsampled = F.pixel_shuffle(F.conv2d(maps, subkernels, padding=1), STRIDE)
    return upsampled[..., :height, :width]


@torch.no_grad()
def sum_softplus(a: Tensor, sigmoid: Tensor | None = None) -> Tensor:
    """Σⱼ log(1 + exp aⱼ) for each row, without the log1p that makes Torch's ten times slower.

    Pass σ(a) as `sigmoid` if it is known.
    """
    # log(1 + exp a) = (a + |a|) / 2 − log σ(|a|). Each σ is at least ½, so a product of 112 of
    # them cannot underflow, and needs only one log.
    if sigmoid is None:
        magnitude = a.abs()
        positive_sum, factors = (a.sum(1) + magnitude.sum(1)) / 2, magnitude.sigmoid_()
    else:
        positive_sum, factors = a.relu().sum(1), (1 - sigmoid).clamp_(min=sigmoid)
    products = [chunk.prod(1) for chunk in factors.split(112, dim=1)]
    return positive_sum - torch.stack(products).log().sum(0)


class _CrossEntropySum(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, a: Tensor, x: Tensor) -> Tensor:
        sigmoid = a.sigmoid() if a.requires_grad else None
        context.save_for_backward(sigmoid, x)
        return sum_softplus(a, sigmoid).sum() - (a * x).sum()

    @staticmethod
    @once_differentiable
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, None]:
        sigmoid, x = context.saved_tensors
        return None if sigmoid is None else (sigmoid - x).mul_(gradient), None


@apply_per_run
def sum_cross_entropy(a: Tensor, x: Tensor) -> Tensor:
    """Σ log(1 + exp a) − a x, with the analytic gradient σ(a) − x. The target `x` gets none."""
    return _CrossEntropySum.apply(a, x)


@vectorise_with(batched_kernels.Elu.apply)
def apply_elu(a: Tensor) -> Tensor:
    """a if a > 0, else exp a − 1, without the expm1 that makes Torch's several times slower."""
    positive_part = a.relu()
    return positive_part + ((a - positive_part).exp() - 1)


@vectorise_with(batched_kernels.SquareSum.apply)
def sum_squares(*matrices: Tensor) -> Tensor:
    return torch.stack([matrix.square().sum() for matrix in matrices]).sum()
