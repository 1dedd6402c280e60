"""Draws codes from the prior that a network has in a given stage."""

import torch
from torch import Tensor

from aecore.errors import LabError
from aecore.models.flow import integrate_flow
from aecore.models.network import Network
from aecore.training.plan import Stage


def sample_codes(
    network: Network,
    stage: Stage,
    count: int,
    generator: torch.Generator,
    labels: Tensor | None = None,
) -> Tensor:
    """Sample the flow once its stage has begun, and otherwise the bottleneck's own prior."""
    bottleneck = network.get_bottleneck(stage)
    if stage.task == "flow":
        noise = torch.randn(count, network.code_size, generator=generator)
        return bottleneck.project_code(network, integrate_flow(network.weights, noise, labels)[-1])
    if (codes := bottleneck.sample_prior(network, count, generator)) is not None:
        return codes
    if network.config.has_prior:
        raise LabError(f"This run has no prior yet: it is still in the stage '{stage.name}'.")
    raise LabError(
        "This model has no prior to sample from. Set bottleneck=gaussian, bottleneck=vq or "
        "flow=true."
    )
