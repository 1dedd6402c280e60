"""A learned prior: a flow that carries Gaussian noise onto the codes of the training data.

    zₜ = (1 − t) ε + t z,   ε ~ N(0, 1),   loss = ‖v(zₜ, t) − (z − ε)‖²

The velocity v is fitted to straight lines from noise to codes (flow matching). Following it from
t = 0 to 1 turns fresh noise into a new code. The flow works on standardised codes.
"""

from itertools import pairwise
from math import pi

import torch
from torch import Tensor
from torch.nn import functional as F

from aecore.models import losses
from aecore.models.layers import Weights
from aecore.randomness import sample_normal_like, sample_uniform_like

HIDDEN_WIDTHS = (128, 128, 128)
TIME_FEATURE_COUNT = 8  # cos(kπt), for k from 1
INTEGRATION_STEP_COUNT = 32
STATISTICS_NAMES = ("flow_mean", "flow_scale")  # of the codes; measured, not trained


def get_flow_shapes(code_size: int, class_count: int) -> dict[str, tuple[int, ...]]:
    """`class_count` is 0 unless the model is conditional."""
    shapes: dict[str, tuple[int, ...]] = dict.fromkeys(STATISTICS_NAMES, (code_size,))
    widths = (code_size + TIME_FEATURE_COUNT, *HIDDEN_WIDTHS, code_size)
    for index, (in_width, out_width) in enumerate(pairwise(widths)):
        shapes |= {
            f"flow.{index}.weight": (out_width, in_width),
            f"flow.{index}.bias": (out_width,),
        }
    return shapes | ({"flow.0.label_weight": (class_count, widths[1])} if class_count else {})


def measure_code_statistics(codes: Tensor) -> Weights:
    scale, mean = torch.std_mean(codes, dim=0, correction=0)
    return {"flow_mean": mean, "flow_scale": scale + 1e-3 * scale.mean() + 1e-6}


def compute_velocity(weights: Weights, z: Tensor, time: Tensor, condition: Tensor | None) -> Tensor:
    """v(z, t) for standardised `z`, and `time` of shape [n, 1]."""
    frequencies = pi * torch.arange(1, TIME_FEATURE_COUNT + 1, device=z.device)
    h = torch.cat([z, (time * frequencies).cos()], 1)
    for index in range(len(HIDDEN_WIDTHS) + 1):
        h = F.silu(h) if index else h
        h = F.linear(h, weights[f"flow.{index}.weight"], weights[f"flow.{index}.bias"])
        if condition is not None and f"flow.{index}.label_weight" in weights:
            h = h + F.embedding(condition, weights[f"flow.{index}.label_weight"])
    return h


def compute_flow_loss(
    weights: Weights, codes: Tensor, condition: Tensor | None, generator: torch.Generator
) -> Tensor:
    z = (codes.detach() - weights["flow_mean"]) / weights["flow_scale"]
    noise, time = sample_normal_like(z, generator), sample_uniform_like(z[:, :1], generator)
    velocity = compute_velocity(weights, noise.lerp(z, time), time, condition)
    return losses.compute_squared_error(velocity, z - noise)


def integrate_flow(
    weights: Weights,
    noise: Tensor,
    condition: Tensor | None = None,
    step_count: int = INTEGRATION_STEP_COUNT,
) -> Tensor:
    """Follow the flow by Euler's method: [step_count + 1, n, code size], in the code's units."""
    path = [noise]
    for step in range(step_count):
        time = torch.full_like(noise[:, :1], step / step_count)
        path.append(path[-1] + compute_velocity(weights, path[-1], time, condition) / step_count)
    return weights["flow_mean"] + weights["flow_scale"] * torch.stack(path)
