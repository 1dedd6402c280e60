"""Each example's approximate posterior q(z|x), drawn over the prior."""

from math import pi

import torch
from torch import Tensor

from aeui.panels.base import PanelContext, PanelOutput, is_variational, register_panel
from aeui.panels.style import (
    REFERENCE_COLOUR,
    create_figure,
    create_path_trace,
    create_spatial_figure,
    format_dimension,
    get_class_colour,
)
from aeui.panels.variational.kl import PRETRAINING_PLACEHOLDER, compute_kl_per_dimension

MAX_DENSITY_COUNT = 40  # examples drawn for a one-dimensional code


def _join_paths(paths: Tensor) -> Tensor:
    """Concatenate `paths` [count, points, 2], with a row of NaN after each."""
    return torch.cat([paths, torch.full_like(paths[:, :1], torch.nan)], 1).flatten(0, 1)


def _create_ellipse_paths(centres: Tensor, radii: Tensor, vertex_count: int = 13) -> Tensor:
    angles = torch.linspace(0, 2 * pi, vertex_count)
    unit_circle = torch.stack([angles.cos(), angles.sin()], 1)
    return _join_paths(centres[:, None] + radii[:, None] * unit_circle)


def _create_density_paths(means: Tensor, deviations: Tensor) -> Tensor:
    """Return Gaussian densities, each scaled to a peak of 1."""
    z_scores = torch.linspace(-3, 3, 19)
    heights = (-0.5 * z_scores**2).exp().expand(len(means), -1)
    return _join_paths(torch.stack([means + deviations * z_scores, heights], 2))


@register_panel("posteriors", "Each example's posterior, over the prior", applies=is_variational)
def render_posteriors(context: PanelContext) -> PanelOutput:
    snapshot, data = context.snapshot, context.data
    if not snapshot.variational:
        return PRETRAINING_PLACEHOLDER
    means, log_variances = snapshot.posterior
    kl = compute_kl_per_dimension(snapshot)
    dimensions = kl.topk(min(len(kl), 2)).indices.sort().values
    titles = [format_dimension(index) for index in dimensions.tolist()]
    is_2d = len(dimensions) == 2
    count = len(means) if is_2d else MAX_DENSITY_COUNT
    means, deviations = means[:count, dimensions], (0.5 * log_variances[:count, dimensions]).exp()
    labels = torch.zeros(len(means)) if data.probe_labels is None else data.probe_labels[:count]
    create_paths = _create_ellipse_paths if is_2d else _create_density_paths
    traces = []
    for label, name in enumerate(data.schema.classes or ("examples",)):
        paths = create_paths(means[labels == label], deviations[labels == label])
        colour = get_class_colour(label)
        traces.append(create_path_trace(name, paths, colour, width=1, showlegend=False))
    if not is_2d:
        prior = _create_density_paths(torch.zeros(1, 1), torch.ones(1, 1))
        traces.append(create_path_trace("prior", prior, REFERENCE_COLOUR, width=3))
        note = f"q(z|x) for {len(means)} test examples, to true width, coloured by class."
        return PanelOutput(note, create_figure(traces, titles[0], "density, over its peak"))
    prior = _create_ellipse_paths(torch.zeros(2, 2), torch.tensor([[1.0], [2.0]]), 61)
    name = "prior, 1σ and 2σ"
    traces.append(create_path_trace(name, prior, REFERENCE_COLOUR, "dash", showlegend=True))
    note = "Each ellipse is one standard deviation of q(z|x), to true scale, coloured by class."
    if snapshot.code_size > 2:
        note += " These are the two dimensions with the most KL."
    return PanelOutput(note, create_spatial_figure(traces, titles, hovermode=False))
