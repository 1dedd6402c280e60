"""Size limits for user data. Each is checked before the memory is allocated."""

from aecore.errors import LabError

MAX_BYTES = 300_000_000  # one file, or one upload; full MNIST as CSV is 130 MB
MAX_UNPACKED_BYTES = 1_000_000_000  # the contents of a zip, an npz or a directory
MAX_WORKBOOK_BYTES = 200_000_000  # the contents of an xlsx, which is much slower to parse
MAX_FILES = 100_000
MAX_PAGES = 20_000  # in a TIFF
MAX_ARRAYS = 100  # in an npz
MAX_ROWS = 1_000_000
MAX_COLUMNS = 16_384
MAX_HEADER_ROWS = 1000
MAX_LINE_LENGTH = 1_000_000
MAX_CELLS = 80_000_000  # rows × columns of a table; full MNIST has 55 million
MAX_IMAGE_PIXELS = 64_000_000
MAX_TOTAL_PIXELS = 5_000_000_000  # of all images, before resizing
MAX_VALUES = 200_000_000  # images × channels × height × width, after resizing
MAX_SIDE = 64
MAX_CLASSES = 100
MAX_INFERRED_CLASSES = 50  # for a column to become the label or a category by its contents alone
MAX_CATEGORIES = 1000  # of one column
MIN_EXAMPLES = 10


def enforce_limit(amount: int, limit: int, unit: str, subject: str) -> None:
    """Raise LabError if `amount` exceeds `limit`.

    The message gives `amount` as a lower bound, because most callers pass a running total.
    """
    if amount > limit:
        limit_text = f"{limit // 1_000_000:,} MB" if unit == "bytes" else f"{limit:,} {unit}"
        raise LabError(
            f"{subject} is too large: the limit is {limit_text}, "
            f"and it has at least {amount:,} {unit}."
        )


def enforce_table_limits(row_count: int, column_count: int, subject: str) -> None:
    enforce_limit(row_count, MAX_ROWS, "rows", subject)
    enforce_limit(column_count, MAX_COLUMNS, "columns", subject)
    enforce_limit(row_count * column_count, MAX_CELLS, "cells", subject)
