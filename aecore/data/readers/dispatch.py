"""Select the reader for a list of files."""

from aecore.data.options import ReadOptions
from aecore.data.readers.arrays import read_arrays
from aecore.data.readers.concatenation import concatenate_tables
from aecore.data.readers.embeddings import (
    find_projector_pair,
    read_projector_pair,
    read_word_vectors,
)
from aecore.data.readers.examples import Examples
from aecore.data.readers.images import read_images
from aecore.data.readers.layout import Table, read_table
from aecore.data.readers.notes import ExclusionNote
from aecore.data.readers.sources import SourceFile, decode_filenames, decompress_file
from aecore.data.readers.split_names import Split, find_split, select_test_split
from aecore.data.readers.tables import convert_table
from aecore.data.schema import Schema
from aecore.data.text import format_names, quote_name
from aecore.errors import LabError
lazy from aecore.data.readers.parquet import read_parquet  # imports pandas

SHEET_SUFFIXES = (".csv", ".tsv", ".txt", ".tab", ".dat", ".data", ".xlsx")
ARRAY_SUFFIXES = (".npy", ".npz")
PARQUET_SUFFIXES = (".parquet", ".pq")
VECTOR_SUFFIXES = (".vec", ".txt")
IMAGE_SUFFIXES = (
    ".png", ".jpg", ".jpeg", ".jfif", ".gif", ".bmp", ".tif", ".tiff", ".webp", ".pgm", ".ppm",
)  # fmt: skip
OPTION_ARGUMENTS = {"roles": "ignore"}  # where the argument of load_data has another name

type Contents = Table | Examples  # a table's roles are not yet decided; Examples are images


def read_examples(
    files: list[SourceFile], options: ReadOptions, schema: Schema | None = None
) -> Examples:
    """Read `files` for training or, given a run's `schema`, to match its training data."""
    return convert_contents(parse_files(files, options, schema), options, schema)


def parse_files(
    files: list[SourceFile], options: ReadOptions, schema: Schema | None = None
) -> Contents:
    if options.version > 1:
        files = decode_filenames(files, options.encoding)
    selected = select_files(files, options)
    names = [file.name for file in selected or files]
    if not selected:
        raise LabError(
            f"Unsupported file type: {format_names(names, 3)}. Expected one table (CSV, TSV, txt, "
            "xlsx, Parquet), word vectors (txt, vec), one array (npy, npz), or images (PNG, JPEG, "
            "GIF, BMP, TIFF, WebP), as separate files or in one zip."
        )
    contents: Contents
    if selected[0].suffix in IMAGE_SUFFIXES:
        contents = read_images(selected, options, schema)
    elif len(selected) == 1:
        contents = _parse_file(selected[0], options, schema)
    elif pair := find_projector_pair(selected):
        contents = read_projector_pair(pair[0], pair[1], options)
    elif splits := _find_split_files(selected):
        contents = _parse_split_files(splits, options, schema)
    else:
        raise LabError(
            f"Found {len(names):,} tables or arrays, expected one: {format_names(names, 5)}."
        )
    if ignored := sorted({file.name for file in files} - set(names)):
        contents.notes.append(
            ExclusionNote(f"Left out as another kind of file: {format_names(ignored, 5)}.")
        )
    return contents


def convert_contents(contents: Contents, options: ReadOptions, schema: Schema | None) -> Examples:
    if isinstance(contents, Table):
        return convert_table(contents, options, schema)
    if schema is None:
        reject_options(options, ("roles", "header_rows", "transpose"), "images")
    return contents


def reject_options(options: ReadOptions, fields: tuple[str, ...], subject: str) -> None:
    """Raise LabError if one of `fields` is set, since it would have no effect."""
    for field in options.model_dump(include=set(fields), exclude_defaults=True):
        raise LabError(f"{OPTION_ARGUMENTS.get(field, field)} does not apply to {subject}.")


def select_files(files: list[SourceFile], options: ReadOptions) -> list[SourceFile]:
    images = [file for file in files if file.suffix in IMAGE_SUFFIXES]
    plain = [file for file in files if file.suffix in SHEET_SUFFIXES + ARRAY_SUFFIXES]
    suffixes = SHEET_SUFFIXES + ARRAY_SUFFIXES + PARQUET_SUFFIXES + VECTOR_SUFFIXES
    known = [file for file in files if file.content_suffix in suffixes and options.version > 1]
    # Beside a plain table, a Parquet or gzip file is usually a copy, and a .txt file a README.
    tables = (
        [file for file in plain if file.suffix != ".txt"]
        or [file for file in known if file.suffix != ".txt"]
        or plain
    )
    return images if len(images) > 1 and len(images) >= len(tables) else tables or images


def _parse_file(file: SourceFile, options: ReadOptions, schema: Schema | None) -> Contents:
    file = decompress_file(file)
    if file.suffix in ARRAY_SUFFIXES + PARQUET_SUFFIXES and schema is None:
        reject_options(options, ("header_rows",), quote_name(file.name))
    if file.suffix in ARRAY_SUFFIXES:
        return read_arrays(file, options, schema)
    if file.suffix in PARQUET_SUFFIXES:
        return read_parquet(file, options)
    has_own_layout = options.transpose or options.header_rows is not None or options.version == 1
    may_be_vectors = file.suffix in VECTOR_SUFFIXES and not has_own_layout
    table = read_word_vectors(file, options) if may_be_vectors else None
    return table or read_table(file, options, schema)


def _find_split_files(files: list[SourceFile]) -> dict[Split, SourceFile]:
    """Return one table for each split, the training table first, or {} if `files` are others."""
    by_split = {find_split(file.name): file for file in files}
    has_arrays = any(file.content_suffix in ARRAY_SUFFIXES for file in files)
    splits = {split: by_split[split] for split in Split if split in by_split}
    return (
        splits if len(splits) == len(files) and select_test_split(splits) and not has_arrays else {}
    )


def _parse_split_files(
    files: dict[Split, SourceFile], options: ReadOptions, schema: Schema | None
) -> Table:
    tables, test_split = {}, select_test_split(files)
    for file in files.values():
        table = _parse_file(file, options, schema)
        assert isinstance(table, Table)
        tables[file.name] = table
    assert test_split
    return concatenate_tables(tables, files[test_split].name)
