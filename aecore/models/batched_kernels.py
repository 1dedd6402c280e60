"""Faster equivalents of three kernels for a batch of runs. Each tensor is [run count, ...]."""

from math import log
from typing import Any

import torch
from torch import Tensor


def apply_linear(h: Tensor, weight: Tensor, bias: Tensor, *options: object) -> Tensor:
    """One product with its bias, where vectorising `F.linear` gives several operations."""
    return torch.baddbmm(bias[:, None], h, weight.mT)


class Elu(torch.autograd.Function):
    """Its derivative is exp min(a, 0), so the backward pass is one operation in place of five."""

    @staticmethod
    def forward(context: Any, a: Tensor) -> Tensor:
        derivative = a.clamp(max=0).mul_(1 / log(2)).exp2_()  # exp is slower on AMD CPUs
        context.save_for_backward(derivative)
        return (derivative - 1).clamp_(min=a)  # exp a − 1 ≥ a

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Tensor:
        (derivative,) = context.saved_tensors
        return derivative.mul_(gradient)


class SquareSum(torch.autograd.Function):
    """Σ ‖W‖² over dense matrices, which reads each one once in each direction."""

    @staticmethod
    def forward(context: Any, *matrices: Tensor) -> Tensor:
        context.save_for_backward(*matrices)
        norms = [torch.linalg.vector_norm(matrix, dim=(1, 2)) for matrix in matrices]
        return torch.stack(norms).square().sum(0)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, ...]:
        factor = 2 * gradient[:, None, None]
        return tuple(factor * matrix for matrix in context.saved_tensors)
