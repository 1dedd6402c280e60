"""Explore's map and its overlays cover the training and the test examples."""

import re
from base64 import b64decode
from dataclasses import replace

import numpy as np
import pytest
import torch
from plotly.colors import sample_colorscale
from sklearn.decomposition import PCA

from aeui.panels.base import render_panel
from aeui.panels.explore.group import select_group, unpack_group
from aeui.panels.inputs import Lasso, PlotPosition
from aeui.panels.latent import colours, drawn_points, tsne
from aeui.panels.latent.colours import list_colour_options
from aeui.panels.latent.embedding import get_embedding, resolve_position
from aeui.panels.latent.scatter import create_point_traces
from aeui.panels.layout import list_panel_keys
from aeui.panels.pages import build_map_view
from tests.support.explore import (
    create_explore_context,
    encode_all,
    make_named_table,
    render_named_panel,
    set_inputs,
)
from tests.support.panels import DATASETS, assert_valid_output, decode_array

DATA, FRAME = make_named_table(3000)
AXES = {"x_axis": "z2", "y_axis": "z4"}


def get_points(context):
    traces = render_named_panel("latent", context).figure["data"]
    return np.stack([np.concatenate([decode_array(t[axis]) for t in traces]) for axis in "xy"], 1)


def create_right_lasso(x, **fields):
    return Lasso(vertices=[(x, -99), (99, -99), (99, 99), (x, 99)], **fields)


def test_every_example_is_drawn_at_the_chosen_dimensions():
    context = create_explore_context(DATA, **AXES)
    expected = encode_all(context)[:, [1, 3]].numpy()
    np.testing.assert_allclose(np.sort(get_points(context), 0), np.sort(expected, 0), atol=1e-5)
    assert "All 3,000 examples" in render_named_panel("latent", context).note


def test_principal_components_equal_those_of_scikit_learn():
    context = create_explore_context(DATA, x_axis="pc3")
    expected = PCA().fit_transform(encode_all(context).numpy())[:, [2, 0]]
    np.testing.assert_allclose(get_embedding(context).points, expected, atol=1e-3)


@pytest.mark.parametrize("y_axis", ["z4", "pc1"])
def test_a_position_decodes_to_a_code_that_lies_there(y_axis):
    context = create_explore_context(DATA, x_axis="z2", y_axis=y_axis)
    embedding = get_embedding(context)
    code = resolve_position(
        context, PlotPosition(x=0.3, y=-0.2, **embedding.coordinate_system)
    ).code
    assert code[0, 1] == pytest.approx(0.3, abs=1e-5)
    torch.testing.assert_close(embedding.project_code(code), torch.tensor([0.3, -0.2]))


@pytest.mark.parametrize("status", ["finished", "training"])
def test_a_subsampled_map_says_so_and_its_tools_cover_all(monkeypatch, status):
    monkeypatch.setattr(drawn_points, "MAX_POINT_COUNT", count := 500)
    context = create_explore_context(DATA, status=status, **AXES)
    codes, points = encode_all(context), get_points(context)
    assert (
        len(points) == count and f"{count} of 3,000" in render_named_panel("latent", context).note
    )
    threshold = codes[:, 1].mean().item()
    group = select_group(context, create_right_lasso(threshold))
    assert unpack_group(DATA, group).equal(codes[:, 1] > threshold)
    bits = b64decode(
        render_named_panel("map-highlight", set_inputs(context, group=group)).highlight
    )
    assert (
        np.unpackbits(np.frombuffer(bits, np.uint8))[:count] == (points[:, 0] > threshold)
    ).all()

    undrawn = set(range(3000)) - set(
        drawn_points.get_drawn_points(context).example_indices.tolist()
    )
    index, coordinate_system = min(undrawn), get_embedding(context).coordinate_system
    x, y = codes[index, [1, 3]].tolist()
    context = set_inputs(context, pointer=PlotPosition(x=x, y=y, **coordinate_system))
    name = f"{FRAME['id'][index]}: {FRAME['outcome'][index]}"
    assert render_named_panel("map-labels", context).labels[0][3] == name
    assert re.findall(r'title="(C-.*?)"', render_named_panel("neighbours", context).html)[0] == name


def test_subsampling_keeps_isolated_points():
    points = torch.randn(20_000, 2, generator=torch.Generator().manual_seed(0))
    points[[5, 777]] = torch.tensor([[30.0, 0], [-9, 40]])
    rows = drawn_points.subsample_points(points, 400).tolist()
    assert len(set(rows)) == 400 and {5, 777} <= set(rows)


def test_the_lasso_skips_categories_that_the_legend_hides():
    context = create_explore_context(DATA)
    group = select_group(context, create_right_lasso(-99, hidden_categories=[0]))
    assert unpack_group(DATA, group).tolist() == list(FRAME["outcome"] == "stayed")


def test_every_column_colours_the_map():
    context = create_explore_context(DATA, **AXES)
    keys = {name: key for key, name in list_colour_options(context).items()}
    assert keys.keys() == {*FRAME.columns[1:], "split", "reconstruction error"}
    for name in ("spend", "joined"):
        *missing, trace = render_named_panel(
            "latent", set_inputs(context, colour_by=keys[name])
        ).figure["data"]
        expected = FRAME[name].dropna().to_numpy(np.float32)
        assert (decode_array(trace["marker"]["color"]) == expected).all()
        assert {trace["name"] for trace in missing} == ({"missing"} if name == "joined" else set())
    traces = render_named_panel("latent", set_inputs(context, colour_by=keys["plan"])).figure[
        "data"
    ]
    x = np.concatenate([decode_array(trace["x"]) for trace in traces if trace["name"] == "pro"])
    expected = encode_all(context)[:, 1].numpy()[FRAME["plan"] == "pro"]
    np.testing.assert_allclose(np.sort(x), np.sort(expected), atol=1e-5)


def test_quantised_colours_are_within_half_a_level_of_the_scale(monkeypatch):
    monkeypatch.setattr(colours, "MAX_EXACT_COLOUR_COUNT", 500)
    values = torch.arange(3001.0)
    *levels, exact = create_point_traces(values.repeat(2, 1).T, colours.ColourVariable("v", values))
    assert sum(len(decode_array(trace["x"])) for trace in [*levels, exact]) == 3001
    assert (exact["marker"]["cmin"], exact["marker"]["cmax"]) == (30, 2970) and len(levels) == 24
    for level, trace in enumerate(levels):
        fractions = ((decode_array(trace["x"]) - 30) / 2940).clip(0, 1)
        assert abs(24 * fractions - level - 0.5).max() < 0.501
        assert [trace["marker"]["color"]] == sample_colorscale("Viridis", [(level + 0.5) / 24])


def test_interpolated_tsne_points_stay_in_their_nearest_cluster():
    fitted_codes = torch.tensor([[0.0], [1], [2], [3]])
    fitted_points = torch.tensor([[0.0, 0], [1, 0], [50, 0], [51, 0]])
    x = tsne.interpolate_points(torch.tensor([[0.5], [1.45], [1.55]]), fitted_codes, fitted_points)
    assert x[:, 0].tolist() == pytest.approx([0.5, 0.75, 50.25], abs=0.05)


@pytest.mark.parametrize("data", [*DATASETS, make_named_table(20)[0]], ids=lambda d: d.schema.name)
@pytest.mark.parametrize("latent", [1, 3, 12])
def test_all_panels_render_and_escape_text_for_any_data_and_stale_inputs(data, latent):
    context = create_explore_context(data, latent, pointer=PlotPosition(x=1, axes=("z9", "pc2")))
    stale_inputs = {"selected_example": 10**6, "dimension_page": 1, "colour_by": "attribute.1"}
    for inputs in (
        {"group": b"\xff" * 99, "layer": 1, "x_axis": "pc8", "search": "<b>x"} | stale_inputs,
        {"group": b"\x81", "y_axis": "z12", "selected_example": 9, "thumbnails": True},
    ):
        changed = replace(set_inputs(context, **inputs), webgl="layer" not in inputs)
        for key in list_panel_keys(build_map_view(context.snapshot)):
            output = render_panel(key, changed)
            if not key.name.startswith("map-"):
                assert_valid_output(output)
            assert not re.search("<b>(x|red)|<img src=x", f"{output.html}{output.figure}")
