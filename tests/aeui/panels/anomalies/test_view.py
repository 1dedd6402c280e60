"""The panels of the Anomalies view, and its download, on a table with a held-out class."""

import csv
import io
import re
from functools import cache
from html import unescape
from math import log10

import pytest
import torch
from sklearn.ensemble import IsolationForest
from sklearn.metrics import precision_score, recall_score, roc_auc_score

from aecore import Config, train
from aecore.data import ReadOptions, read_upload
from aeui.export.anomalies_csv import create_anomalies_csv
from aeui.panels.anomalies.comparison import submit_baselines
from aeui.panels.base import PanelContext, PanelKey, RunView, render_panel
from aeui.panels.inputs import Inputs
from tests.support.customers import format_csv, generate_customers
from tests.support.panels import render_snapshots

ROWS = [row | {"status": "ok"} for row in generate_customers(300)]
for _row in ROWS[7::30]:
    _row |= {"status": "<b>fraud", "monthly_fee": _row["monthly_fee"] + 900}
ROWS[7] |= {"customer_id": "=<i>1", "monthly_fee": 9000}


@cache
def train_customers():
    options = ReadOptions(label="status", holdout_classes=("<b>fraud",))
    data = read_upload([("customers.csv", format_csv(ROWS).encode())], options)
    return train(Config.preset("deep", epochs=60), data)


def create_context(**inputs):
    return PanelContext((RunView(train_customers().snapshot),), Inputs(**inputs))


def test_pages_list_every_example_once_in_descending_order():
    run, indices = train_customers(), []
    for page in range(25):
        html = render_snapshots(
            "anomaly-ranking", run.snapshot, inputs=Inputs(anomaly_page=page)
        ).html
        indices += map(int, re.findall(r'"selected_example" value="(\d+)"', html))
        assert "<i>" not in html and "<b>" not in html
        assert ("monthly_fee: 9,000; expected" in html) == (page == 0)
    scores = run.score_anomalies(torch.cat([run.data.train, run.data.test]))
    assert indices == scores.argsort(descending=True, stable=True).tolist()
    beyond = render_panel(PanelKey("anomaly-ranking"), create_context(anomaly_page=10**6))
    assert "289–300 of 300" in beyond.controls


def test_detection_of_the_held_out_class_matches_scikit_learn():
    run, context = train_customers(), create_context(anomaly_threshold=log10(0.6))
    submit_baselines(context).result()
    html = unescape(render_panel(PanelKey("anomaly-comparison"), context).html)
    data, scores = run.data, run.score_anomalies(run.data.test)
    truth = data.test_labels == data.schema.classes.index("<b>fraud")
    precision, recall = (
        measure(truth, scores > 0.6) for measure in (precision_score, recall_score)
    )
    auc = roc_auc_score(truth, scores)
    assert 0 < precision < 1
    assert f"<td>{auc:.3f}</td><td>{precision:.0%}</td><td>{recall:.0%}</td>" in html
    forest = IsolationForest(random_state=0).fit(data.train.numpy())
    forest_auc = roc_auc_score(truth, -forest.score_samples(data.test.numpy()))
    assert f"Isolation Forest</th><td>{forest_auc:.3f}" in html
    assert forest_auc < auc - 0.01 and "<b>This autoencoder" in html


def test_download_holds_the_flagged_rows_with_their_source_values():
    run = train_customers()
    content = create_anomalies_csv(create_context(anomaly_threshold=0))
    rows = list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"))))
    scores = run.score_anomalies(torch.cat([run.data.train, run.data.test]))
    expected_scores = scores[scores > 1].sort(descending=True).values.tolist()
    assert [float(row["anomaly_score"]) for row in rows] == pytest.approx(expected_scores)
    assert rows[0]["customer_id"] == "'=<i>1" and rows[0]["causes"].startswith("monthly_fee: 9,000")
    for row in rows:
        source = ROWS[int(row["row"]) - 1]
        assert (row["plan"], row["label"]) == (source["plan"], source["status"])
        assert float(row["monthly_fee"]) == pytest.approx(source["monthly_fee"], rel=1e-5)
