import io

import numpy as np
import pandas as pd
import pytest
import torch

from aecore import Config, LabError, Run, load_data
from aecore.data import read_upload
from aecore.data.embedding_file import read_embedding
from aeui.export.files import EXPORT_FORMATS

RANDOM = np.random.default_rng(0)
SOURCE = pd.DataFrame(RANDOM.normal(size=(60, 3)).round(4), columns=["a", "b", "c"])
SOURCE["label"] = ["x", "y", "z"] * 20
SHUFFLED_ROWS = RANDOM.permutation(60)


def load_table(identifiers=None):
    frame = SOURCE if identifiers is None else SOURCE.assign(sample_id=identifiers)
    return read_upload([("data.csv", frame.to_csv(index=False).encode())])


NAMES = [f"s{index:02}" for index in range(60)]
UNNAMED, NAMED = load_table(), load_table(NAMES)
EMBEDDING = SOURCE[["a", "b"]].set_axis(["u", "v"], axis=1)


def encode_npy(array):
    np.save(file := io.BytesIO(), array)
    return "e.npy", file.getvalue()


def encode_csv(frame, **options):
    return "e.csv", frame.to_csv(**{"index": False} | options).encode()


def assert_is_matched(file, data, expected=None):
    """The embedding is the first two features, up to the scale and offset of each."""
    codes = read_embedding(*file, data).codes
    expected = data.probe[:, :2] if expected is None else expected
    assert codes.shape == expected.shape
    for actual_column, expected_column in zip(codes.T, expected.T, strict=True):
        assert np.corrcoef(actual_column, expected_column)[0, 1] > 0.9999


@pytest.mark.parametrize(
    "file",
    [
        encode_npy(EMBEDDING.to_numpy()),
        encode_npy(1e9 + EMBEDDING.to_numpy()),
        encode_csv(EMBEDDING, header=False),
        encode_csv(EMBEDDING, sep=";", decimal=","),
        encode_csv(EMBEDDING.assign(label=SOURCE["label"], cluster=[0, 1] * 30)),
        encode_csv(EMBEDDING.iloc[SHUFFLED_ROWS], index=True),
        ("E.CSV", b"My map\n\n" + encode_csv(EMBEDDING)[1] + b",\n,\n"),
    ],
    ids=["npy", "offset", "no header", "semicolons", "annotated", "pandas index", "title"],
)
@pytest.mark.parametrize("data", [UNNAMED, NAMED], ids=["unnamed", "named"])
def test_rows_match_in_the_order_of_the_source(file, data):
    assert_is_matched(file, data)


@pytest.mark.parametrize("column", ["sample_id", "Name"])
@pytest.mark.parametrize("identifiers", [NAMES, list(range(60, 0, -1))], ids=["text", "numbers"])
def test_rows_match_by_identifier_in_any_order(identifiers, column):
    frame = EMBEDDING.assign(**{column: identifiers}).iloc[SHUFFLED_ROWS]
    assert_is_matched(encode_csv(frame.reset_index(drop=True), index=True), load_table(identifiers))


def test_built_in_data_matches_all_examples_or_the_test_split():
    data = load_data("swiss-roll")
    for x in (torch.cat([data.train, data.test]), data.test):
        assert_is_matched(encode_npy(x[:, :2].numpy()), data)


@pytest.mark.parametrize("data", [UNNAMED, NAMED], ids=["unnamed", "named"])
def test_exported_codes_match_their_run(data):
    run = Run(Config.preset("linear", latent=2), data)
    assert_is_matched(("codes.csv", EXPORT_FORMATS["codes"].create(run)), data, run.snapshot.codes)


@pytest.mark.parametrize(
    ("file", "message"),
    [
        (encode_npy(np.ones((59, 2))), "has 59 rows: expected .* 60 for the data's rows"),
        (encode_npy(np.ones((60, 2))), "the same coordinates"),
        (encode_npy(np.ones(60)), "expected rows × columns"),
        (encode_npy(np.zeros((60, 8, 8), np.uint8)), "holds images"),
        (encode_npy(np.array([[None] * 2] * 60)), "e.npy"),
        (encode_csv(EMBEDDING.assign(v=[1.5] + [None] * 59)), "no finite number in 'v'"),
        (encode_npy(EMBEDDING.assign(v=np.nan).to_numpy()), "no finite number in 'column 2'"),
        (encode_csv(EMBEDDING.assign(name=[f"t{n}" for n in NAMES])), "lacks .* 'ts00'"),
        (encode_csv(EMBEDDING.assign(name=NAMES).iloc[[*range(60), 3]]), "one row for 's03'"),
        (encode_csv(SOURCE.iloc[SHUFFLED_ROWS]), "another class in 'label'"),
        (encode_csv(pd.DataFrame({"name": NAMES, "word": "a"})), "no column of coordinates"),
    ],
)
def test_mismatch_is_refused_with_its_cause(file, message):
    with pytest.raises(LabError, match=message):
        read_embedding(*file, NAMED)
