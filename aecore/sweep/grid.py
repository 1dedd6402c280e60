"""A grid of settings and seeds, and its expansion into cells."""

import re
from functools import lru_cache
from itertools import product
from math import prod
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, field_serializer, field_validator

from aecore.config.presets import ADAPTIVE_SETTINGS
from aecore.config.settings import SETTINGS, Config
from aecore.data.schema import Schema
from aecore.errors import LabError
from aecore.sweep.version_1 import adapt_version_1_config

MAX_CELLS = 1000


class Cell(NamedTuple):
    """One combination of the varied values, with one seed."""

    key: str  # stable across processes, and safe as a file name
    values: dict[str, str]
    seed: int
    config: Config | None
    problem: str | None  # the validation error, if config is None


class Sweep(BaseModel):
    """Every combination of the values in `vary`, with `seeds` consecutive seeds from base.seed."""

    model_config = ConfigDict(frozen=True)

    base: Config
    vary: dict[str, tuple[str, ...]]
    seeds: int = 1
    version: Literal[1, 2] = 2  # of the rules that adapt a cell's config to the data

    def __init__(self, **fields: Any) -> None:
        if isinstance(fields.get("base"), dict):  # stored; release 0.1.0 wrote no version
            fields.setdefault("version", 1)
        super().__init__(**fields)
        self._validate_grid()  # not a pydantic validator, which would wrap its LabError
        # A stored sweep passes `base` as JSON. It must load even if a varied setting has no effect
        # in this version.
        if isinstance(fields["base"], Config):
            self._validate_cells()

    def combinations(self) -> list[dict[str, str]]:
        return list_combinations(self.vary)

    def cells(self) -> list[Cell]:
        """Return all cells, ordered by combination and then by seed."""
        return list(_create_cells(self.base, tuple(self.vary.items()), self.seeds))

    def resolve_cell(self, cell: Cell, schema: Schema) -> Cell:
        """Return `cell` with the exact config that it trains with on data of this `schema`."""
        if cell.config is None:
            return cell
        adapt_config = adapt_version_1_config if self.version == 1 else Config.adapt_to
        try:
            return cell._replace(config=adapt_config(cell.config, schema))
        except LabError as error:
            return cell._replace(config=None, problem=str(error))

    def _validate_grid(self) -> None:
        if not self.vary:
            raise LabError("Invalid sweep: vary is empty, expected at least one setting.")
        if self.seeds < 1:
            raise LabError(f"Invalid sweep: seeds={self.seeds}, expected at least one seed.")
        for name, values in self.vary.items():
            if name not in SETTINGS:
                raise LabError(f"Invalid sweep: there is no setting '{name}'.")
            if name == "seed":
                raise LabError("Invalid sweep: seed cannot be varied. Set the number of seeds.")
            if not values or len(set(values)) < len(values):
                raise LabError(
                    f"Invalid sweep: {name}={','.join(values)[:60]}, expected one or more values "
                    "without duplicates."
                )
        if (cell_count := self.seeds * prod(map(len, self.vary.values()))) > MAX_CELLS:
            raise LabError(f"This sweep has {cell_count:,} runs; the limit is {MAX_CELLS:,}.")

    def _validate_cells(self) -> None:
        cells = self.cells()
        configs = [cell.config for cell in cells if cell.config]
        if not configs:
            raise LabError(f"No run of this sweep is valid. First error: {cells[0].problem}")
        for name in self.vary:
            if not any(map(SETTINGS[name].applies, configs)):
                raise LabError(f"{name} has no effect on any run of this sweep.")

    # The stored form lists the settings that must not adapt to the data as "chosen".

    @field_serializer("base")
    def _serialize_base(self, base: Config) -> dict[str, Any]:
        chosen = [name for name in ADAPTIVE_SETTINGS if name not in base.adaptive]
        return {"settings": base.get_values(), "chosen": chosen}

    @field_validator("base", mode="before")
    @classmethod
    def _parse_base(cls, base: Any) -> Any:
        if isinstance(base, dict) and set(base) == {"settings", "chosen"}:
            adaptive = tuple(name for name in ADAPTIVE_SETTINGS if name not in base["chosen"])
            return Config(**base["settings"], adaptive=adaptive)
        return base


def list_combinations(vary: dict[str, tuple[str, ...]]) -> list[dict[str, str]]:
    return [dict(zip(vary, row, strict=True)) for row in product(*vary.values())]


@lru_cache(maxsize=64)  # validating each cell's config is slow, and a page lists them in each frame
def _create_cells(
    base: Config, axes: tuple[tuple[str, tuple[str, ...]], ...], seed_count: int
) -> tuple[Cell, ...]:
    pairs = product(list_combinations(dict(axes)), range(base.seed, base.seed + seed_count))
    return tuple(_create_cell(base, index, *pair) for index, pair in enumerate(pairs))


def _create_cell(base: Config, index: int, values: dict[str, str], seed: int) -> Cell:
    slug = "_".join(f"{name}-{value}" for name, value in values.items())
    key = f"{index:03}_{re.sub(r'[^a-z0-9_.-]', '-', slug.lower())[:100]}_seed-{seed}"
    try:
        return Cell(key, values, seed, base.replace_settings(**values, seed=seed), None)
    except LabError as error:
        return Cell(key, values, seed, None, str(error))
