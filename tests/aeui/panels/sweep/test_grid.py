import re

import pytest

from aecore import Config, load_data, train
from aecore.sweep.grid import Sweep
from aecore.sweep.results import Result
from aeui.panels.base import PanelContext, PanelKey, SweepView, render_panel
from aeui.panels.inputs import Inputs
from aeui.panels.layout import list_panel_keys
from aeui.panels.pages import build_sweep_layout
from aeui.service.sweeps import SweepRecord
from tests.support.panels import assert_valid_output
from tests.support.sweeps import create_results, create_sweep_context


@pytest.mark.parametrize(
    ("is_classifier", "kind", "expected_image_count"),
    [(False, "reconstructions", 1), (True, "reconstructions", 0), (True, "latent", 1)],
)
def test_a_finished_cell_is_rendered_once_and_never_from_an_untrained_decoder(
    is_classifier, kind, expected_image_count
):
    config = Config.preset("deep", hidden="8", epochs=1, classifier=is_classifier)
    sweep = Sweep(base=config, vary={"latent": ("2", "3"), "activation": ("relu", "tanh")})
    snapshot, key = train(config, load_data("spiral")).snapshot, sweep.cells()[0].key
    results = {key: Result(key=key, status="done", metrics={"test_error": 0.125})}
    record = SweepRecord(
        sweep=sweep, preset="deep", data="spiral", runs={key: "a"}, results=results
    )
    requested_ids = []

    def get_snapshot(run_id):
        requested_ids.append(run_id)
        return snapshot

    context = PanelContext(
        inputs=Inputs(thumbnail_kind=kind), subject=SweepView(record, get_snapshot)
    )
    for _ in range(2):
        requested_ids.clear()
        for panel_key in list_panel_keys(build_sweep_layout(context)):
            assert_valid_output(render_panel(panel_key, context))
    html = render_panel(PanelKey("sweep-grid"), context).html
    assert html.count("<button") == 4 and html.count("disabled") == 3 and "0.125" in html
    assert html.count("<img") == expected_image_count
    assert not requested_ids


def test_finished_cell_names_the_diverged_seed_of_its_combination():
    sweep = Sweep(base=Config.preset("deep"), vary={"latent": ("2", "3")}, seeds=2)
    results = {result.key: result for result in create_results(sweep, [-3.16e-10, 0, 7, 9])}
    key = sweep.cells()[1].key
    results[key] = Result(key=key, status="diverged")
    record = SweepRecord(sweep=sweep, preset="deep", data="spiral", results=results)
    context = PanelContext(subject=SweepView(record, lambda run_id: None))
    html = render_panel(PanelKey("sweep-grid"), context).html
    assert "<small>0 (1 of 2 seeds diverged)</small>" in html and "<small>7</small>" in html


def test_progress_counts_only_completed_runs_as_finished():
    sweep = Sweep(base=Config.preset("deep"), vary={"latent": ("0", "-1", "2", "3", "4", "5")})
    statuses = zip(sweep.cells(), ("invalid", "invalid", "done", "diverged"), strict=False)
    results = {cell.key: Result(key=cell.key, status=status) for cell, status in statuses}
    record = SweepRecord(sweep=sweep, preset="deep", data="spiral", results=results)
    context = PanelContext(subject=SweepView(record, lambda run_id: None))
    html = render_panel(PanelKey("sweep-progress"), context).html
    assert "1 of 4 runs finished, 1 diverged; 2 invalid cells skipped" in html
    assert 'max="4" value="2"' in html and "Cancel" in html


@pytest.mark.parametrize(
    ("metric", "expected_tints"), [("test_error", [1, 0.75, 0]), ("knn_accuracy", [0, 1, 0.5])]
)
def test_cells_are_tinted_by_the_measure_or_marked_with_their_state(metric, expected_tints):
    sweep = Sweep(base=Config.preset("variational"), vary={"beta": tuple("123456")})
    metrics = {"test_error": [1, 2, 5, 9], "knn_accuracy": [0.2, 0.8, 0.5, 0.1]}
    metrics |= {"kl": [3, 2, 1, 0], "active_units": [2, 2, 1, 0]}
    context, key = create_sweep_context(sweep, metrics, metric=metric), sweep.cells()[4].key
    context.subject.record.results[key] = Result(key=key, status="diverged")
    context.subject.record.cancelled = True
    html = render_panel(PanelKey("sweep-grid"), context).html
    assert [float(tint) for tint in re.findall(r"--tint:([\d.]+)", html)] == expected_tints
    assert re.findall(r"<small>(\D+)</small>", html) == ["collapsed", "diverged", "unfinished"]
