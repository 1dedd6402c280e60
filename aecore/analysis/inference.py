"""A latent-variable model small enough to solve exactly, to compare with a q that the user sets.

z ~ N(0, 1),   x | z ~ N(2 tanh z, 0.7²),   with the observation x = 1.8

The tanh skews the posterior, so that no Gaussian q reduces the gap to zero.
"""

from functools import cache, lru_cache
from math import log

import torch
from torch import Tensor
from torch.distributions import Normal

from aecore.analysis.information import QUADRATURE_NODES, QUADRATURE_WEIGHTS, Gaussian

OBSERVED_X, NOISE_DEVIATION = 1.8, 0.7
PRIOR = Gaussian(0, 1)
GRID = torch.linspace(-14, 14, 2801, dtype=torch.float64)
GRID_SPACING = (GRID[1] - GRID[0]).item()


def compute_log_likelihood(z: Tensor) -> Tensor:
    return Normal(2 * z.tanh(), NOISE_DEVIATION).log_prob(z.new_tensor(OBSERVED_X))


def compute_log_joint(z: Tensor) -> Tensor:
    return compute_log_likelihood(z) + PRIOR.compute_log_density(z)


@cache
def compute_log_evidence() -> float:
    """log p(x) = log ∫ p(x|z) p(z) dz."""
    return compute_log_joint(GRID).logsumexp(0).item() + log(GRID_SPACING)


def compute_log_posterior(z: Tensor) -> Tensor:
    return compute_log_joint(z) - compute_log_evidence()


@lru_cache
def compute_elbo(q: Gaussian) -> float:
    """E_q[log p(x|z)] − KL(q ‖ p(z)). It needs neither log p(x) nor the posterior."""
    expected_log_likelihood = (
        compute_log_likelihood(q.mean + q.deviation * QUADRATURE_NODES) @ QUADRATURE_WEIGHTS
    ).item()
    return expected_log_likelihood - ((q.mean**2 + q.deviation**2 - 1) / 2 - log(q.deviation))


@lru_cache
def compute_gap(q: Gaussian) -> float:
    """KL(q ‖ p(z|x)), summed over the grid."""
    log_q = q.compute_log_density(GRID)
    return (log_q.exp() @ (log_q - compute_log_posterior(GRID))).item() * GRID_SPACING
