"""Every panel of the pages' layouts renders, for any config and data."""

import pytest
import torch
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from aecore import Config, LabError, Run, train
from aecore.config.settings import SETTINGS, get_choices
from aecore.models.weights import get_weight_shapes
from aecore.training.snapshot import create_pca_snapshot
from aeui.panels import pages
from aeui.panels.base import PANELS, PanelContext, PanelKey, RunView, render_panel
from aeui.panels.inputs import Inputs, PlotPosition, Unit
from aeui.panels.layout import list_panel_keys
from tests.support.panels import (
    DATASETS,
    SINGLE_RUN_PANELS,
    UNSAFE_NAMES,
    assert_valid_output,
    make_dataset_subset,
    make_table_dataset,
    render_snapshots,
)


def create_setting_strategy(name):
    default, setting = getattr(Config(), name), SETTINGS[name]
    if isinstance(default, tuple):
        return st.lists(st.integers(1, 6), max_size=3).map(tuple)
    if isinstance(default, bool | str):
        return st.sampled_from(get_choices(name) or [False, True])
    if isinstance(default, int):
        high = {"latent": 5, "epochs": 2}.get(name, min(setting.high, 100))
        return st.integers(setting.low, high)
    return st.floats(setting.low, setting.high)


@settings(
    max_examples=60,
    derandomize=True,
    deadline=None,
    database=None,
    phases=[Phase.generate],
    suppress_health_check=list(HealthCheck),
)
@given(
    overrides=st.fixed_dictionaries({name: create_setting_strategy(name) for name in SETTINGS}),
    data=st.sampled_from(DATASETS),
    step_fraction=st.sampled_from([0, 0.3, 1]),
    webgl=st.booleans(),
)
def test_any_valid_config_trains_saves_opens_and_renders(
    overrides, data, step_fraction, webgl, tmp_path_factory
):
    config = Config().replace_settings(hidden=(4,), epochs=1)
    for name, value in overrides.items():  # keep each override that is valid with the earlier ones
        try:
            candidate = config.replace_settings(**{name: value})
            get_weight_shapes(candidate, data.schema)
        except LabError:
            continue
        config = candidate
    run = Run(config, data)
    run.advance(steps=round(step_fraction * run.plan.steps))
    assert run.failure is None or "diverged" in run.failure
    path = tmp_path_factory.getbasetemp() / "any.aerun"
    run.save(path)
    reopened = Run.open(path, data)
    assert torch.equal(reopened.encode(data.test), run.encode(data.test))
    assert run.encode(data.test).isfinite().all()

    inputs = Inputs(
        pointer=PlotPosition(x=1, y=-1),
        pin=PlotPosition(item=3),
        thumbnails=True,
        strokes=[[(0.2, 0.3)]],
        layer=step_fraction == 1,
    )
    snapshot = reopened.snapshot
    for name in SINGLE_RUN_PANELS:
        if PANELS[name].applies(snapshot):
            assert_valid_output(render_snapshots(name, snapshot, inputs=inputs, webgl=webgl))


@pytest.mark.parametrize("data", DATASETS, ids=lambda data: data.schema.name)
def test_runs_of_any_code_size_can_be_compared_with_each_other_and_pca(data):
    snapshots = [
        train(Config.preset(preset, hidden=(6,), latent=size, epochs=2), data).snapshot
        for preset, size in [("deep", 1), ("variational", 2), ("sparse", 5)]
    ]
    inputs = Inputs(
        pointer=PlotPosition(run=1), selection=(0, 1), colour_by="change", target_run_index=2
    )
    context = PanelContext(tuple(map(RunView, [*snapshots, create_pca_snapshot(data, 1)])), inputs)
    for key in list_panel_keys(pages.build_comparison_layout(list("abcd"))):
        if key.name != "messages":
            assert_valid_output(render_panel(key, context))


def test_user_text_is_escaped_in_every_panel():
    run = train(Config.preset("stacked", hidden=(6,), latent=3, epochs=4), make_table_dataset())
    context = PanelContext(tuple(RunView(run.snapshot, name) for name in UNSAFE_NAMES[::4]))
    names = [name for name in SINGLE_RUN_PANELS if PANELS[name].applies(run.snapshot)]
    names += ["curves", "measures", "changed"]
    outputs = [render_panel(PanelKey(name), context) for name in names]
    markup = "".join(f"{output.html}{output.controls}{output.figure}" for output in outputs)
    assert "&lt;b&gt;x&lt;/b&gt;" in markup
    assert "<b>x" not in markup and "<img src=x" not in markup
    assert "$a$" not in "".join(str(output.figure) for output in outputs)


def test_a_new_tab_needs_only_its_table_entry(monkeypatch):
    monkeypatch.setitem(pages.LAB_TABS, "Mine", ("worst",))
    tabs = pages.build_lab_tabs(Run(Config(), DATASETS[0]).snapshot).tabs
    assert "Mine" in [tab.label for tab in tabs]


@pytest.mark.parametrize("preset", ["variational", "denoising", "vq", "latent-flow"])
def test_animated_panels_have_the_same_text_at_every_step(preset):
    run = Run(Config.preset(preset, hidden=(6,), latent=2), DATASETS[0])
    initial = run.snapshot
    run.advance(steps=5)
    inputs = Inputs(pointer=PlotPosition(x=1, y=-1), strokes=[[(0.2, 0.3), (0.6, 0.7)]])
    names = [name for name in SINGLE_RUN_PANELS if PANELS[name].is_animated]
    names = [name for name in names if PANELS[name].applies(initial)]
    assert {"latent", "reconstructions"} <= set(names)
    for name in (name for name in names if not PANELS[name].is_volatile):
        before, after = (render_snapshots(name, s, inputs=inputs) for s in (initial, run.snapshot))
        assert (before.note, before.alt) == (after.note, after.alt)


@pytest.mark.parametrize(
    ("preset", "overrides", "key_view"),
    [
        ("conditional", {"noise_level": 0.3}, "styles"),
        (
            "conditional",
            {"bottleneck": "vq", "latent": 4, "noise": "patches", "noise_level": 0.5},
            "styles",
        ),
        ("vq", {"latent": 2}, "codebook"),
        ("masked", {}, "inpainting"),
        ("spatial", {}, "pca-reconstructions"),
        ("spatial", {"bottleneck": "vq"}, "codebook"),
        ("spatial", {"conditional": True, "bottleneck": "gaussian", "flow": True}, "flow-paths"),
        ("latent-flow", {"pretrain": True}, "flow-paths"),
    ],
)
def test_the_lab_and_explore_render_each_combination(preset, overrides, key_view):
    data = make_dataset_subset("digits")
    run = train(Config.preset(preset, hidden=(4,), epochs=4, **overrides), data)
    inputs = Inputs(pointer=PlotPosition(x=1, y=-1), strokes=[[(0.2, 0.3)]], erasures=[[(0, 0)]])
    inputs = inputs.model_copy(update={"layer": 1, "unit": Unit(part="decoder", layer=0, index=0)})
    lab = PanelContext((RunView(run.snapshot),), inputs, is_in_flow=True)
    explore = PanelContext(lab.runs, inputs, is_in_explore=True)
    lab_layout = pages.build_lab_layout(run.snapshot)
    for context, layout in [(lab, lab_layout), (explore, pages.build_explore_layout(explore))]:
        for key in list_panel_keys(layout):
            needs_session = key.name in ("transport", "settings")
            if not needs_session and (output := render_panel(key, context)).figure:
                assert_valid_output(output)
    names = [key.name for key in list_panel_keys(lab_layout)]
    assert names[names.index("loss") + 1] == key_view and names.count(key_view) == 1
    assert ("samples" in names) == (key_view not in ("inpainting", "pca-reconstructions"))
