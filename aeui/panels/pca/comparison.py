"""A network against PCA with the same code size: error, subspace and decoded manifold."""

from math import ceil

import torch
from torch import Tensor

from aecore.models.quantisation import count_bits
from aecore.training.records import compute_decoder_directions
from aecore.training.snapshot import Snapshot, create_pca_snapshot
from aeui.panels.base import (
    PanelContext,
    PanelOutput,
    Trace,
    has_image_data,
    is_autoencoder,
    register_panel,
)
from aeui.panels.markup import render_gallery
from aeui.panels.reconstruction.data_space import convert_to_data_space, create_data_space_figure
from aeui.panels.reconstruction.filters import create_weight_heat_map
from aeui.panels.selection import CLASS_INPUT_NAMES, describe_decoding, get_decoded_label
from aeui.panels.style import (
    RECONSTRUCTION_COLOUR,
    REFERENCE_COLOUR,
    create_axis,
    create_line_trace,
    create_marker_trace,
    create_path_trace,
    format_number,
)
from aeui.panels.training.curves import (
    create_epoch_figure,
    create_pca_error_traces,
    get_series,
    get_test_series,
    select_axis_scale,
)

MAX_COMPONENT_COUNT = 10
MIN_PLOTTED_ANGLE = 0.01  # degrees; the axis is logarithmic
MAX_MESH_DISTANCE = 0.04  # from the nearest code, as a fraction of the codes' range


@register_panel("pca", "Squared error against PCA's", applies=is_autoencoder)
def render_error_against_pca(context: PanelContext) -> PanelOutput:
    snapshot, pca, size = context.snapshot, context.data.pca, context.snapshot.code_size
    error, pca_error = snapshot.records[-1].test["error"], pca.get_probe_error(size)
    if snapshot.depth < snapshot.network.depth:
        note = f"The code of {size:,} is not built yet: so far this is a wider layer's error."
    elif pca_error is None:
        note = f"PCA is fitted only up to {len(pca.components)} components on this data."
    elif pca_error < 1e-3:
        note = f"With {size:,} components PCA loses nothing; "
        note += f"this network loses {format_number(error)}."
    else:
        note = f"{error / pca_error:.2f} times PCA's error, on the same clean test examples."
    if snapshot.config.quantised:
        bit_count = ceil(count_bits(snapshot.config, size))
        note += f" But this code has {bit_count:,} bits, and PCA's {size:,} floats {32 * size:,}."
    note += " Only this network is given the class." * snapshot.config.conditional
    series = get_test_series(snapshot, "error")
    traces = [create_line_trace("this network", *series, RECONSTRUCTION_COLOUR)]
    traces += create_pca_error_traces(snapshot)
    y_axis = create_axis("squared error", **select_axis_scale(traces))
    return PanelOutput(note, create_epoch_figure(snapshot, traces, y_axis))


def _has_principal_angles(snapshot: Snapshot) -> bool:
    return bool(snapshot.records and snapshot.records[0].angles)


@register_panel("angles", "Principal angles to PCA's subspace", applies=_has_principal_angles)
def render_principal_angles(context: PanelContext) -> PanelOutput:
    snapshot, angles = context.snapshot, context.snapshot.records[-1].angles

    def create_angle_trace(index: int) -> Trace:
        series = get_series(snapshot, lambda record: max(record.angles[index], MIN_PLOTTED_ANGLE))
        trace = create_line_trace(f"angle {index + 1}", *series, RECONSTRUCTION_COLOUR)
        return trace | {"showlegend": False, "opacity": 1 if index == len(angles) - 1 else 0.4}

    traces = [create_angle_trace(index) for index in range(len(angles))]
    note = f"The largest is {max(angles):.2f}°. "
    note += "At 0° the decoder spans just what PCA's components do."
    y_axis = create_axis("degrees", type="log", dtick=1)
    return PanelOutput(note, create_epoch_figure(snapshot, traces, y_axis))


def _is_linear_without_pretraining(snapshot: Snapshot) -> bool:
    return snapshot.network.is_linear and not snapshot.config.pretrain


@register_panel(
    "components",
    "PCA's components and the decoder's weights",
    applies=_is_linear_without_pretraining,
)
def render_components(context: PanelContext) -> PanelOutput:
    data, directions = context.data, compute_decoder_directions(context.snapshot.network)
    components = data.pca.components[: min(len(directions), MAX_COMPONENT_COUNT)]
    # A component equals its projection onto the decoder's span once the two subspaces agree.
    basis = torch.linalg.qr(directions.T).Q
    projections = components @ basis @ basis.T
    rows = {"PCA": components, "decoder": directions[:MAX_COMPONENT_COUNT], "remixed": projections}
    min_fraction = projections.square().sum(1).min().item()
    note = "Remixed as well as can be, "
    note += f"the weights hold at least {min_fraction:.1%} of each component shown."
    if has_image_data(context.snapshot):
        gallery = render_gallery(rows, data.schema, (), dict.fromkeys(rows, "signed"))
        return PanelOutput(note, html=gallery)
    names = [f"{name} {index + 1}" for name, x in rows.items() for index in range(len(x))]
    weights = torch.cat(list(rows.values()))
    return PanelOutput(note, create_weight_heat_map(weights, data.schema.columns, names))


def _decode_mesh(snapshot: Snapshot, label: Tensor | None) -> Tensor:
    """Decode grid lines of the latent plane. Vertices far from every code are NaN."""
    plane = snapshot.plane
    low, high = plane.points.amin(0), plane.points.amax(0)
    if plane.size == 1:
        vertices = torch.cartesian_prod(torch.linspace(0, 1, 400), torch.zeros(1))
        return snapshot.decode(plane.unproject_points(low + vertices * (high - low)), label)
    # Each line runs past 1, so that its last vertices are NaN and separate it from the next.
    vertices = torch.cartesian_prod(torch.linspace(0, 1, 16), torch.linspace(0, 1.02, 80))
    vertices = torch.cat([vertices, vertices.flip(1)])
    extent = (high - low).clamp(min=1e-9)
    is_far = torch.cdist(vertices, (plane.points - low) / extent).amin(1) > MAX_MESH_DISTANCE
    outputs = snapshot.decode(plane.unproject_points(low + vertices * extent), label)
    return outputs.masked_fill((is_far | (vertices.amax(1) > 1))[:, None], torch.nan)


def _is_point_autoencoder(snapshot: Snapshot) -> bool:
    return snapshot.data.schema.kind == "points" and is_autoencoder(snapshot)


@register_panel(
    "manifold",
    "What the decoder can draw",
    applies=_is_point_autoencoder,
    input_names=CLASS_INPUT_NAMES,
)
def render_manifold(context: PanelContext) -> PanelOutput:
    size, feature_count = context.snapshot.codes.shape[1], context.data.schema.features
    if context.snapshot.config.quantised:
        points = convert_to_data_space(context, context.snapshot.outputs.unique(dim=0))
        trace = create_marker_trace("this network", points, RECONSTRUCTION_COLOUR)
        note = f"Tokens give separate points: the test examples share {len(points):,} outputs."
        return PanelOutput(note, create_data_space_figure(context, [trace]))
    pca_mesh, network_mesh = (
        convert_to_data_space(context, _decode_mesh(snapshot, get_decoded_label(context)))
        for snapshot in (create_pca_snapshot(context.data, size), context.snapshot)
    )
    traces = [
        create_path_trace("PCA", pca_mesh, REFERENCE_COLOUR, "dash"),
        create_path_trace("this network", network_mesh, RECONSTRUCTION_COLOUR, width=4),
    ]
    if size >= feature_count:
        note = f"A code of {size} can hold all {feature_count} dimensions. "
        note += "Make it smaller to see it bend."
    else:
        shape = "line is straight" if size == 1 else "sheet is flat"
        note = f"PCA's {shape}; a nonlinear one can bend."
    return PanelOutput(note + describe_decoding(context), create_data_space_figure(context, traces))
