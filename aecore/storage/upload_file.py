"""The original files of an upload, as one safetensors file."""

import json
from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path

import numpy as np
from pydantic import TypeAdapter
from safetensors import SafetensorError
from safetensors.numpy import load, save

from aecore.errors import LabError


def serialize_upload(files: Sequence[tuple[str, bytes]]) -> bytes:
    index = json.dumps([(name, len(content)) for name, content in files]).encode()
    parts = {"index": index, "contents": b"".join(content for _, content in files)}
    return save({key: np.frombuffer(part, np.uint8) for key, part in parts.items()})


def read_upload_file(path: Path) -> list[tuple[str, bytes]]:
    """Return (file name, content) pairs."""
    try:
        arrays = load(path.read_bytes())
        index = TypeAdapter(list[tuple[str, int]]).validate_json(arrays["index"].tobytes())
        stops = accumulate(size for _, size in index)
        return [
            (name, arrays["contents"][stop - size : stop].tobytes())
            for (name, size), stop in zip(index, stops, strict=True)
        ]
    except (OSError, SafetensorError, KeyError, ValueError) as error:
        raise LabError(f"The saved upload {path.name} is missing or corrupt.") from error
