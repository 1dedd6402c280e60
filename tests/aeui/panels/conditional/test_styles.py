import numpy as np
import pytest
import torch

from aecore import Config, load_data, train
from aecore.data.drawing import prepare_drawing
from aeui.panels.flow.forward_pass import decode_selection
from tests.support.panels import create_context, read_images, render_snapshots

DIGITS = load_data("digits")
SEVEN = (((0.25, 0.25), (0.75, 0.25), (0.45, 0.85)),)


@pytest.fixture(scope="module")
def snapshot():
    return train(Config.preset("conditional", latent=2, epochs=4), DIGITS, threads=1).snapshot


def render_panel(name, snapshot, **inputs):
    return render_snapshots(name, snapshot, inputs=inputs, is_in_flow=True)


def assert_tiles_decode_code(html, snapshot, code):
    tiles = np.stack([image[..., 0].flatten() for image in read_images(html)])
    expected = snapshot.decode(code.repeat(10, 1), torch.arange(10))
    np.testing.assert_allclose(tiles, expected, atol=0.02)


def test_each_tile_is_the_picked_example_decoded_as_its_class(snapshot):
    html = render_panel("styles", snapshot, item=17).html
    assert_tiles_decode_code(html, snapshot, snapshot.codes[17:18])


def test_a_drawing_is_encoded_as_its_inferred_class_until_that_is_corrected(snapshot):
    x = prepare_drawing(SEVEN, DIGITS)
    inferred = int(snapshot.network.infer_labels(x))
    for drawn_class, label in [(-1, inferred), (3, 3), (10, inferred)]:
        output = render_panel("styles", snapshot, strokes=SEVEN, drawn_class=drawn_class)
        assert f'value="{label}" selected' in output.controls
        assert_tiles_decode_code(output.html, snapshot, snapshot.encode(x, torch.tensor([label])))


def test_the_note_gives_the_variance_between_classes(snapshot):
    codes, labels = snapshot.codes.numpy(), DIGITS.probe_labels.numpy()
    within = sum(codes[labels == c].var(0).sum() * (labels == c).mean() for c in range(10))
    share = 1 - within / codes.var(0).sum()
    assert f"explains {share:.0%} of" in render_panel("styles", snapshot).note


def test_the_map_is_decoded_as_the_class_of_the_example_unless_another_is_chosen(snapshot):
    item, pointer = int((DIGITS.probe_labels == 6).nonzero()[0]), {"x": 1, "y": -1}
    backdrops = []
    for decoded_class, label in [(-1, 6), (2, 2)]:
        inputs = {"item": item, "pointer": pointer, "decoded_class": decoded_class}
        expected = snapshot.decode(torch.tensor([[1.0, -1.0]]), torch.tensor([label]))
        output = decode_selection(create_context(snapshot, inputs=inputs)).output
        torch.testing.assert_close(output, expected)
        assert f"at the pointer, as {label}" in render_panel("output", snapshot, **inputs).html
        assert f"Decoded as class {label}." in render_panel("grid", snapshot, **inputs).note
        backdrops += render_panel("map-backdrop", snapshot, **inputs).regions
    assert backdrops[0].source != backdrops[1].source


def test_an_output_of_another_class_has_no_error(snapshot):
    own_class = int(DIGITS.probe_labels[0])
    for decoded_class, has_error in [(own_class, True), ((own_class + 1) % 10, False)]:
        html = render_panel("output", snapshot, item=0, decoded_class=decoded_class).html
        assert (">error<" in html) == has_error


def test_the_headline_compares_with_the_class_means(snapshot):
    means = torch.stack([DIGITS.train[DIGITS.train_labels == c].mean(0) for c in range(10)])
    error = (DIGITS.probe - means[DIGITS.probe_labels]).square().sum()
    share = 1 - error / (DIGITS.probe - DIGITS.mean).square().sum()
    html = render_panel("headline", snapshot).html
    assert f"the class alone keeps {share:.0%}." in html and "PCA" not in html
