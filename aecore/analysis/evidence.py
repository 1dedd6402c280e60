"""The evidence of one example, and its decomposition: log p(x) = ELBO + KL(q(z|x) ‖ p(z|x))."""

from dataclasses import dataclass, field
from math import log

import torch
from torch import Tensor
from torch.distributions import Normal
from torch.nn import functional as F

from aecore.errors import LabError
from aecore.models import losses
from aecore.models.categorical import compute_column_cross_entropies, split_features
from aecore.models.kernels import sum_softplus
from aecore.models.loss_terms import get_log_sigma
from aecore.randomness import create_generator
from aecore.training.objective import get_likelihood
from aecore.training.snapshot import Snapshot

PRIOR = Normal(0.0, 1.0, validate_args=False)
TAIL_DEVIATIONS = 5.5  # standard deviations, past which a Gaussian's mass is negligible
# Grid points per axis, for codes of one and of two dimensions.
COARSE_GRID_SIZE, ELBO_GRID_SIZE, PLOT_GRID_SIZE = {1: 600, 2: 40}, {1: 200, 2: 24}, {1: 80, 2: 48}
REFINEMENT_ROUNDS = 7
SPLITS_PER_CRITERION = 48  # cells subdivided in each round, for each of three priorities
TEMPERATURE = 30  # a large cell this many nats below a mode may still contain another mode


@dataclass(frozen=True)
class Evidence:
    log_px: float
    elbo: float
    gap: float  # KL(q(z|x) ‖ p(z|x))
    axes: list[Tensor] = field(default_factory=list)  # of a grid that covers both densities
    posterior: Tensor = field(default_factory=lambda: torch.empty(0))  # p(z|x) on that grid
    q: Tensor = field(default_factory=lambda: torch.empty(0))


class ExampleDensities:
    """The log densities of one example, as functions of codes z [n, code size].

    For a conditional model, all are given `label`: int64 [1], which is inferred if it is None.
    """

    def __init__(self, snapshot: Snapshot, x: Tensor, label: Tensor | None = None) -> None:
        if not snapshot.variational:
            raise LabError("Only a run with a Gaussian bottleneck has a posterior.")
        self.network = snapshot.network
        self.is_bernoulli = get_likelihood(self.network, snapshot.stage) == "cross-entropy"
        self.x = x.round() if self.is_bernoulli else x  # a Bernoulli variable is 0 or 1
        self.label = self.network.infer_labels(x[None]) if label is None else label
        mean, log_variance = self.network.posterior(self.x[None], self.label)
        self.mean, self.deviation = mean[0].double(), (0.5 * log_variance[0].double()).exp()
        self.kl = losses.compute_gaussian_kl(mean.double(), log_variance.double()).sum().item()

    def compute_log_likelihood(self, z: Tensor) -> Tensor:
        chunks = z.float().split(256)
        return torch.cat([self._compute_chunk_log_likelihood(chunk) for chunk in chunks]).double()

    def _compute_chunk_log_likelihood(self, z: Tensor) -> Tensor:
        logits = self.network.compute_logits(z, range(self.network.depth), self.label)
        if self.is_bernoulli:
            normaliser = F.softplus(logits).sum(1) if z.requires_grad else sum_softplus(logits)
            return logits @ self.x - normaliser
        columns, sigma = self.network.schema.categorical_columns, get_log_sigma(self.network).exp()
        x_hat, _ = split_features(self.network.apply_output_activation(logits), columns)
        x, one_hot = split_features(self.x[None], columns)
        log_likelihood = Normal(x_hat, sigma, validate_args=False).log_prob(x).sum(1)
        if columns:
            _, scores = split_features(logits, columns)
            log_likelihood -= compute_column_cross_entropies(scores, one_hot).sum(1)
        return log_likelihood

    def compute_log_joint(self, z: Tensor) -> Tensor:
        return self.compute_log_likelihood(z) + PRIOR.log_prob(z).sum(1)

    def compute_log_q(self, z: Tensor) -> Tensor:
        return Normal(self.mean, self.deviation, validate_args=False).log_prob(z).sum(1)


def compute_exact_evidence(snapshot: Snapshot, x: Tensor, label: Tensor | None = None) -> Evidence:
    """By quadrature, for a code of one or two dimensions. Each term is computed separately."""
    densities, code_size = ExampleDensities(snapshot, x, label), snapshot.code_size
    if code_size > 2:
        raise LabError(f"Invalid code size {code_size} for quadrature: expected 1 or 2.")

    z, log_volume, log_joint = _refine_cells(densities)
    log_px = (log_joint + log_volume).logsumexp(0)
    log_posterior, log_q = log_joint - log_px, densities.compute_log_q(z)
    gap = (log_q + log_volume).softmax(0) @ (log_q - log_posterior)

    # The ELBO uses a separate grid, centred on q.
    axis = _create_axis(-TAIL_DEVIATIONS, TAIL_DEVIATIONS, ELBO_GRID_SIZE[code_size])
    standard_normal = _create_grid([axis] * code_size)
    q_grid = densities.mean + densities.deviation * standard_normal
    log_likelihoods = densities.compute_log_likelihood(q_grid)
    elbo = PRIOR.log_prob(standard_normal).sum(1).softmax(0) @ log_likelihoods - densities.kl

    axes = _compute_plot_axes(densities, z, (log_posterior + log_volume).exp())
    plot_grid, shape = _create_grid(axes), [len(axis) for axis in axes]
    return Evidence(
        log_px.item(),
        elbo.item(),
        gap.item(),
        [axis.float() for axis in axes],
        (densities.compute_log_joint(plot_grid) - log_px).exp().float().view(shape),
        densities.compute_log_q(plot_grid).exp().float().view(shape),
    )


def estimate_evidence(
    snapshot: Snapshot, x: Tensor, sample_count: int = 500, label: Tensor | None = None
) -> Evidence:
    """By importance sampling from q, for any code. On average it underestimates log p(x)."""
    densities = ExampleDensities(snapshot, x, label)
    generator = create_generator(snapshot.config.seed, "evidence")
    standard_normal = torch.randn(sample_count, snapshot.code_size, generator=generator)
    z = densities.mean + densities.deviation * standard_normal
    log_weights = densities.compute_log_joint(z) - densities.compute_log_q(z)
    log_px, elbo = log_weights.logsumexp(0).item() - log(sample_count), log_weights.mean().item()
    return Evidence(log_px, elbo, log_px - elbo)


def _refine_cells(densities: ExampleDensities) -> tuple[Tensor, Tensor, Tensor]:
    """Cubes that tile the latent space, smallest where either density has its mass.

    Returns their centres, their log volumes, and log p(x, z) at each centre.
    """
    code_size = len(densities.mean)
    q_extent = (densities.mean.abs() + TAIL_DEVIATIONS * densities.deviation).max().item()
    extent = max(TAIL_DEVIATIONS, q_extent)
    axis = _create_axis(-extent, extent, COARSE_GRID_SIZE[code_size])
    z = _create_grid([axis] * code_size)
    cell_width, log_joint = (axis[1] - axis[0]).repeat(len(z)), densities.compute_log_joint(z)
    offsets = _create_grid([_create_axis(-1 / 3, 1 / 3, 3)] * code_size)
    offsets = offsets[offsets.abs().sum(1) > 0.1]  # the central subcell reuses its parent's centre
    for _ in range(REFINEMENT_ROUNDS):
        log_densities = [log_joint, log_joint / TEMPERATURE, densities.compute_log_q(z) / 2]
        priorities = torch.stack(log_densities) + code_size * cell_width.log()
        selected = priorities.topk(SPLITS_PER_CRITERION).indices.unique()
        centres = (z[selected, None] + cell_width[selected, None, None] * offsets).flatten(0, 1)
        cell_width[selected] /= 3
        cell_width = torch.cat([cell_width, cell_width[selected].repeat_interleave(len(offsets))])
        z = torch.cat([z, centres])
        log_joint = torch.cat([log_joint, densities.compute_log_joint(centres)])
    return z, code_size * cell_width.log(), log_joint


def _compute_plot_axes(densities: ExampleDensities, z: Tensor, mass: Tensor) -> list[Tensor]:
    """Axes that cover q, and the true posterior from its 2% to its 98% quantile."""
    axes = []
    for coordinates, mean, deviation in zip(z.T, densities.mean, densities.deviation, strict=True):
        coordinates, order = coordinates.sort()
        quantile_indices = torch.searchsorted(mass[order].cumsum(0), z.new_tensor([0.02, 0.98]))
        first, last = coordinates[quantile_indices.clamp(max=len(coordinates) - 1)]
        low, high = min(first, mean - 2.5 * deviation), max(last, mean + 2.5 * deviation)
        margin = (high - low) / 5
        point_count = PLOT_GRID_SIZE[z.shape[1]]
        axes.append(_create_axis(float(low - margin), float(high + margin), point_count))
    return axes


def _create_axis(low: float, high: float, point_count: int) -> Tensor:
    return torch.linspace(low, high, point_count, dtype=torch.float64)


def _create_grid(axes: list[Tensor]) -> Tensor:
    """Every point of a grid, [n, len(axes)]; the last axis varies fastest."""
    return torch.cartesian_prod(*axes).view(-1, len(axes))
