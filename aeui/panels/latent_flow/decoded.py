"""The decoder's output along a few paths of the flow."""

import torch
from markupsafe import Markup
from torch import Tensor

from aecore.training.snapshot import Snapshot
from aeui.panels.base import has_image_data
from aeui.panels.cells import format_features, list_column_names
from aeui.panels.latent_flow.timing import get_keyframes, interpolate_paths, render_animation
from aeui.panels.markup import render_table, render_tag
from aeui.panels.pictures import convert_to_images, encode_data_uri, tile_images
from aeui.panels.selection import project_codes

TRACK_NAMES = "ABCD"
DECODED_FRAME_COUNT = 9


def _decode_codes(snapshot: Snapshot, codes: Tensor, labels: Tensor | None) -> Tensor:
    """[times, paths, code size] → [times, paths, features]. A quantised model rounds each code."""
    z = project_codes(snapshot, codes.flatten(0, 1))
    outputs = snapshot.decode(z, None if labels is None else labels.repeat(len(codes)))
    return outputs.unflatten(0, codes.shape[:2])


def _render_frames(snapshot: Snapshot, outputs: Tensor, alt: str) -> Markup:
    """Show one image, or step through `outputs` [times, features] like a film strip."""
    schema = snapshot.data.schema
    strip, (height, width) = tile_images(convert_to_images(outputs, schema), 1), schema.shape[1:]
    stride = (strip.height - height) // max(len(outputs) - 1, 1)
    offsets = [str(-index * stride) for index in range(len(outputs))]
    animation = render_animation("animate", "y", offsets * (len(outputs) > 1), calcMode="discrete")
    size = {"width": width, "height": strip.height}
    image = render_tag("image", animation, href=encode_data_uri(strip), y=offsets[-1], **size)
    return render_tag("svg", image, viewBox=f"0 0 {width} {height}", role="img", aria_label=alt)


def render_decoded_paths(
    snapshot: Snapshot, paths: Tensor, labels: Tensor | None, time: float | None
) -> Markup:
    """Decode `paths` [times, len(TRACK_NAMES), code size] at `time`; at all times if it is None."""
    schema, has_images = snapshot.data.schema, has_image_data(snapshot)
    if time is None and has_images:
        codes = get_keyframes(paths, DECODED_FRAME_COUNT)
    else:
        time = (1 if time is None else time) if len(paths) > 1 else 0
        codes = interpolate_paths(paths, time)[None]
    outputs = _decode_codes(snapshot, torch.cat([paths[:1], codes]), labels)
    heading = "now" if time is None else f"t = {time:.2g}"
    if not has_images:
        cells = (format_features(output, schema) for output in outputs[-1])
        rows = zip(list_column_names(schema), *cells, strict=False)
        return render_table([heading, *TRACK_NAMES], rows, "Samples, decoded")
    parts = [render_tag("small", text) for text in ("", "noise", heading)]
    for name, frames in zip(TRACK_NAMES, outputs.unbind(1), strict=True):
        parts.append(render_tag("b", name))
        parts.append(_render_frames(snapshot, frames[:1], f"Sample {name}, decoded from noise"))
        parts.append(_render_frames(snapshot, frames[1:], f"Sample {name}, decoded on its way"))
    return render_tag("div", *parts, class_="decoded-paths")
