"""A network's response to corrupted inputs."""

from typing import NamedTuple

import torch
from torch import Tensor

from aecore.data import Dataset
from aecore.models import losses
from aecore.models.corruptions import CorruptionContext, corrupt_input
from aecore.randomness import create_generator
from aecore.training.snapshot import Snapshot, create_pca_snapshot
from aeui.panels.base import (
    PanelContext,
    PanelOutput,
    cache_per_object,
    is_autoencoder,
    register_panel,
)
from aeui.panels.markup import render_tag
from aeui.panels.reconstruction.data_space import convert_to_data_space, create_data_space_figure
from aeui.panels.selection import get_probe_labels
from aeui.panels.style import (
    RECONSTRUCTION_COLOUR,
    REFERENCE_COLOUR,
    RUN_COLOURS,
    create_axis,
    create_figure,
    create_line_trace,
    create_path_trace,
)
from aeui.panels.training.changes import format_setting_history, list_setting_history

NOISE_LEVELS = (0, 0.1, 0.25, 0.5, 0.75, 1)
EXAMPLE_COUNT = 400
FIELD_GRID_SIZE = 20


class Noise(NamedTuple):
    kind: str
    context: CorruptionContext


@cache_per_object
def _corrupt_at_each_level(data: Dataset, noise: Noise) -> list[Tensor]:
    x = data.probe[:EXAMPLE_COUNT]
    return [
        corrupt_input(x, noise.kind, level, noise.context, create_generator(0, "shown noise"))
        for level in NOISE_LEVELS
    ]


@cache_per_object
def _compute_noisy_errors(snapshot: Snapshot, noise: Noise) -> list[float]:
    """Return the error at each of NOISE_LEVELS. Every network gets the same corrupted inputs."""
    data = snapshot.data
    x, labels = data.probe[:EXAMPLE_COUNT], get_probe_labels(data, slice(EXAMPLE_COUNT))
    outputs = (snapshot.reconstruct(noisy, labels) for noisy in _corrupt_at_each_level(data, noise))
    return [losses.compute_squared_error(output, x).item() for output in outputs]


@cache_per_object
def _compute_pca_noisy_errors(data: Dataset, code_size: int, noise: Noise) -> list[float]:
    return _compute_noisy_errors(create_pca_snapshot(data, code_size), noise)


def _describe_training_noise(levels: tuple[float, ...]) -> str:
    if not any(levels):
        return "trained without noise"
    return f"trained at {format_setting_history(levels)}"


@register_panel("robustness", "Error against the noise at test time", applies=is_autoencoder)
def render_robustness(context: PanelContext) -> PanelOutput:
    config, traces, controls = context.snapshot.config, [], render_tag("span")
    noise = Noise(config.noise, context.snapshot.network.get_corruption_context())
    # A baseline is plotted only if it was trained at other noise levels.
    snapshots: dict[tuple[float, ...], Snapshot] = {}
    for snapshot in (run.snapshot for run in context.runs):
        snapshots.setdefault(list_setting_history(snapshot, "noise_level"), snapshot)
    for levels, colour, dash in zip(snapshots, RUN_COLOURS, ("solid", "dashdot"), strict=False):
        name = _describe_training_noise(levels)
        errors = _compute_noisy_errors(snapshots[levels], noise)
        traces.append(create_line_trace(name, NOISE_LEVELS, errors, colour, dash))
    if context.data.pca.supports_size(size := context.snapshot.code_size) and not config.quantised:
        name = f"PCA ({size})"
        errors = _compute_pca_noisy_errors(context.data, size, noise)
        traces.append(create_line_trace(name, NOISE_LEVELS, errors, REFERENCE_COLOUR, "dash", 1.5))
    if len(context.runs) == 1 and config.noise_level:
        help = "Train the same network without noise, to compare."
        controls = render_tag(
            "button", "Add a baseline without noise", data_command="add_baseline", title=help
        )
    y_axis = create_axis("squared error", rangemode="tozero")
    x_title = "mask ratio" if config.noise == "patches" else f"level of {config.noise} noise"
    figure = create_figure(traces, x_title, y_axis, hovermode="x")
    note = "Each is given corrupted test examples, and scored against the clean ones."
    return PanelOutput(note, figure, controls=controls)


def _is_planar_autoencoder(snapshot: Snapshot) -> bool:
    return snapshot.data.schema.shape == (2,) and is_autoencoder(snapshot)


@register_panel("field", "Where the network moves each point", applies=_is_planar_autoencoder)
def render_vector_field(context: PanelContext) -> PanelOutput:
    columns = context.data.probe.T
    axes = (torch.linspace(1.1 * c.min(), 1.1 * c.max(), FIELD_GRID_SIZE) for c in columns)
    inputs = torch.cartesian_prod(*axes)
    tails = convert_to_data_space(context, inputs)
    heads = convert_to_data_space(context, context.snapshot.reconstruct(inputs))
    # An arrowhead has a fixed length, but at most half of its arrow's.
    shaft_lengths = (tails - heads).norm(dim=1, keepdim=True).clamp(min=1e-9)
    backward = (tails - heads) * (0.04 * tails.std() / shaft_lengths).clamp(max=0.5)
    sideways = 0.5 * backward.flip(1) * torch.tensor([1, -1])
    left, right = heads + backward + sideways, heads + backward - sideways
    vertices = torch.stack([tails, heads, left, heads, right, heads * torch.nan], 1).flatten(0, 1)
    arrows = create_path_trace("x̂ − x", vertices, RECONSTRUCTION_COLOUR, width=1.2)
    note = "Each arrow runs from an input to its reconstruction. A denoiser's point at the data."
    return PanelOutput(note, create_data_space_figure(context, [arrows]))
