"""Datasets: built in, or read from user files."""

# The lazy imports need Torch, and importing aecore.data.schema must not load it.
from aecore.data.options import ReadOptions, Role
from aecore.data.schema import Schema
lazy from aecore.data.builtin import BUILT_IN
lazy from aecore.data.dataset import Dataset, Reading
lazy from aecore.data.inputs import Inputs, get_dataset_inputs, read_inputs
lazy from aecore.data.loading import load_data, read_upload
lazy from aecore.data.mismatch import InputMismatchWarning

__all__ = [
    "BUILT_IN",
    "Dataset",
    "InputMismatchWarning",
    "Inputs",
    "ReadOptions",
    "Reading",
    "Role",
    "Schema",
    "get_dataset_inputs",
    "load_data",
    "read_inputs",
    "read_upload",
]
