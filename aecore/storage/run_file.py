"""The run file: one safetensors file, whose format docs/run-file.md describes."""

import hashlib
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from math import prod
from pathlib import Path
from stat import S_ISREG
from typing import Any, NamedTuple

import torch
from pydantic import BaseModel, Field
from safetensors import SafetensorError, safe_open
from safetensors.torch import save, save_file
from torch import Tensor

from aecore.config.settings import Config
from aecore.data import Schema
from aecore.errors import FileUnavailableError, LabError
from aecore.models.anomaly_score import ScoreStatistics, get_statistics_shapes
from aecore.models.layers import get_layer_shapes
from aecore.models.weights import get_weight_shapes
from aecore.paths import get_file_status
from aecore.training.plan import Change, Plan
from aecore.training.records import Record
from aecore.training.replay import ComputationLog
from aecore.training.trainer import TrainingState

FORMAT, VERSION = "aerun", 2
MAX_IN_MEMORY_BYTES = 2**25  # `save` holds the GIL for about 2 ms per MB; `save_file` releases it


class RunHeader(BaseModel):
    config: Config
    data: Schema
    changes: tuple[Change, ...]
    step: int = Field(ge=0)
    records: tuple[Record, ...] = Field(min_length=1)
    threads: int = Field(ge=1, le=256)
    seconds: float
    failure: str | None
    # Files from release 0.1.0 lack the fields below.
    has_diverged: bool = True  # False if `failure` is an error in the program
    computations: ComputationLog | None = None
    is_rerun: bool = False


class RunFile(NamedTuple):
    header: RunHeader
    state: TrainingState
    samples: tuple[Tensor, ...]
    statistics: ScoreStatistics | None  # None for a classifier, and in files from release 0.1.0


def serialize_run(
    header: RunHeader,
    state: TrainingState,
    samples: tuple[Tensor, ...],
    statistics: ScoreStatistics | None,
) -> bytes:
    groups = {"weights": state.weights, "moments": state.moments}
    groups["samples"] = {str(index): sample for index, sample in enumerate(samples)}
    groups["anomaly"] = statistics._asdict() if statistics else {}
    tensors = {f"{g}/{name}": t for g, group in groups.items() for name, t in group.items()}
    text = header.model_dump_json()
    metadata = {"format": FORMAT, "version": str(VERSION), "run": text}
    metadata["sha256"] = _compute_digest(text, tensors)
    if sum(tensor.nbytes for tensor in tensors.values()) > MAX_IN_MEMORY_BYTES:
        with suppress(OSError, SafetensorError), tempfile.TemporaryDirectory() as directory:
            save_file(tensors, path := Path(directory, "run"), metadata)
            return path.read_bytes()
    return save(tensors, metadata)


def read_run_file(path: Path) -> RunFile:
    with _open_run_file(path) as (header, file):
        tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
        if any(tensor.dtype != torch.float32 for tensor in tensors.values()):
            raise ValueError("a tensor is not float32")
        if file.metadata()["sha256"] != _compute_digest(file.metadata()["run"], tensors):
            raise ValueError("the checksum does not match")
        weights, moments, samples, anomaly = (
            {name.split("/")[1]: t for name, t in tensors.items() if name.startswith(f"{group}/")}
            for group in ("weights", "moments", "samples", "anomaly")
        )
        if any(c.run_index >= c.run_count for _, c in header.computations or ()):
            raise ValueError("a run_index is not below its run_count")
        shapes = get_weight_shapes(header.config, header.data)
        if {name: tuple(weight.shape) for name, weight in weights.items()} != shapes:
            raise ValueError("the weights do not match the config")
        for name, moment in moments.items():  # the fused optimiser kernels do not check shapes
            kind, _, weight = name.partition(".")
            if moment.shape != (() if kind == "count" else shapes[weight]):
                raise ValueError(f"the moment {name} has the wrong shape")
        if any(sample.shape[1:] != (header.data.features,) for sample in samples.values()):
            raise ValueError("a sample has the wrong shape")
        state = TrainingState(header.step, {name: weights[name] for name in shapes}, moments)
        ordered_samples = tuple(samples[str(index)] for index in range(len(samples)))
        return RunFile(header, state, ordered_samples, _read_statistics(header, anomaly))


def _read_statistics(header: RunHeader, tensors: dict[str, Tensor]) -> ScoreStatistics | None:
    if not tensors:
        return None
    statistics = ScoreStatistics(*(tensors[name] for name in ScoreStatistics._fields))
    plan = Plan(header.config, header.data.examples, header.changes)
    depth = plan.get_stage_at(header.step - 1).layers.stop
    code_size = prod(get_layer_shapes(header.config, header.data)[depth])
    if [t.shape for t in statistics] != get_statistics_shapes(header.data.features, code_size):
        raise ValueError("the anomaly statistics have the wrong shapes")
    return statistics


def read_run_header(path: Path) -> RunHeader:
    """Read the header alone, without verifying the checksum."""
    with _open_run_file(path) as (header, _):
        return header


@contextmanager
def _open_run_file(path: Path) -> Iterator[tuple[RunHeader, Any]]:
    try:
        status = get_file_status(path)
        if status is None or not S_ISREG(status.st_mode):
            raise LabError(f"There is no run file '{path.name}'.")
        with safe_open(path, "pt") as file:
            metadata = file.metadata() or {}
            if metadata.get("format") != FORMAT:
                raise ValueError("the format is not aerun")
            if int(metadata["version"]) > VERSION:
                raise FileUnavailableError(
                    f"{path.name} needs a newer Autoencoder Lab. Please upgrade."
                )
            yield RunHeader.model_validate_json(metadata["run"]), file
    except LabError:
        raise
    except OSError as error:
        raise FileUnavailableError(
            f"{path.name} cannot be opened: {error.strerror or error}."
        ) from error
    except (SafetensorError, KeyError, ValueError) as error:
        raise LabError(f"{path.name} is damaged, or is not a run file.") from error


def _compute_digest(text: str, tensors: dict[str, Tensor]) -> str:
    digest = hashlib.sha256(text.encode())
    for name in sorted(tensors):
        digest.update(tensors[name].numpy().data)
    return digest.hexdigest()
