"""The built-in datasets: bundled, generated, or downloaded on request."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from math import pi
from typing import Any

import numpy as np
import torch
from torch import Tensor

from aecore.data.dataset import Dataset, make_data
from aecore.data.downloads import read_downloaded
from aecore.paths import ASSETS_DIRECTORY

DIGIT_CLASSES = tuple("0123456789")
FASHION_CLASSES = (
    "T-shirt", "trousers", "pullover", "dress", "coat",
    "sandal", "shirt", "sneaker", "bag", "ankle boot",
)  # fmt: skip
PHOTO_CLASSES = ("cat", "coffee", "rocket", "galaxies", "retina")
SHAPE_FACTORS = ("x position", "y position", "size", "angle")
PHOTO_SIDE, SHAPE_SIDE = 32, 20
TRAIN_COUNT, TOTAL_COUNT = 4000, 5000  # examples in a generated dataset


def _load_mnist_format(
    read_tensors: Callable[[str], dict[str, Tensor]], name: str, **schema_fields: Any
) -> Dataset:
    tensors = read_tensors(name)
    return make_data(
        tensors["train"] / 255,
        tensors["test"] / 255,
        tensors["train_labels"].long(),
        tensors["test_labels"].long(),
        name=name,
        kind="images",
        shape=(1, 28, 28),
        **schema_fields,
    )


def _read_bundled(name: str) -> dict[str, Tensor]:
    with np.load(ASSETS_DIRECTORY / "data" / f"{name}.npz") as arrays:
        return {key: torch.from_numpy(arrays[key]) for key in arrays}


def _split_generated(
    x: Tensor, labels: Tensor, factors: dict[str, Tensor], **schema_fields: Any
) -> Dataset:
    dataset = make_data(
        x[:TRAIN_COUNT],
        x[TRAIN_COUNT:],
        labels[:TRAIN_COUNT],
        labels[TRAIN_COUNT:],
        factors={name: values[TRAIN_COUNT:] for name, values in factors.items()},
        **schema_fields,
    )
    return replace(dataset, train_factors={k: v[:TRAIN_COUNT] for k, v in factors.items()})


def _generate_spiral(dimension_count: int, **schema_fields: Any) -> Dataset:
    """Generate a planar spiral in 2 dimensions, or its extrusion, the Swiss roll, in 3."""
    generator = torch.Generator().manual_seed(dimension_count)
    along, across = torch.rand(2, TOTAL_COUNT, generator=generator)
    angle = pi * (1 + 2.5 * along)
    points = torch.stack([angle * angle.cos(), angle * angle.sin(), 12 * across], 1)
    points = points[:, :dimension_count]
    points = points + 0.2 * torch.randn(points.shape, generator=generator)
    factors = dict([("position along", along), ("position across", across)][: dimension_count - 1])
    return _split_generated(
        points,
        (5 * along).long(),
        factors,
        standardise=True,
        kind="points",
        shape=(dimension_count,),
        columns=("x", "y", "z")[:dimension_count],
        classes=("innermost", "inner", "middle", "outer", "outermost"),
        **schema_fields,
    )


def draw_shapes(fractions: Tensor, labels: Tensor) -> tuple[Tensor, dict[str, Tensor]]:
    """Return images and their factors. `fractions` [4, n, 1] places each factor in its range."""
    x, y, size, angle = fractions
    x, y, size, angle = 7 + 5 * x, 7 + 5 * y, 4 + 2.5 * size, angle * pi / 2
    pixel_index = torch.arange(SHAPE_SIDE**2)
    dx, dy = pixel_index % SHAPE_SIDE - x, pixel_index // SHAPE_SIDE - y
    u, v = dx * angle.cos() + dy * angle.sin(), dy * angle.cos() - dx * angle.sin()
    signed_distances = [  # from each pixel to the outline of each class; positive inside
        0.75 * size - torch.maximum(u.abs(), v.abs()),
        0.5 * (size - torch.hypot(u, 2 * v)),
        0.5 * size - torch.maximum(v, 0.866 * u.abs() - 0.5 * v),
    ]
    images = (torch.stack(signed_distances)[labels, torch.arange(len(labels))] + 0.5).clamp(0, 1)
    factors = torch.stack([x, y, size, angle.rad2deg()])[..., 0]
    return images, dict(zip(SHAPE_FACTORS, factors, strict=True))


def _generate_shapes(**schema_fields: Any) -> Dataset:
    fractions = torch.rand(4, TOTAL_COUNT, 1, generator=torch.Generator().manual_seed(0))
    labels = torch.arange(TOTAL_COUNT) % 3
    images, factors = draw_shapes(fractions, labels)
    return _split_generated(
        images,
        labels,
        factors,
        kind="images",
        shape=(1, SHAPE_SIDE, SHAPE_SIDE),
        classes=("square", "ellipse", "triangle"),
        **schema_fields,
    )


def _sample_patches(**schema_fields: Any) -> Dataset:
    """Sample square patches from photographs, and whiten them so that edges dominate."""
    side, patches_per_photograph, test_count, component_count = 12, 2000, 2000, 40
    generator = torch.Generator().manual_seed(0)
    patches = []
    for photograph in _read_bundled("photographs").values():
        windows = photograph.unfold(0, side, 1).unfold(1, side, 1)
        rows, columns = (
            torch.randint(bound, (patches_per_photograph,), generator=generator)
            for bound in windows.shape[:2]
        )
        patches.append(windows[rows, columns].flatten(1).double() / 255)
    x = torch.cat(patches)
    x = x[torch.randperm(len(x), generator=generator)]
    x -= x.mean(1, keepdim=True)
    # Normalise the contrast. The constant avoids amplifying the noise of uniform patches.
    x /= (x.var(1, keepdim=True) + 0.003).sqrt()
    variances, directions = torch.linalg.eigh(x[test_count:].T.cov())
    # ZCA whitening of the leading components only: the others are mostly noise.
    variances, directions = variances[-component_count:], directions[:, -component_count:]
    x = x @ directions / variances.sqrt() @ directions.T
    return make_data(
        x[test_count:],
        x[:test_count],
        standardise=True,
        kind="images",
        shape=(1, side, side),
        **schema_fields,
    )


def _crop_photos(**schema_fields: Any) -> Dataset:
    """Cut colour crops at stored positions. No test crop shares a pixel with a training crop."""
    arrays = _read_bundled("photos")
    photos = [arrays[name].permute(2, 0, 1) for name in PHOTO_CLASSES]

    def crop_split(split: str) -> Tensor:
        crops = [
            photos[label][:, row : row + PHOTO_SIDE, column : column + PHOTO_SIDE]
            for label, row, column in arrays[split].tolist()
        ]
        return torch.stack(crops).flatten(1) / 255

    return make_data(
        crop_split("train"),
        crop_split("test"),
        arrays["train"][:, 0].long(),
        arrays["test"][:, 0].long(),
        kind="images",
        shape=(3, PHOTO_SIDE, PHOTO_SIDE),
        classes=PHOTO_CLASSES,
        **schema_fields,
    )


def _generate_superposition(**schema_fields: Any) -> Dataset:
    """Generate sums of a few random directions, of which there are more than dimensions."""
    feature_count, dimension_count, mean_active_count = 64, 24, 3
    generator = torch.Generator().manual_seed(0)
    directions = torch.randn(feature_count, dimension_count, generator=generator).double()
    directions /= directions.norm(dim=1, keepdim=True)
    draws, magnitudes = torch.rand(2, 2 * TOTAL_COUNT, feature_count, generator=generator).double()
    activations = (draws < mean_active_count / feature_count) * (0.5 + magnitudes)
    x = activations[activations.any(1)][:TOTAL_COUNT] @ directions
    # All columns share one scale: separate scales would change the angles between directions.
    offset, scale = x[:TRAIN_COUNT].mean(0), x[:TRAIN_COUNT].var(0).mean().sqrt().item()
    x = (x - offset) / scale
    dataset = make_data(
        x[:TRAIN_COUNT],
        x[TRAIN_COUNT:],
        kind="table",
        shape=(dimension_count,),
        columns=tuple(f"x{index + 1}" for index in range(dimension_count)),
        offset=offset.tolist(),
        scale=[scale] * dimension_count,
        **schema_fields,
    )
    return replace(dataset, true_features=directions.float())


BUILT_IN: dict[str, Callable[..., Dataset]] = {
    "digits": partial(_load_mnist_format, _read_bundled, classes=DIGIT_CLASSES),
    "fashion": partial(_load_mnist_format, _read_bundled, classes=FASHION_CLASSES),
    "shapes": _generate_shapes,
    "patches": _sample_patches,
    "photos": _crop_photos,
    "spiral": partial(_generate_spiral, 2),
    "swiss-roll": partial(_generate_spiral, 3),
    "superposition": _generate_superposition,
    "mnist": partial(_load_mnist_format, read_downloaded, classes=DIGIT_CLASSES),
    "fashion-mnist": partial(_load_mnist_format, read_downloaded, classes=FASHION_CLASSES),
}


_loaded: dict[str, Dataset] = {}


def load_built_in(name: str) -> Dataset:
    """Unlike with `functools.cache`, concurrent first calls return the same object."""
    return _loaded.get(name) or _loaded.setdefault(
        name, BUILT_IN[name](name=name, fingerprint=name, built_in=True)
    )
