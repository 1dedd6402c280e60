import pytest

from aeui.lessons.expressions import evaluate_condition, evaluate_expression, render_template

VALUES = {"a": 3.0, "b": -0.25, "word": "relu"}


def resolve_name(name):
    if name not in VALUES:
        raise ValueError(f"unknown name {name}")
    return VALUES[name]


def test_a_compound_condition_evaluates_to_a_boolean():
    expression = "1 < a <= 3 and not (word == 'tanh' or abs(b) > 1)"
    assert evaluate_expression(expression, resolve_name) is True


def test_a_template_formats_numbers_percentages_strings_and_nan():
    text = render_template("{1 - a * 2}, {-b:%}, {word}, {a / 0}", resolve_name)
    assert text == "−5, 25%, relu, (not measured)"


def test_nan_is_neither_larger_nor_smaller():
    assert not evaluate_condition("a / 0 < 1 or a / 0 >= 1", resolve_name)


@pytest.mark.parametrize(
    ("expression", "expected_message"),
    [
        ("a > 0 or typo", "unknown name typo"),
        ("a < 0 and typo", "unknown name typo"),
        ("a < 0 < typo", "unknown name typo"),
        ("abs", "unknown name abs"),
        ("a > 0 or word < 1", "a word as a number"),
        ("a < 0 < word", "a word as a number"),
        ("word + word", "a word as a number"),
        ("word / 0", "a word as a number"),
        ("a > 0 or a ** 2", "not allowed"),
        ("a % 2", "not allowed"),
        ("+a", "not allowed"),
        ("word[0]", "not allowed"),
        ("word.upper()", "not allowed"),
        ("abs(a, b)", "not allowed"),
        ("int(a)", "not allowed"),
        ("a if b else 1", "not allowed"),
        ("'r' in word", "not allowed"),
        ("f'{a}'", "not allowed"),
        ("None", "not allowed"),
        ("a = 1", "not an expression"),
        ("a; b", "not an expression"),
        ("a" + " + a" * 50, "201 characters; the limit is 200"),
    ],
    ids=lambda text: text[:20],
)
def test_an_invalid_expression_is_rejected_whatever_its_value(expression, expected_message):
    with pytest.raises(ValueError, match=expected_message):
        evaluate_expression(expression, resolve_name)
