"""Read NumPy's npy and npz files, as a stack of images or as a table with no header."""

import io
import re
from math import prod
from tokenize import TokenError

import numpy as np
import pyarrow as pa

from aecore.data import limits
from aecore.data.limits import enforce_limit, enforce_table_limits
from aecore.data.options import Background, ReadOptions
from aecore.data.readers.examples import Examples
from aecore.data.readers.features import attach_labels
from aecore.data.readers.layout import Table, get_default_column_name
from aecore.data.readers.notes import ExclusionNote, Note
from aecore.data.readers.numbers import Column, create_numeric_column, parse_column
from aecore.data.readers.pixels import convert_image_array
from aecore.data.readers.roles import infer_label_column, is_label_candidate
from aecore.data.readers.sources import SourceFile, list_archive_members
from aecore.data.readers.split_names import GivenSplit, Split, create_given_split, select_test_split
from aecore.data.schema import Schema
from aecore.data.text import find_label_index, format_names, normalise_name, quote_name
from aecore.errors import LabError


def read_arrays(file: SourceFile, options: ReadOptions, schema: Schema | None) -> Table | Examples:
    return convert_arrays(_load_arrays(file), quote_name(file.name), options, schema)


def convert_arrays(
    arrays: dict[str, np.ndarray], subject: str, options: ReadOptions, schema: Schema | None
) -> Table | Examples:
    """Use the largest numeric array as the data, and those of its length as extra columns."""
    arrays, notes = dict(arrays), list[Note]()
    splits = _join_splits(arrays, notes, options)
    numeric_names = [name for name, array in arrays.items() if array.dtype.kind in "biuf"]
    if not numeric_names:
        raise LabError(f"{subject} contains no array of real numbers.")
    main_name = max(numeric_names, key=lambda name: arrays[name].size)
    x = arrays.pop(main_name)
    is_transposed = options.transpose and x.ndim == 2
    x = _reshape_for_schema(x.T if is_transposed else x, schema)
    shape_text = "×".join(map(str, x.shape))
    if not 2 <= x.ndim <= 4 or not x.size:
        raise LabError(
            f"{subject} has the shape ({shape_text}), expected rows × columns, or "
            "images × height × width with or without channels."
        )
    enforce_limit(len(x), limits.MAX_ROWS, "rows", subject)
    description = "a transposed array" if is_transposed else "an array"
    notes.insert(0, Note(f"Read {quote_name(main_name)}, {description} of {shape_text}."))
    extra_columns = [
        _create_column(name, array.ravel())
        for name, array in arrays.items()
        if array.shape in ((len(x),), (len(x), 1)) and array.dtype.kind in "biufUS"
    ]
    extra_names = tuple(column.name for column in extra_columns)
    if unused := [name for name in arrays if name not in extra_names]:
        notes.append(
            ExclusionNote(f"Left out as not one value for each example: {format_names(unused)}.")
        )
    given_split = None if is_transposed else splits.get(main_name)

    if x.ndim == 2:
        enforce_table_limits(len(x), x.shape[1], subject)
        columns = [
            create_numeric_column(get_default_column_name(index), values)
            for index, values in enumerate(x.T)
        ]
        return Table(columns + extra_columns, False, notes, extra_names, given_split=given_split)

    label = None if schema else options.label
    background = Background.WHITE if options.version == 1 else options.background
    examples = convert_image_array(_move_channels_first(x, subject), notes, schema, background)
    examples.given_split = given_split
    candidates = [column for column in extra_columns if is_label_candidate(column) or schema]
    examples.label_choices = tuple(column.name for column in candidates)
    label_column = extra_columns[find_label_index(label, extra_names)] if label else None
    if label is None and candidates:
        label_column = infer_label_column(candidates, has_header=True) or candidates[0]
    return attach_labels(examples, label_column)


def _load_arrays(file: SourceFile) -> dict[str, np.ndarray]:
    if file.suffix == ".npy":
        return {file.name: _load_npy(file.read_bytes(), file.name)}
    members = list_archive_members(file.read_bytes(), file.name)
    members = [member for member in members if member.suffix == ".npy"]
    enforce_limit(len(members), limits.MAX_ARRAYS, "arrays", quote_name(file.name))
    return {
        normalise_name(member.name[:-4]): _load_npy(
            member.read_bytes(limits.MAX_UNPACKED_BYTES), member.name
        )
        for member in members
    }


def _join_splits(
    arrays: dict[str, np.ndarray], notes: list[Note], options: ReadOptions
) -> dict[str, GivenSplit]:
    """Replace x_train, x_test and x_val by x, in `arrays`. Return the split of each such array."""
    splits = {}
    for name in list(arrays):
        parts = _find_split_arrays(name, arrays, options) if name in arrays else {}
        if test_split := select_test_split(parts):
            pattern = "_?train_?" if options.version == 1 else f"(?i)_?{Split.TRAIN.value}_?"
            joined_name, names = re.sub(pattern, "", name) or "data", list(parts.values())
            row_counts = [len(arrays[part]) for part in names]
            splits[joined_name] = create_given_split(names, row_counts, [parts[test_split]])
            arrays[joined_name] = np.concatenate([arrays.pop(part) for part in names])
            notes.append(Note(f"Joined {format_names(names)} as {quote_name(joined_name)}."))
    return splits


def _find_split_arrays(
    train_name: str, arrays: dict[str, np.ndarray], options: ReadOptions
) -> dict[Split, str]:
    """Return `train_name` and the names that differ from it only in their split."""
    if options.version == 1:
        patterns = {Split.TEST: re.escape(train_name.replace("train", "test"))}
    else:
        stems = [re.escape(stem) for stem in re.split(f"(?i){Split.TRAIN.value}", train_name)]
        patterns = {
            split: f"(?i:{split.value})".join(stems) for split in (Split.TEST, Split.VALIDATION)
        }
    return {Split.TRAIN: train_name} | {
        split: name
        for split, pattern in patterns.items()
        for name, array in arrays.items()
        if name != train_name
        and re.fullmatch(pattern, name)
        and _can_concatenate(arrays[train_name], array)
    }


def _can_concatenate(first: np.ndarray, second: np.ndarray) -> bool:
    if not first.ndim or not second.ndim:
        return False
    return first.shape[1:] == second.shape[1:] and first.dtype.kind == second.dtype.kind != "V"


def _load_npy(content: bytes, name: str) -> np.ndarray:
    """Validate the header first, because NumPy allocates whatever size the header declares."""
    stream, subject, npy = io.BytesIO(content), quote_name(name), np.lib.format
    try:
        is_version_1 = npy.read_magic(stream) == (1, 0)
        read_header = npy.read_array_header_1_0 if is_version_1 else npy.read_array_header_2_0
        shape, _, dtype = read_header(stream)
    except (ValueError, SyntaxError, TypeError, TokenError) as error:
        raise LabError(f"{subject} is not a NumPy array, or its header is corrupt.") from error
    if dtype.hasobject:
        raise LabError(
            f"{subject} contains pickled Python objects, which are never loaded. "
            "Save it with a numeric or string dtype."
        )
    enforce_limit(prod(shape), limits.MAX_VALUES, "values", subject)
    stream.seek(0)
    try:
        if prod(shape) * dtype.itemsize <= len(content):
            return np.load(stream, allow_pickle=False)
    except ValueError, OverflowError:
        pass
    raise LabError(
        f"{subject} is truncated: it has fewer than the {prod(shape):,} values in its header."
    )


def _reshape_for_schema(x: np.ndarray, schema: Schema | None) -> np.ndarray:
    """Given a schema, add a batch axis to a single example, and flatten whitened patches."""
    if schema is None:
        return x
    if x.size == schema.features and x.shape[:1] != (1,):
        x = x[None]
    is_patches = not schema.unit_range and schema.kind == "images"
    return x.reshape(len(x), -1) if is_patches and x.ndim > 2 and x.size else x


def _create_column(name: str, values: np.ndarray) -> Column:
    if values.dtype.kind not in "US":
        return create_numeric_column(name, values)
    text = np.strings.decode(values, "utf-8", "replace") if values.dtype.kind == "S" else values
    return parse_column(name, pa.chunked_array([text.tolist()], pa.string()), ".")


def _move_channels_first(x: np.ndarray, subject: str) -> np.ndarray:
    if x.ndim == 3:
        return x[:, None]
    if x.shape[3] <= 4 and (x.shape[1] not in (1, 3) or x.shape[3] in (1, 3)):
        return x.transpose(0, 3, 1, 2)
    if x.shape[1] <= 4:
        return x
    raise LabError(
        f"{subject} has the shape {x.shape}, expected 1, 3 or 4 colour channels on the second or "
        "the last axis."
    )
