"""The controls of a map: its colours, its layer and its axes."""

from markupsafe import Markup

from aeui.panels.base import PanelContext, PanelOutput, has_image_data, register_panel
from aeui.panels.latent.axes import get_layer_size, list_axis_titles, resolve_axes
from aeui.panels.latent.colours import list_colour_options
from aeui.panels.latent.scatter import PLOT_INPUT_NAMES
from aeui.panels.markup import render_checkbox, render_select, render_tag
from aeui.panels.selection import CLASS_INPUT_NAMES, render_class_select


@register_panel(
    "latent-options", "", input_names=(*PLOT_INPUT_NAMES, *CLASS_INPUT_NAMES, "drag_mode")
)
def render_latent_options(context: PanelContext) -> PanelOutput:
    snapshot, inputs = context.snapshot, context.inputs
    shapes = [" × ".join(map(str, shape)) for shape in snapshot.network.shapes]
    layers = {0: "code"} | {k: f"hidden {k} ({shapes[k]})" for k in range(1, snapshot.depth)}
    layer = inputs.layer if inputs.layer in layers else 0
    colours, help = list_colour_options(context), "What the colours mean."
    controls = [render_select("Colour by", "colour_by", colours, inputs.colour_by, help)]
    controls.append(render_class_select(context, "Decode as"))
    if len(layers) > 1:
        help = "Whose activations to draw."
        controls.append(render_select("Layer", "layer", layers, layer, help))
    if can_flatten := get_layer_size(snapshot, layer) > 2:
        methods, help = {"pca": "PCA", "t-sne": "t-SNE"}, "How to flatten many dimensions."
        controls.append(
            render_select("Flatten by", "embedding_method", methods, inputs.embedding_method, help)
        )
    if not (can_flatten and inputs.embedding_method == "t-sne"):
        controls += _render_axis_selects(context, layer)
    if context.is_in_explore:
        modes, help = {"lasso": "lasso", "zoom": "zoom"}, "A double click undoes the zoom."
        controls.append(render_select("Drag to", "drag_mode", modes, inputs.drag_mode, help))
    if has_image_data(snapshot):
        help = "Show examples in place of their points."
        controls.append(render_checkbox("Thumbnails", "thumbnails", inputs.thumbnails, help))
    return PanelOutput(html=render_tag("div", *controls, class_="controls"))


def _render_axis_selects(context: PanelContext, layer: int) -> list[Markup]:
    titles, inputs = list_axis_titles(context.snapshot, layer), context.inputs
    resolved = resolve_axes(context.snapshot, layer, inputs.x_axis, inputs.y_axis) or ("", "")
    help, selects = "A principal component (PC) or a dimension.", []
    for axis, key in zip("xy", resolved, strict=True) if titles else ():
        name, label = f"{axis}_axis", axis.upper()
        value = key if key == getattr(inputs, name) else ""
        options = {"": "auto"} | titles
        selects.append(render_select(label, name, options, value, help, f"{label} axis"))
    return selects
