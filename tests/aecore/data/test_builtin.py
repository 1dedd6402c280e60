import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from scipy.optimize import linprog

from aecore.data import builtin, load_data
from aecore.paths import ASSETS_DIRECTORY


@pytest.mark.parametrize(
    ("name", "shape", "train_count", "test_count"),
    [
        ("digits", (1, 28, 28), 4000, 1000),
        ("fashion", (1, 28, 28), 10000, 2000),
        ("shapes", (1, 20, 20), 4000, 1000),
        ("patches", (1, 12, 12), 10000, 2000),
        ("photos", (3, 32, 32), 1600, 400),
        ("spiral", (2,), 4000, 1000),
        ("swiss-roll", (3,), 4000, 1000),
    ],
)
def test_shapes_and_ranges(name, shape, train_count, test_count):
    data = load_data(name)
    assert (data.schema.shape, data.reading) == (shape, None)
    assert data.train.shape == (train_count, data.schema.features)
    assert data.test.shape == (test_count, data.schema.features)
    assert data.train.dtype == torch.float32
    if data.schema.unit_range:
        assert (data.train.min(), data.train.max()) == (0, 1)
    else:
        assert data.train.mean(0).abs().max() < 1e-4
        assert (data.train.std(0) - 1).abs().max() < 1e-3


@pytest.mark.parametrize("name", ["digits", "fashion", "shapes", "photos"])
def test_classes_are_balanced_in_both_splits(name):
    data = load_data(name)
    for labels in (data.train_labels, data.test_labels):
        class_sizes = labels.bincount(minlength=len(data.schema.classes))
        assert class_sizes.max() - class_sizes.min() <= 1


def test_photo_crops_of_the_two_splits_share_no_pixel():
    data = load_data("photos")
    with np.load(ASSETS_DIRECTORY / "data" / "photos.npz") as arrays:
        photos = [arrays[name] for name in data.schema.classes]
        train, test = arrays["train"], arrays["test"]
    for crops, x in [(train, data.train), (test, data.test)]:
        expected = np.stack([photos[label][r : r + 32, c : c + 32] for label, r, c in crops])
        pixels = (255 * x).round().view(-1, 3, 32, 32).permute(0, 2, 3, 1)
        assert np.array_equal(pixels, expected)
    differences = np.abs(train[:, None] - test)
    assert not ((differences[..., 0] == 0) & (differences[..., 1:] < 32).all(2)).any()


def test_superposition_examples_are_sparse_non_negative_sums_of_the_true_features():
    data = load_data("superposition")
    assert (data.train.shape, data.test.shape) == ((4000, 24), (1000, 24))
    assert (data.schema.kind, len(set(data.schema.scale))) == ("table", 1)
    assert data.train.var(0).mean() == pytest.approx(1, abs=1e-3)
    torch.testing.assert_close(data.true_features.norm(dim=1), torch.ones(64))
    # Basis pursuit finds the sparse coefficients of each example.
    examples, directions = data.schema.original_units(data.test[:60]), data.true_features.numpy()
    solutions = [linprog(np.ones(64), A_eq=directions.T, b_eq=x).x for x in examples.numpy()]
    coefficients = np.array(solutions)
    is_active = coefficients > 0.01
    assert is_active.sum(1).mean() == pytest.approx(3, abs=0.6)
    assert is_active.any(1).all() and np.median(coefficients[is_active]) > 0.5


def test_built_in_data_imports_no_file_reader():
    script = "import sys, aecore.data; aecore.data.load_data('spiral'); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"pandas", "pyarrow", "openpyxl", "bs4", "PIL"} & set(modules)


def test_concurrent_first_loads_return_the_same_object(monkeypatch):
    barrier, generate_spiral = threading.Barrier(2), builtin.BUILT_IN["spiral"]

    def generate_in_both_threads(**schema_fields):
        barrier.wait(60)
        return generate_spiral(**schema_fields)

    monkeypatch.setattr(builtin, "_loaded", {})
    monkeypatch.setitem(builtin.BUILT_IN, "spiral", generate_in_both_threads)
    with ThreadPoolExecutor(2) as executor:
        first, second = executor.map(load_data, ["spiral"] * 2)
    assert first is second
