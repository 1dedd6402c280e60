"""The geometry of a latent space: class separation, and holes that contain no training code."""

from typing import NamedTuple

import torch
from torch import Tensor

from aecore.analysis.conditions import cycle_condition
from aecore.randomness import create_generator
from aecore.training.snapshot import Snapshot

SAMPLE_COUNT = 500
MAX_REFERENCE_CODES = 2000
HOLE_FALSE_POSITIVE_RATE = 0.05  # the fraction of test codes that are classified as in a hole


def compute_class_separation(points: Tensor, labels: Tensor) -> float:
    """The between-class fraction of the variance: 1 if each class is a single point."""
    centred = points.double() - points.double().mean(0)
    counts = labels.bincount().clamp(min=1)
    sums = centred.new_zeros(len(counts), points.shape[1]).index_add(0, labels, centred)
    total = centred.square().sum().item()
    return (sums.square().sum(1) / counts).sum().item() / total if total > 1e-20 else 0.0


class LatentSamples(NamedTuple):
    codes: Tensor  # of training examples, as the decoder receives them in training
    z: Tensor  # the random samples
    in_hole: Tensor  # a boolean for each sample


def sample_latent_holes(snapshot: Snapshot) -> LatentSamples:
    """Sample the prior or, if there is none, a Gaussian with the codes' mean and variance."""
    generator, dataset = create_generator(0, "holes"), snapshot.data

    def compute_codes(x: Tensor, labels: Tensor | None) -> Tensor:
        if not snapshot.variational:
            return snapshot.encode(x, labels)
        return snapshot.network.posterior(x, labels).sample_code(generator)

    if snapshot.has_prior:
        labels = cycle_condition(snapshot.network, None, SAMPLE_COUNT)
        z = snapshot.sample_codes(SAMPLE_COUNT, generator, labels)
    else:
        z = torch.randn(SAMPLE_COUNT, snapshot.codes.shape[1], generator=generator)
    rows = slice(None, None, -(-len(dataset.train) // MAX_REFERENCE_CODES))
    train_labels = None if dataset.train_labels is None else dataset.train_labels[rows]
    reference_codes = compute_codes(dataset.train[rows], train_labels)
    if not snapshot.has_prior:
        z = reference_codes.mean(0) + reference_codes.std(0).clamp(min=1e-9) * z
    test_codes = compute_codes(dataset.probe, dataset.probe_labels)
    return LatentSamples(reference_codes, z, find_holes(z, reference_codes, test_codes))


def find_holes(z: Tensor, reference_codes: Tensor, test_codes: Tensor) -> Tensor:
    """Whether each of `z` is farther from every reference code than 95% of `test_codes` are."""
    centre, deviation = reference_codes.mean(0), reference_codes.std(0).clamp(min=1e-9)

    def compute_nearest_distance(codes: Tensor) -> Tensor:
        return torch.cdist(
            (codes - centre) / deviation, (reference_codes - centre) / deviation
        ).amin(1)

    threshold = compute_nearest_distance(test_codes).quantile(1 - HOLE_FALSE_POSITIVE_RATE)
    return compute_nearest_distance(z) > threshold
