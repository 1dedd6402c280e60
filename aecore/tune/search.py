"""What is searched: a base config, a goal, and the candidate values of each varied setting."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from math import prod
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError

from aecore.config.settings import SETTINGS, Config, format_setting, get_choices
from aecore.data.schema import Schema
from aecore.errors import LabError
from aecore.models.layers import get_code_size
from aecore.models.weights import count_parameters
from aecore.tune.goals import GOALS, GoalName, check_goal

type Values = dict[str, str]  # one value for each varied setting, as `format_setting` writes it

MIN_TRAINING_EXAMPLES = 25
CODE_SIZES = (1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 16, 20, 24, 32, 48, 64, 96, 128)
LINEAR_VALUES = (0, 0.1, 0.2, 0.3, 0.5, 0.7)


class Search(BaseModel):
    """Stored as JSON, so the field names are part of the format."""

    model_config = ConfigDict(frozen=True)

    base: Config
    goal: GoalName
    vary: dict[str, tuple[str, ...]]  # ascending, unless the setting is a choice or a switch

    @property
    def combination_count(self) -> int:
        return prod(map(len, self.vary.values()))

    def resolve_config(self, values: Values, seed: int, schema: Schema) -> Config:
        """Return the exact config. Raise LabError if it is invalid for the data or the goal."""
        config = self.base.replace_settings(**values, seed=seed).adapt_to(schema)
        count_parameters(config, schema)
        check_goal(self.goal, config, schema)
        return config

    def get_starting_values(self, schema: Schema) -> Values:
        """The base config's values, which need not be among the candidates."""
        config = self.base.adapt_to(schema)
        return {name: format_setting(getattr(config, name)) for name in self.vary}


def create_search(
    base: Config,
    goal: GoalName,
    schema: Schema,
    vary: Mapping[str, Sequence[str]] | None = None,
    fixed_names: Collection[str] = (),
) -> Search:
    """Without `vary`, search the goal's default settings, except `fixed_names`.

    A setting of `vary` that has no values gets default ones, around its value in `base`.
    """
    if schema.examples < MIN_TRAINING_EXAMPLES:
        raise LabError(
            f"Tuning needs at least {MIN_TRAINING_EXAMPLES} training examples, to set a fifth "
            f"aside for validation; {schema.name} has {schema.examples}."
        )
    config = base.adapt_to(schema)
    count_parameters(config, schema)
    check_goal(goal, config, schema)
    if vary is None:
        names = list_default_settings(config, goal, schema)
        vary = {name: () for name in names if name not in fixed_names}
    if not vary:
        raise LabError("There is no setting to search. Choose at least one that is not fixed.")
    candidates = {}
    for name, texts in vary.items():
        if name not in SETTINGS:
            raise LabError(f"There is no setting '{name[:40]}'.")
        if name == "seed":
            raise LabError("seed cannot be searched: the best trials are repeated with new seeds.")
        values = {_parse_value(name, text) for text in texts}
        values = values or _select_default_values(name, base, goal, schema)
        candidates[name] = tuple(map(format_setting, sorted(values, key=_get_sort_key)))
    return Search(base=base, goal=goal, vary=candidates)


def list_default_settings(config: Config, goal: GoalName, schema: Schema) -> list[str]:
    """A network without hidden layers is not given any."""
    effective_names = config.list_effective_settings(schema)
    names = (name for name in GOALS[goal].default_settings if name in effective_names)
    return [name for name in names if name != "hidden" or config.hidden]


def is_ordered(name: str) -> bool:
    return not isinstance(Config.model_fields[name].default, str | bool)


def _get_sort_key(value: Any) -> Any:
    return (sum(value), value) if isinstance(value, tuple) else value


def _parse_value(name: str, text: str) -> Any:
    """Check the type and the limits. Only a whole combination can be checked for conflicts."""
    field, setting = Config.model_fields[name], SETTINGS[name]
    annotation: Any = Annotated[field.annotation, *field.metadata]
    with suppress(ValidationError):
        value = TypeAdapter(annotation).validate_python(text)
        numbers = value if isinstance(value, tuple) else [value]
        if setting.low is None or all(setting.low <= n <= setting.high for n in numbers):
            return value
    return getattr(Config().replace_settings(**{name: text}), name)  # raises Config's own error


def _select_default_values(name: str, base: Config, goal: GoalName, schema: Schema) -> set[Any]:
    """Keep the values that are valid with the other settings of `base`."""
    config, values = base.adapt_to(schema), set()
    for value in _list_nearby_values(name, config, goal, schema):
        with suppress(LabError):
            candidate = base.replace_settings(**{name: value}).adapt_to(schema)
            count_parameters(candidate, schema)
            check_goal(goal, candidate, schema)
            is_compression = name == "latent" and goal == "compress"
            if not is_compression or get_code_size(candidate, schema) < max(schema.features, 2):
                values.add(getattr(candidate, name))
    return values or {getattr(config, name)}


def _list_nearby_values(name: str, config: Config, goal: GoalName, schema: Schema) -> list[Any]:
    value, setting = getattr(config, name), SETTINGS[name]
    if not is_ordered(name):
        choices = [choice for choice in get_choices(name) if choice not in ("auto", "linear")]
        return [value, *(choices or (False, True))]
    if isinstance(value, tuple):
        scaled = [tuple(max(int(width * factor), 1) for width in value) for factor in (0.5, 1, 2)]
        return scaled if value else [(), (32,), (128,)]
    if name == "latent" and (goal == "compress" or config.sparsity == "none"):
        # A code cannot carry more than the input, or than the dense layer before it.
        max_size = min([schema.features, *(() if config.convolutional else config.hidden[-1:])])
        return [value, *(size for size in CODE_SIZES if size <= max_size)]
    if isinstance(value, int):
        return [max(int(value * factor), 1) for factor in (0.25, 0.5, 1, 2, 4)]
    if not setting.log:
        return [value, *LINEAR_VALUES]
    stops = setting.list_log_stops(value)
    if not value:  # zero and the powers of ten
        return [stop for stop in stops if f"{stop:e}"[0] in "01"]
    return [stop for stop in stops if value / 10 <= stop <= value * 10]
