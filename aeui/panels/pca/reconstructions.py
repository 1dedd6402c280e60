"""A convolutional network's reconstructions beside PCA's."""

from aecore.training.snapshot import Snapshot
from aeui.panels.base import PanelContext, PanelOutput, is_autoencoder, register_panel
from aeui.panels.markup import render_gallery
from aeui.panels.selection import get_probe_labels
from aeui.panels.style import format_number


def _is_comparable_with_pca(snapshot: Snapshot) -> bool:
    config = snapshot.config
    return config.convolutional and is_autoencoder(snapshot) and not config.quantised


@register_panel("pca-reconstructions", "Beside PCA", applies=_is_comparable_with_pca)
def render_pca_reconstructions(context: PanelContext) -> PanelOutput:
    snapshot, data, size = context.snapshot, context.data, context.snapshot.code_size
    size = min(size, data.schema.features)
    if not data.pca.supports_size(size):
        size = len(data.pca.components)
    x, labels = data.probe[data.showcase], get_probe_labels(data, data.showcase)
    rows = {"input": x, "network": snapshot.reconstruct(x, labels)}
    rows["PCA"] = data.pca.decode(data.pca.encode(x, size))
    error, pca_error = snapshot.records[-1].test["error"], data.pca.get_probe_error(size) or 0
    note = f"Test squared error: {format_number(error)}, against {format_number(pca_error)} "
    note += f"for PCA with {size:,} numbers."
    return PanelOutput(note, html=render_gallery(rows, data.schema))
