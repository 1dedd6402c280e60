"""An upload that is read again as the user corrects the options, repeating as little as it can."""

import threading
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

from aecore.data.dataset import Dataset
from aecore.data.loading import create_upload_dataset
from aecore.data.options import ReadOptions
from aecore.data.readers.decisions import Decision, decide_roles
from aecore.data.readers.dispatch import (
    SHEET_SUFFIXES,
    Contents,
    convert_contents,
    parse_files,
    select_files,
)
from aecore.data.readers.examples import Examples
from aecore.data.readers.layout import Table, open_sheet
from aecore.data.readers.sources import decompress_file, list_uploaded_files
from aecore.data.readers.tables import apply_decisions
from aecore.errors import LabError

LAYOUT_OPTIONS = {"header_rows", "transpose", "encoding"}  # all that the parsed table depends on

SMALL_UPLOAD_BYTES = 2_000_000
UNCOMPRESSED_SUFFIXES = {".csv", ".tsv", ".txt", ".npy"}  # their size bounds the cost of reading

read_lock = threading.RLock()  # reading a large file needs a gigabyte of memory
_small_read_lock = threading.RLock()  # so that a small upload does not wait for a large one


class Upload:
    """Each stage keeps its latest result, or its latest error."""

    def __init__(self, files: Sequence[tuple[str, bytes]]) -> None:
        self._files, self._sources = files, list_uploaded_files(files)
        self._selected = select_files(self._sources, ReadOptions())
        self._results: dict[str, tuple[Hashable, Any]] = {}
        self.suffix = self._selected[0].content_suffix if self._selected else ""
        self.has_encoded_names = any(file.encoded_name for file in self._sources)
        self._has_table = False  # an array may hold a table or images
        is_small = sum(file.size for file in self._selected) <= SMALL_UPLOAD_BYTES
        is_uncompressed = all(file.suffix in UNCOMPRESSED_SUFFIXES for file in self._selected)
        self._lock = _small_read_lock if is_small and is_uncompressed else read_lock

    def parse_contents(self, options: ReadOptions) -> Contents:
        def parse_sources() -> Contents:
            return parse_files(self._sources, options)

        layout_key = options.model_dump_json(include=LAYOUT_OPTIONS)
        image_key = None if self._has_table else (options.label, options.background)
        contents = self._get_result("contents", (layout_key, image_key), parse_sources)
        if isinstance(contents, Table):
            self._has_table, self._results["contents"] = True, ((layout_key, None), contents)
        return contents

    def decide_roles(self, options: ReadOptions) -> list[Decision]:
        """Return [] for images."""
        table = self.parse_contents(options)
        if not isinstance(table, Table) or not table.columns:
            return []
        key = options.model_dump_json(exclude={"holdout_classes"})
        return self._get_result("decisions", key, lambda: decide_roles(table, options))

    def read_dataset(self, options: ReadOptions) -> Dataset:
        def create_dataset() -> Dataset:
            contents, decisions = self.parse_contents(options), self.decide_roles(options)
            if isinstance(contents, Table) and decisions and not contents.ambiguity:
                examples = apply_decisions(contents, decisions, options)
            else:
                examples = convert_contents(contents, options, None)
            return create_upload_dataset(self._files, examples, options)

        return self._get_result("dataset", options, create_dataset)

    def read_leading_rows(self, options: ReadOptions, row_count: int) -> list[list[str]]:
        """Return a sheet's first non-blank rows as written, even if they are not a valid table."""

        def read_rows() -> list[list[str]]:
            rows: list[list[str]] = []
            with suppress(LabError):  # parse_contents reports it
                sheet = open_sheet(decompress_file(self._selected[0]), options)
                filled_rows = (cells for _, cells in sheet.rows if "".join(cells).strip())
                rows.extend(islice(filled_rows, row_count))
            return rows

        key = options.transpose, options.encoding, row_count
        return self._get_result("rows", key, read_rows) if self.suffix in SHEET_SUFFIXES else []

    def get_parsed_bytes(self) -> int:
        _, contents = self._results.get("contents", (None, None))
        if isinstance(contents, Table):
            arrays = (part for c in contents.columns for part in (c.values, c.text, c.spellings))
            return sum(array.nbytes for array in arrays if array is not None)
        return contents.x.nbytes if isinstance(contents, Examples) else 0

    def _get_result[T](self, stage: str, key: Hashable, compute: Callable[[], T]) -> T:
        if stage not in self._results or self._results[stage][0] != key:
            self._results.pop(stage, None)  # frees its memory first
            try:
                with self._lock:
                    self._results[stage] = key, compute()
            except LabError as error:
                self._results[stage] = key, str(error)  # a traceback would keep the data alive
        result = self._results[stage][1]
        if isinstance(result, str):
            raise LabError(result)
        return result
