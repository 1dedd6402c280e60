"""The values that a user types for a swept setting. Errors name the setting by its label."""

from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any

from pydantic import ConfigDict, TypeAdapter, ValidationError

from aecore.config.settings import EXPECTED_VALUES, SETTINGS, Config, format_setting, get_choices
from aecore.data.schema import Schema
from aecore.errors import LabError
from aecore.models.weights import count_parameters
from aecore.sweep.grid import Sweep, list_combinations


def normalise_values(name: str, texts: Iterable[str]) -> tuple[str, ...]:
    """Return the distinct values in their canonical spelling, and numbers in ascending order."""
    values = list(dict.fromkeys(_parse_value(name, text) for text in texts))
    if not values:
        raise LabError(f"{SETTINGS[name].label} has no values: expected at least one.")
    if isinstance(values[0], int | float):
        values.sort()
    return tuple(map(format_setting, values))


@cache
def _get_adapter(name: str) -> TypeAdapter[Any]:
    annotation = Config.model_fields[name].rebuild_annotation()
    return TypeAdapter(annotation, config=ConfigDict(allow_inf_nan=False))


def _parse_value(name: str, text: str) -> Any:
    setting = SETTINGS[name]
    prefix = f"{setting.label} cannot be '{text[:40]}': expected"
    try:
        value = _get_adapter(name).validate_python(text)
    except ValidationError:
        if choices := get_choices(name):
            raise LabError(f"{prefix} one of {', '.join(choices)}.") from None
        expected = EXPECTED_VALUES[type(Config.model_fields[name].default)]
        raise LabError(f"{prefix} {expected}.") from None
    numbers = value if isinstance(value, tuple) else (value,)
    low, high = setting.low, setting.high
    if low is not None and high is not None and not all(low <= n <= high for n in numbers):
        raise LabError(f"{prefix} {low:,} to {high:,}.")
    return value


def describe_values(values: Mapping[str, str]) -> str:
    """Return text such as "Code size 2, Noise level 0.5"."""
    return ", ".join(f"{SETTINGS[name].label} {value}" for name, value in values.items())


def find_problem(base: Config, values: Mapping[str, str], schema: Schema) -> str | None:
    """Return the reason why `base` with `values` cannot train on this data, or None."""
    try:
        count_parameters(base.replace_settings(**values).adapt_to(schema), schema)
    except LabError as error:
        return f"{describe_values(values)}: {error}"
    return None


def create_checked_sweep(
    base: Config, vary: dict[str, tuple[str, ...]], seed_count: int, schema: Schema
) -> tuple[Sweep, list[str]]:
    """Return the sweep, and the problem of each combination that it will skip.

    Raise LabError if a value is invalid in all of its combinations.
    """
    combinations = list_combinations(vary)
    problems = [find_problem(base, values, schema) for values in combinations]
    valid_items = {
        item
        for values, problem in zip(combinations, problems, strict=True)
        if not problem
        for item in values.items()
    }
    for values, problem in zip(combinations, problems, strict=True):
        if problem and not valid_items.issuperset(values.items()):
            raise LabError(problem)
    return Sweep(base=base, vary=vary, seeds=seed_count), list(filter(None, problems))
