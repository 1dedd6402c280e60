"""Test examples beside their reconstructions."""

import torch
from torch import Tensor

from aecore.models.corruptions import sample_patch_mask
from aecore.randomness import create_generator
from aecore.training.snapshot import Snapshot
from aeui.panels.base import PanelContext, PanelOutput, has_decoder, has_image_data, register_panel
from aeui.panels.markup import get_example_name, render_gallery
from aeui.panels.pictures import Marking
from aeui.panels.reconstruction.data_space import convert_to_data_space, create_data_space_figure
from aeui.panels.selection import get_probe_labels
from aeui.panels.style import (
    ENCODER_COLOUR,
    RECONSTRUCTION_COLOUR,
    create_marker_trace,
    format_number,
)

WORST_EXAMPLE_COUNT = 10


def _create_display_generator(snapshot: Snapshot) -> torch.Generator:
    """Use the same noise in every frame, so that only learning changes the picture."""
    return create_generator(snapshot.config.seed, "shown noise")


def corrupt_for_display(snapshot: Snapshot, x: Tensor, noise_level: float) -> Tensor:
    return snapshot.network.apply_corruption(x, _create_display_generator(snapshot), noise_level)


def find_hidden_features(snapshot: Snapshot, x: Tensor, noise_level: float) -> Tensor | None:
    """Return the mask that `corrupt_for_display` applies, if the noise hides patches."""
    if snapshot.config.noise != "patches":
        return None
    context = snapshot.network.get_corruption_context()
    return sample_patch_mask(x, noise_level, context, _create_display_generator(snapshot))


def _compute_reconstruction_rows(snapshot: Snapshot, indices: Tensor | slice) -> dict[str, Tensor]:
    x, labels = snapshot.data.probe[indices], get_probe_labels(snapshot.data, indices)
    rows, noise_level = {"input": x}, snapshot.config.noise_level
    if noise_level and not snapshot.stage.supervised:
        rows["corrupted"] = corrupt_for_display(snapshot, x, noise_level)
    output = snapshot.reconstruct(rows.get("corrupted", x), labels)
    return rows | {"output": output, "error": output - x}


@register_panel("reconstructions", "Reconstructions", is_animated=True, numeric_kinds=("table",))
def render_reconstructions(context: PanelContext) -> PanelOutput:
    snapshot, data = context.snapshot, context.data
    if not has_decoder(snapshot):
        return PanelOutput("A classifier trained from scratch has no decoder. Turn pretraining on.")
    note = ""
    if snapshot.stage.supervised:
        note = "The decoder is left behind: the encoder now serves the labels."
    if data.schema.kind == "points":
        rows = _compute_reconstruction_rows(snapshot, slice(None))
        styles = {"corrupted": (ENCODER_COLOUR, 2), "output": (RECONSTRUCTION_COLOUR, 4)}
        traces = [
            create_marker_trace(name, convert_to_data_space(context, rows[name]), colour, size)
            for name, (colour, size) in styles.items()
            if name in rows
        ]
        alt = "The test points, with their reconstructions over them."
        return PanelOutput(note, create_data_space_figure(context, traces), alt=alt)
    indices, captions = data.showcase, []
    if not has_image_data(snapshot):
        indices = indices[:4]
        captions = [get_example_name(data, index) for index in indices.tolist()]
    rows = _compute_reconstruction_rows(snapshot, indices)
    mask = find_hidden_features(snapshot, rows["input"], snapshot.config.noise_level)
    markings = {} if mask is None else {"corrupted": Marking(mask)}
    html = render_gallery(rows, data.schema, captions, {"error": "error"}, markings)
    return PanelOutput(note, html=html)


@register_panel("worst", "The worst reconstructed", applies=has_decoder)
def render_worst_reconstructions(context: PanelContext) -> PanelOutput:
    snapshot, data = context.snapshot, context.data
    errors, indices = snapshot.errors.topk(min(WORST_EXAMPLE_COUNT, len(data.probe)))
    x, output = data.probe[indices], snapshot.outputs[indices]
    captions = [
        f"{get_example_name(data, index)}\n({format_number(error)})"
        for index, error in zip(indices.tolist(), errors.tolist(), strict=True)
    ]
    rows = {"input": x, "output": output, "error": output - x}
    median = format_number(snapshot.errors.median().item())
    note = f"What an anomaly detector would flag, with its squared error. The median is {median}."
    return PanelOutput(note, html=render_gallery(rows, data.schema, captions, {"error": "error"}))
