import re
from base64 import b64decode
from dataclasses import replace

import numpy as np
import pytest
import torch

from aecore import Config, Run, load_data
from aecore.models.network import Network
from aecore.sweep import Sweep
from aecore.training.snapshot import create_pca_snapshot
from aeui.panels.base import render_panel
from aeui.panels.layout import list_panel_keys
from aeui.panels.pages import build_sweep_layout
from aeui.panels.sweep.frames import draw_matched_codes, get_frame
from tests.support.panels import assert_valid_output, make_table_dataset
from tests.support.sweeps import create_sweep_context

SWEEP = Sweep(base=Config.preset("deep"), vary={"epochs": ("1", "2")})


def decode_points(frame, view_name):
    (text,) = re.findall(f'data-view="{view_name}" data-points="([^"]+)"', frame.markup)
    return np.frombuffer(b64decode(text), "<u2").reshape(-1, 2) / 2**16


def test_networks_that_differ_by_a_reflection_have_equal_frames():
    first = create_pca_snapshot(load_data("swiss-roll"), 2)
    weights = first.network.weights
    weights = weights | {"encoder.0.weight": weights["encoder.0.weight"].flip(0)}
    second = replace(first, network=Network(first.config, first.data.schema, weights))
    assert not torch.allclose(first.codes, second.codes, atol=0.5)
    view = create_sweep_context(SWEEP, {"test_error": [1, 1]}, [first, second]).subject
    frames = [get_frame(view, SWEEP.cells(), index) for index in range(2)]
    for view_name, tolerance in {"latent": 1e-3, "reconstructions": 1e-3, "samples": 0.05}.items():
        expected, actual = (decode_points(frame, view_name) for frame in frames)
        assert expected.std(0).min() > 0.1
        assert actual == pytest.approx(expected, abs=tolerance)


def test_matched_draws_follow_the_standard_normal_prior():
    snapshot = Run(Config.preset("variational", latent=5), load_data("swiss-roll")).snapshot
    draws = draw_matched_codes(snapshot, 20_000, None).numpy()
    assert draws.mean(0) == pytest.approx(0, abs=0.05)
    assert np.cov(draws.T) == pytest.approx(np.eye(5), abs=0.05)


@pytest.mark.parametrize(
    ("preset", "settings", "data_name"),
    [
        ("deep", {"latent": 1}, "table"),
        ("denoising", {}, "table"),
        ("conditional", {}, "table"),
        ("latent-flow", {}, "table"),
        ("vq", {}, "spiral"),
        ("stacked", {}, "spiral"),
        ("spatial", {"epochs": 1, "hidden": "2"}, "patches"),
    ],
)
def test_every_panel_renders_before_and_after_training(preset, settings, data_name):
    data = make_table_dataset() if data_name == "table" else load_data(data_name)
    run = Run(Config.preset(preset, batch_size=2048, **{"epochs": 4} | settings), data)
    initial = run.snapshot
    run.advance(steps=run.plan.steps)
    context = create_sweep_context(SWEEP, {"test_error": [1]}, [run.snapshot, initial])
    for key in list_panel_keys(build_sweep_layout(context)):
        output = render_panel(key, context)
        assert_valid_output(output)
        if key.name == "sweep-frame":
            view_names = re.findall(r'data-view="(\w+)"', output.html)
            assert view_names == ["latent", "reconstructions", "samples"]
