import numpy as np
import pandas as pd
import pytest
import torch

from aecore import Config, LabError, Run, load_data, train
from aecore.data import InputMismatchWarning, read_inputs
from tests.support.customers import generate_customers

# The class names are 1, 2 and 3, so a name and an index never agree.
FRAME = pd.DataFrame(generate_customers(120))
FRAME["tier"] = FRAME.pop("plan").map({"basic": 1, "team": 2, "business": 3})
DATA = load_data(FRAME, label="tier")
X, INDICES = read_inputs(FRAME, DATA.schema).x, torch.tensor(FRAME["tier"].tolist()) - 1


def train_small_run(preset, **settings):
    return train(Config.preset(preset, hidden=16, epochs=60, **settings), DATA)


@pytest.fixture(scope="module")
def run():
    return train_small_run("conditional", latent=1, beta=10, learning_rate=0.03)


def test_every_form_of_labels_selects_the_same_classes(run):
    expected, names = run.network.encode(X, None, INDICES), FRAME["tier"].astype(str)
    indices = INDICES, INDICES.numpy(), INDICES.tolist(), INDICES.float(), pd.Series(INDICES)
    for labels in (*indices, FRAME["tier"], names, names.tolist(), names.to_numpy(str)):
        assert run.encode(X, labels).equal(expected)
    expected = run.network.decode(expected, None, torch.tensor([2]))
    for label in (2, np.int64(2), torch.tensor(2), [2], "3", ["3"]):
        assert run.decode(run.encode(X, INDICES), label).equal(expected)


def test_labels_come_from_the_input_and_are_otherwise_inferred(run):
    for source in (FRAME, DATA, read_inputs(FRAME, DATA.schema)):
        torch.testing.assert_close(run.encode(source), run.encode(X, INDICES))
    inferred = run.network.infer_labels(X)
    for source in (X, FRAME.drop(columns="tier")):
        assert run.reconstruct(source).equal(run.decode(run.encode(X, inferred), inferred))
    assert run.encode(FRAME.assign(tier=1)).equal(run.encode(X, "1"))
    assert not run.encode(X, "1").equal(run.encode(X, "2"))
    with pytest.warns(InputMismatchWarning, match="new class in 120 rows: '9'"):
        assert run.encode(FRAME.assign(tier=9)).equal(run.encode(X))


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (None, "Pass labels"),
        (3, "label 3: expected a class index from 0 to 2, or a class name as a string: '1'"),
        (-1, "Invalid label -1"),
        (0.5, "Invalid label 0.5"),
        ("gold", "Invalid label 'gold'"),
        ([0, 1, 2, None], "Invalid label None"),
        ([0, 1], r"shape \[2\]: expected one label, or one for each of the 4 rows"),
        (torch.eye(4), r"shape \[4, 4\]"),
    ],
    ids=str,
)
def test_invalid_labels_name_their_cause(run, labels, message):
    with pytest.raises(LabError, match=message):
        run.decode(run.encode(X[:4]), labels)


def test_samples_follow_the_seed_and_the_labels_without_the_data(run, tmp_path):
    run.save(tmp_path / "run.aerun")
    samples = Run.open(tmp_path / "run.aerun").sample(7)
    assert samples.equal(run.sample(7, [0, 1, 2, 0, 1, 2, 0]))
    assert not samples.equal(run.sample(7, seed=1))
    for index, name in enumerate("123"):  # the classes' mean seats are 0.9 or more apart
        assert abs(run.sample(200, name)[:, 0].mean() - X[index == INDICES, 0].mean()) < 0.35


def test_a_model_refuses_what_it_does_not_have(run):
    plain = Run(Config.preset("deep"), DATA)
    calls = {
        "no prior to sample from": lambda: plain.sample(1),
        "no prior yet": lambda: Run(Config.preset("latent-flow"), DATA).sample(1),
        "takes no labels": lambda: plain.encode(X, 0),
        "no tokens": lambda: plain.encode_tokens(X),
        "Invalid count=0": lambda: run.sample(0),
        "differs in shape or scale": lambda: plain.encode(load_data(FRAME[:60], label="tier")),
        "needs labels": lambda: Run(Config.preset("conditional"), load_data(FRAME, label="")),
    }
    for message, call in calls.items():
        with pytest.raises(LabError, match=message):
            call()


def test_tokens_are_the_nearest_codebook_vectors_and_an_unusable_row_has_none():
    run = train_small_run("vq", latent=6, token_size=2)
    vectors = run.network.encode_continuous(X).view(-1, 2, 3).transpose(1, 2)
    distances = (vectors[:, :, None] - run.network.weights["codebook"]).norm(dim=3)
    chosen = distances.gather(2, run.encode_tokens(X)[..., None])[..., 0]
    torch.testing.assert_close(chosen, distances.amin(2), atol=1e-3, rtol=0)
    unusable = torch.full((1, X.shape[1]), torch.nan)
    assert run.encode(unusable).isnan().all() and run.encode_tokens(unusable).eq(-1).all()
