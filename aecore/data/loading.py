"""Load a dataset by name, from a path or from an upload."""

import errno
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path

import numpy as np
from torch import Tensor
lazy import pandas as pd

from aecore.data.builtin import BUILT_IN
from aecore.data.dataset import Dataset
from aecore.data.holdout import load_built_in_with_options
from aecore.data.options import ReadOptions, create_read_options
from aecore.data.readers.examples import Examples, create_dataset
from aecore.data.readers.sources import SourceFile, list_files, list_uploaded_files
from aecore.data.schema import Schema
from aecore.data.text import normalise_name
from aecore.errors import LabError
from aecore.paths import get_file_status
lazy from aecore.data.readers.dispatch import read_examples
lazy from aecore.data.readers.memory import get_object_name, read_object

type Source = str | PathLike[str] | pd.DataFrame | np.ndarray | Tensor


def load_data(
    source: Source = "digits",
    label: str | None = None,
    ignore: Iterable[str] = (),
    header_rows: int | None = None,
    transpose: bool = False,
    encoding: str | None = None,
    holdout_classes: Iterable[str | int] = (),
    *,
    roles: Mapping[str, str] | None = None,
    missing_values: Iterable[float] | None = None,
    resplit: bool = False,
    background: str | None = None,
) -> Dataset:
    """Load a built-in dataset by name, or read a path, a DataFrame, an array or a tensor.

    label: the label column. None infers it, and "" disables labels.
    ignore: the columns to leave out.
    header_rows: the number of non-blank rows above the data. None infers it.
    transpose: whether each column of the file is an example.
    encoding: of a text file, such as "cp1250".
    holdout_classes: the classes whose examples all go to the test split.
    roles: by column name, a value of `Role`, such as "category". The others are inferred.
    missing_values: the numbers that mark a missing cell. None infers them.
    resplit: whether to discard the train/test split that the source gives.
    background: "white", "black" or "grey", behind transparent images. None infers it.
    """
    options = create_read_options(
        label, ignore, holdout_classes, roles,
        header_rows=header_rows, transpose=transpose, encoding=encoding,
        missing_values=missing_values, resplit=resplit, background=background,
    )  # fmt: skip
    return load_source(source, options)


def load_source(source: Source, options: ReadOptions) -> Dataset:
    if not isinstance(source, str | PathLike):
        return create_dataset(read_object(source, options), get_object_name(source), options)
    if isinstance(source, str) and source in BUILT_IN:
        return load_built_in_with_options(source, options)
    path = expand_home_directory(source)
    if not source or _is_missing(path):
        raise LabError(f"There is no data set or file '{source}'. Built in: {', '.join(BUILT_IN)}.")
    data = _read_files(list_files(path), path.name or path.resolve().name, options)
    return replace(data, reread=partial(load_source, path.absolute()))


def read_upload(files: Sequence[tuple[str, bytes]], options: ReadOptions | None = None) -> Dataset:
    """Read (file name, content) pairs from a browser. No file name is used as a path."""
    options = options or ReadOptions()
    return create_upload_dataset(files, read_examples(list_uploaded_files(files), options), options)


def create_upload_dataset(
    files: Sequence[tuple[str, bytes]], examples: Examples, options: ReadOptions
) -> Dataset:
    name = files[0][0] if len(files) == 1 else f"{len(files):,} files"
    basename = name.replace("\\", "/").rpartition("/")[2]
    data = create_dataset(examples, normalise_name(basename), options)
    return replace(data, uploaded_files=tuple(files), reread=partial(read_upload, files))


def find_stored_dataset(read: Callable[[ReadOptions], Dataset], schema: Schema) -> Dataset | None:
    """Prepare a source as `schema` describes. Return None if it is not the source of `schema`."""
    options = schema.get_read_options()
    # Inference finds a label column that was renamed, or that is among numbered pixel columns.
    for label in dict.fromkeys([options.label, schema.label_column, None]):
        with suppress(LabError):  # the source is not valid training data with these options
            data = read(options.model_copy(update={"label": label}))
            if data.schema.fingerprint == schema.fingerprint:
                return data
    return None


def match_dataset(data: Dataset | Source, schema: Schema) -> Dataset | None:
    """Return `data` if `schema` describes it, else its source prepared for `schema`, or None."""
    if not isinstance(data, Dataset):
        read = partial(load_source, data)
        # Only the stored options may be able to read it. Otherwise this reports why it is invalid.
        return find_stored_dataset(read, schema) or match_dataset(read(ReadOptions()), schema)
    if data.schema.fingerprint == schema.fingerprint:
        return data
    if data.schema.built_in:
        is_same_set = schema.built_in and schema.name == data.schema.name
        return load_built_in_schema(schema) if is_same_set else None
    return find_stored_dataset(data.reread, schema) if data.reread else None


def load_built_in_schema(schema: Schema) -> Dataset:
    """Load the built-in dataset that `schema` describes, with its held-out classes."""
    return load_built_in_with_options(schema.name, schema.get_read_options())


def expand_home_directory(source: str | PathLike[str]) -> Path:
    """Expand ~ and ~user. If there is no such user, the name is an ordinary one, as in a shell."""
    try:
        return Path(source).expanduser()
    except RuntimeError, ValueError:  # ValueError: a null character in the name
        return Path(source)


def _is_missing(path: Path) -> bool:
    """Return False for an inaccessible path, so that `list_files` reports the cause."""
    try:
        return get_file_status(path) is None
    except OSError as error:
        return error.errno in (errno.ENAMETOOLONG, errno.EINVAL)  # no file can have this name
    except ValueError:  # a null character in the name
        return True


def _read_files(files: list[SourceFile], name: str, options: ReadOptions) -> Dataset:
    return create_dataset(read_examples(files, options), normalise_name(name), options)
