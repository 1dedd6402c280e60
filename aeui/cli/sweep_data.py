"""Load a sweep's data, prepared as it was for the runs that its directory already has."""

import json
from contextlib import suppress
from functools import partial
from pathlib import Path

from aecore.data import Dataset, ReadOptions, Schema
from aecore.data.loading import find_stored_dataset, load_source
from aecore.errors import LabError
from aecore.storage.run_file import read_run_header
from aeui.cli.sweep_directory import MANIFEST_NAME, RUNS_NAME


def load_sweep_data(directory: Path, source: str, options: ReadOptions) -> Dataset:
    """If the stored preparation does not apply, use `options`: SweepDirectory checks the result."""
    read = partial(load_source, source)
    try:
        fingerprint = json.loads((directory / MANIFEST_NAME).read_bytes())["data"]
    except OSError, ValueError, KeyError, TypeError:  # a new sweep, or one that is refused later
        return read(options)
    schema = _find_stored_schema(directory)
    if schema and _are_compatible(options, schema):
        return find_stored_dataset(read, schema) or read(options)
    if not schema and options == ReadOptions(label=options.label):
        with suppress(LabError):  # with no run, the fingerprint is the only description
            data = read(options.model_copy(update={"version": 1}))
            if data.schema.fingerprint == fingerprint:
                return data
    return read(options)


def _find_stored_schema(directory: Path) -> Schema | None:
    for path in sorted((directory / RUNS_NAME).glob("*.aerun")):
        with suppress(LabError):  # a damaged run file
            return read_run_header(path).data
    return None


def _are_compatible(options: ReadOptions, schema: Schema) -> bool:
    """Return whether each option that is set has the value that `schema` was read with."""
    stored = schema.get_read_options().model_dump()
    given = options.model_dump(exclude_defaults=True)
    has_same_label = (
        given.pop("label", schema.label_column).casefold() == schema.label_column.casefold()
    )
    return has_same_label and all(stored[name] == value for name, value in given.items())
