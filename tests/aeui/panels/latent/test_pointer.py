from threading import Event

import pytest
import torch

from aecore import Config, Run
from aeui.panels.base import PanelContext, PanelKey, RunView, render_panel
from aeui.panels.inputs import Inputs, PlotPosition
from aeui.panels.latent import embedding, tsne
from tests.support.explore import set_inputs
from tests.support.panels import make_dataset_subset

DATA = make_dataset_subset("shapes")
STROKES = (((0.2, 0.2), (0.8, 0.7)),)


def create_context(code_size, **inputs):
    run = Run(Config.preset("deep", hidden=(16,), latent=code_size), DATA)
    run.advance(steps=3)
    return PanelContext((RunView(run.snapshot),), Inputs(**inputs))


def get_final_embedding(context):
    embedding.get_embedding(context)
    tsne._tsne_executor.submit(int).result()  # runs after the t-SNE that was submitted
    return embedding.get_embedding(context)


def get_marks(panel_name, context, kind):
    marks = render_panel(PanelKey(panel_name), context).marks
    return torch.tensor([(x, y) for x, y, mark_kind in marks if mark_kind == kind])


def test_panels_with_marks_are_pending_until_tsne_arrives():
    position = PlotPosition(x=0.1, y=0.1)
    context = create_context(
        5, embedding_method="t-sne", pointer=position, pin=position, strokes=STROKES
    )
    keys, release = [PanelKey(name) for name in ("decoded", "neighbours", "drawing")], Event()
    tsne._tsne_executor.submit(release.wait)
    try:
        assert all(render_panel(key, context).pending for key in keys)
    finally:
        release.set()
    points = get_final_embedding(context).points
    assert not any(render_panel(key, context).pending for key in keys)
    assert (points == get_marks("drawing", context, "drawing-code")).all(1).any()


@pytest.mark.parametrize(
    "inputs", [{"embedding_method": "t-sne"}, {"layer": 1}], ids=["method", "layer"]
)
def test_pin_keeps_its_code_and_moves_when_the_embedding_changes(inputs):
    context = create_context(5)
    x, y = context.snapshot.plane.points[7].tolist()
    position = PlotPosition(x=x, y=y)
    context = set_inputs(context, pointer=position, pin=position)
    changed_context, key = set_inputs(context, **inputs), PanelKey("neighbours")
    points = get_final_embedding(changed_context).points
    assert render_panel(key, changed_context).html == render_panel(key, context).html
    code = context.snapshot.plane.unproject_points(torch.tensor([[x, y]]))
    nearest_index = (context.snapshot.codes - code).norm(dim=1).argmin()
    assert get_marks("neighbours", changed_context, "pin")[0].equal(points[nearest_index])


def test_pin_set_on_tsne_stays_there_and_follows_its_example_elsewhere():
    pin = PlotPosition(x=2, y=-3, tsne_step=3, item=7)
    context = create_context(5, embedding_method="t-sne", pin=pin)
    get_final_embedding(context)
    assert get_marks("neighbours", context, "pin").tolist() == [[2, -3]]
    pin_marks = get_marks("neighbours", set_inputs(context, embedding_method="pca"), "pin")
    assert pin_marks[0].equal(context.snapshot.plane.points[7])


def test_neighbours_of_a_one_dimensional_code_ignore_the_class_axis():
    context = create_context(1)
    codes = context.snapshot.codes[:, 0]
    x = codes.median().item()
    expected_codes = codes[(codes - x).abs().argsort()[:7]].sort().values
    for y in (0, 2):
        marks = get_marks(
            "neighbours", set_inputs(context, pointer=PlotPosition(x=x, y=y)), "neighbour"
        )
        assert marks[:, 0].sort().values.equal(expected_codes)
