"""A small image of a run, for a cell of a sweep or a frame of an animation."""

from typing import Literal

from PIL import Image

from aecore.analysis.codes import reconstruct_probe_rows
from aecore.training.snapshot import Snapshot
from aeui.panels.base import has_image_data
from aeui.panels.latent.embedding import EmbeddingKey, compute_embedding
from aeui.panels.pictures import convert_to_images, rasterise_scatter, tile_images
from aeui.panels.pretraining.classification import predict_probe_labels
from aeui.panels.reconstruction.filters import tile_filters

# "predictions" is the latent space coloured by a classifier's predicted class.
type ThumbnailKind = Literal["latent", "predictions", "reconstructions", "filters"]


def render_thumbnail(snapshot: Snapshot, kind: ThumbnailKind, size: int = 160) -> Image.Image:
    """`size` is the side of a scatter plot in pixels; tiled images keep their own resolution."""
    data = snapshot.data
    if kind == "filters":
        return tile_filters(snapshot, 9, 3)
    if kind in ("latent", "predictions"):
        points = compute_embedding(snapshot, EmbeddingKey()).points
        labels = data.probe_labels if kind == "latent" else predict_probe_labels(snapshot)
        return rasterise_scatter(points, labels, size)
    if has_image_data(snapshot):
        outputs = reconstruct_probe_rows(snapshot, data.showcase[:9])
        return tile_images(convert_to_images(outputs, data.schema), 3)
    points = data.pca.encode(snapshot.outputs, 2)[:, [0, -1]]
    return rasterise_scatter(points, data.probe_labels, size)
