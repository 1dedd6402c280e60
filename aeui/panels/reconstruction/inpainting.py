"""How well a network fills in hidden patches, beside the training mean."""

from typing import NamedTuple

from torch import Tensor

from aecore.data import Dataset
from aecore.models.corruptions import CorruptionContext, sample_patch_mask
from aecore.randomness import create_generator
from aecore.training.snapshot import Snapshot
from aeui.panels.base import cache_large_results, cache_per_object


class Inpainting(NamedTuple):
    """Each error is the squared error on the hidden features, per example of the probe."""

    error: float
    mean_error: float  # of the training mean
    mask: Tensor  # True for the hidden features of the showcase
    outputs: Tensor  # for the showcase


@cache_large_results
def _sample_probe_mask(data: Dataset, ratio: float, context: CorruptionContext) -> Tensor:
    """Every run gets the same mask, and a higher ratio only adds patches to it."""
    return sample_patch_mask(data.probe, ratio, context, create_generator(0, "inpainting"))


@cache_per_object
def measure_inpainting(snapshot: Snapshot, ratio: float) -> Inpainting:
    """Hide a share `ratio` of the patches of each probe example, and reconstruct it."""
    data = snapshot.data
    mask = _sample_probe_mask(data, ratio, snapshot.network.get_corruption_context())
    outputs = snapshot.reconstruct(data.probe.masked_fill(mask, 0), data.probe_labels)
    error, mean_error = (
        (prediction - data.probe).square_().mul_(mask).sum(1).mean().item()
        for prediction in (outputs, data.mean)
    )
    return Inpainting(error, mean_error, mask[data.showcase], outputs[data.showcase])
