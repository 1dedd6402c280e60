"""An SVG diagram of the network, with the layers that the current stage trains."""

from itertools import pairwise
from math import log, prod
from typing import Literal, NamedTuple

from markupsafe import Markup

from aecore.data.columns import count_numeric_features
from aecore.training.snapshot import Snapshot
from aeui.panels.base import PanelContext, PanelOutput, register_panel
from aeui.panels.markup import render_tag
from aeui.panels.style import CODE_COLOUR, DECODER_COLOUR, ENCODER_COLOUR, get_term_colour

type LayerState = Literal["", "learning", "frozen", "waiting", "dropped"]

WIDTH, CENTRE_Y, MAX_NODE_HEIGHT, MAX_NODE_SPACING = 900, 25, 46, 170  # SVG units


class Node(NamedTuple):
    label: str
    unit_count: int
    state: LayerState = ""  # of the layer that outputs this node; empty for the input
    activation: str = ""
    colour: str = ENCODER_COLOUR


def _format_shape(shape: tuple[int, ...]) -> str:
    """Return width×height×channels, without a channel count of 1."""
    sizes = shape[1:] if len(shape) > 1 and shape[0] == 1 else shape
    return "×".join(map(str, reversed(sizes)))


def _list_nodes(snapshot: Snapshot) -> list[Node]:
    network, config, stage = snapshot.network, snapshot.config, snapshot.stage
    sizes = [_format_shape(shape) for shape in network.shapes]
    unit_counts = [prod(shape) for shape in network.shapes]

    def get_state(layer: int, state_if_trained: LayerState) -> LayerState:
        if stage.task == "flow":
            return "frozen"
        if layer in stage.layers:
            return "learning"
        return state_if_trained if layer < stage.layers.start else "waiting"

    has_noise = config.noise_level and not stage.supervised
    noise = f" + noise {config.noise_level:g}"
    if config.noise == "patches":
        noise = f", {config.noise_level:.0%} hidden"
    noise = noise * bool(has_noise) + " + class" * config.conditional
    nodes = [Node(f"x: {sizes[0]}{noise}", unit_counts[0])]
    for k in range(network.depth):
        state = get_state(k, "frozen")
        nodes.append(Node(sizes[k + 1], unit_counts[k + 1], state, network.activations[k]))
    if config.variational:
        label = f"z ~ N(μ, σ²): {sizes[-1]}"
    elif config.quantised:
        label = f"z: {network.code_size // config.token_size} tokens of {config.codebook_size}"
    elif config.sparsity != "none":
        label = f"z: {sizes[-1]}, sparse"
    else:
        label = f"z: {sizes[-1]}"
    label += " + class" * config.conditional + ", flow" * config.flow
    nodes[-1] = nodes[-1]._replace(label=label, colour=CODE_COLOUR)
    if stage.supervised:
        colour, class_count = get_term_colour("classification"), len(snapshot.data.schema.classes)
        nodes += [Node(str(width), width, "learning", "relu", colour) for width in config.head]
        return [*nodes, Node(f"{class_count} classes", class_count, "learning", "softmax", colour)]
    output_activation = network.output_activation
    if network.schema.categorical_columns:
        output_activation = "linear, " * bool(count_numeric_features(network.schema)) + "softmax"
    for k in reversed(range(network.depth)):
        activation = (
            network.activations[k - 1] if k else output_activation
        ) + ", tied" * config.tied
        label = sizes[k] if k else f"x̂: {sizes[0]}"
        nodes.append(
            Node(label, unit_counts[k], get_state(k, "dropped"), activation, DECODER_COLOUR)
        )
    return nodes


@register_panel("diagram", "")
def render_diagram(context: PanelContext) -> PanelOutput:
    nodes = _list_nodes(context.snapshot)
    log_max_units = log(max(node.unit_count for node in nodes) + 1)
    spacing = min((WIDTH - MAX_NODE_SPACING) / (len(nodes) - 1), MAX_NODE_SPACING)
    left = (WIDTH - spacing * (len(nodes) - 1)) / 2
    half_heights = [
        MAX_NODE_HEIGHT / 2 * (0.2 + 0.8 * (log(node.unit_count + 1) / log_max_units) ** 2)
        for node in nodes
    ]
    elements: list[Markup] = []
    for i, (input_half, output_half) in enumerate(pairwise(half_heights)):
        node, x0, x1 = nodes[i + 1], left + i * spacing + 7, left + (i + 1) * spacing - 7
        corners = [(x0, -input_half), (x1, -output_half), (x1, output_half), (x0, input_half)]
        points = " ".join(f"{x:.0f},{CENTRE_Y + y:.1f}" for x, y in corners)
        colour = ENCODER_COLOUR if node.colour == CODE_COLOUR else node.colour
        elements.append(render_tag("polygon", points=points, class_=node.state, color=colour))
        if spacing > 60:
            text = node.activation if node.state == "learning" else node.state
            x = (x0 + x1) / 2
            elements.append(render_tag("text", text, x=x, y=CENTRE_Y + 4, class_="edge-label"))
    for i, (node, half) in enumerate(zip(nodes, half_heights, strict=True)):
        x, label_class = left + i * spacing, "compact-label" if spacing < 75 else None
        box = {"x": x - 5, "y": CENTRE_Y - half, "width": 10, "height": 2 * half, "rx": 3}
        elements.append(render_tag("rect", **box, class_=node.state, color=node.colour))
        elements.append(render_tag("text", node.label, x=x, y=64, class_=label_class))
    alt = ", then ".join(f"{node.label} {node.state}".strip() for node in nodes)
    svg = render_tag("svg", *elements, viewBox=f"0 0 {WIDTH} 70", role="img", aria_label=alt)
    return PanelOutput(html=render_tag("div", svg, class_="diagram"))
