"""Convert the rows of a table to features: standardised numbers and one-hot categories."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

from aecore.data import limits
from aecore.data.dataset import compute_standardisation
from aecore.data.readers.categories import get_fill_index
from aecore.data.readers.notes import ExclusionNote, Note, format_exclusions
from aecore.data.schema import MISSING_CATEGORY, CategoricalColumn, Schema
from aecore.data.text import format_count, format_names, quote_name
from aecore.errors import LabError

MAX_Z_SCORE = 1e6  # one test cell beyond this would dominate the test error

type Categories = Mapping[str, tuple[str, ...]]  # by column name
type Constants = tuple[tuple[str, str], ...]  # a column's name, and its value


def preprocess_rows(
    train: Tensor, test: Tensor, columns: tuple[str, ...], categories: Categories, notes: list[Note]
) -> tuple[Tensor, Tensor, dict[str, Any], Constants]:
    """Return both splits as features, their schema fields, and the constant columns.

    `train` and `test` are [rows, columns], with category indices, and NaN for a missing cell.
    """
    categories = _compact_categories(train, test, columns, categories)
    train, test, columns, constants = _drop_constant_columns(
        train, test, columns, categories, notes
    )
    train, test = _impute_missing_cells(train, test, columns, notes)
    offset, scale = compute_standardisation(train)
    names: list[str] = []
    categorical_columns = []
    for index, name in enumerate(columns):
        if name in categories:
            categorical_columns.append(
                CategoricalColumn(
                    name=name,
                    start=len(names),
                    categories=categories[name],
                    most_frequent_index=int(train[:, index].long().bincount().argmax()),
                )
            )
            names += [f"{name} = {category}" for category in categories[name]]
            offset[index], scale[index] = 0, 1
        else:
            names.append(name)
    _enforce_feature_limit(len(train) + len(test), len(names), categorical_columns)
    widths = _get_widths(len(columns), categorical_columns)
    fields: dict[str, Any] = {
        "kind": "points" if len(names) <= 3 and not categorical_columns else "table",
        "shape": (len(names),),
        "columns": tuple(names),
        "offset": offset.repeat_interleave(widths).tolist(),
        "scale": scale.repeat_interleave(widths).tolist(),
    }
    if categorical_columns:  # an absent field keeps the fingerprints of numeric tables
        fields["categorical_columns"] = tuple(categorical_columns)
    _reject_outliers(test, columns, offset, scale)
    train, test = (_expand_categories((x - offset).div_(scale), widths) for x in (train, test))
    return train, test, fields, constants


def apply_preprocessing(x: Tensor, schema: Schema) -> Tensor:
    """Convert `x` [rows, input columns], in the form that `preprocess_rows` takes, to features."""
    widths = _get_widths(x.shape[1], schema.categorical_columns)
    _enforce_feature_limit(len(x), schema.features, schema.categorical_columns)
    starts = widths.cumsum(0) - widths
    offset = torch.tensor(schema.offset, dtype=torch.float64)[starts]
    scale = torch.tensor(schema.scale, dtype=torch.float64)[starts]
    x = (x - offset).div_(scale).float()
    indices = (widths > 1).nonzero().flatten().tolist()
    for index, column in zip(indices, schema.categorical_columns, strict=True):
        x[:, index].nan_to_num_(get_fill_index(column))
    return _expand_categories(x.nan_to_num_(0), widths)  # 0 is the training mean


def _get_widths(column_count: int, categorical_columns: Sequence[CategoricalColumn]) -> Tensor:
    """Return the number of features of each column. A categorical column has at least 2."""
    widths, extra_count = torch.ones(column_count, dtype=torch.int64), 0
    for column in categorical_columns:
        widths[column.start - extra_count] = len(column.categories)
        extra_count += len(column.categories) - 1
    return widths


def _expand_categories(x: Tensor, widths: Tensor) -> Tensor:
    if (widths == 1).all():
        return x.float()
    features = x.float().repeat_interleave(widths, dim=1)
    for block in features.split(widths.tolist(), dim=1):
        if block.shape[1] > 1:
            block.eq_(torch.arange(block.shape[1], dtype=torch.float32))
    return features


def _enforce_feature_limit(
    row_count: int, feature_count: int, categorical_columns: Sequence[CategoricalColumn]
) -> None:
    is_too_large = (
        feature_count > limits.MAX_COLUMNS or row_count * feature_count > limits.MAX_VALUES
    )
    if categorical_columns and is_too_large:
        widest = max(categorical_columns, key=lambda column: len(column.categories))
        raise LabError(
            f"The table is too large with one feature for each category: {row_count:,} rows × "
            f"{feature_count:,} features, and the limits are {limits.MAX_COLUMNS:,} features and "
            f"{limits.MAX_VALUES:,} values. Use fewer rows, or ignore a column such as "
            f"{quote_name(widest.name)}, which has {len(widest.categories):,} categories."
        )


def _compact_categories(
    train: Tensor, test: Tensor, columns: tuple[str, ...], categories: Categories
) -> Categories:
    """Renumber in place the categories that occur, with MISSING_CATEGORY for NaN.

    A category that occurs only in the test split keeps its feature, so it can be scored.
    """
    compacted = {}
    for index, name in enumerate(columns):
        if name in categories:
            names = (*categories[name], MISSING_CATEGORY)
            codes = torch.cat([train[:, index], test[:, index]]).nan_to_num(len(names) - 1)
            used_codes, codes = codes.long().unique(return_inverse=True)
            train[:, index], test[:, index] = codes[: len(train)], codes[len(train) :]
            compacted[name] = tuple(names[code] for code in used_codes.tolist())
    return compacted


def _drop_constant_columns(
    train: Tensor, test: Tensor, columns: tuple[str, ...], categories: Categories, notes: list[Note]
) -> tuple[Tensor, Tensor, tuple[str, ...], Constants]:
    """Drop the columns that are constant in `train`, and require that at least 2 remain."""
    maxima = train.nan_to_num(-torch.inf).amax(0)
    is_varying = maxima > train.nan_to_num(torch.inf).amin(0)
    is_categorical = torch.tensor([name in categories for name in columns])
    is_varying |= torch.tensor([len(categories.get(name, ())) > 1 for name in columns])
    constants = []
    for index in (~is_varying).nonzero().flatten().tolist():
        name, value = columns[index], float(maxima[index])
        if value > -torch.inf:
            constants.append((name, categories[name][0] if name in categories else f"{value:.15g}"))
    if constant_columns := _select_names(columns, ~is_varying):
        names = format_names(constant_columns)
        notes.append(ExclusionNote(f"Left out as constant in the training rows: {names}."))
        has_other_values = ((test != maxima) & ~test.isnan()).any(0) & ~is_varying
        if changed := _select_names(columns, has_other_values):
            notes.append(Note(f"Test rows have other values in {format_names(changed)}."))
        train, test = train[:, is_varying], test[:, is_varying]
    if (count := int(is_varying.sum())) < 2:
        raise LabError(
            f"Found {format_count(count, 'usable column')}, expected at least 2. "
            f"{format_exclusions(notes)}".strip()
        )
    for is_selected, method in (
        (~is_categorical, "standardised by the training rows"),
        (is_categorical, "as categories, with one feature for each"),
    ):
        if used := _select_names(columns, is_varying & is_selected):
            notes.append(
                Note(f"Used {format_count(len(used), 'column')}, {method}: {format_names(used)}.")
            )
    return train, test, _select_names(columns, is_varying), tuple(constants)


def _impute_missing_cells(
    train: Tensor, test: Tensor, columns: tuple[str, ...], notes: list[Note]
) -> tuple[Tensor, Tensor]:
    """Replace each NaN with the mean of its column in `train`."""
    missing_counts = train.isnan().sum(0) + test.isnan().sum(0)
    if not missing_counts.any():
        return train, test
    notes.append(
        Note(
            f"Filled {format_count(int(missing_counts.sum()), 'missing cell')} with the column's "
            "mean over the training rows, in "
            f"{format_names(_select_names(columns, missing_counts > 0))}."
        )
    )
    mean = train.nanmean(0)
    return torch.where(train.isnan(), mean, train), torch.where(test.isnan(), mean, test)


def _select_names(names: tuple[str, ...], mask: Tensor) -> tuple[str, ...]:
    return tuple(names[index] for index in mask.nonzero().flatten().tolist())


def _reject_outliers(test: Tensor, columns: tuple[str, ...], offset: Tensor, scale: Tensor) -> None:
    for row, column in ((test - offset).abs() > MAX_Z_SCORE * scale).nonzero()[:1].tolist():
        raise LabError(
            f"Column {quote_name(columns[column])} contains {test[row, column]:g}, which is over "
            f"{MAX_Z_SCORE:,.0f} standard deviations from its training mean of "
            f"{offset[column]:.3g}. If it marks a missing value, leave the cell empty or list it "
            "in missing_values."
        )
