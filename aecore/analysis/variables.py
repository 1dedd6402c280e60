"""Everything that has a value for each example: the label, the split, and every column."""

from math import nan
from typing import Literal, NamedTuple

import torch
from torch import Tensor

from aecore.analysis.codes import select_rows
from aecore.data import Dataset
from aecore.data.columns import list_columns

SPLIT_NAMES = ("train", "test")


class Variable(NamedTuple):
    kind: Literal["class", "split", "factor", "attribute", "feature"]
    position: int  # among the factors or the attributes; of a column's first feature
    name: str
    categories: tuple[str, ...] = ()  # empty for a number

    @property
    def key(self) -> str:
        """A short identifier that is unique within a data set, unlike `name`."""
        return self.kind if self.kind in ("class", "split") else f"{self.kind}.{self.position}"


def list_variables(data: Dataset) -> list[Variable]:
    """Return all variables of `data`. Pixels are not among them."""
    schema, attributes = data.schema, data.origin.attributes if data.origin else ()
    label = Variable("class", 0, schema.label_column or "class", schema.classes)
    return [
        *([label] if schema.classes else []),
        Variable("split", 0, "split", SPLIT_NAMES),
        *(Variable("factor", i, name) for i, name in enumerate(data.factors)),
        *(Variable("attribute", i, a.name, a.categories) for i, a in enumerate(attributes)),
        *(
            Variable("feature", c.features.start, c.name, c.categories)
            for c in list_columns(schema)
        ),
    ]


def read_variable(data: Dataset, variable: Variable, indices: Tensor) -> Tensor:
    """Return the values of the examples `indices`, in float64 and in the original units.

    A category is its index in `variable.categories`. A missing value is NaN.
    """
    start = variable.position
    match variable.kind:
        case "class":
            assert data.train_labels is not None and data.test_labels is not None
            return select_rows(data.train_labels, data.test_labels, indices).double()
        case "split":
            return (indices >= len(data.train)).double()
        case "factor":
            test = data.factors[variable.name]
            train = data.train_factors.get(variable.name, test.new_full([len(data.train)], nan))
            return select_rows(train, test, indices).double()
        case "attribute":
            assert data.origin is not None
            return data.origin.attributes[start].values[data.origin.row_indices[indices]]
        case "feature" if variable.categories:
            features = slice(start, start + len(variable.categories))
            one_hot = select_rows(data.train[:, features], data.test[:, features], indices)
            largest, categories = one_hot.max(1)
            return torch.where(largest > 0, categories.double(), nan)
        case "feature":
            x = select_rows(data.train[:, start], data.test[:, start], indices).double()
            return _restore_units(x, data.schema.offset[start], data.schema.scale[start])


def _restore_units(x: Tensor, offset: float, scale: float) -> Tensor:
    """Invert the standardisation, and drop the decimals that are float32 rounding error."""
    deviations = scale * x
    error = (2**-23 * deviations.abs()).clamp(min=max(1e-14 * abs(offset), 1e-300))
    factor = 10 ** (-error.log10().ceil()).clamp(0, 22)  # 10²² is the largest exact power of ten
    rounded = ((offset + deviations) * factor).round() / factor + 0.0  # + 0.0 turns -0.0 into 0.0
    return torch.where(error > 1e-22, rounded, offset + deviations)
