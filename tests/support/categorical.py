"""Data sets with categorical columns, built without the file readers."""

import torch
from torch.nn.functional import one_hot

from aecore.data.dataset import make_data
from aecore.data.schema import CategoricalColumn
from tests.support.customers import PLANS, REGIONS, generate_customers

CATEGORIES = {"plan": PLANS, "region": REGIONS}


def make_customer_dataset(names=("seats", "monthly_fee", "plan", "region", "latency_ms")):
    """Return 400 training and 100 test rows of the columns `names`, labelled by region."""
    rows, blocks, columns, categorical, offset, scale = generate_customers(500), [], [], [], [], []
    for name in names:
        if categories := CATEGORIES.get(name):
            categorical.append(
                CategoricalColumn(name=name, start=len(columns), categories=categories)
            )
            blocks.append(one_hot(torch.tensor([categories.index(row[name]) for row in rows])))
            columns += [f"{name} = {category}" for category in categories]
            offset, scale = offset + [0] * len(categories), scale + [1] * len(categories)
        else:
            values = torch.tensor([[float(row[name])] for row in rows])
            deviation, mean = torch.std_mean(values[:400], correction=0)
            blocks.append((values - mean) / deviation)
            columns, offset, scale = (
                [*columns, name],
                [*offset, mean.item()],
                [*scale, deviation.item()],
            )
    x, labels = torch.cat(blocks, 1), torch.tensor([REGIONS.index(row["region"]) for row in rows])
    return make_data(
        *x.split(400), *labels.split(400), name="customers", kind="table", shape=(len(columns),),
        classes=REGIONS, columns=columns, categorical_columns=categorical,
        offset=offset, scale=scale,
    )  # fmt: skip
