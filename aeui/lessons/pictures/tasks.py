"""Pictures of a held-out class, hidden patches, a label as an input, and two gradient paths."""

from collections.abc import Iterator

import torch
from markupsafe import Markup

from aecore.models.corruptions import sample_patch_mask
from aecore.randomness import create_generator
from aeui.lessons.pictures.autoencoders import draw_network
from aeui.lessons.pictures.base import (
    PictureInput,
    encode_example,
    encode_image,
    get_example,
    has_images,
    register_picture,
)
from aeui.lessons.pictures.svg import (
    draw_arrow,
    draw_box,
    draw_dot,
    draw_image,
    draw_line,
    draw_text,
    draw_trapezoid,
    draw_unknown,
)
from aeui.panels.anomalies.holdout import find_holdout_mask
from aeui.panels.style import (
    CODE_COLOUR,
    DECODER_COLOUR,
    ENCODER_COLOUR,
    REFERENCE_COLOUR,
    RUN_COLOURS,
    get_term_colour,
)

ACCENT_COLOUR, LABEL_COLOUR = RUN_COLOURS[1], get_term_colour("classification")
MAX_DRAWN_CLASSES = 9
HIDDEN_PIXEL_VALUE = 0.45  # grey, so that a hidden patch differs from the background


def _draw_frame(x: float, y: float, size: float, colour: str) -> Markup:
    corners = [(-1, -1), (1, -1), (1, 1), (-1, 1), (-1, -1)]
    return draw_line([(x + dx * size / 2, y + dy * size / 2) for dx, dy in corners], colour, 7)


def _has_holdout_images(picture: PictureInput) -> bool:
    data = picture.data
    return has_images(picture) and find_holdout_mask(data, data.probe_labels) is not None


@register_picture(
    "picture-holdout",
    "A network is trained without one class. An example of that class is then given to it.",
    applies=_has_holdout_images,
)
def draw_held_out_class(picture: PictureInput) -> Iterator[Markup]:
    data = picture.data
    mask = find_holdout_mask(data, data.probe_labels)
    assert mask is not None and data.train_labels is not None
    yield draw_text(400, 34, "training sees these classes", 28, is_bold=True)
    labels = data.train_labels.unique()[:MAX_DRAWN_CLASSES]
    for index, label in enumerate(labels):
        source = encode_image(data, data.train[(data.train_labels == label).nonzero()[0]])
        yield draw_image(400 + 88 * (index - (len(labels) - 1) / 2), 96, 82, source)
    yield draw_arrow((400, 148), (400, 250)) + draw_text(414, 200, "train", anchor="start")
    yield draw_text(88, 226, "never seen", 28, is_bold=True)
    yield draw_image(88, 324, 150, encode_image(data, data.probe[mask.nonzero()[0]]))
    yield _draw_frame(88, 324, 154, ACCENT_COLOUR)
    yield from draw_network(186, 614, 324, 170, picture.configs[0], data.schema)
    yield draw_text(712, 226, "output", 28, is_bold=True)
    yield draw_unknown(712, 324, 150, DECODER_COLOUR)
    yield draw_arrow((712, 410), (712, 462), (88, 462), (88, 412), is_dashed=True)
    yield draw_text(400, 500, "a large difference is an alarm")


@register_picture(
    "picture-patches",
    "Patches of an image are hidden. The network gets the rest, and must return the whole image.",
    applies=lambda picture: has_images(picture) and picture.configs[0].noise == "patches",
)
def draw_hidden_patches(picture: PictureInput) -> Iterator[Markup]:
    config, data = picture.configs[0], picture.data
    x, generator = get_example(data, 8), create_generator(config.seed, "sketch")
    mask = sample_patch_mask(x, config.noise_level, picture.corruption_context, generator)
    yield draw_image(110, 112, 210, encode_example(data, 8))
    yield draw_text(232, 40, "whole x", 28, "start", is_bold=True)
    for fraction in torch.linspace(0, 1, config.patches_per_side + 1).tolist():
        offset = 210 * fraction
        yield draw_line([(5 + offset, 7), (5 + offset, 217)], width=2)
        yield draw_line([(5, 7 + offset), (215, 7 + offset)], width=2)
    yield draw_arrow((110, 224), (110, 266))
    yield draw_text(128, 252, f"hide {config.noise_level:.0%} of the patches", anchor="start")
    yield draw_image(110, 378, 210, encode_image(data, x.masked_fill(mask, HIDDEN_PIXEL_VALUE)))
    yield draw_text(110, 512, "grey is set to 0")
    yield from draw_network(230, 570, 378, 210, config, data.schema)
    yield draw_unknown(690, 378, 210, DECODER_COLOUR)
    yield draw_text(690, 512, "output")
    yield draw_arrow((690, 264), (690, 112), (228, 112), is_dashed=True)
    yield draw_text(456, 146, "the loss compares it with the whole image")


@register_picture(
    "picture-condition",
    "An example's label goes to the encoder and to the decoder, beside the code.",
    applies=lambda picture: has_images(picture) and picture.configs[0].conditional,
)
def draw_label_input(picture: PictureInput) -> Iterator[Markup]:
    data, index = picture.data, 4
    assert data.probe_labels is not None
    label = int(data.probe_labels[data.showcase[index % len(data.showcase)]])
    first_class = max(label - MAX_DRAWN_CLASSES, 0)
    class_indices = range(first_class, len(data.schema.classes))[: MAX_DRAWN_CLASSES + 1]
    yield draw_text(400, 34, "the label y", 28, is_bold=True)
    for position, class_index in enumerate(class_indices):
        x = 400 + 62 * (position - (len(class_indices) - 1) / 2)
        yield draw_box(x, 82, 56, 56, LABEL_COLOUR, 0.7 if class_index == label else 0.16)
        name = data.schema.classes[class_index][:2]
        yield draw_text(x, 92, name, 28, is_bold=class_index == label)
    for x in (262, 538):
        yield draw_arrow((x, 120), (x, 226), colour=LABEL_COLOUR)
    yield draw_image(84, 320, 160, encode_example(data, index))
    yield draw_trapezoid(182, 350, 320, 220, 90, ENCODER_COLOUR)
    yield draw_unknown(400, 320, 76, CODE_COLOUR)
    yield draw_trapezoid(450, 618, 320, 90, 220, DECODER_COLOUR)
    yield draw_unknown(716, 320, 160, DECODER_COLOUR)
    for x, y, title in [(264, 329, "encoder"), (536, 329, "decoder"), (400, 420, "code z")]:
        yield draw_text(x, y, title, 28, is_bold=True)
    yield draw_text(84, 440, "input x", 28, is_bold=True)
    yield draw_text(716, 440, "output x̂", 28, is_bold=True)
    yield draw_text(400, 496, "the code costs KL; the label is free")


@register_picture(
    "picture-estimators",
    "The score-function gradient goes around the sampling step. The pathwise one goes through the "
    "decoder and the sample, because the noise is a separate input.",
)
def draw_gradient_paths(picture: PictureInput) -> Iterator[Markup]:
    rows = [
        (110, "Score function", "z ~ q"),
        (396, "Pathwise", "μ + σε"),
    ]
    for y, title, formula in rows:
        yield draw_text(10, y - 76, title, 30, "start", is_bold=True)
        yield draw_trapezoid(10, 150, y, 110, 64, ENCODER_COLOUR) + draw_text(78, y + 8, "encoder")
        yield draw_text(190, y + 9, "μ, σ", 28, is_bold=True) + draw_arrow((226, y), (286, y))
        yield draw_box(356, y, 128, 70, CODE_COLOUR, 0.3)
        yield draw_text(356, y + 9, formula, 28, is_bold=True) + draw_arrow((426, y), (486, y))
        yield draw_trapezoid(494, 634, y, 64, 110, DECODER_COLOUR)
        yield draw_text(566, y + 8, "decoder") + draw_arrow((642, y), (700, y))
        yield draw_text(746, y + 9, "loss", 28, is_bold=True)
    yield draw_arrow((746, 134), (746, 196), (190, 196), (190, 134), colour=ACCENT_COLOUR)
    yield draw_text(468, 228, "only the loss's value goes back")
    yield draw_dot(356, 296, 26, REFERENCE_COLOUR, 0.4) + draw_text(356, 305, "ε", 28, is_bold=True)
    yield draw_text(394, 304, "noise, as an input", anchor="start")
    yield draw_arrow((356, 326), (356, 358))
    for start, stop in [(746, 572), (560, 362), (350, 190)]:
        yield draw_arrow((start, 476), (stop, 476), colour=RUN_COLOURS[0])
    yield draw_text(468, 510, "the slope goes back through every step")
