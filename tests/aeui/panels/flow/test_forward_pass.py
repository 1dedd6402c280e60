import pytest
import torch
from torch.nn import functional as F

from aecore import Config, Run, load_data, train
from aeui.panels import pages  # noqa: F401 (registers the panels)
from aeui.panels.base import PanelContext, PanelKey, RunView, render_panel
from aeui.panels.flow.forward_pass import decode_selection, encode_selection
from aeui.panels.inputs import Inputs

DIGITS = load_data("digits")


def create_context(run, **inputs):
    return PanelContext((RunView(run.snapshot),), Inputs(**inputs), is_in_flow=True)


def render_flow_panel(name, run, **inputs):
    return render_panel(PanelKey(name), create_context(run, **inputs))


@pytest.fixture(scope="module")
def run():
    return train(Config.preset("deep", epochs=2), DIGITS)


@pytest.fixture(scope="module")
def vae():
    return train(Config.preset("variational", epochs=2), DIGITS)


def test_activations_are_those_of_the_selected_example(run):
    context, weights = create_context(run, item=17), run.network.weights
    encoded, decoded = encode_selection(context), decode_selection(context)
    x = DIGITS.probe[17:18]
    first = F.linear(x - DIGITS.mean, weights["encoder.0.weight"], weights["encoder.0.bias"]).relu()
    last = (run.encode(x) @ weights["decoder.2.weight"] + weights["decoder.2.bias"]).relu()
    assert [h.shape[1] for h in (*encoded.activations, *decoded.activations)] == [
        128,
        64,
        2,
        64,
        128,
    ]
    torch.testing.assert_close(encoded.activations[0], first)
    torch.testing.assert_close(decoded.activations[0], last)
    torch.testing.assert_close(decoded.output, run.decode(run.encode(x)))


def test_the_pointer_runs_only_the_decoder(run):
    context = create_context(run, item=17, pointer={"x": 3, "y": -2})
    decoded = decode_selection(context)
    assert encode_selection(context).x.equal(DIGITS.probe[17:18]) and decoded.target is None
    torch.testing.assert_close(decoded.output, run.decode(torch.tensor([[3.0, -2.0]])))


def test_a_noisy_run_encodes_the_corrupted_copy_and_is_scored_on_the_clean_one():
    run = Run(Config.preset("denoising"), DIGITS)
    context = create_context(run)
    encoded = encode_selection(context)
    assert (encoded.corrupted - encoded.x).std().item() == pytest.approx(0.5, abs=0.05)
    torch.testing.assert_close(encoded.code, run.network.encode(encoded.corrupted))
    assert decode_selection(context).target.equal(encoded.x)


def test_samples_follow_the_posterior_and_its_ellipse(vae):
    mean, log_variance = vae.posterior(DIGITS.probe[5:6])
    deviation = (log_variance[0] / 2).exp()
    contexts = (create_context(vae, item=5, sample_index=index) for index in range(300))
    standardised = (torch.cat([encode_selection(c).code for c in contexts]) - mean) / deviation
    assert standardised.mean(0).abs().max() < 0.2 and (standardised.std(0) - 1).abs().max() < 0.2
    [ellipse] = render_flow_panel("map-marks", vae, item=5).regions
    corners = torch.tensor([[ellipse.left, ellipse.bottom], [ellipse.right, ellipse.top]])
    torch.testing.assert_close(corners, torch.cat([mean - 2 * deviation, mean + 2 * deviation]))


def test_the_headline_compares_with_an_independent_pca(run):
    centred = DIGITS.probe - DIGITS.train.mean(0)
    total = centred.square().sum()
    components = torch.linalg.svd(DIGITS.train - DIGITS.train.mean(0), full_matrices=False).Vh[:2]
    pca_share = (centred @ components.T).square().sum() / total
    share = 1 - (run.decode(run.encode(DIGITS.probe)) - DIGITS.probe).square().sum() / total
    expected = f"Keeps {share:.0%} of the variation; PCA keeps {pca_share:.0%}."
    assert expected in render_flow_panel("headline", run).html


def test_pretraining_labels_each_layer():
    run = Run(Config.preset("stacked", hidden=(32, 16), latent=8, epochs=3), DIGITS)
    run.advance(steps=run.plan.stages[1].start + 1)
    html = render_flow_panel("encoder", run).html
    positions = [html.index(f">{state}<") for state in ("frozen", "training", "waiting")]
    assert positions == sorted(positions)


def test_a_unit_shows_the_examples_that_excite_it_most():
    data = load_data("swiss-roll")
    run = train(Config.preset("deep", hidden=8, epochs=1), data)
    html = render_flow_panel("unit", run, unit={"part": "encoder", "layer": 1, "index": 1}).html
    top_example = data.probe[run.encode(data.probe)[:, 1].argmax()]
    assert "Unit 2 of the code" in html
    assert f"{data.schema.original_units(top_example)[0]:.3g}" in html
    assert not render_flow_panel("unit", run, unit={"part": "decoder", "layer": 5, "index": 0}).html
