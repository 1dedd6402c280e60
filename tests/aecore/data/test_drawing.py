import pytest
import torch

from aecore import load_data
from aecore.data.drawing import prepare_drawing, prepare_erasure


@pytest.mark.parametrize(
    ("left", "top", "size"), [(0.05, 0.05, 0.2), (0.1, 0.1, 0.8), (0.6, 0.5, 0.35)]
)
def test_a_drawn_digit_is_preprocessed_like_mnist(left, top, size):
    digits = load_data("digits")
    strokes = [[(left, top), (left + 0.7 * size, top), (left + 0.2 * size, top + size)]]  # a 7
    image = prepare_drawing(strokes, digits).view(28, 28)
    assert image[0, 0] == 0 and image.max() > 0.95  # light on dark
    assert 19 <= (image.amax(1) > 0.2).sum() <= 21  # scaled to 20 pixels
    centre_of_mass = [(image.sum(axis) * torch.arange(28)).sum() / image.sum() for axis in (0, 1)]
    assert centre_of_mass == pytest.approx([14, 14], abs=0.3)
    nearest = torch.cdist(image.view(1, -1), digits.train)[0].topk(5, largest=False).indices
    assert digits.train_labels[nearest].tolist() == [7] * 5


@pytest.mark.parametrize(("left", "top", "size"), [(0.05, 0.05, 0.5), (0.3, 0.2, 0.7)])
def test_an_erasure_is_scaled_and_centred_with_the_drawing(left, top, size):
    digits = load_data("digits")
    bar = [(left, top), (left + 0.7 * size, top)]
    strokes = [bar, [(left + 0.7 * size, top), (left + 0.2 * size, top + size)]]
    image = prepare_drawing(strokes, digits).view(28, 28)
    remainder = image * (prepare_erasure([bar], 0.2, strokes, digits.schema) < 0.5).view(28, 28)
    first_row = int((image.amax(1) > 0).nonzero()[0])
    assert image[first_row : first_row + 3].sum() > 20
    assert remainder[: first_row + 3].sum() == 0
    assert remainder[first_row + 8 :].equal(image[first_row + 8 :])
