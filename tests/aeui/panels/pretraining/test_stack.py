import pytest
import torch

from aecore import Config, Run
from aeui.panels.layout import list_panel_keys
from aeui.panels.pages import build_pretraining_layout
from aeui.panels.pretraining.stack import StackView, compute_features
from tests.support.panels import DATASETS, assert_valid_output, render_snapshots


@pytest.mark.parametrize("is_classifier", [False, True])
@pytest.mark.parametrize("data", DATASETS, ids=lambda data: data.schema.name)
def test_every_stage_has_two_figures_before_during_and_after_training(data, is_classifier):
    layers = "convolutional" if data.schema.name == "colour" else "dense"
    is_classifier &= bool(data.schema.classes)
    settings = {"hidden": (6,), "latent": 3, "epochs": 12, "classifier": is_classifier}
    run = Run(Config.preset("stacked", layers=layers, **settings), data)
    for step in (0, run.plan.steps // 2, run.plan.steps):
        run.advance(steps=step - run.step)
        output = render_snapshots("ladder", run.snapshot, subject=StackView())
        assert_valid_output(output)
        assert output.html.count("<figure") == 2 * len(run.plan.stages)
        assert "<b>x" not in output.html
        assert "<figure" not in render_snapshots("ladder", run.snapshot).html


def test_features_of_a_linear_stack_are_the_products_of_its_weights():
    config = Config.preset("linear", hidden=(6,), latent=3, pretrain=True)
    snapshot = Run(config, DATASETS[0]).snapshot
    first, second = (snapshot.network.weights[f"encoder.{index}.weight"] for index in range(2))
    stages = snapshot.plan.stages
    torch.testing.assert_close(compute_features(snapshot, stages[0], 4), first[:4])
    torch.testing.assert_close(compute_features(snapshot, stages[1], 4), second @ first)


def test_page_omits_panels_until_they_have_content():
    run = Run(Config.preset("stacked", hidden=(6,), latent=3, epochs=12), DATASETS[0])
    initial_keys = set(list_panel_keys(build_pretraining_layout(run.snapshot)))
    run.advance(steps=run.plan.steps)
    final_keys = set(list_panel_keys(build_pretraining_layout(run.snapshot)))
    assert set(map(str, final_keys - initial_keys)) == {"confusion", "gradients"}
