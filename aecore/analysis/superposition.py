"""The toy model of superposition (Elhage et al. 2022): five features in two dimensions.

    x̂ = relu(WᵀWx + b),    loss = Σᵢ importanceᵢ (x̂ᵢ − xᵢ)²

Each feature is uniform on 0..1 with some probability, and otherwise zero. Column i of W is the
direction of feature i in the code.
"""

from math import tau
from typing import NamedTuple

import torch
from torch import Tensor
from torch.optim.adam import adam

from aecore.randomness import create_generator

FEATURE_COUNT = 5
IMPORTANCES = 0.85 ** torch.arange(FEATURE_COUNT)
PROBABILITIES = (1.0, 0.7, 0.5, 0.3, 0.2, 0.1, 0.05)  # that a feature is active; one model each
RESTART_COUNT = 8  # for each probability: the loss has local minima, such as a square
STEP_COUNT, BATCH_SIZE, EVALUATION_SIZE = 400, 256, 8192
LEARNING_RATE, INITIAL_SCALE = 0.04, 0.2
MIN_STORED_LENGTH = 0.5  # a feature with a shorter direction counts as dropped
PENTAGON_TOLERANCE = 0.25  # of each angle between neighbours, as a fraction of 72°


class ToyModels(NamedTuple):
    """One trained model for each of PROBABILITIES."""

    directions: Tensor  # [STEP_COUNT + 1, models, features, 2]: Wᵀ at each step
    biases: Tensor  # [models, features], at the last step


def _sample_features(count: int, generator: torch.Generator) -> Tensor:
    """Return [models, count, features]."""
    draws, values = torch.rand(2, len(PROBABILITIES), count, FEATURE_COUNT, generator=generator)
    return values * (draws < torch.tensor(PROBABILITIES)[:, None, None])


def compute_toy_losses(directions: Tensor, biases: Tensor, x: Tensor) -> Tensor:
    """Return [models, restarts] for `directions` [models, restarts, features, 2]."""
    # Examples lie along the last axis, where elementwise operations are vectorised.
    x = x.mT[:, None].contiguous()
    outputs = (directions @ directions.mT @ x + biases[..., None]).relu()
    return (outputs - x).square().mean(3) @ IMPORTANCES


def train_toy_models(seed: int = 0) -> ToyModels:
    """Train every model in one batch, and keep the restart with the lowest loss of each."""
    generator = create_generator(seed, "superposition")
    # For each feature: its direction, then its bias.
    parameters = torch.zeros(len(PROBABILITIES), RESTART_COUNT, FEATURE_COUNT, 3)
    directions, biases = parameters[..., :2], parameters[..., 2]
    directions.normal_(0, INITIAL_SCALE, generator=generator)
    first_moment, second_moment = torch.zeros(2, *parameters.shape)
    frames, step_counter = [directions.clone()], torch.zeros(())
    for step in range(1, STEP_COUNT + 1):
        x, leaf = _sample_features(BATCH_SIZE, generator), parameters.detach().requires_grad_()
        with torch.enable_grad():
            compute_toy_losses(leaf[..., :2], leaf[..., 2], x).sum().backward()
        rate = LEARNING_RATE * min(4 * step / STEP_COUNT, 1, 3 * (1 - step / STEP_COUNT))
        assert leaf.grad is not None
        adam(
            [parameters], [leaf.grad], [first_moment], [second_moment], [], [step_counter],
            foreach=False, amsgrad=False, beta1=0.9, beta2=0.99, lr=rate, weight_decay=0, eps=1e-8,
            maximize=False,
        )  # fmt: skip
        frames.append(directions.clone())
    x = _sample_features(EVALUATION_SIZE, generator)
    best = compute_toy_losses(frames[-1], biases, x).argmin(1)
    models = torch.arange(len(PROBABILITIES))
    trajectories = torch.stack(frames)[:, models, best]
    return ToyModels(_align_trajectories(trajectories), biases[models, best])


def _align_trajectories(trajectories: Tensor) -> Tensor:
    """Rotate each model's code so that feature 1 ends pointing up. WᵀW does not change."""
    up = torch.nn.functional.normalize(trajectories[-1, :, 0])
    right = torch.stack([up[:, 1], -up[:, 0]], 1)
    return trajectories @ torch.stack([right, up], 2)


def count_stored_features(directions: Tensor) -> int:
    """`directions` is [features, 2]."""
    return int((directions.norm(dim=1) > MIN_STORED_LENGTH).sum())


def is_pentagon(directions: Tensor) -> bool:
    angles = torch.atan2(*directions.T).sort().values
    relative_angles = angles.diff(append=angles[:1] + tau) / (tau / FEATURE_COUNT)
    is_regular = bool(((relative_angles - 1).abs() < PENTAGON_TOLERANCE).all())
    return is_regular and count_stored_features(directions) == FEATURE_COUNT
