"""Train the cells of a sweep on any executor, without a shared file system."""

import logging
from collections.abc import Collection, Iterable, Iterator, Sequence
from concurrent.futures import as_completed
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch

from aecore.data import Dataset, Schema
from aecore.data.downloads import DOWNLOADS
from aecore.data.loading import load_built_in_schema
from aecore.errors import LabError
from aecore.run import train_runs
from aecore.sweep.batches import split_cells
from aecore.sweep.executors import WorkerPool
from aecore.sweep.grid import Cell
from aecore.sweep.results import Result, result_of
from aecore.training.computation import configure_arithmetic

logger = logging.getLogger(__name__)

type CellOutput = tuple[Result, bytes | None]  # with the serialized run, if the cell trained

# A worker's most recent dataset, by schema JSON. Reusing it reuses its cached PCA.
_dataset_cache: dict[str, Dataset] = {}


@dataclass(frozen=True)
class DatasetPayload:
    """A dataset as NumPy arrays. Tensors would use shared memory, which may be small."""

    schema: Schema
    arrays: dict[str, np.ndarray]

    @classmethod
    def from_dataset(cls, data: Dataset) -> Self:
        if data.schema.built_in and data.schema.name not in DOWNLOADS:  # every worker can load it
            return cls(data.schema, {})
        names = ("train", "test", "train_labels", "test_labels")
        tensors = {name: getattr(data, name) for name in names}
        arrays = {name: tensor.numpy() for name, tensor in tensors.items() if tensor is not None}
        return cls(data.schema, arrays)

    def to_dataset(self) -> Dataset:
        if not self.arrays:
            return load_built_in_schema(self.schema)
        cache_key = self.schema.model_dump_json()
        if (data := _dataset_cache.get(cache_key)) is None:
            tensors: dict = {name: torch.tensor(array) for name, array in self.arrays.items()}
            _dataset_cache.clear()
            data = _dataset_cache[cache_key] = Dataset(self.schema, **tensors)
        return data


def run_cells(
    cells: Iterable[Cell],
    data: Dataset,
    pool: WorkerPool,
    device: str = "auto",
    completed_keys: Collection[str] = (),
) -> Iterator[CellOutput]:
    """Yield the output of each cell that is not in `completed_keys`, in order of completion.

    An exception in a worker fails only its batch, and is logged with the worker's traceback.
    """
    payload, completed_keys = pool.share_value(DatasetPayload.from_dataset(data)), {*completed_keys}
    keys_by_future = {}
    for batch in split_cells(cells, data.schema, device):
        if not (keys := [cell.key for cell in batch if cell.key not in completed_keys]):
            continue
        if problem := batch[0].problem:
            yield Result(key=keys[0], status="invalid", message=problem), None
        else:  # a batch is trained whole, so that a resumed sweep rounds as an uninterrupted one
            keys_by_future[pool.executor.submit(_train_cells, batch, payload, device)] = keys
    for future in as_completed(keys_by_future):
        keys = keys_by_future.pop(future)  # dropping the future frees its serialized runs
        try:
            outputs = future.result()
        except Exception as error:  # a bug, a MemoryError, or a terminated worker
            logger.exception("Sweep cell %s failed.", ", ".join(keys))
            message = f"Worker error: {type(error).__name__} {error}".strip()
            outputs = [(Result(key=key, status="failed", message=message), None) for key in keys]
        yield from (output for output in outputs if output[0].key in keys)


def _train_cells(cells: Sequence[Cell], payload: DatasetPayload, device: str) -> list[CellOutput]:
    with configure_arithmetic(1):  # makes the metrics independent of the worker's CPU count
        try:
            configs = [cell.config for cell in cells if cell.config]
            runs = train_runs(configs, payload.to_dataset(), device=device, threads=1)
        except LabError as error:
            return [(Result(key=c.key, status="invalid", message=str(error)), None) for c in cells]
        return [(result_of(c, run), run.to_bytes()) for c, run in zip(cells, runs, strict=True)]
