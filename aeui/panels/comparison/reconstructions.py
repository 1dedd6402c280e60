"""The same inputs, reconstructed by each run."""

import torch
from torch import Tensor

from aecore.analysis.codes import reconstruct_probe_rows
from aecore.training.snapshot import Snapshot
from aeui.panels.base import (
    PanelContext,
    PanelOutput,
    has_image_data,
    is_image_autoencoder,
    register_panel,
)
from aeui.panels.comparison.spaces import is_decodable
from aeui.panels.markup import get_example_name, render_gallery
from aeui.panels.reconstruction.examples import corrupt_for_display

SHOWCASE_SLICE = slice(2, 7)  # five examples, so that each is drawn large
SPACE_IMAGE_COUNT, SPACE_ROW_COUNT = 8, 2  # under a compared space


def transpose_images(snapshot: Snapshot, x: Tensor) -> Tensor:
    """Mirror square images [n, features] in their diagonal."""
    return x.view(-1, *snapshot.data.schema.shape).transpose(2, 3).flatten(1)


def _get_examples(context: PanelContext) -> Tensor:
    return context.data.probe[context.data.showcase[SHOWCASE_SLICE]]


def _render_with_outputs(context: PanelContext, rows: dict[str, Tensor], x: Tensor) -> PanelOutput:
    """Render `rows`, followed by each run's reconstruction of `x`."""
    for index, (run, name) in enumerate(zip(context.runs, context.run_names, strict=True)):
        output = reconstruct_probe_rows(run.snapshot, context.data.showcase[SHOWCASE_SLICE], x)
        rows[f"{name} ({index + 1})" if name in rows else name] = output
    return PanelOutput(html=render_gallery(rows, context.data.schema))


@register_panel("rebuilt", "Test examples, rebuilt", applies=is_image_autoencoder)
def render_clean_reconstructions(context: PanelContext) -> PanelOutput:
    x = _get_examples(context)
    return _render_with_outputs(context, {"input": x}, x)


@register_panel("flipped", "Flipped, as never seen in training", applies=is_image_autoencoder)
def render_transposed_reconstructions(context: PanelContext) -> PanelOutput:
    x = transpose_images(context.snapshot, _get_examples(context))
    return _render_with_outputs(context, {"input": x}, x)


@register_panel("denoised", "The same noisy inputs, given to each", applies=is_image_autoencoder)
def render_denoised_reconstructions(context: PanelContext) -> PanelOutput:
    x = _get_examples(context)
    noisy = corrupt_for_display(context.snapshot, x, context.snapshot.config.noise_level)
    return _render_with_outputs(context, {"clean": x, "noisy": noisy}, noisy)


@register_panel("rebuilt-by", "", input_names=("selection",))
def render_space_reconstructions(context: PanelContext) -> PanelOutput:
    """Reconstruct the showcase, or examples from the selection. Every space gets the same ones."""
    data, is_images = context.data, has_image_data(context.snapshot)
    selection = torch.tensor(context.inputs.selection, dtype=torch.long)
    indices = selection[selection < len(data.probe)].unique()
    count = SPACE_IMAGE_COUNT if is_images else SPACE_ROW_COUNT
    indices = indices[:: max(len(indices) // count, 1)] if len(indices) else data.showcase
    indices = indices[:count]
    if not is_decodable(context.run):
        subject = "A hidden layer" if context.run.layer else context.run.name
        return PanelOutput(f"{subject} has no decoder, so it rebuilds nothing.")
    rows = {"input": data.probe[indices]}
    rows["rebuilt"] = reconstruct_probe_rows(context.snapshot, indices)
    captions = [] if is_images else [get_example_name(data, index) for index in indices.tolist()]
    return PanelOutput(html=render_gallery(rows, data.schema, captions))
