import plotly.graph_objects as go
import pytest

from aecore import Config
from aecore.sweep import Sweep
from aeui.panels.sweep.tradeoff import describe_tradeoff, render_sweep_plot
from tests.support.sweeps import create_sweep_context

CODE_SWEEP = Sweep(base=Config.preset("deep"), vary={"latent": ("1", "2", "4", "8")}, seeds=2)
BETA_SWEEP = Sweep(base=Config.preset("variational"), vary={"beta": ("1", "4", "64")})
CODE_METRICS = {
    "test_error": [9, 11, 5, 5.2, 4.7, 5.3, 6, 6],
    "pca_error": [12, 12, 8, 8, 6, 6, 3, 3],
}
BETA_METRICS = {
    "test_error": [3, 5, 9],
    "kl": [8, 2, 0],
    "active_units": [2, 2, 0],
    "pca_error": [4, 4, 4],
}


def get_traces(context):
    return {trace.name: trace for trace in go.Figure(render_sweep_plot(context).figure).data}


def test_code_size_sweep_shows_its_frontier_spread_and_pca():
    context = create_sweep_context(CODE_SWEEP, CODE_METRICS, control_values={"combination": 3})
    traces = get_traces(context)
    assert traces["frontier"].x == (1, 2, 4) and traces["dominated"].x == (8,)
    assert traces["frontier"].y == pytest.approx((10, 5.1, 5))
    assert traces["frontier"].error_y.array[0] == pytest.approx(2**0.5)
    assert (traces["PCA"].x, traces["PCA"].y) == ((1, 2, 4, 8), (12, 8, 6, 3))
    assert render_sweep_plot(context).marks == ((8, 6, "scrubbed"),)
    assert describe_tradeoff(context) == (
        "From Code size 1 to 4, Test error falls from 10 to 5; 2 is within seed noise of the best."
    )


def test_beta_sweep_is_plotted_against_kl_with_its_collapse_apart():
    context = create_sweep_context(BETA_SWEEP, BETA_METRICS)
    traces = get_traces(context)
    assert (traces["frontier"].x, traces["frontier"].text) == ((2, 8), ("4", "1"))
    assert traces["collapsed"].text == ("64",) and set(traces["PCA"].y) == {4}
    assert describe_tradeoff(context) == (
        "From KL weight β 1 to 4, Test error rises from 3 to 5 while KL (nats) falls from 8 to 2."
    )


def test_measure_can_be_plotted_over_the_swept_settings():
    context = create_sweep_context(CODE_SWEEP, CODE_METRICS, cost_metric="settings")
    assert get_traces(context)["autoencoder"].x == ("1", "2", "4", "8")
    assert describe_tradeoff(context) == (
        "Test error is best at Code size 4 (5); 2 is within seed noise of the best."
    )


def test_sentence_names_the_smallest_code_that_beats_the_largest_pca():
    metrics = CODE_METRICS | {"test_error": [9, 9, 4, 4, 2, 2, 1, 1]}
    sentence = describe_tradeoff(create_sweep_context(CODE_SWEEP, metrics))
    assert sentence.endswith("from 9 to 1; a code of 4 already beats PCA with 8.")
