"""The metadata of a dataset, which is also stored in each run file."""

# aecore.config imports this module, and `aelab --help` must not import Torch.
from math import prod
from typing import Literal

from pydantic import BaseModel, ConfigDict
lazy import torch

from aecore.data.options import Background, ReadOptions

MISSING_CATEGORY = "(missing)"


class CategoricalColumn(BaseModel):
    """A column that is one-hot in the features, with offset 0 and scale 1."""

    model_config = ConfigDict(frozen=True)

    name: str
    start: int  # the index of its first feature
    categories: tuple[str, ...]
    most_frequent_index: int = 0  # in the training split; it fills a new file's missing cells

    @property
    def features(self) -> slice:
        return slice(self.start, self.start + len(self.categories))


class Schema(BaseModel):
    """The meaning of the features, and the preprocessing that new examples need to match them."""

    model_config = ConfigDict(frozen=True)

    name: str
    kind: Literal["images", "points", "table"]
    shape: tuple[int, ...]  # (channels, height, width) for images, else (features,)
    examples: int  # the size of the training split
    fingerprint: str  # a content hash: datasets with equal fingerprints are equal
    built_in: bool = False
    classes: tuple[str, ...] = ()
    columns: tuple[str, ...] = ()  # one name for each feature; "plan = basic" for a category
    categorical_columns: tuple[CategoricalColumn, ...] = ()
    # Standardised data: original = offset + scale × value. Empty for pixels in 0..1.
    offset: tuple[float, ...] = ()
    scale: tuple[float, ...] = ()
    # For user files: the parameters needed to read more examples in the same format.
    label_column: str = ""
    source_columns: tuple[str, ...] = ()  # all columns of the table, unused ones included
    pixel_range: tuple[float, float] | None = None  # the stored values of black and white
    background: Background | None = None  # of images with transparency
    # For user files; not part of the fingerprint, and absent from older stored schemas.
    source_id: str = ""  # differs between files that have equal examples but other rows or names
    max_deviation: float | None = None  # of a table: the largest standardised magnitude
    read_options: ReadOptions | None = None  # the decisions that reproduce this dataset
    test_examples: int | None = None  # the size of the test split
    identifier_column: str = ""
    boolean_columns: tuple[str, ...] = ()  # features that are 0 or 1 in the original units
    constant_columns: tuple[tuple[str, str], ...] = ()  # not features: each name and its one value
    missing_markers: tuple[tuple[str, float], ...] = ()  # a column's name, and a number like -999

    def get_read_options(self) -> ReadOptions:
        """Return the options that read this dataset from its source."""
        if self.read_options or self.built_in:
            return self.read_options or ReadOptions()
        return ReadOptions(label=self.label_column, version=1)

    @property
    def features(self) -> int:
        return prod(self.shape)

    @property
    def unit_range(self) -> bool:
        return not self.scale

    def original_units(self, x: torch.Tensor) -> torch.Tensor:
        """Invert the standardisation of `x`, in float64. Pixels are returned unchanged."""
        if self.unit_range:
            return x
        offset = torch.tensor(self.offset, dtype=torch.float64)
        scale = torch.tensor(self.scale, dtype=torch.float64)
        return offset + scale * x
