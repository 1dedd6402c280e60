"""Pictures of what lies behind the data: a few factors, or many rare features."""

from cmath import rect
from collections.abc import Iterator
from math import pi

import torch
from markupsafe import Markup

from aecore.data.builtin import SHAPE_FACTORS, draw_shapes
from aeui.lessons.pictures.base import PictureInput, register_picture
from aeui.lessons.pictures.svg import (
    draw_arrow,
    draw_box,
    draw_dot,
    draw_image,
    draw_line,
    draw_text,
    draw_unknown,
    group_annotation,
)
from aeui.panels.pictures import encode_data_uri, tile_images
from aeui.panels.style import (
    CODE_COLOUR,
    ENCODER_COLOUR,
    REFERENCE_COLOUR,
    format_dimension,
    get_class_colour,
)

ELLIPSE_LABEL = 1
FACTOR_FRACTIONS = (0, 0.5, 1)  # of each factor's range
# A sketch: each row is one example, with the strengths of five features.
SKETCH_EXAMPLES = (
    (0, 0.9, 0, 0, 0), (0, 0, 0, 0.6, 0), (1, 0, 0, 0, 0), (0, 0, 0.7, 0, 0.5), (0, 0, 0, 0, 0.9),
)  # fmt: skip


def _has_planted_features(picture: PictureInput) -> bool:
    return picture.data.true_features is not None


def _has_shapes(picture: PictureInput) -> bool:
    return picture.data.schema.built_in and picture.data.schema.name == "shapes"


@register_picture(
    "picture-factors",
    "A shape drawn with each of its four factors varied alone, beside the dimensions of a code.",
    applies=_has_shapes,
)
def draw_factors(picture: PictureInput) -> Iterator[Markup]:
    yield draw_text(290, 30, "what made each picture", 26, is_bold=True)
    yield draw_text(700, 30, "the code", 26, is_bold=True)
    for row, name in enumerate(SHAPE_FACTORS):
        y, fractions = 105 + 116 * row, torch.full((4, len(FACTOR_FRACTIONS), 1), 0.5)
        fractions[row, :, 0] = torch.tensor(FACTOR_FRACTIONS)
        images = draw_shapes(fractions, torch.full([len(FACTOR_FRACTIONS)], ELLIPSE_LABEL))[0]
        yield draw_text(116, y + 8, name, anchor="end")
        for column, image in enumerate(images.view(-1, 1, *picture.data.schema.shape)):
            yield draw_image(180 + 110 * column, y, 104, encode_data_uri(tile_images(image, 1)))
        yield draw_line([(464, y), (520, 279 + 22 * (row - 1.5))], is_dashed=True)
        yield draw_line([(600, 279 + 22 * (row - 1.5)), (662, y)], is_dashed=True)
        yield draw_dot(700, y, 32, CODE_COLOUR, 0.3)
        yield draw_text(700, y + 9, format_dimension(row) if row < 3 else "…", 28)
    yield draw_unknown(560, 279, 80, CODE_COLOUR)


@register_picture(
    "picture-superposition",
    "Examples in which few of five features are on, and a plane with room for two right angles.",
    applies=_has_planted_features,
)
def draw_superposition(picture: PictureInput) -> Iterator[Markup]:
    yield draw_text(160, 34, "5 features, seldom on", 26, is_bold=True)
    for row, strengths in enumerate(SKETCH_EXAMPLES):
        for index, strength in enumerate(strengths):
            x, y = 40 + 60 * index, 126 + 74 * row
            yield draw_box(x, y, 52, 52, REFERENCE_COLOUR, 0.15)
            if strength:
                yield draw_box(x, y, 52, 52, get_class_colour(index), strength)
    for index in range(len(SKETCH_EXAMPLES[0])):
        yield draw_text(40 + 60 * index, 86, str(index + 1))
    yield draw_text(160, 490, "each row is an example")
    yield draw_arrow((326, 274), (400, 274))
    yield draw_text(600, 34, "2 dimensions", 26, is_bold=True)
    circle = (complex(600, 274) + rect(180, step * pi / 24) for step in range(49))
    yield draw_line([(point.real, point.imag) for point in circle], width=2, is_dashed=True)
    for index, (tip, label) in enumerate([((600, 94), (600, 84)), ((780, 274), (756, 252))]):
        yield draw_arrow((600, 274), tip, colour=get_class_colour(index))
        yield draw_text(*label, str(index + 1), is_bold=True)
    for index, (x, y) in enumerate([(626, 380), (520, 350), (496, 240)], 2):
        yield draw_unknown(x, y, 62, get_class_colour(index))
    yield group_annotation(draw_text(600, 490, "where do 3, 4 and 5 go?"))


@register_picture(
    "picture-dictionary",
    "A few of many planted features are summed into fewer numbers, from which a wide code is made.",
    applies=_has_planted_features,
)
def draw_dictionary(picture: PictureInput) -> Iterator[Markup]:
    data = picture.data
    assert data.true_features is not None
    feature_count, active_features = len(data.true_features), (10, 29, 51)
    yield draw_text(130, 110, f"{feature_count} features", 26, is_bold=True)
    for index in range(feature_count):
        x, y = 25 + 30 * (index % 8), 155 + 30 * (index // 8)
        if index in active_features:
            yield draw_dot(x, y, 13, get_class_colour(active_features.index(index)))
        else:
            yield draw_dot(x, y, 10, REFERENCE_COLOUR, 0.25)
    yield draw_text(130, 424, "a few are on")
    yield draw_arrow((262, 260), (330, 260)) + draw_text(292, 244, "sum")
    x_values = data.true_features[list(active_features)].sum(0)
    yield draw_text(410, 70, f"{len(x_values)} numbers", 26, is_bold=True)
    for index, width in enumerate((70 * x_values / x_values.abs().max()).tolist()):
        yield draw_box(410 + width / 2, 99 + 14 * index, abs(width), 11, ENCODER_COLOUR)
    yield draw_line([(410, 88), (410, 432)], width=2)
    yield draw_text(410, 464, "all that the network sees")
    yield draw_arrow((490, 260), (558, 260))
    yield draw_text(680, 110, f"{picture.configs[0].latent} units", 26, is_bold=True)
    yield draw_unknown(680, 260, 226, CODE_COLOUR)
    yield draw_text(680, 424, "one for each feature?")
