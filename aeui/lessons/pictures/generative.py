"""Pictures of the autoencoders behind image generators: tokens, their bits, and a flow."""

from collections.abc import Iterator
from math import log2, sqrt

import torch
from markupsafe import Markup

from aecore import Config
from aecore.analysis.codebook import compute_voronoi_cells
from aecore.models.layers import get_code_size
from aecore.models.quantisation import count_bits
from aecore.randomness import create_generator
from aeui.lessons.pictures.base import PictureInput, encode_example, register_picture
from aeui.lessons.pictures.svg import (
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
    group_annotation,
)
from aeui.panels.style import (
    CODE_COLOUR,
    DECODER_COLOUR,
    ENCODER_COLOUR,
    REFERENCE_COLOUR,
    format_number,
    get_class_colour,
)

FLOAT_BITS = 32
SKETCHED_CODES = (
    (190, 265),
    (330, 240),
    (480, 270),
    (620, 245),
    (210, 400),
    (400, 385),
    (590, 405),
)
SKETCHED_OUTPUTS = ((275, 335), (545, 215), (470, 435))
SKETCHED_CLUSTERS = {0: (440, 110), 3: (530, 250), 1: (450, 400)}  # the centre, by class


def _is_quantised(picture: PictureInput) -> bool:
    return picture.configs[0].quantised


@register_picture(
    "picture-tokens",
    "A plane is divided into numbered cells. Each output of the encoder moves to the vector of its "
    "cell, whose number is its token.",
    applies=_is_quantised,
)
def draw_tokens(picture: PictureInput) -> Iterator[Markup]:
    sites = torch.tensor(SKETCHED_CODES, dtype=torch.float32)
    tokens = torch.cdist(torch.tensor(SKETCHED_OUTPUTS).float(), sites).argmin(1).tolist()
    yield draw_image(62, 70, 120, encode_example(picture.data, 4))
    yield draw_trapezoid(134, 284, 70, 120, 60, ENCODER_COLOUR) + draw_text(206, 78, "encoder")
    for x, code in zip((338, 400, 462), tokens, strict=True):
        yield draw_box(x, 70, 54, 54, get_class_colour(code), 0.45)
        yield draw_text(x, 81, str(code), 32, is_bold=True)
    yield draw_text(400, 30, "tokens", 26, is_bold=True)
    yield draw_trapezoid(516, 666, 70, 60, 120, DECODER_COLOUR) + draw_text(594, 78, "decoder")
    yield draw_unknown(738, 70, 120, DECODER_COLOUR)
    yield draw_arrow((400, 160), (400, 106)) + draw_text(54, 325, "a sketch")
    cells = compute_voronoi_cells(sites, [(110, 165), (690, 165), (690, 470), (110, 470)])
    for code, cell in enumerate(cells):
        yield draw_line([*cell, cell[0]], get_class_colour(code), 2, fill_opacity=0.16)
    for (x, y), code in zip(SKETCHED_OUTPUTS, tokens, strict=True):
        site_x, site_y = SKETCHED_CODES[code]
        fraction = 27 / sqrt((x - site_x) ** 2 + (y - site_y) ** 2)  # ends at the marker's edge
        tip = (site_x + fraction * (x - site_x), site_y + fraction * (y - site_y))
        yield draw_arrow((x, y), tip, colour="currentColor") + draw_dot(x, y, 9, "currentColor")
    for code, (x, y) in enumerate(SKETCHED_CODES):
        yield draw_dot(x, y, 23, get_class_colour(code), 0.5)
        yield draw_text(x, y + 9, str(code), 26, is_bold=True)
    label = draw_text(134, 505, "a pair from the encoder", anchor="start")
    yield group_annotation(draw_dot(118, 497, 9, "currentColor"), label)
    label = draw_text(488, 505, "a codebook vector", anchor="start")
    yield group_annotation(draw_dot(464, 497, 15, REFERENCE_COLOUR, 0.5), label)


def _describe_code(config: Config, code_size: int) -> tuple[float, str]:
    """Return the bits of one code, and the product that gives them."""
    if not config.quantised:
        return FLOAT_BITS * code_size, f"{code_size:,} numbers × {FLOAT_BITS} bits"
    token_bits = format_number(log2(config.codebook_size))
    product = f"{code_size // config.token_size:,} tokens × {token_bits} bits"
    return count_bits(config, code_size), product


@register_picture(
    "picture-bits",
    "Each run's code, as a block whose area is its number of bits. The outputs are not yet known.",
    applies=_is_quantised,
)
def draw_code_bits(picture: PictureInput) -> Iterator[Markup]:
    codes = [_describe_code(c, get_code_size(c, picture.data.schema)) for c in picture.configs]
    largest_bits = max(bits for bits, _ in codes)
    for index, (bits, product) in enumerate(codes):
        y, scale = 260 + 260 * index - 130 * (len(codes) - 1), sqrt(bits / largest_bits)
        yield draw_image(76, y, 140, encode_example(picture.data, 4))
        yield draw_arrow((158, y), (388 - 150 * scale, y))
        yield draw_box(400, y, 300 * scale, 130 * scale, CODE_COLOUR)
        yield draw_arrow((412 + 150 * scale, y), (642, y))
        yield draw_unknown(724, y, 140, DECODER_COLOUR)
        yield draw_text(400, y - 80, f"{format_number(bits)} bits", 32, is_bold=True)
        yield draw_text(400, y + 98, product, 26)


@register_picture(
    "picture-flow",
    "A sketch: points of Gaussian noise travel along curves to clusters of codes, to be decoded.",
    applies=lambda picture: picture.configs[0].flow,
)
def draw_flow(picture: PictureInput) -> Iterator[Markup]:
    generator, times = create_generator(0, "sketch"), torch.linspace(0, 1, 12)[:, None]
    noise = (
        torch.tensor([120, 255]) + torch.randn(150, 2, generator=generator).clamp(-2.2, 2.2) * 48
    )
    yield draw_dots(noise, 4.5, REFERENCE_COLOUR, 0.7)
    # Starts and ends are paired in the order of their heights, since a flow's paths do not cross.
    starts = noise[noise[:, 1].argsort()][8::17].split(3)
    for (class_index, centre), group in zip(SKETCHED_CLUSTERS.items(), starts, strict=True):
        spread = 24 * torch.randn(70, 2, generator=generator).clamp(-2, 2)
        yield draw_dots(torch.tensor(centre) + spread, 4.5, get_class_colour(class_index), 0.7)
        for offset, start in zip((-22, 0, 22), group, strict=True):
            end = torch.tensor(centre) + torch.tensor([-6, offset])
            path = start + (end - start) * torch.cat([times, times**2], 1)
            yield draw_curve(path[:-1, 0], path[:-1, 1], CODE_COLOUR)
            yield draw_arrow(*((x, y) for x, y in path[-2:].tolist()), colour=CODE_COLOUR)
            yield draw_dot(start[0].item(), start[1].item(), 7, CODE_COLOUR)
    yield draw_text(120, 34, "noise", 28, is_bold=True) + draw_text(120, 500, "t = 0", 26)
    yield draw_text(470, 34, "a sketch of codes", 28, is_bold=True) + draw_text(
        470, 500, "t = 1", 26
    )
    yield group_annotation(draw_arrow((170, 492), (420, 492)), draw_text(295, 478, "the flow", 26))
    yield draw_arrow((596, 250), (654, 250)) + draw_unknown(728, 250, 130, DECODER_COLOUR)
    yield draw_text(728, 166, "decoded", 28, is_bold=True)
