from base64 import b64decode
from xml.etree import ElementTree

import pytest

from aecore import Config, load_data
from aeui.lessons.catalogue import parse_lesson
from aeui.lessons.index import get_thumbnail
from aeui.lessons.pictures.base import PICTURES, PictureInput, encode_thumbnail
from tests.support.lessons import LESSONS, SAMPLE_LESSON


def parse_thumbnail(uri):
    return ElementTree.fromstring(b64decode(uri.removeprefix("data:image/svg+xml;base64,")))


def test_bundled_user_and_invalid_lessons_have_distinct_pictures():
    lessons = [*LESSONS.values(), parse_lesson(SAMPLE_LESSON.encode()), None]
    thumbnails = set(map(get_thumbnail, lessons))
    assert len(thumbnails) == len(lessons) and sum(map(len, thumbnails)) < 14_000 * len(lessons)
    assert all(len(parse_thumbnail(thumbnail)) > 4 for thumbnail in thumbnails)


@pytest.mark.parametrize("data_name", ["fashion", "swiss-roll"])
@pytest.mark.parametrize("number", [1, 3, 8])
def test_every_picture_that_applies_draws_with_other_settings_and_data(number, data_name):
    data = load_data(data_name)
    configs = [c.adapt_to(data.schema) for c in LESSONS[number].experiment.build_configs()]
    picture = PictureInput(configs, ["<run>"] * len(configs), data)
    for draw, applies in PICTURES.values():
        if applies(picture):
            svg = parse_thumbnail(encode_thumbnail(draw(picture)))
            assert len(svg) > 4 and not any("nan" in shape.get("d", "") for shape in svg)


@pytest.mark.parametrize(
    ("preset", "settings", "expected_text"),
    [
        ("spatial", {"hidden": (8,), "latent": 3}, "147 numbers"),
        ("vq", {"latent": 12, "token_size": 2}, "6 tokens"),
        ("conditional", {}, "with the label"),
    ],
)
def test_the_default_picture_describes_the_code(preset, settings, expected_text):
    picture = PictureInput([Config.preset(preset, **settings)], [""], load_data("digits"))
    assert f">{expected_text}<" in "".join(PICTURES["picture-network"].draw(picture))
