"""Test examples of the held-out classes beside those of the others, with their reconstructions."""

import torch
from torch import Tensor

from aecore.data import Dataset
from aecore.data.readers.split import find_holdout_indices
from aecore.training.snapshot import Snapshot
from aeui.panels.base import PanelContext, PanelOutput, is_image_autoencoder, register_panel
from aeui.panels.markup import render_gallery

EXAMPLE_COUNT = 6  # of each kind


def find_holdout_mask(data: Dataset, labels: Tensor | None) -> Tensor | None:
    """Return which `labels` are of a held-out class, or None unless both kinds are among them."""
    schema = data.schema
    if labels is None:
        return None
    indices = find_holdout_indices(schema.get_read_options().holdout_classes, schema.classes)
    mask = torch.isin(labels, torch.tensor(indices, dtype=labels.dtype))
    return mask if mask.any() and not mask.all() else None


def _has_holdout_images(snapshot: Snapshot) -> bool:
    data = snapshot.data
    return is_image_autoencoder(snapshot) and find_holdout_mask(data, data.probe_labels) is not None


@register_panel("held-out", "Trained classes, then held-out ones", applies=_has_holdout_images)
def render_holdout_reconstructions(context: PanelContext) -> PanelOutput:
    snapshot, data = context.snapshot, context.data
    mask = find_holdout_mask(data, data.probe_labels)
    assert mask is not None
    normal, held_out = (data.probe[rows][:EXAMPLE_COUNT] for rows in (~mask, mask))
    x = torch.cat([normal, held_out])
    captions = [f"{score:.1f}" for score in snapshot.scorer.score_examples(x).tolist()]
    rows = {"input": x, "output": snapshot.reconstruct(x)}
    note = f"Above each test example is its score. The last {len(held_out)} are held out."
    return PanelOutput(note, html=render_gallery(rows, data.schema, captions))
