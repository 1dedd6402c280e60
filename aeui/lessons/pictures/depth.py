"""Pictures of deep networks: layerwise pretraining, a classifier, and backpropagation."""

from collections.abc import Iterator
from math import log, prod

import torch
from markupsafe import Markup

from aecore.models.layers import get_layer_shapes
from aeui.lessons.pictures.base import (
    PictureInput,
    encode_example,
    encode_image,
    has_images,
    register_picture,
)
from aeui.lessons.pictures.svg import (
    WIDTH,
    draw_arrow,
    draw_box,
    draw_curve,
    draw_image,
    draw_line,
    draw_text,
    draw_trapezoid,
    draw_unknown,
    group_annotation,
)
from aeui.panels.markup import render_tag
from aeui.panels.style import CODE_COLOUR, DECODER_COLOUR, ENCODER_COLOUR, REFERENCE_COLOUR

MAX_DRAWN_STAGES = 4
LABELLED_CELLS = (3, 13)  # of the sixteen images in the classifier's picture


@register_picture(
    "picture-stacking",
    "One column for each stage. Each adds a layer and its decoder on top of the frozen layers.",
)
def draw_pretraining_stages(picture: PictureInput) -> Iterator[Markup]:
    config = picture.configs[0]
    sizes = list(map(prod, get_layer_shapes(config, picture.data.schema)))[: MAX_DRAWN_STAGES + 1]
    stage_count = len(sizes) - 1
    column_width, row_height = WIDTH / stage_count, 330 / (stage_count + 1)
    widths = [0.86 * min(column_width, 260) * log(s + 1) / log(max(sizes) + 1) for s in sizes]
    for stage in range(stage_count):
        x = (stage + 0.5) * column_width
        layers = [(index, REFERENCE_COLOUR) for index in range(stage + 1)]
        layers += [(stage + 1, ENCODER_COLOUR), (stage, DECODER_COLOUR)]
        for row, (index, colour) in enumerate(layers):
            y = 392 - row * row_height
            yield draw_box(x, y, widths[index], 36, colour, 0.4)
            yield draw_text(x, y + 8, f"{sizes[index]:,}")
            if row:
                yield draw_arrow((x, y + row_height - 20), (x, y + 20), colour=colour)
        yield draw_text(x, 448, f"stage {stage + 1}", 26, is_bold=True)
    legend = [
        (90, REFERENCE_COLOUR, "input, or frozen"),
        (330, ENCODER_COLOUR, "training"),
        (490, DECODER_COLOUR, "training, then dropped"),
    ]
    for x, colour, label in legend:
        text = draw_text(x + 20, 502, label, anchor="start")
        yield group_annotation(draw_box(x, 494, 24, 24, colour, 0.6), text)


@register_picture(
    "picture-labels",
    "Many images, of which few have a label, pass through an encoder and a softmax to a class.",
    applies=lambda picture: has_images(picture) and picture.configs[0].classifier,
)
def draw_scarce_labels(picture: PictureInput) -> Iterator[Markup]:
    config, data = picture.configs[0], picture.data
    assert data.train_labels is not None
    for cell in range(16):
        x, y, row = 42 + 80 * (cell % 4), 130 + 80 * (cell // 4), cell * 251 % len(data.train)
        yield draw_image(x, y, 74, encode_image(data, data.train[row][None]))
        if cell in LABELLED_CELLS:
            label = data.schema.classes[data.train_labels[row]][:2]
            text = render_tag("g", draw_text(x + 22, y + 31, label, 26), color="#000")
            yield group_annotation(draw_box(x + 22, y + 22, 34, 34, "#fff"), text)
            corners = [(-38, -38), (38, -38), (38, 38), (-38, 38), (-38, -38)]
            yield draw_line([(x + dx, y + dy) for dx, dy in corners], CODE_COLOUR, 5)
    yield draw_text(162, 66, f"{len(data.train):,} images", 28, is_bold=True)
    yield draw_text(162, 450, f"{min(config.labels, len(data.train)):,} of them have a label")
    yield draw_trapezoid(340, 500, 250, 300, 110, ENCODER_COLOUR)
    yield draw_text(418, 259, "encoder", 28, is_bold=True)
    yield draw_text(418, 450, "needs no labels")
    yield draw_box(522, 250, 26, 110, CODE_COLOUR)
    yield draw_trapezoid(544, 674, 250, 110, 80, DECODER_COLOUR)
    yield draw_text(609, 259, "softmax", 28, is_bold=True)
    yield draw_text(609, 450, "needs labels")
    yield draw_unknown(742, 250, 104, DECODER_COLOUR)
    yield draw_text(742, 182, "class", 28, is_bold=True)


@register_picture(
    "picture-gradients",
    "The gradient passes back through each layer's slope. Below are the sigmoid and the ReLU.",
)
def draw_backpropagation(picture: PictureInput) -> Iterator[Markup]:
    layer_count = len(picture.configs[0].hidden) + 1
    spacing = 560 / max(layer_count, 2)
    yield draw_image(54, 84, 100, encode_example(picture.data, 3))
    yield draw_text(758, 93, "loss", 28, is_bold=True)
    centres = [140 + 560 * (index + 0.5) / layer_count for index in range(layer_count)]
    for x, next_x in zip(centres, [*centres[1:], 740], strict=True):
        yield draw_box(x, 84, 0.36 * min(spacing, 100), 140, ENCODER_COLOUR, 0.7)
        yield draw_arrow((x + 22, 84), (next_x - 22, 84))
        tip = x + (32 if x == centres[0] else 8)
        yield draw_arrow((next_x - 8, 196), (tip, 196), colour=CODE_COLOUR)
    yield draw_unknown(centres[0], 196, 52, CODE_COLOUR)
    yield draw_text(490, 238, "the gradient, multiplied by a slope at each layer")
    a = torch.linspace(-1, 1, 41)
    for x, name, values in [(210, "sigmoid", (6 * a).sigmoid()), (590, "ReLU", a.relu())]:
        yield draw_line([(x - 150, 470), (x + 150, 470)], width=1.5)
        yield draw_line([(x, 310), (x, 480)], width=1.5)
        yield draw_curve(x + 150 * a, 470 - 150 * values, ENCODER_COLOUR, width=6)
        yield draw_text(x - 150, 340, name, 28, "start", is_bold=True)
