import re
from dataclasses import replace

import numpy as np
import torch

from aecore.analysis.associations import Term
from aecore.analysis.variables import Variable
from aeui.panels.explore.dimensions import MAX_TERM_COUNT, select_terms
from aeui.panels.inputs import PlotPosition
from tests.support.explore import (
    create_explore_context,
    encode_all,
    make_named_table,
    render_named_panel,
)

DATA, FRAME = make_named_table()


def list_rows(name, context):
    """Return the texts of each table row."""
    rows = re.findall("<tr>(.*?)</tr>", render_named_panel(name, context).html)
    return [re.findall(r"(?:^|>)([^<>]+)<", row) for row in rows]


def test_a_group_is_described_in_original_units_with_the_largest_difference_first():
    is_member = (FRAME["plan"] == "=max").to_numpy()
    context = create_explore_context(DATA, group=np.packbits(is_member).tobytes())
    _, plan, spend, *others = list_rows("group", context)
    assert plan[:3] == ["plan = =max", "100%", "0%"]
    means = FRAME["spend"][is_member].mean(), FRAME["spend"][~is_member].mean()
    assert spend[:3] == ["spend", f"{means[0]:,.0f}", f"{means[1]:.4g}"]
    assert not any(row[0].startswith("plan") for row in others)


def test_dimensions_show_correlations_and_the_names_at_both_ends():
    context = create_explore_context(DATA, latent=2)
    codes = encode_all(context).numpy()
    rows = {name: cells for name, *cells in list_rows("dimensions", context)}
    assert rows["age"] == [f"{np.corrcoef(z, FRAME['age'])[0, 1]:z.2f}" for z in codes.T]
    by_name, ordered = dict(zip(FRAME["id"], codes[:, 1], strict=True)), np.sort(codes[:, 1])
    assert [by_name[name] for name in rows["z₂"]] == [*ordered[:3], *ordered[:-4:-1]]  # with ties


def test_a_wide_table_shows_the_strongest_column_of_even_a_weak_dimension():
    terms = [Term(Variable("feature", index, f"c{index}")) for index in range(100)]
    correlations = torch.stack([torch.linspace(1, 0.9, 100), torch.linspace(0, -0.2, 100)])
    selected = select_terms(terms, correlations)
    assert len(selected) == MAX_TERM_COUNT and selected[:4] == [0, 99, 1, 98]


def test_the_lab_names_its_examples():
    context = create_explore_context(DATA, latent=2)
    x, y = context.snapshot.codes[5].tolist()
    inputs = context.inputs.model_copy(update={"item": 5, "pointer": PlotPosition(x=x, y=y)})
    context = replace(context, inputs=inputs, is_in_explore=False, is_in_flow=True)
    name = f"{FRAME['id'][245]}: {FRAME['outcome'][245]}"
    assert render_named_panel("map-marks", context).labels[0][3] == name
    assert f'selected="">{name}<' in render_named_panel("input", context).html
    first_name = FRAME["id"][240 + int(DATA.showcase[0])]
    assert f"{first_name}:" in render_named_panel("reconstructions", context).html
