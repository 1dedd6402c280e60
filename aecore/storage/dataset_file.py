"""A dataset as one safetensors file: its tensors, and a JSON header that describes them."""

import json
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from pydantic import BaseModel, TypeAdapter
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from aecore.data.dataset import Attribute, Dataset, Reading, SourceIndex, interleave_classes
from aecore.data.schema import Schema
from aecore.errors import FileUnavailableError, LabError
from aecore.paths import get_file_status

FORMAT, VERSION = "autoencoder-lab data", "1"
ROW_INDICES_KEY = "places"  # the stored name of SourceIndex.row_indices
SOURCE_LABELS_KEY = "source_labels"  # for each row, an index into Header.source_label_names
# A JSON list in UTF-8. It is a tensor, so that reading the header does not take time for each row.
IDENTIFIERS_KEY = "identifiers"


class Header(BaseModel):
    data_schema: Schema
    reading: Reading | None
    factors: tuple[str, ...]
    source_count: int = 0
    source_files: tuple[str, ...] = ()
    source_label_names: tuple[str, ...] = ()
    identifier_column: str = ""
    attributes: tuple[tuple[str, tuple[str, ...]], ...] = ()  # each name, and its categories


def serialize_dataset(data: Dataset) -> bytes:
    tensors = {"train": _quantise_losslessly(data.train), "test": _quantise_losslessly(data.test)}
    optional = {"train_labels": data.train_labels, "test_labels": data.test_labels}
    optional |= {f"factor {index}": values for index, values in enumerate(data.factors.values())}
    # Cloned, because safetensors rejects tensors that share storage.
    tensors |= {
        name: tensor.contiguous().clone() for name, tensor in optional.items() if tensor is not None
    }
    return _serialize_with_source(data, tensors)


def serialize_source(data: Dataset) -> bytes:
    """Serialize only what can differ between datasets with equal fingerprints."""
    return _serialize_with_source(data, {})


def _serialize_with_source(data: Dataset, tensors: dict[str, Tensor]) -> bytes:
    header = Header(data_schema=data.schema, reading=data.reading, factors=tuple(data.factors))
    if origin := data.origin:
        tensors[ROW_INDICES_KEY] = origin.row_indices.contiguous()
        header.source_count, header.source_files = origin.row_count, origin.filenames
        header.identifier_column = origin.identifier_column
        if origin.identifiers:
            content = bytearray(json.dumps(origin.identifiers).encode())
            tensors[IDENTIFIERS_KEY] = torch.frombuffer(content, dtype=torch.uint8)
        header.attributes = tuple((entry.name, entry.categories) for entry in origin.attributes)
        for index, attribute in enumerate(origin.attributes):
            tensors[f"attribute {index}"] = attribute.values.contiguous().clone()
        if origin.labels:
            header.source_label_names = tuple(dict.fromkeys(origin.labels))
            indices = {name: index for index, name in enumerate(header.source_label_names)}
            tensors[SOURCE_LABELS_KEY] = torch.tensor([indices[name] for name in origin.labels])
    return save(tensors, {"format": FORMAT, "version": VERSION, "header": header.model_dump_json()})


def read_schema(path: Path) -> Schema:
    with _open_dataset_file(path) as (header, _):
        return header.data_schema


def read_dataset(path: Path) -> Dataset:
    """Raise FileUnavailableError if the file may be intact, LabError if missing or corrupt."""
    with _open_dataset_file(path) as (header, file):
        tensors = _read_tensors(file)
        data = Dataset(
            header.data_schema,
            _dequantise_tensor(tensors["train"]),
            _dequantise_tensor(tensors["test"]),
            tensors.get("train_labels"),
            tensors.get("test_labels"),
            {name: tensors[f"factor {index}"] for index, name in enumerate(header.factors)},
            header.reading,
            _parse_source_index(header, tensors),
        )
        if not _is_consistent(data):
            raise ValueError("the tensors do not match the header")
        return data


def read_examples(path: Path, count: int) -> tuple[Tensor, Tensor | None]:
    """Read up to `count` training examples and their labels, round-robin over the classes."""
    with _open_dataset_file(path) as (header, file):
        labels = file.get_tensor("train_labels") if header.data_schema.classes else None
        example_count, train = header.data_schema.examples, file.get_slice("train")
        order = torch.arange(example_count) if labels is None else interleave_classes(labels)
        x = torch.cat([train[row : row + 1] for row in order[:count].tolist()])
        return _dequantise_tensor(x), None if labels is None else labels[order[:count]]


def read_source(path: Path, data: Dataset) -> Dataset:
    """Return the examples of `data` with the source in `path`. It raises like `read_dataset`."""
    with _open_dataset_file(path) as (header, file):
        origin = _parse_source_index(header, _read_tensors(file))
        result = replace(data, schema=header.data_schema, reading=header.reading, origin=origin)
        if result.schema.fingerprint != data.schema.fingerprint or not _is_consistent(result):
            raise ValueError("the source does not match the dataset")
        return result


def _read_tensors(file: Any) -> dict[str, Tensor]:
    """Clone the tensors, so that the file can be replaced or deleted while they are in use."""
    return {name: file.get_tensor(name).clone() for name in list(file.keys())}


def _parse_source_index(header: Header, tensors: dict[str, Tensor]) -> SourceIndex | None:
    if ROW_INDICES_KEY not in tensors:
        return None
    names, labels = header.source_label_names, tuple[str, ...]()
    if names:
        if not _are_valid_indices(tensors[SOURCE_LABELS_KEY], header.source_count, len(names)):
            raise ValueError("the source labels do not match the header")
        labels = tuple(names[index] for index in tensors[SOURCE_LABELS_KEY].tolist())
    identifiers: tuple[str, ...] = ()
    if IDENTIFIERS_KEY in tensors:
        content = tensors[IDENTIFIERS_KEY].numpy().tobytes()
        identifiers = TypeAdapter(tuple[str, ...]).validate_json(content)
    attributes = tuple(
        Attribute(name, tensors[f"attribute {index}"], categories)
        for index, (name, categories) in enumerate(header.attributes)
    )
    shapes = {attribute.values.shape for attribute in attributes}
    if shapes - {(header.source_count,)} or len(identifiers) not in (0, header.source_count):
        raise ValueError("the identifiers or attributes do not match the header")
    return SourceIndex(
        tensors[ROW_INDICES_KEY],
        header.source_count,
        header.source_files,
        labels,
        identifiers,
        header.identifier_column,
        attributes,
    )


@contextmanager
def _open_dataset_file(path: Path) -> Iterator[tuple[Header, Any]]:
    try:
        with safe_open(path, "pt") as file:
            metadata = file.metadata() or {}
            if metadata.get("format") != FORMAT:
                raise LabError(f"{path.name} is not a saved data set.")
            if metadata["version"] != VERSION:
                raise FileUnavailableError(
                    f"{path.name} was saved by another version of Autoencoder Lab: format version "
                    f"{metadata['version'][:10]}, expected {VERSION}."
                )
            yield Header.model_validate_json(metadata["header"]), file
    except LabError:
        raise
    except OSError as error:
        # safetensors raises FileNotFoundError for every failure to open, so stat decides.
        if _is_missing(path):
            raise LabError(f"The saved data set {path.name} is missing.") from error
        raise FileUnavailableError(
            f"The saved data set {path.name} is temporarily unavailable: it cannot be opened."
        ) from error
    except (SafetensorError, ValueError, KeyError) as error:
        raise LabError(f"The saved data set {path.name} is truncated or corrupt.") from error


def _is_missing(path: Path) -> bool:
    """Return False if stat fails, because the file may then exist and be intact."""
    try:
        status = get_file_status(path)
    except OSError:
        return False
    return status is None or not stat.S_ISREG(status.st_mode)


def _is_consistent(data: Dataset) -> bool:
    schema = data.schema
    for x, labels in ((data.train, data.train_labels), (data.test, data.test_labels)):
        if x.shape[1:] != (schema.features,) or x.dtype != torch.float32 or not x.sum().isfinite():
            return False
        is_labelled = schema.classes or labels is not None
        if is_labelled and not _are_valid_indices(labels, len(x), len(schema.classes)):
            return False
    example_count = len(data.train) + len(data.test)
    if data.origin and not _are_valid_indices(
        data.origin.row_indices, example_count, data.origin.row_count
    ):
        return False
    return len(data.train) == schema.examples


def _are_valid_indices(indices: Tensor | None, length: int, upper_bound: int) -> bool:
    if indices is None or indices.shape != (length,) or indices.dtype != torch.int64:
        return False
    return bool(((indices >= 0) & (indices < upper_bound)).all())


def _quantise_losslessly(x: Tensor) -> Tensor:
    """Return `x` as uint8 if `_dequantise_tensor` restores it exactly, else unchanged."""
    blocks = []
    for block in x.split(4096):
        blocks.append((block * 255).round().clamp(0, 255).to(torch.uint8))
        if not torch.equal(_dequantise_tensor(blocks[-1]), block):
            return x
    return torch.cat(blocks)


def _dequantise_tensor(x: Tensor) -> Tensor:
    return x.float().div_(255) if x.dtype == torch.uint8 else x
