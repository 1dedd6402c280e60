from aecore import Config, Run, load_data
from tests.support.panels import make_table_dataset, render_snapshots


def test_labels_of_close_stages_use_separate_rows_above_the_curves():
    run = Run(Config.preset("stacked", hidden=(6,), latent=3), make_table_dataset())
    layout = render_snapshots("loss", run.snapshot).figure["layout"]
    shifts = {annotation["text"]: annotation["yshift"] for annotation in layout["annotations"]}
    assert shifts["Layer 1"] == shifts["Layer 2"] == 0 and shifts["Softmax"] != shifts["Fine-tune"]
    assert layout["yaxis"]["domain"][1] < 1


def test_a_dragged_slider_leaves_one_marker_with_its_final_value():
    changes = [(step, "beta", step / 10) for step in range(10, 31)]
    run = Run(Config.preset("variational", hidden="8", epochs=10), load_data("spiral"), changes)
    run.advance(steps=40)
    layout = render_snapshots("loss", run.snapshot).figure["layout"]
    assert [annotation["text"] for annotation in layout["annotations"]] == ["β 3"]
    assert [shape["x0"] for shape in layout["shapes"]] == [30 / run.plan.steps_per_epoch]
