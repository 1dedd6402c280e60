"""Parse columns of text as numbers. The decimal mark is inferred from the cells, never assumed."""

import re
import unicodedata
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from aecore.data import limits
from aecore.data.text import normalise_name

MISSING_PATTERN = (
    r"(?i)^(|n/?a|n\.a\.|[-+]?(nan|inf|infinity)|null|none|nil|missing|[-–—?.]+|#.*[!?a])$"
)
NUMBER_PATTERNS = {  # by decimal mark
    mark: rf"^[-+]?((\d+|[1-9]\d{{0,2}}([{group} '’]\d{{3}})+)([{mark}]\d*)?|[{mark}]\d+)"
    r"([eE][-+]?\d+)?$"
    for mark, group in (".,", ",.")
}
AMBIGUOUS_PATTERN = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"  # a decimal mark or a thousands separator
NUMBER_SUBSTITUTIONS = (
    ("−", "-"),  # the typographic minus sign
    (r" ?[$€£¥%] ?", ""),
    (r"^\((.+)\)$", r"-\1"),  # accounting negatives: (5) and 5-
    (r"^(.*\d)-$", r"-\1"),
)
DATE_PATTERN = (
    r"(?i)^(\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}|\d{4}-\d\d$|\d{1,2}:\d\d"
    r"|(\d{1,2}[ -])?(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[ -]\d)"
)
MIN_TYPE_FRACTION = 0.8  # of the non-missing cells, for a column to be numeric or a date column
MAX_MAGNITUDE = 1e30  # a larger number is a sentinel for a missing value


@dataclass(eq=False)
class Column:
    name: str
    values: np.ndarray  # NaN where a cell is not a number
    text: pa.ChunkedArray | None = None  # None if every cell is an unambiguous plain number
    text_count: int = 0  # cells that are neither numbers nor missing
    first_text: str = ""  # the first such cell
    decimal_mark: str = ""  # set if the column's own cells determine it
    ambiguous_cell: str = ""  # a cell such as 1,234, while the decimal mark is undetermined
    spellings: pa.ChunkedArray | None = None  # of a label or an identifier, such as 01 or 1.50
    is_verbatim: bool = False  # NA and ? are names, and do not mark a missing cell

    @cached_property
    def number_count(self) -> int:
        return int((~np.isnan(self.values)).sum())

    @property
    def is_empty(self) -> bool:
        return not self.number_count and not self.text_count

    @property
    def is_numeric(self) -> bool:
        filled_count = self.number_count + self.text_count
        return self.number_count > 0 and self.number_count >= MIN_TYPE_FRACTION * filled_count

    @cached_property
    def is_integer(self) -> bool:
        return self.is_numeric and not (np.floor(self.values) < self.values).any()

    @property
    def is_date(self) -> bool:
        if self.text is None or not self.text_count or self.is_numeric:
            return False
        date_count = match_cells(pc.utf8_trim_whitespace(self.text), DATE_PATTERN).sum()
        return bool(date_count >= MIN_TYPE_FRACTION * self.text_count)

    @property
    def value_range(self) -> tuple[float, float]:
        return float(np.fmin.reduce(self.values)), float(np.fmax.reduce(self.values))

    @cached_property
    def distinct_count(self) -> int:
        if self.text is None:
            return len(np.unique(self.values))
        return len(set(self.factorised[0]) - {""})

    @property
    def filled_count(self) -> int:
        if self.text is None:
            return self.number_count
        names, codes = self.factorised
        return int(np.array([bool(name) for name in names])[codes].sum())

    @cached_property
    def factorised(self) -> tuple[list[str], np.ndarray]:
        """The distinct cells as class names, with "" for missing, and each cell's index in them."""
        if self.text is None or (self.number_count and not self.text_count):
            values, codes = np.unique(self.values, return_inverse=True)
            return [format_label(value) for value in values.tolist()], codes
        return _factorise_cells(self.text)

    def to_labels(self) -> list[str]:
        """Return each cell as a class name, or "" if it is missing."""
        return _expand_codes(*self.factorised)

    def to_label_spellings(self) -> list[str]:
        """Return `to_labels()`, but with each number as the source writes it."""
        cells = self.spellings if self.text is None else self.text
        if cells is None or self.text_count:
            return self.to_labels()
        pairs = zip(self.to_labels(), _expand_codes(*_factorise_cells(cells)), strict=True)
        return [label and cell for label, cell in pairs]


def is_number(cell: str) -> bool:
    cell = _normalise_number(cell)
    return any(re.match(pattern, cell) for pattern in NUMBER_PATTERNS.values())


def parse_cell(cell: str) -> float | None:
    """Return the value of one cell, with a decimal point where either mark would match."""
    cell = _normalise_number(cell)
    for mark, pattern in NUMBER_PATTERNS.items():
        if re.match(pattern, cell):
            return float(re.sub(rf"[^-+\deE{mark}]", "", cell).replace(",", "."))
    return None


def _normalise_number(cell: str) -> str:
    cell = normalise_name(unicodedata.normalize("NFKC", cell))
    for pattern, replacement in NUMBER_SUBSTITUTIONS:
        cell = re.sub(pattern, replacement, cell)
    return cell


def is_text(cell: str) -> bool:
    """Return whether `cell` is neither a number nor a marker for a missing value."""
    return not re.match(MISSING_PATTERN, cell.strip()) and not is_number(cell)


def create_numeric_column(name: str, values: np.ndarray) -> Column:
    values = values.astype(np.float64)
    values[~(np.abs(values) < MAX_MAGNITUDE)] = np.nan
    float32_values = values.astype(np.float32)  # halves the memory of pixel columns
    is_lossless = np.array_equal(float32_values, values, equal_nan=True)
    return Column(name, float32_values if is_lossless else values)


def create_name_column(name: str, text: pa.ChunkedArray) -> Column:
    """Create a column of row names or words, which keep their spelling."""
    return replace(parse_column(name, text), text=text, is_verbatim=True)


def parse_column(name: str, text: pa.ChunkedArray, decimal_mark: str = "") -> Column:
    """Parse `text` with `decimal_mark`; by default, with the mark that matches more cells."""
    with suppress(pa.ArrowInvalid):  # the fast path: every cell is a plain number
        column = create_numeric_column(name, text.cast(pa.float64()).to_numpy())
        column.spellings = text if _has_label_spellings(text) else None
        cells_with_point = text.filter(pc.match_substring(text, "."))[:1000]
        if not len(cells_with_point):
            if _has_identifier_spellings(text):
                column.spellings = text
            return column
        if not match_cells(cells_with_point, AMBIGUOUS_PATTERN).all():
            column.decimal_mark = "."
            return column

    cells = pc.utf8_trim(pc.utf8_normalize(text, "NFKC"), " \t\r\n\0")
    is_filled = ~match_cells(cells, MISSING_PATTERN)
    for pattern, replacement in NUMBER_SUBSTITUTIONS:
        cells = pc.replace_substring_regex(cells, pattern, replacement)
    matches = {mark: match_cells(cells, pattern) for mark, pattern in NUMBER_PATTERNS.items()}
    point_margin = int(matches["."].sum()) - int(matches[","].sum())
    inferred_mark = "." if point_margin > 0 else "," if point_margin < 0 else ""
    mark = decimal_mark or inferred_mark
    is_parsed = matches[mark or "."]
    digits = pc.replace_substring_regex(cells.filter(is_parsed), f"[^-+0-9eE{mark or '.'}]", "")
    values = np.full(len(text), np.nan)
    values[is_parsed] = pc.replace_substring(digits, ",", ".").cast(pa.float64()).to_numpy()

    column = create_numeric_column(name, values)
    column.text, column.decimal_mark = text, inferred_mark
    text_indices = np.flatnonzero(is_filled & ~is_parsed)
    if len(text_indices):
        column.text_count = len(text_indices)
        column.first_text = normalise_name(text[text_indices[0]].as_py())
    if not mark and (is_ambiguous := match_cells(cells, AMBIGUOUS_PATTERN)).any():
        column.ambiguous_cell = cells[is_ambiguous.argmax()].as_py()
    return column


def resolve_decimal_marks(columns: list[Column], delimiter: str) -> list[Column]:
    """Reparse ambiguous columns with the mark that the other columns or `delimiter` imply."""
    known_marks = {column.decimal_mark for column in columns if column.is_numeric} - {""}

    def resolve_column(column: Column) -> Column:
        if not column.ambiguous_cell:
            return column
        cell_mark = "." if "." in column.ambiguous_cell else ","
        if cell_mark == "." and delimiter in ("", ","):
            # Workbooks and comma-separated files write their numbers with a decimal point.
            mark = "" if known_marks == {","} else "."
        elif known_marks:
            mark = min(known_marks) if len(known_marks) == 1 else ""
        else:
            mark = cell_mark if (cell_mark == ",") == (delimiter == ";") else ""
        return parse_column(column.name, column.text, mark) if mark else column

    return [resolve_column(column) for column in columns]


def format_label(value: float) -> str:
    return "" if np.isnan(value) else f"{value:.15g}"


def _factorise_cells(cells: pa.ChunkedArray) -> tuple[list[str], np.ndarray]:
    encoded = cells.combine_chunks().dictionary_encode()
    indices: dict[str, int] = {}
    codes = [
        indices.setdefault(normalise_name(cell), len(indices))
        for cell in encoded.dictionary.to_pylist()
    ]
    return list(indices), np.array(codes, np.int32)[encoded.indices.to_numpy()]


def _expand_codes(names: list[str], codes: np.ndarray) -> list[str]:
    return [names[code] for code in codes.tolist()]


def _has_identifier_spellings(text: pa.ChunkedArray) -> bool:
    """Return whether integers have leading zeros, or more digits than a float64 holds."""
    max_length = pc.max(pc.binary_length(text)).as_py() or 0
    has_leading_zero = pc.and_(pc.starts_with(text, "0"), pc.not_equal(text, "0"))
    return max_length > 15 or bool(pc.any(has_leading_zero).as_py())


def _has_label_spellings(text: pa.ChunkedArray) -> bool:
    """Return whether plain numbers could be labels, and their values would lose their spelling.

    The text of any other column is discarded, to save memory.
    """
    max_count = 2 * limits.MAX_CLASSES  # a class may have several spellings
    if len(text[:1000].unique()) > max_count or len(cells := text.unique()) > max_count:
        return False
    pairs = zip(cells.to_pylist(), cells.cast(pa.float64()).to_pylist(), strict=True)
    return any(cell != format_label(value) for cell, value in pairs)


def match_cells(cells: pa.ChunkedArray, pattern: str) -> np.ndarray:
    return pc.match_substring_regex(cells, pattern).to_numpy(zero_copy_only=False)
