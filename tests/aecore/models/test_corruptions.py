import pytest
import torch

from aecore.config.settings import get_choices
from aecore.data.schema import CategoricalColumn
from aecore.models.corruptions import CORRUPTIONS, CorruptionContext, corrupt_input
from aecore.randomness import create_generator


def test_every_noise_choice_has_a_corruption():
    assert tuple(CORRUPTIONS) == get_choices("noise")


def test_each_corruption_has_the_requested_level():
    x = torch.full((500, 400), 0.5)
    gaussian, masked, salt_and_pepper = (
        corrupt_input(x, kind, 0.3, CorruptionContext(True), create_generator(0))
        for kind in ("gaussian", "masking", "salt-and-pepper")
    )
    assert (gaussian - x).std().item() == pytest.approx(0.3, abs=0.005)
    cases = [(masked, 0, 0.3), (salt_and_pepper, 0, 0.15), (salt_and_pepper, 1, 0.15)]
    for corrupted, value, fraction in cases:
        assert (corrupted == value).float().mean().item() == pytest.approx(fraction, abs=0.005)


@pytest.mark.parametrize("kind", CORRUPTIONS)
def test_level_zero_does_not_advance_the_generator(kind):
    x, generator = torch.ones(2, 3), create_generator(0)
    assert corrupt_input(x, kind, 0, CorruptionContext(True), generator) is x
    assert torch.equal(generator.get_state(), create_generator(0).get_state())


def test_half_of_the_patches_are_hidden_whole_in_every_channel():
    context = CorruptionContext(True, shape=(3, 28, 28))
    x = corrupt_input(torch.ones(2000, 3 * 28 * 28), "patches", 0.5, context, create_generator(0))
    patches = x.view(2000, 3, 4, 7, 4, 7).mean((1, 3, 5))
    assert patches.unique().tolist() == [0, 1]
    assert (patches.sum((1, 2)) == 8).all()
    assert (patches.mean(0) - 0.5).abs().max() < 0.05


def test_a_categorical_column_is_one_patch():
    column = CategoricalColumn(name="plan", start=1, categories=("a", "b", "c"))
    context = CorruptionContext(False, [column], (6,))
    x = corrupt_input(torch.ones(100, 6), "patches", 0.5, context, create_generator(0))
    assert (x[:, 1:4] == x[:, 1:2]).all()
    assert (x[:, [0, 1, 4, 5]].sum(1) == 2).all()
