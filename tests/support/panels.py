"""Small data sets and rendering shortcuts for tests of panels and exports."""

import io
import json
import re
from base64 import b64decode

import numpy as np
import plotly.graph_objects as go
import torch
from PIL import Image
from pydantic_core import to_json

from aecore import load_data
from aecore.data import read_upload
from aecore.data.dataset import make_data
from aeui.panels.base import PanelContext, PanelKey, RunView, render_panel
from aeui.panels.inputs import Inputs
from aeui.panels.pages import LAB_TABS
from tests.support.categorical import make_customer_dataset

UNSAFE_NAMES = ["<b>x</b>", "=1+1", "$a$", "../x", "</script><img src=x>"]
SINGLE_RUN_PANELS = [
    *("transport", "diagram", "formula", "latent", "latent-options", "decoded", "neighbours"),
    *("reconstructions", "loss", "grid", "interpolation", "traversal", "drawing", "worst"),
    *("anomaly-ranking", "anomaly-example", "anomaly-histogram", "anomaly-comparison"),
    *("search", "group", "dimensions"),
    *(name for names in LAB_TABS.values() for name in names),
]


def make_table_dataset(row_count=60, columns=UNSAFE_NAMES, has_labels=True):
    values = np.random.default_rng(0).normal(50, 10, (row_count, len(columns))).round(2)
    rows = [[*columns, "class"]]
    rows += [[*map(str, row), UNSAFE_NAMES[index % 3]] for index, row in enumerate(values)]
    lines = (",".join(row if has_labels else row[:-1]) for row in rows)
    return read_upload([("<i>t.csv", "\n".join(lines).encode())])


def make_dataset_subset(name):
    data = load_data(name)
    labels = [None if y is None else y[:80] for y in (data.train_labels, data.test_labels)]
    description = data.schema.model_dump(exclude={"examples", "fingerprint", "built_in"})
    return make_data(data.train[:80], data.test[:80], *labels, **description)


_pixels = torch.rand(40, 3 * 7 * 10, generator=torch.Generator().manual_seed(0))
DATASETS = [
    *map(make_dataset_subset, ["shapes", "patches", "spiral", "swiss-roll"]),
    make_table_dataset(),
    make_customer_dataset(),
    make_table_dataset(row_count=10, columns=["a", "b"], has_labels=False),
    make_data(_pixels[:30], _pixels[30:], name="colour", kind="images", shape=(3, 7, 10)),
]


def create_context(*snapshots, inputs=(), **context_fields):
    """`inputs` is an Inputs, or a dictionary of its fields."""
    inputs = inputs if isinstance(inputs, Inputs) else Inputs(**dict(inputs))
    return PanelContext(tuple(map(RunView, snapshots)), inputs, **context_fields)


def render_snapshots(panel_name, *snapshots, run_index=0, **context_fields):
    context = create_context(*snapshots, **context_fields)
    return render_panel(PanelKey(panel_name, run_index), context)


def read_images(html):
    """Return each embedded image as an RGBA array [height, width, 4] in [0, 1]."""
    files = (io.BytesIO(b64decode(text)) for text in re.findall(r'base64,([^"]+)', html))
    return [np.array(Image.open(file).convert("RGBA")) / 255 for file in files]


def decode_array(encoded):
    return np.frombuffer(b64decode(encoded["bdata"]), np.float32)


def assert_valid_output(output):
    if output.figure:
        go.Figure(output.figure)  # raises on a property that Plotly does not define
        assert output.note or output.alt
    assert output.figure or output.html or output.note or output.highlight
    json.loads(to_json(output._asdict(), inf_nan_mode="null"))
