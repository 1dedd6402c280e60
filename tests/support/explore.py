"""A named table with every kind of variable, and contexts of the Explore page."""

from dataclasses import replace

import numpy as np
import pandas as pd
import torch
from torch.nn.functional import one_hot

from aecore import Config, Run
from aecore.data.dataset import Attribute, SourceIndex, make_data
from aecore.data.schema import CategoricalColumn
from aeui.panels import pages
from aeui.panels.base import PanelContext, RunView
from aeui.panels.inputs import Inputs

PLANS, OUTCOMES, TEAMS = ("basic", "pro", "=max"), ("left", "stayed"), ("<b>red</b>", "blue")


def make_named_table(row_count=300):
    """Return a data set, and a DataFrame of its examples in the order of their indices."""
    generator = np.random.default_rng(0)
    plans, labels = generator.integers(3, size=row_count), generator.integers(2, size=row_count)
    rows, teams = generator.permutation(row_count), generator.integers(2, size=row_count) * 1.0
    joined = 1.7e9 + 1000 * plans + generator.normal(0, 500, row_count).round()
    teams[::7], joined[::5] = np.nan, np.nan
    frame = pd.DataFrame({
        "id": [f"C-{row}" for row in rows],
        "outcome": np.array(OUTCOMES)[labels],
        "joined": joined,
        "team": [None if np.isnan(team) else TEAMS[int(team)] for team in teams],
        "spend": (1000 * plans + generator.normal(0, 300, row_count)).clip(0).round(2),
        "plan": np.array(PLANS)[plans],
        "age": generator.integers(18, 60, row_count) + 10 * labels,
    })  # fmt: skip
    numbers = torch.tensor(frame[["spend", "age"]].to_numpy(float))
    scale, offset = torch.std_mean(numbers, 0)
    spend, age = ((numbers - offset) / scale).split(1, 1)
    x, split = torch.cat([spend, one_hot(torch.tensor(plans)), age], 1), [row_count * 4 // 5]
    dataset = make_data(
        *x.tensor_split(split), *torch.tensor(labels).tensor_split(split), name="named",
        kind="table", shape=(5,), classes=OUTCOMES, label_column="outcome",
        columns=("spend", *(f"plan = {plan}" for plan in PLANS), "age"),
        categorical_columns=(CategoricalColumn(name="plan", start=1, categories=PLANS),),
        offset=(offset[0], 0, 0, 0, offset[1]), scale=(scale[0], 1, 1, 1, scale[1]),
    )  # fmt: skip
    by_row = rows.argsort()
    attributes = (
        Attribute("joined", torch.tensor(joined[by_row])),
        Attribute("team", torch.tensor(teams[by_row]), TEAMS),
    )
    origin = SourceIndex(
        torch.tensor(rows), row_count, identifiers=tuple(frame["id"].iloc[by_row]),
        identifier_column="id", attributes=attributes,
    )  # fmt: skip
    return replace(dataset, origin=origin), frame


def create_explore_context(data, latent=4, status="finished", **inputs):
    run = Run(Config.preset("deep", hidden=(8,), latent=latent, activation="tanh"), data)
    run.advance(steps=3)
    view = RunView(run.snapshot, status=status)
    return PanelContext((view,), Inputs(**inputs), is_in_explore=True)


def render_named_panel(name, context):
    return pages.PANELS[name].render(context)  # importing `pages` registers every panel


def set_inputs(context, **inputs):
    return replace(context, inputs=context.inputs.model_copy(update=inputs))


def encode_all(context):
    return context.snapshot.encode(torch.cat([context.data.train, context.data.test]))
