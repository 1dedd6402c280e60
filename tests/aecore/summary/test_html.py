from base64 import b64decode
from xml.etree import ElementTree

import pytest
from bs4 import BeautifulSoup

from aecore import Config, Run, load_data, train
from tests.support.panels import DATASETS, UNSAFE_NAMES, make_table_dataset


def parse_summary(run):
    return BeautifulSoup(run._repr_html_(), "html.parser")


def list_chart_texts(image):
    svg = ElementTree.fromstring(b64decode(image["src"].partition(",")[2]))
    return [text.text for text in svg.iterfind(".//{*}text")]


@pytest.mark.parametrize("data", DATASETS, ids=lambda data: data.schema.name)
@pytest.mark.parametrize(("preset", "latent"), [("variational", 1), ("sparse", 5)])
def test_the_summary_has_metrics_and_plots_at_any_step(data, preset, latent):
    run = Run(Config.preset(preset, hidden=(4,), latent=latent, epochs=3), data)
    for _ in range(2):
        summary = parse_summary(run)
        assert f"step {run.step} of {run.plan.steps}" in summary.text
        assert f"test_error {run.metrics()['test_error']:.4g}" in summary.text
        assert len(summary("img")) == 3 + (run.snapshot.has_prior and run.schema.kind == "images")
        run.advance(steps=2)


def test_names_stay_text_and_the_bars_show_each_columns_r_squared():
    data = make_table_dataset()
    run = train(Config.preset("linear", epochs=20), data)
    summary = parse_summary(run)
    assert all(name in summary.text for name in ["<i>t.csv", *UNSAFE_NAMES[:3]])
    assert not summary(["i", "script"]) and "mathjax_ignore" in summary.div["class"]
    texts = list_chart_texts(summary("img")[2])
    residuals, deviations = run.decode(run.encode(data.test)) - data.test, data.test - data.mean
    expected = (1 - residuals.square().sum(0) / deviations.square().sum(0)).clamp(min=0)
    bars = dict(zip(texts[::2], texts[1::2], strict=True))
    assert [bars[name] for name in UNSAFE_NAMES[:4]] == [f"{value:.0%}" for value in expected[:4]]


def test_a_run_without_its_data_shows_its_curve(tmp_path):
    train(Config.preset("stacked", hidden=(4,), epochs=9), make_table_dataset()).save(
        tmp_path / "a"
    )
    run = Run.open(tmp_path / "a")
    assert [image["alt"] for image in parse_summary(run)("img")] == ["Test accuracy"]
    assert "fine-tune, test accuracy" in repr(run)


def test_a_failed_run_shows_the_cause():
    run = train(Config.preset("linear", learning_rate=10), load_data("spiral"))
    assert run.failure in parse_summary(run).text and "failed at step" in repr(run)


def test_the_plain_repr_of_a_run_and_of_a_dataset():
    data = load_data("digits")
    run = Run(Config.preset("variational", hidden=(8,), epochs=1), data)
    error = (run.decode(run.encode(data.probe)) - data.probe).square().sum(1).mean()
    assert repr(run) == (
        "<Run on 'digits': variational autoencoder 784 → 8 → 2; "
        f"step 0 of {run.plan.steps}, test error {error:.4g}>"
    )
    longer = Run(run.config.replace_settings(epochs=50), data)
    longer.advance(steps=3)
    assert repr(longer).endswith(" at step 1>")  # of its latest record
    assert repr(data).startswith(
        "<Dataset 'digits': 1×28×28 images; 4,000 training and 1,000 test examples; classes '0', "
    )
