import re

import numpy as np
import pytest

from aecore.data import read_upload
from aeui.panels.markup import render_example, render_gallery


@pytest.mark.parametrize("unit", [1e-9, 0.01, 1, 1e6])
def test_tables_show_zeros_as_zero_and_other_values_in_any_unit(unit):
    counts = np.random.default_rng(0).integers(0, 4, (200, 3))
    lines = ["a,b,c", *(",".join(f"{1.37 * unit * n:.3e}" for n in row) for row in counts)]
    data = read_upload([("counts.csv", "\n".join(lines).encode())])
    gallery = render_gallery({"input": data.probe}, data.schema)
    examples = "".join(render_example(x, data.schema, "") for x in data.probe)
    for markup in (gallery, examples):
        texts = set(re.findall(r"<td>([^<]+)</td>", markup))
        assert "0" in texts
        values = sorted(float(text.replace(",", "")) / unit for text in texts)
        assert values == pytest.approx([0, 1.37, 2.74, 4.11])
