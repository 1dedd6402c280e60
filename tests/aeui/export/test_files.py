import csv
import io

import pytest
import torch

from aecore import Config, Run, load_data
from aeui.export.files import EXPORT_FORMATS


@pytest.fixture
def unfinished_run():
    run = Run(Config.preset("deep", hidden="8", latent=2), load_data("spiral"))
    run.advance(steps=7)
    return run


def test_the_codes_are_those_of_the_runs_step(unfinished_run):
    rows = csv.DictReader(io.StringIO(EXPORT_FORMATS["codes"].create(unfinished_run).decode()))
    codes = [[float(row["z1"]), float(row["z2"])] for row in rows if row["split"] == "test"]
    torch.testing.assert_close(torch.tensor(codes), unfinished_run.encode(unfinished_run.data.test))


def test_the_run_file_opens_at_the_runs_step(unfinished_run, tmp_path):
    path = tmp_path / f"exported{EXPORT_FORMATS['run'].suffix}"
    path.write_bytes(EXPORT_FORMATS["run"].create(unfinished_run))
    assert Run.open(path).step == 7
