"""Read a Parquet file. Its size is checked before it is decompressed."""

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from aecore.data import limits
from aecore.data.limits import enforce_limit, enforce_table_limits
from aecore.data.options import ReadOptions
from aecore.data.readers.frames import convert_frame
from aecore.data.readers.layout import Table
from aecore.data.readers.notes import ExclusionNote
from aecore.data.readers.sources import SourceFile
from aecore.data.text import format_names, quote_name
from aecore.errors import LabError

TEXT_TYPE = "BYTE_ARRAY"


def read_parquet(file: SourceFile, options: ReadOptions) -> Table:
    subject, content = quote_name(file.name), file.read_bytes()
    try:
        frame, skipped_paths = _read_frame(content, subject)
    except LabError:
        raise
    except Exception as error:  # pandas raises many exception types for corrupt metadata
        raise LabError(f"{subject} is truncated or corrupt, or is not a Parquet file.") from error
    table = convert_frame(frame, options, subject)
    if skipped_paths:
        table.notes.append(
            ExclusionNote(f"Left out as nested text: {format_names(skipped_paths)}.")
        )
    return table


def _read_frame(content: bytes, subject: str) -> tuple[pd.DataFrame, list[str]]:
    """Return the frame, and the paths of the columns that are not read."""
    metadata = pq.read_metadata(pa.BufferReader(content))
    _enforce_declared_limits(metadata, subject)
    # A long text that repeats is stored once, so it stays in a dictionary until its size is known.
    text_paths = [leaf.path for leaf in metadata.schema if leaf.physical_type == TEXT_TYPE]
    reader = pq.ParquetFile(pa.BufferReader(content), read_dictionary=text_paths)
    field_names = set(reader.schema_arrow.names)
    skipped_paths = [path for path in text_paths if path not in field_names]
    paths = [leaf.path for leaf in metadata.schema if leaf.path not in skipped_paths]
    table = reader.read(paths if skipped_paths else None, use_threads=False)
    byte_count = sum(
        pc.sum(pc.binary_length(chunk.dictionary).take(chunk.indices), min_count=0).as_py()
        for column in table.columns
        if pa.types.is_dictionary(column.type)
        for chunk in column.chunks
    )
    enforce_limit(byte_count, limits.MAX_UNPACKED_BYTES, "bytes", f"{subject}, uncompressed,")

    frame = table.flatten().to_pandas(types_mapper=pd.ArrowDtype)
    for column in (table.schema.pandas_metadata or {}).get("columns", []):
        if column["pandas_type"] == "categorical" and column["name"] in frame:
            frame[column["name"]] = frame[column["name"]].astype(str).astype("category")
    return frame, skipped_paths


def _enforce_declared_limits(metadata: pq.FileMetaData, subject: str) -> None:
    enforce_table_limits(metadata.num_rows, metadata.num_columns, subject)
    value_count = byte_count = 0
    for group in map(metadata.row_group, range(metadata.num_row_groups)):
        for index, leaf in enumerate(metadata.schema):
            chunk = group.column(index)
            value_count += chunk.num_values
            byte_count += max(chunk.total_uncompressed_size, chunk.num_values * leaf.length)
    enforce_limit(value_count, limits.MAX_CELLS, "cells", subject)
    enforce_limit(byte_count, limits.MAX_UNPACKED_BYTES, "bytes", f"{subject}, uncompressed,")
