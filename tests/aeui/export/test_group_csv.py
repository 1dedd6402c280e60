import io

import numpy as np
import pandas as pd
import torch

from aeui.export import group_csv
from tests.support.explore import create_explore_context, encode_all, make_named_table


def test_rows_have_their_names_exact_original_values_and_codes(monkeypatch):
    monkeypatch.setattr(group_csv, "CELLS_PER_CHUNK", 500)
    data, frame = make_named_table()
    context, indices = create_explore_context(data, latent=2), torch.arange(100, 300)
    content = group_csv.create_group_csv(context.snapshot, indices)
    assert b",'=max," in content and b",=max" not in content
    table = pd.read_csv(io.BytesIO(content), index_col="id")
    assert list(table.index) == sorted(table.index, key=lambda name: int(name[2:]))
    expected = frame[100:].set_index("id")
    table = table.replace("'=max", "=max").loc[expected.index]
    pd.testing.assert_frame_equal(table[expected.columns], expected, check_exact=True)
    assert list(table["split"]) == ["train"] * 140 + ["test"] * 60
    np.testing.assert_allclose(table[["z1", "z2"]], encode_all(context)[100:], atol=1e-5)
