import pytest

from aecore import Config, LabError, load_data
from aecore.sweep.axes import create_checked_sweep, normalise_values


@pytest.mark.parametrize(
    ("name", "texts", "expected"),
    [
        ("latent", ["10", "2", "2.0", "02"], ("2", "10")),
        ("beta", ["1", "1.0", ".5", "5e-1"], ("0.5", "1")),
        ("activation", ["Tanh", "relu", "TANH"], ("tanh", "relu")),
        ("hidden", ["64x32", "None", "64-32"], ("64-32", "none")),
        ("tied", ["True", "no", "1"], ("false", "true")),
    ],
)
def test_equal_values_become_one(name, texts, expected):
    assert normalise_values(name, texts) == expected


@pytest.mark.parametrize(
    ("name", "texts", "message"),
    [
        ("latent", ["2", "0"], "Code size cannot be '0': expected 1 to 4,096"),
        ("latent", ["2.5"], "Code size cannot be '2.5': expected an integer"),
        ("latent", [], "Code size has no values"),
        ("beta", ["nan"], "KL weight β cannot be 'nan': expected a finite number"),
        ("noise", ["pink"], "Noise kind cannot be 'pink': expected one of gaussian"),
        ("hidden", ["64-0"], "Hidden layers cannot be '64-0'"),
    ],
)
def test_invalid_value_is_rejected_by_its_label(name, texts, message):
    with pytest.raises(LabError, match=message):
        normalise_values(name, texts)


def test_value_must_be_valid_in_some_combination_and_on_the_data():
    schema, base = load_data("spiral").schema, Config.preset("vq")
    vary = {"latent": ("2", "3"), "token_size": ("1", "2")}
    sweep, problems = create_checked_sweep(base, vary, 1, schema)
    assert len(sweep.cells()) == 4
    assert [problem.split(":")[0] for problem in problems] == ["Code size 3, Token size 2"]
    with pytest.raises(LabError, match="Code size 3: The code must split"):
        create_checked_sweep(base, {"latent": ("2", "3")}, 1, schema)
    with pytest.raises(LabError, match=r"Layer kind spatial: .* need images"):
        create_checked_sweep(base, {"layers": ("dense", "spatial")}, 1, schema)
