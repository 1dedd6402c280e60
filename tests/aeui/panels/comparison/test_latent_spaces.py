import re
from base64 import b64decode

import numpy as np
from bs4 import BeautifulSoup
from sklearn.neighbors import NearestNeighbors

from aecore import Config, Run
from aeui.panels.inputs import Inputs
from tests.support.panels import decode_array, make_dataset_subset, read_images, render_snapshots

DATA = make_dataset_subset("shapes")
SNAPSHOTS = [Run(Config.preset("linear", latent=2, seed=seed), DATA).snapshot for seed in (0, 1)]


def render_pair(name, run_index=0, **inputs):
    return render_snapshots(name, *SNAPSHOTS, run_index=run_index, inputs=inputs)


def read_points(run_index):
    traces = render_pair("aligned", run_index).figure["data"]
    points = np.concatenate([np.stack([decode_array(t[a]) for a in "xy"], 1) for t in traces])
    return points[np.concatenate([trace["customdata"] for trace in traces]).argsort()]


def test_colour_is_the_share_of_changed_neighbours():
    [trace] = render_pair("aligned", 1, colour_by="change").figure["data"]
    first, second = (
        NearestNeighbors(n_neighbors=10).fit(snapshot.codes).kneighbors()[1]
        for snapshot in SNAPSHOTS
    )
    expected = [len(set(a) - set(b)) / 10 for a, b in zip(first, second, strict=True)]
    assert np.abs(decode_array(trace["marker"]["color"]) - expected).mean() < 0.005


def test_selection_is_highlighted_and_rebuilt_under_every_plot():
    selection = Inputs(selection="3,17,40").selection
    inputs = []
    for index in (0, 1):
        traces = render_pair("aligned", index).figure["data"]
        rows = np.concatenate([trace["customdata"] for trace in traces])
        content = b64decode(render_pair("selected", index, selection=selection).highlight)
        bits = np.unpackbits(np.frombuffer(content, np.uint8))[: len(rows)]
        assert sorted(rows[bits == 1]) == [3, 17, 40]
        assert not render_pair("selected", index).highlight
        inputs.append(read_images(render_pair("rebuilt-by", index, selection=selection).html))
    assert np.array_equal(inputs[0][0], inputs[1][0])
    assert not np.array_equal(inputs[0][1], inputs[1][1])


def test_trail_runs_from_the_first_plot_to_the_second():
    output = render_pair("morph", morph_fraction=1, selection=(5,))
    trail = BeautifulSoup(output.html, "html.parser").path["d"]
    actual = np.array(re.findall(r"-?\d+", trail), float).reshape(2, 2) * [1, -1] / 485
    np.testing.assert_allclose(actual, [read_points(0)[5], read_points(1)[5]], atol=0.01)
    assert "<animate" not in output.html
    assert "<animate" in render_pair("morph", morph_fraction=-1).html
