"""What the flow draws with the latent map: the decoded grid, the example's code, and one unit."""

import torch
from markupsafe import Markup

from aecore.training.snapshot import Snapshot
from aeui.panels.base import (
    EMPTY_MARKUP,
    Label,
    Mark,
    PanelContext,
    PanelOutput,
    Region,
    cache_per_object,
    has_image_data,
    register_panel,
)
from aeui.panels.flow.forward_pass import (
    DECODER_INPUT_NAMES,
    compute_decoder_activations,
    compute_encoder_activations,
    encode_selection,
)
from aeui.panels.latent.axes import resolve_axes
from aeui.panels.latent.embedding import EMBEDDING_INPUT_NAMES, get_embedding, resolve_position
from aeui.panels.latent.pointer import create_labels
from aeui.panels.markup import get_example_name, render_gallery, render_tag
from aeui.panels.pictures import convert_to_images, encode_data_uri, tile_silhouettes
from aeui.panels.selection import CLASS_INPUT_NAMES, decode_codes

GRID_SIZE = 8
ELLIPSE_DEVIATIONS = 2


@register_panel(
    "map-backdrop", "", input_names=(*EMBEDDING_INPUT_NAMES, *CLASS_INPUT_NAMES, "thumbnails")
)
def render_map_backdrop(context: PanelContext) -> PanelOutput:
    """Decode the centre of each cell of a grid over a two-dimensional code."""
    snapshot, codes = context.snapshot, context.snapshot.codes
    is_decodable = has_image_data(snapshot) and not snapshot.stage.supervised
    if codes.shape[1] != 2 or not is_decodable or not codes.isfinite().all():
        return PanelOutput()
    inputs = context.inputs  # only Explore changes these
    is_rotated = resolve_axes(snapshot, 0, inputs.x_axis, inputs.y_axis) not in (None, ("z1", "z2"))
    if inputs.thumbnails or 0 < inputs.layer < snapshot.depth or is_rotated:
        return PanelOutput()
    (left, bottom), (right, top) = codes.amin(0).tolist(), codes.amax(0).tolist()
    centres = (torch.arange(GRID_SIZE) + 0.5) / GRID_SIZE
    rows_and_columns = torch.cartesian_prod(
        top - centres * (top - bottom), left + centres * (right - left)
    )
    images = convert_to_images(decode_codes(context, rows_and_columns.flip(1)), context.data.schema)
    source = encode_data_uri(tile_silhouettes(images, GRID_SIZE))
    return PanelOutput(regions=(Region(left, top, right, bottom, "backdrop", source),))


@register_panel(
    "map-marks", "", is_animated=True, input_names=(*DECODER_INPUT_NAMES, *EMBEDDING_INPUT_NAMES)
)
def render_map_marks(context: PanelContext) -> PanelOutput:
    embedding, encoded = get_embedding(context), encode_selection(context)
    html = EMPTY_MARKUP
    if encoded.deviation is not None:
        html = render_tag(
            "button", "Redraw ε", data_command="redraw_sample", class_="redraw",
            title="The decoder gets z = μ + σε, with a new random ε each time.",
        )  # fmt: skip
    if embedding.is_3d:
        return PanelOutput(html=html)
    x, y = embedding.project_code(encoded.mean_code).tolist()
    marks: list[Mark] = [(x, y, "example")]
    regions: tuple[Region, ...] = ()
    if encoded.deviation is not None and embedding.plane:
        # The standard deviation along each axis of the plane, for a diagonal covariance.
        deviations = (encoded.deviation.T * embedding.plane.axes).norm(dim=0)
        width, height = (ELLIPSE_DEVIATIONS * deviations).tolist()
        regions = (Region(x - width, y + height, x + width, y - height, "posterior"),)
        sample_x, sample_y = embedding.project_code(encoded.code).tolist()
        marks.append((sample_x, y if embedding.has_spread_axis else sample_y, "sample"))
    labels: tuple[Label, ...] = ()
    if pointer := context.inputs.pointer:
        resolved = resolve_position(context, pointer)
        pointer_x, pointer_y = resolved.point.tolist()
        marks.append((pointer_x, pointer_y, "pointer"))
        if context.data.origin:  # built-in examples have no names
            labels = create_labels(context, embedding, int(resolved.nearest_rows[0]), "tooltip")
    return PanelOutput(html=html, marks=tuple(marks), regions=regions, labels=labels)


@register_panel("unit", "", input_names=("unit",))
def render_unit(context: PanelContext) -> PanelOutput:
    """Show the test examples that activate the unit under the pointer most."""
    snapshot, data, unit = context.snapshot, context.data, context.inputs.unit
    layers = _compute_probe_activations(snapshot, unit.part) if unit else []
    if unit is None or unit.layer >= len(layers):
        return PanelOutput()
    is_encoder = unit.part == "encoder"
    shapes = snapshot.network.shapes
    shape_index = unit.layer + 1 if is_encoder else snapshot.depth - 1 - unit.layer
    is_map = (is_encoder or not snapshot.stage.supervised) and len(shapes[shape_index]) == 3
    activations = layers[unit.layer]
    if is_map:
        activations = activations.view(len(activations), shapes[shape_index][0], -1).mean(2)
    if unit.index >= activations.shape[1]:
        return PanelOutput()
    values = activations[:, unit.index]
    is_code = is_encoder and unit.layer == snapshot.network.depth - 1
    name = f"{'Map' if is_map else 'Unit'} {unit.index + 1} of "
    name += "the code" if is_code else f"{unit.part} layer {unit.layer + 1}"
    if values.max() - values.min() < 1e-6:
        return PanelOutput(html=_render_popup(f"{name} is dead: no test example changes it."))
    indices = values.topk(min(6 if has_image_data(snapshot) else 3, len(values))).indices
    captions = (
        [] if has_image_data(snapshot) else [get_example_name(data, i) for i in indices.tolist()]
    )
    galleries = [render_gallery({"examples": data.probe[indices]}, data.schema, captions)]
    if is_encoder and unit.layer == 0 and has_image_data(snapshot) and not is_map:
        weights = snapshot.network.weights["encoder.0.weight"][unit.index][None]
        galleries.append(
            render_gallery({"its weights": weights}, data.schema, (), {"its weights": "signed"})
        )
    return PanelOutput(html=_render_popup(f"{name} responds most to:", *galleries))


def _render_popup(title: str, *parts: Markup) -> Markup:
    return render_tag("div", render_tag("p", title), *parts, class_="unit-popup", role="status")


@cache_per_object
def _compute_probe_activations(snapshot: Snapshot, part: str) -> list[torch.Tensor]:
    labels = snapshot.data.probe_labels
    if part == "encoder":
        return compute_encoder_activations(snapshot, snapshot.data.probe, labels)
    return compute_decoder_activations(snapshot, snapshot.codes, labels)
