import numpy as np
import pytest
import torch

from aeui.panels.draft import is_draft
from aeui.panels.markup import render_image
from aeui.panels.pictures import tile_images
from aeui.panels.style import create_marker_trace
from tests.support.panels import decode_array, read_images


@pytest.mark.parametrize("channel_count", [1, 3])
def test_a_draft_image_is_smaller_and_within_two_percent(channel_count):
    images = torch.rand(4, channel_count, 28, 28, generator=torch.Generator().manual_seed(0))
    exact = render_image(tile_images(images, 2), "")
    with is_draft.set(True):
        draft = render_image(tile_images(images, 2), "")
    assert len(draft) < 0.8 * len(exact)
    assert np.abs(read_images(draft)[0] - read_images(exact)[0]).max() < 0.02


@pytest.mark.parametrize(("mean", "deviation"), [(0, 1), (1e4, 1), (0, 1e-9), (3, 0)])
def test_draft_points_are_within_a_fraction_of_a_pixel(mean, deviation):
    points = np.random.default_rng(0).normal(mean, deviation, (100, 2)).astype(np.float32)
    with is_draft.set(True):
        encoded = create_marker_trace("", points, "")["x"]
    digits = np.frombuffer(encoded["digits"].encode(), np.uint8).reshape(-1, 2) - 35
    values = encoded["offset"] + encoded["scale"] * (digits @ [57, 1])
    assert np.abs(values - points[:, 0]).max() <= np.ptp(points[:, 0]) / 3200


def test_a_draft_keeps_the_gaps_of_a_path():
    with is_draft.set(True):
        encoded = create_marker_trace("", np.full((100, 2), np.nan), "")["x"]
    assert np.isnan(decode_array(encoded)).all()
