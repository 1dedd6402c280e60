import pytest

from aeui.panels.style import format_number, format_quantity


@pytest.mark.parametrize("value", [0.0, -0.0, -3.16e-10, 6e-8])
def test_rounding_error_is_formatted_as_zero(value):
    assert format_number(value) == format_quantity(value) == "0"
    assert format_quantity(value, as_percentage=True) == "0%"


def test_small_values_keep_their_digits():
    assert format_number(-2.5e-6) == "-2.5e-06"
    assert format_number(3.16e-10, zero_tolerance=0) == "3.16e-10"
