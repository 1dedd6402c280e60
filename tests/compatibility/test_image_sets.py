"""A released run on images, arrays or word vectors keeps the preparation that it was trained on."""

import pytest

from aecore import Run, load_data
from aecore.data.inputs import load_inputs
from tests.support.compatibility import FIXTURE_DIRECTORY, TOLERANCE, read_expected

EXPECTED = read_expected("image-sets")
DIRECTORY = FIXTURE_DIRECTORY / "image-sets"


@pytest.mark.filterwarnings("ignore::aecore.data.InputMismatchWarning")
@pytest.mark.parametrize("name", EXPECTED)
def test_run_encodes_its_source_and_resumes(name):
    data, expected = load_data(DIRECTORY / name), EXPECTED[name]
    run = Run.open(DIRECTORY / f"{name}.aerun", data)
    was_read_correctly = "same-" in name
    assert (data.schema.fingerprint == run.schema.fingerprint) == was_read_correctly

    inputs = load_inputs(DIRECTORY / name, run.schema)
    assert run.encode(inputs.x)[:, 0].tolist() == pytest.approx(expected["codes"], **TOLERANCE)
    assert list(inputs.labels) == expected["labels"]
    assert inputs.splits.count("train") == run.schema.examples

    run.train_more()
    run.advance()
    resumed_codes = run.encode(run.data.test)[:, 0].tolist()
    assert resumed_codes == pytest.approx(expected["resumed"], **TOLERANCE)
