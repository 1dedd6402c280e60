import time
from dataclasses import replace

import pandas as pd
import pytest
import torch
from bs4 import BeautifulSoup

from aecore import Config, Run, load_data, train
from aeui.panels.base import PANELS, PanelContext, PanelKey, RunView, render_panel
from aeui.panels.dictionary import cards
from aeui.panels.inputs import Inputs
from tests.support.panels import DATASETS, assert_valid_output, render_snapshots


@pytest.fixture(scope="module")
def run():
    """Three named groups of rows, each of which is large in one column."""
    values = torch.eye(3).repeat(40, 1) * torch.linspace(1, 2, 120)[:, None]
    frame = pd.DataFrame(values.numpy(), columns=["<i>a", "b", "c"])
    frame.insert(0, "id", [f"<b>{'abc'[index % 3]}-{index}" for index in range(120)])
    config = Config.preset("dictionary", latent=8, sparsity_target=0.125, epochs=80)
    return train(config, load_data(frame, label=""))


def list_cards(snapshot, **control_values):
    inputs = Inputs(control_values=control_values)
    output = render_snapshots("feature-cards", snapshot, inputs=inputs)
    return BeautifulSoup(output.html, "html.parser").select("article")


def test_a_card_has_its_frequency_its_columns_and_its_top_examples_by_name(run):
    z = run.encode(torch.cat([run.data.train, run.data.test]))
    card = list_cards(run.snapshot)[0]
    unit = int(z.square().sum(0).argmax())
    expected_names = run.data.list_example_names(z[:, unit].topk(5).indices)
    assert int(card["data-unit-index"]) == unit
    assert [item.text for item in card.select("li")] == expected_names
    assert expected_names[0].startswith("<b>") and not card.select("li b, small i")
    percentage = float(card.p.span.text.removeprefix("fires on ").removesuffix("%"))
    assert percentage == pytest.approx(100 * (z[:, unit] > 0).double().mean(), abs=1)
    column = next(name for name in run.schema.columns if name[-1] == expected_names[0][3])
    assert f"↑ {column}" in card.small.text


@pytest.mark.parametrize("order", range(len(cards.ORDERS)))
def test_the_pages_show_each_feature_once(run, order):
    pages = [list_cards(run.snapshot, feature_order=order, feature_page=page) for page in (0, 1, 2)]
    first, second, third = ([int(card["data-unit-index"]) for card in page] for page in pages)
    assert sorted(first + second) == list(range(8)) and third == first


def test_a_slow_pass_waits_for_a_pause_and_runs_in_the_background(run, monkeypatch):
    expected = render_snapshots("feature-cards", run.snapshot)
    monkeypatch.setattr(cards, "MAX_INLINE_PRODUCT_COUNT", 0)
    snapshot = replace(run.snapshot)
    context = PanelContext((RunView(snapshot, status="training"),))
    output = render_panel(PanelKey("feature-cards"), context)
    assert "24 test examples" in output.note and not output.pending
    while (output := render_snapshots("feature-cards", snapshot)).pending:
        time.sleep(0.01)
    assert output == expected and "all 120 examples" in output.note


@pytest.mark.parametrize("data", DATASETS, ids=lambda data: data.schema.name)
def test_cards_render_for_any_data(data):
    for overrides in [{}, {"hidden": (5,)}, {"hidden": (5,), "pretrain": True}]:
        snapshot = Run(Config.preset("dictionary", latent=7, **overrides), data).snapshot
        assert_valid_output(render_snapshots("feature-cards", snapshot))
    assert not PANELS["feature-cards"].applies(Run(Config.preset("sparse"), data).snapshot)
