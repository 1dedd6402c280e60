"""Divides a sweep's cells into the batches that train together."""

from collections.abc import Iterable

from aecore.data import Schema
from aecore.errors import LabError
from aecore.models.weights import get_weight_shapes
from aecore.run.batching import MIN_RUN_COUNT, split_into_batches
from aecore.sweep.grid import Cell
from aecore.training.computation import MAX_RUN_COUNT

# A small sweep has smaller batches, so that it still occupies several cores. This is not the number
# of workers, on which no result may depend.
MIN_BATCH_COUNT = 4


def _validate_cell(cell: Cell, schema: Schema) -> Cell:
    """Return `cell` with its config adapted to `schema`, or with the reason that it is invalid."""
    if cell.config is None:
        return cell
    try:
        config = cell.config.adapt_to(schema)
        get_weight_shapes(config, schema)
    except LabError as error:
        return cell._replace(config=None, problem=str(error))
    return cell._replace(config=config)


def split_cells(cells: Iterable[Cell], schema: Schema, device: str = "auto") -> list[list[Cell]]:
    """Partition all the `cells` of a sweep. An invalid one is alone, and has its problem."""
    cells = [_validate_cell(cell, schema) for cell in cells]
    valid_cells = [cell for cell in cells if cell.config]
    max_run_count = min(len(valid_cells) // MIN_BATCH_COUNT + 1, MAX_RUN_COUNT)
    if device not in ("auto", "cpu"):  # only the CPU trains batches
        max_run_count = 1
    batches = split_into_batches([c.config for c in cells if c.config], schema, max_run_count)
    if len(batches) % 2 and (half := len(batches[-1]) // 2) >= MIN_RUN_COUNT:
        batches[-1:] = batches[-1][:half], batches[-1][half:]  # or one core would finish alone
    invalid_batches = [[cell] for cell in cells if not cell.config]
    return invalid_batches + [[valid_cells[index] for index in batch] for batch in batches]
