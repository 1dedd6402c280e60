"""A sparse code's units as features: their directions, their activity, and what they recover."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import normalize

from aecore.analysis.codes import ExampleCodes
from aecore.data import Dataset
from aecore.training.snapshot import Snapshot

RECOVERY_COSINE = 0.9  # a planted feature is recovered by a direction with a greater cosine
TOP_EXAMPLE_COUNT = 5


class FeatureActivity(NamedTuple):
    """Each tensor has one row for each unit of the code."""

    example_count: int
    firing_counts: Tensor  # of the examples on which the unit is not zero
    energies: Tensor  # the sum of its squared activations
    top_activations: Tensor  # [units, TOP_EXAMPLE_COUNT], descending
    top_indices: Tensor  # their examples, indexed as in `Dataset.get_example_name`


def compute_best_cosines(features: Tensor, directions: Tensor) -> Tensor:
    """Return, for each row of `features`, its greatest cosine with a row of `directions`."""
    return (normalize(features) @ normalize(directions).T).amax(1)


def compute_recovered_share(cosines: Tensor) -> float:
    return (cosines > RECOVERY_COSINE).double().mean().item()


def can_measure_recovery(snapshot: Snapshot) -> bool:
    """Recovery needs planted features, and a decoder in which each unit has one direction."""
    config = snapshot.config
    return snapshot.data.true_features is not None and config.reconstructs and not config.hidden


def measure_recovery(snapshot: Snapshot) -> Tensor:
    """Return each planted feature's best cosine. A code with negative values has both signs."""
    directions = snapshot.network.get_decoder_weight(0)
    return _match_planted_features(snapshot.data, directions, bool((snapshot.codes < 0).any()))


def measure_pca_recovery(data: Dataset) -> Tensor:
    """Return each planted feature's best cosine with any principal component."""
    return _match_planted_features(data, data.pca.components, has_both_signs=True)


def _match_planted_features(data: Dataset, directions: Tensor, has_both_signs: bool) -> Tensor:
    assert data.true_features is not None
    signed_directions = torch.cat([directions, -directions]) if has_both_signs else directions
    return compute_best_cosines(data.true_features, signed_directions)


def compute_feature_directions(snapshot: Snapshot, units: Tensor, activations: Tensor) -> Tensor:
    """Return what each of `units` adds to the output, as [units, features].

    Without hidden layers that is its row of the decoder. With them, it is the change in the output
    when the unit alone rises from zero to its entry in `activations`.
    """
    if snapshot.depth == 1:
        return snapshot.network.get_decoder_weight(0)[units]
    codes = torch.zeros(len(units) + 1, snapshot.codes.shape[1])
    codes[torch.arange(len(units)), units] = activations
    labels = torch.zeros(len(codes), dtype=torch.int64) if snapshot.config.conditional else None
    outputs = snapshot.decode(codes, labels)
    return outputs[:-1] - outputs[-1]


def measure_activity(codes: ExampleCodes) -> FeatureActivity:
    """Summarise each unit over the examples of `codes`, one chunk of them at a time."""
    indices = codes.indices
    firing_counts, energies = torch.zeros(codes.size, dtype=torch.int64), torch.zeros(codes.size)
    top_activations, top_indices = torch.empty(codes.size, 0), indices.new_empty(codes.size, 0)
    for rows in codes.iterate_chunks():
        chunk = codes.get_codes(rows).T
        firing_counts += chunk.count_nonzero(1)
        energies += chunk.square().sum(1)
        values, positions = chunk.topk(min(TOP_EXAMPLE_COUNT, chunk.shape[1]))
        candidates = torch.cat([top_activations, values], 1)
        top_activations, order = candidates.topk(min(TOP_EXAMPLE_COUNT, candidates.shape[1]))
        top_indices = torch.cat([top_indices, indices[rows][positions]], 1).gather(1, order)
    return FeatureActivity(len(indices), firing_counts, energies, top_activations, top_indices)
