"""The panels of a latent flow, before and during its stage."""

import re
from functools import cache

import numpy as np
import pytest
import torch
from bs4 import BeautifulSoup

from aecore import Config, Run, train
from aeui.panels.base import PANELS, PanelContext, PanelKey, RunView, render_panel
from aeui.panels.inputs import Inputs
from tests.support.panels import DATASETS, assert_valid_output, render_snapshots

NAMES = ("flow-paths", "flow-samples")
SHAPES, TABLE, UNLABELLED = DATASETS[0], DATASETS[4], DATASETS[6]


@cache
def train_small(data=SHAPES, **settings):
    settings = {"hidden": (8,), "latent": 2, "epochs": 4} | settings
    return train(Config.preset("latent-flow", **settings), data)


def parse_paths(snapshot, flow_time):
    output = render_snapshots("flow-paths", snapshot, inputs=Inputs(flow_time=flow_time))
    return BeautifulSoup(output.html, "html.parser")


def read_points(text):
    return np.array(re.findall(r"-?\d+", text.replace("h0", "")), float).reshape(-1, 2)


def test_a_constant_velocity_moves_every_dot_linearly_in_time():
    snapshot = train(Config.preset("latent-flow", hidden=(8,), latent=2, epochs=4), SHAPES).snapshot
    weights = snapshot.network.weights
    last_layer = max(name for name in weights if re.fullmatch(r"flow\.\d\.weight", name))
    weights[last_layer].zero_()
    weights[last_layer.replace("weight", "bias")].copy_(torch.tensor([1.0, 0]))
    start, middle, end = (
        read_points(parse_paths(snapshot, time).select_one(".samples")["d"]) for time in (0, 0.3, 1)
    )
    # The noise has a standard deviation of 1, and the shift is 1 along the first axis.
    assert (end - start)[:, 0] == pytest.approx(start[:, 0].std(), rel=0.2)
    assert np.abs(end - start)[:, 1].max() <= 1
    assert middle == pytest.approx(start + 0.3 * (end - start), abs=1.5)


def test_the_animation_passes_through_the_sliders_positions():
    snapshot = train_small().snapshot
    keyframes = parse_paths(snapshot, -1).select_one(".samples animate")["values"].split(";")
    for time, keyframe in [(0, keyframes[0]), (0.5, keyframes[9]), (1, keyframes[-1])]:
        page = parse_paths(snapshot, time)
        assert page.select_one(".samples")["d"] == keyframe and not page.select("animate")
    noise, decoded = parse_paths(snapshot, 0).select(".decoded-paths image")[:2]
    assert noise["href"] == decoded["href"]


def test_nothing_is_animated_or_measured_during_training():
    context = PanelContext((RunView(train_small().snapshot, status="training"),))
    paths, samples = (render_panel(PanelKey(name), context) for name in NAMES)
    assert "<animate" not in paths.html and "once training rests" in samples.note
    assert samples.html.count("…") == 6 and samples.html.count("<img") == 2


def test_before_the_flow_stage_only_the_gaussian_is_sampled():
    run = train_small()
    snapshot = run.at(run.plan.stages[-1].start)
    paths, samples = (render_snapshots(name, snapshot) for name in NAMES)
    assert all(f"until epoch {snapshot.epoch:g}." in each.note for each in (paths, samples))
    assert samples.html.count("<img") == 1 and "not trained yet" in samples.html
    assert 'class="samples"' in paths.html and "<animate" not in paths.html


def test_class_agreement_is_shown_only_with_labels():
    for data in (TABLE, UNLABELLED):
        html = render_snapshots("flow-samples", train_small(data).snapshot).html
        assert "in a hole" in html and ("class agreement" in html) == (data is TABLE)


@pytest.mark.parametrize(
    ("data", "settings"),
    [
        *((data, {}) for data in DATASETS),
        (TABLE, {"conditional": True, "bottleneck": "gaussian", "latent": 1}),
        (SHAPES, {"conditional": True, "bottleneck": "vq", "latent": 4}),
        (SHAPES, {"layers": "spatial", "hidden": (2,), "latent": 1}),
        (TABLE, {"pretrain": True, "latent": 3, "epochs": 12}),
    ],
)
def test_the_panels_render_any_model_at_any_stage(data, settings):
    run = train_small(data, **settings)
    for name in NAMES:
        assert not PANELS[name].applies(Run(Config(), data).snapshot)
        for step in (0, *(stage.stop for stage in run.plan.stages)):
            assert_valid_output(output := render_snapshots(name, run.at(step)))
            assert "<b>x" not in output.html and "not measured" not in output.html
