import numpy as np
import plotly.graph_objects as go
import pytest

from aecore.sweep import Sweep, summarise
from aecore.sweep.results import Result
from aeui.panels.sweep.figure import create_sweep_figure
from tests.support.sweeps import SMALL_CONFIG, create_results


def plot_test_error(sweep, results):
    return go.Figure(create_sweep_figure(sweep, results, "test_error"))


def list_annotations(figure):
    return [(a.x, a.y, a.text.replace("<br>", " ")) for a in figure.layout.annotations]


def test_curve_shows_mean_and_standard_deviation_over_finished_seeds():
    sweep = Sweep(base=SMALL_CONFIG, vary={"latent": ("1", "2", "3")}, seeds=3)
    results = create_results(sweep, [1, 2, 6, 5])
    figure = plot_test_error(sweep, results)
    assert figure.data[0].y == (3, None, None)
    assert list_annotations(figure) == [(1, 1, "2 of 3 seeds missing (rest: 5)")]
    assert figure.data[0].error_y.array[0] == summarise(sweep, results, "test_error")[0].spread
    assert figure.layout.xaxis.title.text == "Code size"
    assert figure.layout.yaxis.title.text == "Test error"


def test_heat_map_is_annotated_and_values_are_escaped():
    vary = {"latent": ("1", "<b>x</b>"), "tied": ("false", "true")}
    sweep = Sweep(base=SMALL_CONFIG, vary=vary, seeds=2)
    (trace,) = plot_test_error(sweep, create_results(sweep, [1, 3, 4, 4])).data
    assert trace.z == ([2, 4], [None, None])
    assert trace.text == (["2 ± 1.4", "4 ± 0"], ["", ""])
    assert (trace.x, trace.y) == (("false", "true"), ("1", "&lt;b&gt;x&lt;/b&gt;"))


@pytest.mark.parametrize("order", [("latent", "tied"), ("tied", "latent")])
def test_heat_map_shows_the_pca_error_for_each_code_size(order):
    values = {"latent": ("1", "2"), "tied": ("false", "true")}
    sweep = Sweep(base=SMALL_CONFIG, vary={name: values[name] for name in order})
    results = [
        Result(
            key=cell.key,
            status="done",
            metrics={"test_error": 1, "pca_error": 6 / cell.config.latent},
        )
        for cell in sweep.cells()[1:]
    ]
    (trace,) = plot_test_error(sweep, results).data
    names, z = (trace.x, np.array(trace.z).T) if order[0] == "latent" else (trace.y, trace.z)
    assert (names[-1], list(z[-1])) == ("PCA", [6, 3])


def test_heat_map_rows_combine_all_settings_but_the_last():
    vary = {"latent": ("1", "2"), "tied": ("false", "true"), "epochs": ("1", "2", "3")}
    sweep = Sweep(base=SMALL_CONFIG, vary=vary)
    (trace,) = plot_test_error(sweep, create_results(sweep, range(12))).data
    assert trace.y == ("1, false", "1, true", "2, false", "2, true")
    assert np.array_equal(trace.z, np.arange(12).reshape(4, 3))


def test_combination_with_a_diverged_seed_gets_a_label_and_no_colour():
    sweep = Sweep(base=SMALL_CONFIG, vary={"latent": ("1", "2"), "epochs": ("1", "2")}, seeds=2)
    results = create_results(sweep, [5, 5, 6, 6, 1, 0, 0, 0])
    results[5:] = [Result(key=result.key, status="diverged") for result in results[5:]]
    figure = plot_test_error(sweep, results)
    assert figure.data[0].z == ([5, 6], [None, None])
    assert list_annotations(figure) == [
        (0, 1, "1 of 2 seeds diverged (rest: 1)"),
        (1, 1, "2 of 2 seeds diverged"),
    ]


def test_rounding_error_is_plotted_as_zero():
    sweep = Sweep(base=SMALL_CONFIG, vary={"latent": ("1", "2")}, seeds=2)
    (trace,) = plot_test_error(sweep, create_results(sweep, [-3.16e-10, 0, 2e-5, 2e-5])).data
    assert (trace.y, trace.text) == ((0, 2e-5), ("0 ± 0", "2e-05 ± 0"))
