"""The user's decisions on how a source is read. Whatever is not set here is inferred."""

from collections.abc import Iterable, Mapping
from enum import StrEnum
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, NonNegativeInt, ValidationError

from aecore.errors import LabError


class Role(StrEnum):
    """The use of a table's column. Each value is the text shown to the user."""

    NUMBER = "number"
    CATEGORY = "category"
    LABEL = "label"
    IDENTIFIER = "identifier"
    COLOUR = "colour only"
    SPLIT = "train/test split"
    IGNORE = "ignore"


class Background(StrEnum):
    """The colour behind the transparent parts of images."""

    WHITE = "white"
    BLACK = "black"
    GREY = "grey"


class ReadOptions(BaseModel):
    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False)

    label: str | None = None  # "" disables labels
    roles: tuple[tuple[str, Role], ...] = ()  # by column name
    header_rows: NonNegativeInt | None = None  # non-blank rows above the data, after `transpose`
    transpose: bool = False
    encoding: str | None = None
    holdout_classes: tuple[str, ...] = ()  # all of their examples are in the test split
    resplit: bool = False  # discard the train/test split that the source gives
    background: Background | None = None
    missing_values: tuple[float, ...] | None = None  # numbers that mark a missing cell
    # 1 reproduces the datasets of schemas that were stored without read options.
    version: Literal[1, 2] = 2


def create_read_options(
    label: str | None = None,
    ignore: Iterable[str] = (),
    holdout_classes: Iterable[str | int] = (),
    roles: Mapping[str, str] | None = None,
    **fields: Any,
) -> ReadOptions:
    """Validate the arguments of `load_data`. A single name is accepted in place of a list."""
    ignored_roles = dict.fromkeys(_list_names(ignore), Role.IGNORE)
    fields |= {
        "label": label.strip() if isinstance(label, str) else label,
        "roles": tuple((dict(roles or {}) | ignored_roles).items()),
        "holdout_classes": _list_names(holdout_classes),
    }
    try:
        return ReadOptions(**fields)
    except ValidationError as error:
        detail = error.errors()[0]
        raise LabError(
            f"Invalid {detail['loc'][0]}={detail['input']!r}: {detail['msg']}."
        ) from None


def _list_names(names: object) -> list[str]:
    is_list = isinstance(names, Iterable) and not isinstance(names, str)
    return [str(name) for name in (names if is_list else [names]) if name is not None]  # type: ignore[attr-defined]
