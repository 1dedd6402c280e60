"""The loss formulas. Each is summed over an example's features and averaged over the batch."""

from collections.abc import Iterable
from math import inf, log, pi

import torch
from torch import Tensor
from torch.nn import functional as F

from aecore.models import kernels
from aecore.vectorisation import apply_per_run

MIN_LOG_DENSITY = -50.0


def compute_squared_error(x_hat: Tensor, x: Tensor) -> Tensor:
    """‖x̂ − x‖². The loss takes half of it."""
    return F.mse_loss(x_hat, x, reduction="sum") / x.shape[0]


def compute_cross_entropy(logits: Tensor, x: Tensor) -> Tensor:
    """−Σ x log x̂ + (1 − x) log(1 − x̂), x̂ = σ(logits): −log p(x|z) for Bernoulli pixels.

    In terms of the logits a it is Σ log(1 + exp a) − a x, which never takes the log of 0.
    """
    return kernels.sum_cross_entropy(logits, x) / x.shape[0]


def compute_gaussian_nll(x_hat: Tensor, x: Tensor, log_sigma: Tensor) -> Tensor:
    """‖x − x̂‖² / 2σ² + (d/2) log 2πσ²: −log p(x|z) for a Gaussian around x̂."""
    normaliser = x.shape[1] * (log_sigma + 0.5 * log(2 * pi))
    return 0.5 * compute_squared_error(x_hat, x) * torch.exp(-2 * log_sigma) + normaliser


def compute_gaussian_kl(mean: Tensor, log_variance: Tensor) -> Tensor:
    """KL(q(z|x) ‖ N(0, 1)) = ½(μ² + σ² − 1 − log σ²), for each dimension of the code."""
    return 0.5 * (mean.square() + log_variance.expm1() - log_variance).mean(0)


@apply_per_run
def estimate_total_correlation(
    z: Tensor, mean: Tensor, log_variance: Tensor, example_count: int
) -> Tensor:
    """KL(q(z) ‖ Πⱼ q(zⱼ)), from one sample `z` of each example's posterior.

    q(z) is the mean of q(z|x) over all `example_count` examples. The posterior that z came from
    has its true weight in that mean, and the rest of the batch stands in for the other examples.
    """
    batch_size, count = len(z), max(example_count, len(z), 2)
    weights = z.new_full((batch_size,) * 2, (count - 1) / max(batch_size - 1, 1) / count)
    weights.fill_diagonal_(1 / count if batch_size > 1 else 1)
    # log q(zᵢⱼ|xₖ) at [j, i, k], without the constant, which cancels.
    z, mean, log_variance = (t.T.contiguous()[:, None] for t in (z, mean, log_variance))
    squares = (z.mT - mean).square()
    log_densities = torch.addcmul(-0.5 * log_variance, squares, -0.5 * (-log_variance).exp())
    # exp is many times slower where it underflows, and those terms are negligible.
    log_joint = log_densities.sum(0) + weights.log()
    largest = log_joint.detach().amax(1, keepdim=True)
    joint = F.threshold(log_joint - largest, MIN_LOG_DENSITY, MIN_LOG_DENSITY).exp().sum(1)
    densities = F.threshold(log_densities, MIN_LOG_DENSITY, MIN_LOG_DENSITY).exp()
    marginals = (densities * weights).sum(2)
    return (largest[:, 0] + joint.log() - marginals.log().sum(0)).mean()


def compute_firing_deficit(pre_activations: Tensor, thresholds: Tensor) -> Tensor:
    """How far each unit is below its threshold on its best example; 0 for one that fires."""
    return (thresholds - pre_activations).min(0).values.relu()


def compute_sparsity_kl(h: Tensor, target: float) -> Tensor:
    """Σⱼ KL(ρ ‖ ρ̂ⱼ) between Bernoulli distributions; ρ̂ⱼ is unit j's mean over the batch."""
    rho, rho_hat = target, h.mean(0).clamp(1e-6, 1 - 1e-6)  # at 0 or 1 the KL is infinite
    return (rho * (rho / rho_hat).log() + (1 - rho) * ((1 - rho) / (1 - rho_hat)).log()).sum()


def compute_l1_norm(h: Tensor) -> Tensor:
    """Σⱼ |hⱼ|."""
    return h.abs().sum() / h.shape[0]


def compute_layer_contraction(h: Tensor, a: Tensor, weight: Tensor) -> Tensor:
    """‖∂h/∂x‖² = Σⱼ f′(aⱼ)² ‖Wⱼ‖², exact for one dense layer h = f(a), a = Wx + b."""
    (derivative,) = torch.autograd.grad(h.sum(), a, create_graph=True)
    return derivative.square().mean(0) @ weight.square().sum(1)


def estimate_contraction(h: Tensor, x: Tensor, signs: Tensor) -> Tensor:
    """‖vᵀ ∂h/∂x‖² for random signs v, whose expectation is ‖∂h/∂x‖², for any encoder."""
    (projection,) = torch.autograd.grad(h, x, signs, create_graph=True)
    return projection.square().sum() / x.shape[0]


@apply_per_run
def compute_neighbour_spread(h: Tensor, x: Tensor) -> Tensor:
    """‖hᵢ − hⱼ‖² over the total variance of h, where xⱼ is the nearest other row to xᵢ.

    This is the quotient that a Laplacian eigenmap minimises. Shrinking the code does not lower it.
    """
    neighbours = torch.cdist(x, x).fill_diagonal_(inf).argmin(1)
    variance = h.var(0, correction=0).sum()
    return compute_squared_error(h, F.embedding(neighbours, h)) / (variance + 1e-8)


def compute_weight_decay(matrices: Iterable[Tensor]) -> Tensor:
    """½ Σ ‖W‖². Biases are not penalised."""
    return 0.5 * kernels.sum_squares(*matrices)


@apply_per_run
def compute_classification_loss(scores: Tensor, labels: Tensor) -> Tensor:
    """−log of the probability that the softmax gives to the true class."""
    return F.cross_entropy(scores, labels)
