"""Pictures of one-stage autoencoders: the network, its code size, its shape, noise and sparsity."""

from collections.abc import Iterator
from math import ceil, sqrt

import torch
from markupsafe import Markup

from aecore import Config
from aecore.data import Schema
from aecore.data.text import format_count
from aecore.models.corruptions import corrupt_input
from aecore.models.layers import get_code_size
from aecore.randomness import create_generator
from aeui.lessons.pictures.base import (
    PictureInput,
    encode_example,
    encode_image,
    get_example,
    has_images,
    register_picture,
)
from aeui.lessons.pictures.svg import (
    HEIGHT,
    draw_arrow,
    draw_box,
    draw_curve,
    draw_dot,
    draw_dots,
    draw_image,
    draw_line,
    draw_text,
    draw_trapezoid,
    draw_unknown,
)
from aeui.panels.style import CODE_COLOUR, DECODER_COLOUR, ENCODER_COLOUR, REFERENCE_COLOUR

MAX_DRAWN_UNITS = 196


def draw_network(
    left: float, right: float, y: float, height: float, config: Config, schema: Schema
) -> Iterator[Markup]:
    """Draw the encoder, the code and the decoder. The code's height grows with its size."""
    centre = (left + right) / 2
    code_height = height * min(
        max((get_code_size(config, schema) / schema.features) ** 0.45, 0.16), 1.25
    )
    yield draw_trapezoid(left, centre - 22, y, height, code_height, ENCODER_COLOUR)
    yield draw_box(centre, y, 26, code_height, CODE_COLOUR)
    output_height = height / 2 if config.classifier else height
    yield draw_trapezoid(centre + 22, right, y, code_height, output_height, DECODER_COLOUR)


@register_picture(
    "picture-network",
    "An input passes through the encoder to a code, and on to an output that is not yet known.",
)
def draw_autoencoder(picture: PictureInput) -> Iterator[Markup]:
    config, schema = picture.configs[0], picture.data.schema
    unit = "pixels" if schema.kind == "images" else "numbers"
    yield draw_image(84, 230, 160, encode_example(picture.data, 4))
    yield from draw_network(182, 618, 230, 290, config, schema)
    yield draw_unknown(716, 230, 160, DECODER_COLOUR)
    yield draw_text(268, 239, "encoder", 28, is_bold=True)
    yield draw_text(532, 239, "classifier" if config.classifier else "decoder", 28, is_bold=True)
    code_size = format_count(picture.code_size, "number")
    if config.quantised:
        code_size = format_count(picture.code_size // config.token_size, "token")
    output_size = f"{schema.features:,} {unit}"
    columns = [
        (84, "input x", output_size),
        (400, "code z", code_size),
        (716, *(("class", "") if config.classifier else ("output x̂", output_size))),
    ]
    for x, title, size in columns:
        yield draw_text(x, 40, title, 28, is_bold=True) + draw_text(x, 70, size)
    if config.conditional:
        for x in (268, 532):
            yield draw_text(x, 272, "with the label")
    if not config.classifier:
        yield draw_arrow((716, 322), (716, 440), (84, 440), (84, 322), is_dashed=True)
        yield draw_text(400, 478, "the loss compares the output with the input")


def _draw_run_pair(picture: PictureInput, source: str) -> Iterator[Markup]:
    """Draw each run's network in a row of its own, with the image `source` as its input."""
    row_height = HEIGHT / len(picture.configs)
    for index, (config, name) in enumerate(zip(picture.configs, picture.names, strict=True)):
        y = (index + 0.55) * row_height
        yield draw_text(400, y - 108, name, 28, is_bold=True)
        yield draw_image(84, y, 150, source)
        yield from draw_network(180, 620, y, 160, config, picture.data.schema)
        yield draw_unknown(716, y, 150, DECODER_COLOUR)


@register_picture("picture-code-sizes", "Networks with codes of different sizes get one input.")
def draw_code_sizes(picture: PictureInput) -> Iterator[Markup]:
    return _draw_run_pair(picture, encode_example(picture.data, 3))


@register_picture(
    "picture-flipped",
    "Each network gets an image that is mirrored in its diagonal.",
    applies=has_images,
)
def draw_flipped_input(picture: PictureInput) -> Iterator[Markup]:
    data = picture.data
    x = get_example(data, 3).view(1, *data.schema.shape).transpose(2, 3).flatten(1)
    return _draw_run_pair(picture, encode_image(data, x))


@register_picture(
    "picture-decoders",
    "The data's points, beside a straight line and a curve: what each kind of decoder can draw.",
)
def draw_decoder_shapes(picture: PictureInput) -> Iterator[Markup]:
    data = picture.data
    x = data.probe[:: max(len(data.probe) // 500, 1)] - data.mean
    if x.shape[1] > 2:
        x = x @ torch.linalg.svd(x, full_matrices=False).Vh[:2].T
    x = x - (x.amin(0) + x.amax(0)) / 2
    points = x / x.abs().max() * torch.tensor([195, -195]) + torch.tensor([205, 285])
    yield draw_text(205, 44, "the data", 28, is_bold=True)
    yield draw_dots(points, 3.5, REFERENCE_COLOUR, 0.8)
    t = torch.linspace(-1, 1, 41)
    curves = [("a linear decoder", 150, -55 * t), ("with hidden layers", 410, -62 * (4 * t).sin())]
    for title, y, offsets in curves:
        yield draw_text(630, y - 106, title, 28, is_bold=True)
        yield draw_curve(630 + 150 * t, y + offsets, DECODER_COLOUR, width=7)
        codes = torch.stack([630 + 150 * t, y + offsets], 1)[::5]
        yield draw_dots(codes, 8, CODE_COLOUR)
    yield draw_text(630, 508, "each dot is one code, decoded", 21)


@register_picture(
    "picture-noise",
    "Noise is added to a clean image. The network's output is compared with the clean one.",
    applies=has_images,
)
def draw_denoising(picture: PictureInput) -> Iterator[Markup]:
    config, data = picture.configs[0], picture.data
    generator = create_generator(config.seed, "shown noise")
    x, level = get_example(data, 3), config.noise_level
    noisy = corrupt_input(x, config.noise, level, picture.corruption_context, generator)
    yield draw_image(94, 100, 180, encode_example(data, 3))
    yield draw_text(200, 52, "clean x", 28, "start", is_bold=True)
    yield draw_arrow((94, 198), (94, 282))
    yield draw_text(
        110,
        246,
        f"{level:.0%} hidden" if config.noise == "patches" else f"noise of {level:g}",
        anchor="start",
    )
    yield draw_image(94, 380, 180, encode_image(data, noisy))
    yield draw_text(94, 504, "corrupted x′", 28, is_bold=True)
    yield from draw_network(202, 598, 380, 180, config, data.schema)
    yield draw_unknown(706, 380, 180, DECODER_COLOUR)
    yield draw_text(706, 504, "output", 28, is_bold=True)
    yield draw_arrow((706, 280), (706, 100), (196, 100), is_dashed=True)
    yield draw_text(460, 134, "the loss compares it with the clean image")


@register_picture(
    "picture-sparsity",
    "A sketch of three inputs' codes: in each, a few units are on, and they differ each time.",
    applies=has_images,
)
def draw_sparse_codes(picture: PictureInput) -> Iterator[Markup]:
    config = picture.configs[0]
    unit_count = min(picture.code_size, MAX_DRAWN_UNITS)
    column_count = ceil(sqrt(unit_count))
    spacing, indices = 230 / column_count, torch.arange(unit_count)
    grid = (torch.stack([indices % column_count, indices // column_count], 1) + 0.5) * spacing
    active_count = max(round(config.sparsity_target * unit_count), 1)
    for column, example_index in enumerate((0, 3, 4)):
        x = 130 + 270 * column
        yield draw_image(x, 76, 140, encode_example(picture.data, example_index))
        yield draw_arrow((x, 154), (x, 206), colour=ENCODER_COLOUR)
        units = grid + torch.tensor([x - 115, 216])
        order = torch.randperm(unit_count, generator=create_generator(column, "sketch"))
        yield draw_dots(units, 0.36 * spacing, REFERENCE_COLOUR, 0.25)
        for unit_x, unit_y in units[order[:active_count]].tolist():
            yield draw_dot(unit_x, unit_y, 0.48 * spacing, CODE_COLOUR)
    target = f"{config.sparsity_target:.0%} of {picture.code_size:,} units"
    yield draw_text(400, 496, f"The aim, sketched: about {target} on for each input")


def draw_missing_lesson() -> Iterator[Markup]:
    """Draw a network without its code, for a lesson file that cannot be used."""
    yield draw_trapezoid(120, 320, 260, 290, 90, REFERENCE_COLOUR)
    yield draw_trapezoid(480, 680, 260, 90, 290, REFERENCE_COLOUR)
    for sign in (-1, 1):
        yield draw_line([(360, 260 - 40 * sign), (440, 260 + 40 * sign)], CODE_COLOUR, 14)
