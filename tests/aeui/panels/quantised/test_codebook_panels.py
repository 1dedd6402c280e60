"""The panels of a codebook show the model's own tokens, and decode a user's edits."""

import re
from functools import cache

import numpy as np
import pytest
import torch
from bs4 import BeautifulSoup
from scipy.cluster.vq import vq

from aecore import Config, Run, train
from aeui.panels.base import PANELS
from aeui.panels.inputs import Inputs
from aeui.panels.markup import render_example
from aeui.panels.quantised.edits import MAX_EDIT_COUNT, EditedExample
from tests.support.panels import DATASETS, assert_valid_output, render_snapshots

NAMES = ("codebook", "tokens", "codebook-use")
SHAPES, TABLE = DATASETS[0], DATASETS[4]


@cache
def train_small(data=SHAPES, **settings):
    settings = {"hidden": (8,), "latent": 8, "codebook_size": 12, "epochs": 6} | settings
    return train(Config.preset("vq", **settings), data)


def parse_panel(name, run, **inputs):
    output = render_snapshots(name, run.snapshot, inputs=Inputs(**{"item": 3} | inputs))
    return BeautifulSoup(output.html + output.controls, "html.parser")


def read_points(text):
    return np.array(re.findall(r"-?\d+", text.replace("h0", "")), float).reshape(-1, 2)


def read_tokens(page):
    return [int(button["aria-label"].split()[-1]) for button in page.select(".token-grid button")]


@pytest.mark.parametrize("token_size", [1, 2])
def test_every_dot_is_nearest_to_the_code_of_its_colour(token_size):
    page = parse_panel("codebook", train_small(token_size=token_size))
    circles = page.select(".code circle")
    sites = np.array([[circle["cx"], circle["cy"]] for circle in circles], float)
    colours = np.array([circle["fill"] for circle in circles])
    assert [cell["fill"] for cell in page.select("polygon")] == colours.tolist()
    clouds = page.select_one("svg").select("path")
    assert len(clouds) > 1
    for cloud in clouds:
        distances = np.linalg.norm(read_points(cloud["d"])[:, None] - sites, axis=2)
        own_distances = distances[:, colours == cloud["stroke"]].min(1)
        assert (own_distances < distances.min(1) + 3).all()  # coordinates are rounded


def test_projected_tokens_have_no_cells():
    page = parse_panel("codebook", train_small(token_size=4))
    assert not page.select("polygon") and len(page.select(".code")) == 12
    assert "projected" in page.select_one(".svg-map")["aria-label"]


@pytest.mark.parametrize("settings", [{}, {"conditional": True}])
def test_an_edit_replaces_one_token_of_one_example(settings):
    run = train_small(**settings)
    network, label = run.snapshot.network, SHAPES.probe_labels[3:4]
    codebook = network.weights["codebook"]
    vectors = network.encode_continuous(SHAPES.probe[3:4], label).view(2, 4).T
    tokens = vq(vectors.numpy(), codebook.numpy())[0].tolist()
    page = parse_panel("tokens", run, selected_token=2)
    assert read_tokens(page) == tokens

    tokens[2] = (tokens[2] + 5) % 12
    button = page.find("button", attrs={"aria-label": f"Code {tokens[2]}"})
    assert parse_panel("codebook", run, selected_token=2).find("polygon", value=button["value"])
    edited = parse_panel("tokens", run, token_edits=button["value"])
    output = run.snapshot.decode(codebook[tokens].T.reshape(1, 8), label)
    assert read_tokens(edited) == tokens
    expected_image = render_example(output, SHAPES.schema, "")
    assert edited.find("img", alt="The edited output")["src"] in expected_image
    other_example = parse_panel("tokens", run, item=4, token_edits=button["value"])
    assert not other_example.select("[data-is-edited]")


def test_edits_out_of_range_are_ignored():
    run = train_small()
    checksum = parse_panel("tokens", run).select_one(".code-palette button")["value"].split()[0]
    for text in ("4:0 0:12 x:1 ²:1 -", f"{'9' * 1900}:1"):
        page = parse_panel("tokens", run, token_edits=f"{checksum} {text}", selected_token=10**9)
        assert read_tokens(page) == read_tokens(parse_panel("tokens", run))


def test_any_number_of_edits_fits_the_input():
    edits = dict.fromkeys(range(100_000, 100_000 + 2 * MAX_EDIT_COUNT), 1023)
    text = EditedExample(None, torch.empty(0), [], "ffffffff", edits, 7).format_edit(5)
    assert Inputs(token_edits=text).token_edits.endswith(" 7:5")


def test_a_spatial_code_is_a_grid_for_each_token_of_a_position():
    run = train_small(layers="spatial", hidden=(4,), latent=4, epochs=1)
    _, height, width = run.snapshot.network.shapes[-1]
    page = parse_panel("tokens", run)
    assert [len(grid) for grid in page.select(".token-grid")] == [height * width] * 2
    assert f"--columns:{width};" in page.select_one(".token-grids")["style"]


def test_dead_codes_are_counted_and_marked():
    snapshot = train(Config.preset("vq", hidden=(8,), latent=6, epochs=1), TABLE).snapshot
    codebook = snapshot.network.weights["codebook"]
    codebook[:5] = 1e3
    z = snapshot.network.encode_continuous(torch.cat([TABLE.test, TABLE.train]))
    vectors = z.view(-1, 2, 3).transpose(1, 2).reshape(-1, 2)
    used_count = len(np.unique(vq(vectors.numpy(), codebook.numpy())[0]))
    text = render_snapshots("codebook-use", snapshot).html.striptags()
    assert f"{used_count} of 32 codes in use" in text and f"{32 - used_count} dead codes" in text
    assert text.startswith("15 bits per example") and used_count <= 27
    assert render_snapshots("codebook", snapshot).html.count("code dead") == 32 - used_count


@pytest.mark.parametrize("data", DATASETS, ids=lambda data: data.schema.name)
def test_the_panels_render_any_data_and_escape_its_text(data):
    run = train_small(data, codebook_size=40, noise_level=0.2, epochs=1)
    for name in NAMES:
        assert not PANELS[name].applies(Run(Config(), data).snapshot)
        for snapshot, live in [(run.at(0), True), (run.snapshot, False)]:
            assert_valid_output(output := render_snapshots(name, snapshot, live=live))
            assert "<b>x" not in output.html + output.controls
