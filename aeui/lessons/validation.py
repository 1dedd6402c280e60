"""Validation that lesson files and assignment files share. Each error names the key."""

import tomllib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches

from pydantic import BaseModel, ValidationError

from aecore import Config, LabError
from aeui.lessons.expressions import NameResolver
from aeui.lessons.measures import create_placeholder_values

MAX_FILE_BYTES = 100_000


def parse_toml[Model: BaseModel](model: type[Model], content: bytes) -> Model:
    if len(content) > MAX_FILE_BYTES:
        raise LabError(f"The file is too large. The limit is {MAX_FILE_BYTES // 1000} kB.")
    try:
        return model.model_validate(tomllib.loads(content.decode("utf-8-sig")))
    except ValidationError as error:
        # A misspelt key is reported as both unknown and missing; the former names the typo.
        detail = min(error.errors(), key=lambda detail: detail["type"] != "extra_forbidden")
        reason = "There is no such key" if detail["type"] == "extra_forbidden" else detail["msg"]
        key = ".".join(str(part + 1) if isinstance(part, int) else part for part in detail["loc"])
        raise LabError(f"{key}: {reason}.") from None
    except (ValueError, RecursionError) as error:
        raise LabError(f"The file is not TOML in UTF-8: {error}.") from None


@contextmanager
def prefix_errors(key: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, LabError) as error:
        raise LabError(f"{key}: {str(error).removesuffix('.')}.") from None


def create_unknown_name_error(kind: str, name: str, valid_names: Iterable[str]) -> LabError:
    matches = get_close_matches(name, list(valid_names), 1)
    suggestion = f"; the nearest is '{matches[0]}'" if matches else ""
    return LabError(f"there is no {kind} '{name}' here{suggestion}")


def create_placeholder_resolver(configs: list[Config]) -> NameResolver:
    """Return a resolver that raises LabError for a name that runs with `configs` do not define."""
    values = create_placeholder_values(configs)

    def resolve_name(name: str) -> float | str:
        if name not in values:
            raise create_unknown_name_error("measure or setting", name, values)
        return values[name]

    return resolve_name
