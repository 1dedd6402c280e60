import numpy as np
import pytest
import torch
from PIL import ImageColor

from aecore import Config, Run, load_data, train
from aecore.models.corruptions import sample_patch_mask
from aecore.randomness import create_generator
from aeui.panels.flow.forward_pass import decode_selection, encode_selection
from aeui.panels.reconstruction.inpainting import measure_inpainting
from aeui.panels.style import HIDDEN_COLOUR, format_number
from tests.support.panels import create_context, make_table_dataset, read_images, render_snapshots

DIGITS = load_data("digits")
HORIZONTAL_ERASURE = (((0.1, 0.4), (0.9, 0.4)),)


@pytest.fixture(scope="module")
def snapshot():
    return train(Config.preset("masked", epochs=5), DIGITS, threads=1).snapshot


def find_marked_pixels(image):
    return (abs(image[..., :3] * 255 - ImageColor.getrgb(HIDDEN_COLOUR)) < 2).all(2)


def test_the_errors_are_those_on_the_hidden_patches(snapshot):
    context, x = snapshot.network.get_corruption_context(), DIGITS.probe
    mask = sample_patch_mask(x, 0.5, context, create_generator(0, "inpainting"))
    expected = [
        float(np.square((prediction - x).numpy()[mask.numpy()]).sum()) / len(x)
        for prediction in (snapshot.reconstruct(x * ~mask), DIGITS.train.mean(0))
    ]
    error, mean_error, *_ = measure_inpainting(snapshot, 0.5)
    assert [error, mean_error] == pytest.approx(expected, rel=1e-4)
    assert error < 0.9 * mean_error
    figures = f"{format_number(error)}, against the mean image's {format_number(mean_error)}."
    assert figures in render_snapshots("inpainting", snapshot).note
    headline = render_snapshots("headline", snapshot).html
    assert f"Restores {1 - error / mean_error:.0%} of the variation that the mask hides" in headline


def test_the_marked_pixels_are_those_that_the_encoder_does_not_get(snapshot):
    encoded = encode_selection(create_context(snapshot))
    marked = find_marked_pixels(read_images(render_snapshots("input", snapshot).html)[1])
    assert marked.mean() == 0.5
    assert encoded.corrupted.equal(encoded.x * ~torch.from_numpy(marked).view(1, -1))
    row = read_images(render_snapshots("inpainting", snapshot, is_in_flow=True).html)[0]
    first_mask = measure_inpainting(snapshot, 0.5).mask[0].view(28, 28)
    np.testing.assert_array_equal(find_marked_pixels(row)[:, :28], first_mask)


def test_a_baseline_without_masking_gets_the_same_masks():
    primary = Run(Config.preset("masked", noise_level=0.25), DIGITS).snapshot
    baseline = Run(Config.preset("masked", noise_level=0), DIGITS).snapshot
    outputs = [
        render_snapshots("inpainting", primary, baseline, run_index=index, is_in_flow=True)
        for index in (0, 1)
    ]
    np.testing.assert_array_equal(*(read_images(output.html)[0] for output in outputs))
    assert "Training hides none; here 25% are hidden." in outputs[1].note


def test_the_eraser_hides_whole_patches_and_the_output_fills_them(snapshot):
    error = blank_error = 0
    for item in DIGITS.showcase.tolist():
        context = create_context(snapshot, inputs={"item": item, "erasures": HORIZONTAL_ERASURE})
        encoded, output = encode_selection(context), decode_selection(context).output
        assert encoded.hidden.nonzero()[:, 1].tolist() == [*range(7 * 28, 14 * 28)]
        assert encoded.corrupted.equal(DIGITS.probe[item] * ~encoded.hidden)
        error += (output - encoded.x)[encoded.hidden].square().sum()
        blank_error += encoded.x[encoded.hidden].square().sum()
    assert error < 0.6 * blank_error


def test_a_table_marks_its_hidden_cells():
    snapshot = Run(Config.preset("masked", noise_level=0.4), make_table_dataset()).snapshot
    html = render_snapshots("inpainting", snapshot).html
    assert (html.count("<mark>?"), html.count("<mark>")) == (4 * 2, 4 * 2 * 2)
    assert "<b>x" not in html
