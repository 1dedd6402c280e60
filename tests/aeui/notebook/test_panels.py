import re

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import pytest
import torch
from bs4 import BeautifulSoup

from aecore import Config, LabError, Run, load_data, train
from aeui import plot
from tests.support.customers import generate_customers
from tests.support.panels import DATASETS, UNSAFE_NAMES, make_table_dataset

IMAGES, POINTS, TABLE = DATASETS[0], DATASETS[2], make_table_dataset()


def train_small(preset, data, **settings):
    return train(Config.preset(preset, **{"hidden": (6,), "epochs": 4} | settings), data)


def list_choices(run):
    with pytest.raises(LabError, match="There is no panel") as caught:
        plot(run, "")
    return str(caught.value).partition("Choose from: ")[2].removesuffix(".").split(", ")


@pytest.mark.parametrize(
    "runs",
    [
        lambda: [train_small("variational", IMAGES)],
        lambda: [train_small("stacked", TABLE, latent=3)],
        lambda: [train_small("linear", POINTS), Run(Config(latent=1), POINTS).snapshot],
    ],
    ids=["images", "table", "two runs"],
)
def test_every_listed_panel_is_a_figure_or_self_contained_html(runs):
    runs = runs()
    choices = list_choices(runs)
    assert {"latent", "loss", "reconstructions"} <= set(choices)
    for name in choices:
        result = plot(runs, name)
        if isinstance(result, go.Figure):
            assert result.data and not re.search(r"<b>x|<img|\$a\$", str(result.to_dict())), name
        else:
            page = BeautifulSoup(
                re.sub("(?s)<style>.*</style>", "", result._repr_html_()), "html.parser"
            )
            assert page.select_one(".body > *") or page.select_one(".note").text, name
            assert all(image["src"].startswith("data:") for image in page("img")), name
            assert not page(["script", "link"]), name


def test_the_latent_figure_holds_the_codes_their_classes_and_the_decoded_backdrop():
    run = train_small("deep", IMAGES)
    figure = plot(run, "latent")
    assert figure.layout.title.text == "Latent space"
    points = np.concatenate([np.stack([trace.x, trace.y], 1) for trace in figure.data])
    x, labels = (
        torch.cat([IMAGES.train, IMAGES.test]),
        torch.cat([IMAGES.train_labels, IMAGES.test_labels]),
    )
    expected = run.encode(x)[labels.argsort(stable=True)]
    np.testing.assert_allclose(points, expected, atol=1e-5)
    assert [label.text for label in figure.layout.annotations] == list(IMAGES.schema.classes)
    [backdrop] = figure.layout.images
    z1, z2 = run.encode(IMAGES.probe).T.tolist()
    assert (backdrop.x, backdrop.y) == pytest.approx((min(z1), max(z2)))
    assert plot(run.at(0)).data[0].x.tolist() != figure.data[0].x.tolist()


def test_options_set_the_panels_controls():
    run = train_small("deep", TABLE, latent=4)
    [trace] = plot(run, "latent", colour_by="error").data
    x = torch.cat([TABLE.train, TABLE.test])
    errors = (run.decode(run.encode(x)) - x).square().sum(1)
    np.testing.assert_allclose(trace.marker.color, errors, rtol=1e-5)
    assert plot(run, "latent", embedding_method="t-sne").layout.xaxis.title.text == "t-SNE 1"


def test_each_point_has_its_rows_name_and_any_column_colours_it():
    frame = pd.DataFrame(generate_customers(60)).set_index("customer_id")
    run = train_small("deep", load_data(frame, label=""))
    figure = plot(run, "latent", colour_by="plan", x_axis="z2", y_axis="z1")
    assert sum(len(trace.x) for trace in figure.data) == 60
    for trace in figure.data:
        rows = frame.loc[list(trace.hovertext)]
        assert set(rows.plan) == {trace.name}
        np.testing.assert_allclose(np.stack([trace.y, trace.x], 1), run.encode(rows), atol=1e-5)


def test_the_anomaly_threshold_is_a_score_and_the_class_is_a_name():
    run = train_small("deep", TABLE)
    scores = run.score_anomalies(torch.cat([TABLE.train, TABLE.test])).sort().values
    threshold = scores[-8:-6].mean().item()
    html = plot(
        run, "anomaly-histogram", anomaly_threshold=threshold, anomaly_class="=1+1"
    ).to_html()
    assert "7 of 60 examples" in html and "Pink: the anomalous class" in html


def test_names_in_html_stay_text():
    html = plot(train_small("deep", TABLE), "reconstructions").to_html()
    assert all(name in BeautifulSoup(html, "html.parser").table.text for name in UNSAFE_NAMES)


@pytest.mark.parametrize(
    ("panel", "options", "message"),
    [
        ("latnet", {}, "no panel 'latnet'; the nearest is 'latent'. Choose from: .*loss"),
        ("kl-dimensions", {}, "does not apply to this run. Choose from: .*loss"),
        ("similarity", {}, "two or more runs"),
        ("sweep-grid", {}, "only on a page"),
        ("latent", {"colour_by": "mass"}, "colour_by='mass'. Choose from: .*'error'"),
        ("latent", {"x_axis": "z3"}, "x_axis='z3'. Choose from: .*'z2'"),
        ("latent", {"layer": 3}, "layer=3"),
        ("anomaly-histogram", {"anomaly_threshold": 0}, "a score above 0"),
        ("loss", {"layer": 1}, "no option 'layer'. It has: none"),
        ("latent", {"embedding_method": "umap"}, "embedding_method='umap'.*'t-sne'"),
    ],
)
def test_an_invalid_panel_or_option_names_the_choices(panel, options, message):
    with pytest.raises(LabError, match=message):
        plot(Run(Config(), POINTS), panel, **options)


def test_invalid_runs_are_refused():
    with pytest.raises(LabError, match="not Dataset"):
        plot(POINTS)
    with pytest.raises(LabError, match="same data"):
        plot([Run(Config(), POINTS), Run(Config(), TABLE)], "curves")
