import pytest
import torch

from aecore import Config, Run, load_data
from aecore.data import BUILT_IN, InputMismatchWarning
from aecore.data.downloads import DOWNLOADS
from aecore.data.mismatch import InvertedImages, find_mismatch
from aecore.models.corruptions import CORRUPTIONS, CorruptionContext, corrupt_input
from tests.support.data_files import format_csv, upload_file

BUNDLED_NAMES = [name for name in BUILT_IN if name not in DOWNLOADS]


@pytest.mark.parametrize("name", BUNDLED_NAMES)
def test_own_examples_match_in_a_batch_and_singly(name):
    data = load_data(name)
    for x in (data.train, data.test, data.test[:0], *data.probe.split(1)):
        assert find_mismatch(x, data.mean, data.schema) is None


@pytest.mark.parametrize("name", BUNDLED_NAMES)
def test_corrupted_examples_match(name):
    data, generator = load_data(name), torch.Generator().manual_seed(0)
    unit_range = data.schema.unit_range
    context = CorruptionContext(unit_range, shape=data.schema.shape)
    polarities = [(data.probe, data.mean), *[(1 - data.probe, 1 - data.mean)] * unit_range]
    for x, mean in polarities:
        for kind in CORRUPTIONS:
            for level in (0.5, 0.9, 1):
                corrupted = corrupt_input(x[:200], kind, level, context, generator)
                assert find_mismatch(corrupted, mean, data.schema) is None, (kind, level)


@pytest.mark.parametrize("name", ["digits", "fashion", "shapes"])
def test_inverted_images_are_found_for_either_polarity(name):
    data = load_data(name)
    x, mean = data.probe[:100], data.mean
    mixed, on_grey_paper = torch.cat([x, 1 - x]), 0.8 * (1 - x)
    for inputs in (1 - x, 1 - x[:1], mixed, on_grey_paper):
        mismatch = find_mismatch(inputs, mean, data.schema)
        assert isinstance(mismatch, InvertedImages) and "be dark on light" in mismatch.message
    assert "be light on dark" in find_mismatch(x, 1 - mean, data.schema).message


def test_training_images_of_mixed_polarity_match():
    digits = load_data("digits")
    x = torch.cat([digits.test[:900], 1 - digits.test[900:]])
    assert find_mismatch(x, x.mean(0), digits.schema) is None


def test_outlier_in_the_own_test_split_matches():
    rows = [[index * 7 % 11 + 0.5, index * 3 % 7 + 0.5] for index in range(30)]
    test_row_index = upload_file(format_csv([["a", "b"], *rows])).origin.row_indices[-1]
    rows[test_row_index][0] = 2000
    data = upload_file(format_csv([["a", "b"], *rows]))
    assert data.test.max() > 500
    assert find_mismatch(data.test, data.mean, data.schema) is None
    assert "'a' is 1," in find_mismatch(2 * data.test, data.mean, data.schema).message


@pytest.mark.parametrize("method", ["encode", "posterior", "classify"])
def test_opened_run_warns_at_the_callers_line(method, tmp_path):
    data = load_data("digits")
    preset, settings = (
        ("deep", {"classifier": True}) if method == "classify" else ("variational", {})
    )
    Run(Config.preset(preset, hidden="4", **settings), data).save(tmp_path / "a.aerun")
    infer = getattr(Run.open(tmp_path / "a.aerun"), method)
    for x, message in ((1 - data.probe, "Pass 1 - x"), (255 * data.probe, "255, expected 0..1")):
        with pytest.warns(InputMismatchWarning, match=message) as records:
            infer(x)
        assert [record.filename for record in records] == [__file__]
