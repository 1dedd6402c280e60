"""The parts have one colour each, and the classes' colours can be told apart."""

import re
import tomllib
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from PIL import ImageColor

from aecore import Config, Run, load_data
from aecore.paths import ASSETS_DIRECTORY
from aeui.panels.style import (
    CLASS_COLOURS,
    CODE_COLOUR,
    DECODER_COLOUR,
    ENCODER_COLOUR,
    REFERENCE_COLOUR,
)
from tests.support.panels import render_snapshots

PART_COLOURS = [ENCODER_COLOUR, CODE_COLOUR, DECODER_COLOUR]
CONFIG_PATH = Path(__file__).parents[3] / ".streamlit" / "config.toml"
DARK_BACKGROUND = tomllib.loads(CONFIG_PATH.read_text())["theme"]["dark"]["backgroundColor"]
# In linear RGB, at full severity (Machado, Oliveira and Fernandes, 2009).
VISION_MATRICES = {
    "normal": np.eye(3),
    "protanopia": [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    "deuteranopia": [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    "tritanopia": [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
}
RGB_TO_LMS = np.array(
    [[0.4122, 0.5363, 0.0514], [0.2119, 0.6807, 0.1074], [0.0883, 0.2817, 0.6300]]
)
LMS_TO_OKLAB = np.array(
    [[0.2105, 0.7936, -0.0041], [1.9780, -2.4286, 0.4506], [0.0259, 0.7828, -0.8087]]
)


def convert_to_linear_rgb(colour):
    rgb = np.array(ImageColor.getrgb(colour)) / 255
    return np.where(rgb <= 0.04045, rgb / 12.92, ((rgb + 0.055) / 1.055) ** 2.4)


def convert_to_oklab(colour, vision="normal"):
    perceived = np.clip(VISION_MATRICES[vision] @ convert_to_linear_rgb(colour), 0, 1)
    return LMS_TO_OKLAB @ np.cbrt(RGB_TO_LMS @ perceived)


def compute_min_distance(colours, vision):
    """In OKLab, where black and white are 1 apart, and about 0.02 is just noticeable."""
    points = [convert_to_oklab(colour, vision) for colour in colours]
    return min(np.linalg.norm(a - b) for a, b in combinations(points, 2))


def compute_contrast_ratio(*colours):
    low, high = sorted(convert_to_linear_rgb(c) @ [0.2126, 0.7152, 0.0722] for c in colours)
    return (high + 0.05) / (low + 0.05)


def test_measures_match_their_reference_values():
    assert convert_to_oklab("#ff0000") == pytest.approx([0.628, 0.225, 0.126], abs=1e-3)
    assert compute_contrast_ratio("#ffffff", "#000000") == pytest.approx(21)


@pytest.mark.parametrize("vision", VISION_MATRICES)
def test_class_colours_are_distinguishable(vision):
    assert len(CLASS_COLOURS) == 10
    assert compute_min_distance(CLASS_COLOURS, vision) >= (0.16 if vision == "normal" else 0.09)


def test_no_class_colour_resembles_the_reference_grey():
    assert min(compute_min_distance([c, REFERENCE_COLOUR], "normal") for c in CLASS_COLOURS) >= 0.1


@pytest.mark.parametrize("background", ["#ffffff", DARK_BACKGROUND])
def test_colours_contrast_with_the_background(background):
    assert min(compute_contrast_ratio(colour, background) for colour in PART_COLOURS) >= 3
    assert min(compute_contrast_ratio(colour, background) for colour in CLASS_COLOURS) >= 1.8


def test_logo_and_diagram_show_encoder_code_and_decoder_in_order():
    assert re.findall(r'fill="(#\w+)"', (ASSETS_DIRECTORY / "logo.svg").read_text()) == PART_COLOURS
    run = Run(Config.preset("deep", hidden=(8,)), load_data("spiral"))
    diagram = render_snapshots("diagram", run.snapshot).html
    encoder, code, decoder = PART_COLOURS
    assert re.findall(r'<rect[^>]*color="(#\w+)"', diagram) == [
        *[encoder] * 2,
        code,
        *[decoder] * 2,
    ]
    assert re.findall(r'<polygon[^>]*color="(#\w+)"', diagram) == [encoder] * 2 + [decoder] * 2


@pytest.mark.parametrize(
    ("preset", "penalty_colour"),
    [("variational", CODE_COLOUR), ("sparse", CODE_COLOUR), ("contractive", ENCODER_COLOUR)],
)
def test_formula_and_curves_colour_each_term_by_its_part(preset, penalty_colour):
    snapshot = Run(Config.preset(preset), load_data("spiral")).snapshot
    expected = [DECODER_COLOUR, penalty_colour]
    assert (
        re.findall(r"--colour:(#\w+)", render_snapshots("formula", snapshot).html)[:2] == expected
    )
    traces = render_snapshots("loss", snapshot).figure["data"]
    assert [t["line"]["color"] for t in traces if t["line"]["dash"] == "solid"][:2] == expected
