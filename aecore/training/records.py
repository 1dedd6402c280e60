"""The metrics that a run records during training, for its curves and its final report."""

from collections import defaultdict
from dataclasses import dataclass, field

import torch
from torch import Tensor

from aecore.data import Dataset
from aecore.data.pca import compute_principal_angles
from aecore.models import losses
from aecore.models.loss_terms import compute_unit_deficits
from aecore.models.memory import get_chunk_size
from aecore.models.network import Network
from aecore.models.quantisation import find_tokens
from aecore.randomness import create_generator
from aecore.training.objective import compute_loss_terms, get_likelihood, samples_code
from aecore.training.plan import Stage

COLLAPSE_MAX_KL = 0.25  # nats; one bit, which tells two groups apart, is 0.69
ACTIVE_VARIANCE = 0.01  # Burda et al.'s threshold on the variance of a posterior mean
DEAD_UNIT_THRESHOLD = 0.01  # a unit is dead if its |activation| is below this for every example
MAX_ANGLE_CODE_SIZE = 64  # principal angles are not computed for larger codes


@dataclass(frozen=True)
class Record:
    step: int
    test: dict[str, float]  # on the probe
    train: dict[str, float] = field(default_factory=dict)  # mean since the previous record
    gradients: tuple[float, ...] = ()  # root mean square for each encoder layer; 0 if frozen
    angles: tuple[float, ...] = ()  # between a linear decoder's subspace and PCA's, in degrees


@torch.no_grad()
def evaluate_network(
    network: Network, stage: Stage, x: Tensor, labels: Tensor | None
) -> dict[str, float]:
    """The stage's loss terms, with noise and sampling as in training, and its other metrics."""
    config, depth = network.config, stage.layers.stop
    if (chunk_size := get_chunk_size(network.shapes, len(x))) < len(x):
        return _evaluate_in_chunks(network, stage, x, labels, chunk_size)
    terms = compute_loss_terms(
        network, stage, x, labels, create_generator(config.seed, "evaluation")
    )
    metrics = {name: term.item() for name, term in terms.items()}
    is_plain_reconstruction = not (stage.supervised or config.noise_level or stage.layers.start)
    if (
        is_plain_reconstruction
        and get_likelihood(network, stage) == "squared"
        and not (network.is_sparse(depth - 1) or config.quantised)
    ):
        return metrics | {"error": metrics["reconstruction"]}  # saves a second forward pass

    z = network.encode(x, depth, labels)
    if stage.supervised and labels is not None:
        metrics["accuracy"] = (network.class_scores(z).argmax(1) == labels).float().mean().item()
        return metrics
    metrics["error"] = losses.compute_squared_error(network.decode(z, depth, labels), x).item()
    if samples_code(network, stage):
        metrics["active_units"] = int(find_active_units(z).sum())
    if network.is_sparse(depth - 1):
        metrics["mean_activation"] = z.mean().item()
        metrics["dead_units"] = int(find_dead_units(z).sum())
    if config.quantised:
        metrics["used_codes"] = len(_find_used_codes(network, z))
    return metrics


def _evaluate_in_chunks(
    network: Network, stage: Stage, x: Tensor, labels: Tensor | None, chunk_size: int
) -> dict[str, float]:
    """The metrics of `evaluate_network`, with only one chunk's activations in memory."""
    config, depth = network.config, stage.layers.stop
    generator = create_generator(config.seed, "evaluation")
    means: dict[str, float] = defaultdict(float)
    # For each unit: the sum of its activations, of their squares and of those under noise.
    code_sum = square_sum = noisy_sum = max_magnitude = torch.zeros((), dtype=torch.float64)
    used_codes: set[int] = set()
    min_deficits = torch.tensor(torch.inf)
    for start in range(0, len(x), chunk_size):
        chunk = x[start : start + chunk_size]
        chunk_labels = None if labels is None else labels[start : start + chunk_size]
        values = compute_loss_terms(network, stage, chunk, chunk_labels, generator)
        z = network.encode(chunk, depth, chunk_labels)
        if stage.supervised and chunk_labels is not None:
            values["accuracy"] = (network.class_scores(z).argmax(1) == chunk_labels).float().mean()
        else:
            values["error"] = losses.compute_squared_error(
                network.decode(z, depth, chunk_labels), chunk
            )
        for name, value in values.items():
            means[name] += value.item() * len(chunk) / len(x)
        code_sum, square_sum = code_sum + z.double().sum(0), square_sum + z.double().square().sum(0)
        max_magnitude = torch.maximum(max_magnitude, z.abs().amax(0))
        if config.quantised:
            used_codes |= _find_used_codes(network, z)
        if "sparsity" in values and config.sparsity == "kl":
            output = network.forward(chunk, chunk_labels, stage=stage, generator=generator)
            noisy_sum = noisy_sum + output.activations.double().sum(0)
        if "revival" in values:
            output = network.forward(chunk, chunk_labels, stage=stage, generator=generator)
            min_deficits = min_deficits.minimum(compute_unit_deficits(network, output))

    metrics, code_mean = dict(means), code_sum / len(x)
    if "accuracy" in metrics:
        return metrics
    if noisy_sum.ndim:  # this term is a function of the mean activation, not a mean over the rows
        noisy_mean = noisy_sum[None] / len(x)
        metrics["sparsity"] = losses.compute_sparsity_kl(noisy_mean, config.sparsity_target).item()
    if min_deficits.ndim:  # this one depends on each unit's best row in any chunk
        metrics["revival"] = min_deficits.sum().item()
    if samples_code(network, stage):
        variance = square_sum / len(x) - code_mean.square()
        metrics["active_units"] = int((variance > ACTIVE_VARIANCE).sum())
    if network.is_sparse(depth - 1):
        metrics["mean_activation"] = code_mean.mean().item()
        metrics["dead_units"] = int(find_dead_units(max_magnitude[None]).sum())
    if config.quantised:
        metrics["used_codes"] = len(used_codes)
    return metrics


def _find_used_codes(network: Network, z: Tensor) -> set[int]:
    return set(find_tokens(z, network.weights["codebook"]).unique().tolist())


def find_active_units(means: Tensor) -> Tensor:
    return means.var(0, correction=0) > ACTIVE_VARIANCE


def is_posterior_collapsed(values: dict[str, float]) -> bool:
    return not (values["active_units"] and values["kl"] > COLLAPSE_MAX_KL)


def find_dead_units(codes: Tensor) -> Tensor:
    return codes.abs().amax(0) < DEAD_UNIT_THRESHOLD


def compute_decoder_directions(network: Network) -> Tensor:
    """The output vector of each code unit of a linear network: [code size, features]."""
    decoded = network.decode(torch.eye(network.code_size + 1)[:, :-1])
    return decoded[:-1] - decoded[-1]


def compute_pca_angles(network: Network, dataset: Dataset) -> tuple[float, ...]:
    code_size = network.code_size
    if (
        not network.is_linear
        or code_size > MAX_ANGLE_CODE_SIZE
        or code_size >= dataset.schema.features
    ):
        return ()
    angles = compute_principal_angles(
        compute_decoder_directions(network), dataset.pca.components[:code_size]
    )
    return tuple(angles.tolist())
