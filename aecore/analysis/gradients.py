"""Estimators of the gradient of a VAE's reconstruction loss with respect to one posterior mean.

With f(z) = −log p(x|z) and z = μ + σε, each has the expectation ∂/∂μⱼ E[f(z)]:

    pathwise                  ∂f/∂zⱼ
    score function            f(z) εⱼ / σⱼ,   since ∂ log q(z|x) / ∂μⱼ = εⱼ / σⱼ
    score function, centred   (f(z) − b) εⱼ / σⱼ,   where b is the mean f of the other samples
"""

from typing import NamedTuple

import torch
from torch import Tensor

from aecore.analysis.evidence import TAIL_DEVIATIONS, ExampleDensities
from aecore.randomness import create_generator
from aecore.training.snapshot import Snapshot

QUADRATURE_GRID_SIZES = {1: 200, 2: 24}  # points per axis, by code size


class GradientEstimates(NamedTuple):
    """Each tensor is [sample count]: the estimates from single samples."""

    dimension: int  # j: the dimension in which the posterior is narrowest
    pathwise: Tensor
    score: Tensor
    centred_score: Tensor
    exact: float | None  # by quadrature; None for a code of more than two dimensions


def estimate_gradients(snapshot: Snapshot, x: Tensor, sample_count: int) -> GradientEstimates:
    """Apply every estimator to the same samples of q(z|x), for one example `x`, [features]."""
    densities = ExampleDensities(snapshot, x)
    dimension = int(densities.deviation.argmin())
    generator = create_generator(snapshot.config.seed, "estimators")
    noise = torch.randn(sample_count, len(densities.mean), generator=generator)
    with torch.enable_grad():
        z = (densities.mean + densities.deviation * noise).requires_grad_()
        losses = -densities.compute_log_likelihood(z)
        (gradients,) = torch.autograd.grad(losses.sum(), z)
    losses, scores = losses.detach(), noise[:, dimension] / densities.deviation[dimension]
    # A mean that included the sample's own loss would bias the estimate.
    other_means = (losses.sum() - losses) / (sample_count - 1)
    return GradientEstimates(
        dimension,
        gradients[:, dimension],
        losses * scores,
        (losses - other_means) * scores,
        _integrate_gradient(densities, dimension),
    )


def _integrate_gradient(densities: ExampleDensities, dimension: int) -> float | None:
    """∫ f(z) ∂q/∂μⱼ dz, whose integrand is continuous even where that of ∫ q ∂f/∂zⱼ dz is not."""
    code_size = len(densities.mean)
    if code_size not in QUADRATURE_GRID_SIZES:
        return None
    axis = TAIL_DEVIATIONS * torch.linspace(-1, 1, QUADRATURE_GRID_SIZES[code_size]).double()
    noise = torch.cartesian_prod(*[axis] * code_size).view(-1, code_size)
    weights = (-0.5 * noise.square().sum(1)).softmax(0)
    losses = -densities.compute_log_likelihood(densities.mean + densities.deviation * noise)
    centred_losses = losses - weights @ losses
    return float(weights @ (centred_losses * noise[:, dimension]) / densities.deviation[dimension])
