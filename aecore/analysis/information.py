"""Entropy and KL divergence, on distributions small enough to edit interactively."""

from dataclasses import dataclass
from functools import cached_property
from math import e, log, pi, sqrt
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.distributions import Normal

# E[f(ε)] for ε ~ N(0, 1) is close to Σ weight × f(node): Gauss–Hermite quadrature.
QUADRATURE_NODES, _weights = map(torch.from_numpy, np.polynomial.hermite_e.hermegauss(64))
QUADRATURE_WEIGHTS = _weights / _weights.sum()
COMPONENT_DEVIATION = 0.6


def normalise_weights(weights: list[float]) -> Tensor:
    """The weights scaled to sum to 1. If all are zero, the result is uniform."""
    values = torch.tensor(weights, dtype=torch.float64)
    return values / values.sum() if values.any() else torch.full_like(values, 1 / len(values))


def compute_cross_entropy_bits(p: Tensor, q: Tensor) -> float:
    """Σ P × −log₂ Q. With Q = P it is the entropy."""
    return 0.0 - torch.xlogy(p, q).sum().item() / log(2)


def compute_kl_bits(p: Tensor, q: Tensor) -> float:
    """Σ P log₂(P / Q): infinite if Q is 0 where P is positive."""
    total = (torch.xlogy(p, p) - torch.xlogy(p, q)).sum().item() / log(2)
    return round(total, 12) + 0.0  # equal distributions give 0, not a rounding error


class Gaussian(NamedTuple):
    mean: float
    deviation: float

    def compute_log_density(self, z: Tensor) -> Tensor:
        return Normal(*z.new_tensor(self)).log_prob(z)


@dataclass(frozen=True)
class GaussianMixture:
    """p: two Gaussians, `distance` apart, of which the right one has mass `right_weight`."""

    distance: float
    right_weight: float

    def compute_log_density(self, z: Tensor) -> Tensor:
        left, right = (
            Gaussian(sign * self.distance / 2, COMPONENT_DEVIATION).compute_log_density(z)
            for sign in (-1, 1)
        )
        return torch.logaddexp(left + log(1 - self.right_weight), right + log(self.right_weight))

    @property
    def forward_fit(self) -> Gaussian:
        """The q with the minimum KL(p ‖ q): it has p's own mean and variance."""
        between_variance = self.right_weight * (1 - self.right_weight) * self.distance**2
        mean = (self.right_weight - 0.5) * self.distance
        return Gaussian(mean, sqrt(COMPONENT_DEVIATION**2 + between_variance))

    @cached_property
    def reverse_fit(self) -> Gaussian:
        """The q with the minimum KL(q ‖ p). Each mode is a local minimum, so search a grid."""
        extent = self.distance / 2 + COMPONENT_DEVIATION
        best = Gaussian(0, extent)
        search_radii = torch.tensor([extent, extent - COMPONENT_DEVIATION / 2])
        for point_count in (41, 11, 11, 11):
            offsets = torch.linspace(-1, 1, point_count, dtype=torch.float64)
            grid = torch.tensor(best) + search_radii * torch.cartesian_prod(offsets, offsets)
            means, deviations = grid[:, :1], grid[:, 1:].clamp(min=COMPONENT_DEVIATION / 2)
            entropy = (deviations[:, 0] * sqrt(2 * pi * e)).log()
            log_p = self.compute_log_density(means + deviations * QUADRATURE_NODES)
            kl = -entropy - log_p @ QUADRATURE_WEIGHTS
            best = Gaussian(means[kl.argmin()].item(), deviations[kl.argmin()].item())
            search_radii = search_radii * 3 / (point_count - 1)
        return best
