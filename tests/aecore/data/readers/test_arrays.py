import numpy as np
import pytest
import torch

from aecore import LabError
from aecore.data import ReadOptions, get_dataset_inputs, read_upload
from tests.support.data_files import COLOUR_IMAGES, GREY_IMAGES, create_npy, create_npz, get_pixels

GREY_PIXELS = GREY_IMAGES[..., None]
OPAQUE_ALPHA = np.full_like(COLOUR_IMAGES[..., :1], 255)

IMAGE_ARRAYS = {
    "grey": (GREY_IMAGES, GREY_PIXELS),
    "grey, 0..1": (GREY_IMAGES / 255, GREY_PIXELS),
    "grey, floats to 255": (GREY_IMAGES.astype(">f4"), GREY_PIXELS),
    "grey, 16 bits": (GREY_IMAGES.astype(np.uint16) * 257, GREY_PIXELS),
    "grey, -1..1": (GREY_IMAGES / 127.5 - 1, GREY_PIXELS),
    "one channel first": (GREY_IMAGES[:, None], GREY_PIXELS),
    "channels last": (COLOUR_IMAGES, COLOUR_IMAGES),
    "channels first": (COLOUR_IMAGES.transpose(0, 3, 1, 2) / 255, COLOUR_IMAGES),
    "with alpha": (np.concatenate([COLOUR_IMAGES, OPAQUE_ALPHA], 3), COLOUR_IMAGES),
}


@pytest.mark.parametrize("variant", IMAGE_ARRAYS)
def test_image_array_is_read(variant):
    array, expected = IMAGE_ARRAYS[variant]
    assert np.array_equal(get_pixels(read_upload([("a.npy", create_npy(array))])), expected)


def test_large_images_are_resized():
    data = read_upload([("a.npy", create_npy(np.full((10, 3, 128, 96), 0.4)))])
    assert data.schema.shape == (1, 64, 48)
    assert torch.allclose(data.train, torch.tensor(0.4))


@pytest.mark.parametrize(
    "template", ["x_{} y_{}", "{}_images {}_labels", "{}X {}Y"], ids=["Keras", "MedMNIST", "joined"]
)
def test_train_and_test_arrays_of_an_npz_keep_their_split(template):
    x, y, arrays = GREY_IMAGES, np.array(["b", "a"] * 6), {}
    for split, rows in {"train": slice(6), "test": slice(6, 10), "val": slice(10, 12)}.items():
        arrays |= zip(template.format(split, split).split(), (x[rows], y[rows]), strict=True)
    files = [("a.npz", create_npz(**arrays))]
    data = read_upload(files)
    assert np.array_equal(get_pixels(data), GREY_PIXELS)
    assert get_dataset_inputs(data).labels == tuple(y)
    assert get_dataset_inputs(data).splits == ("train",) * 6 + ("test",) * 4 + ("train",) * 2
    assert len(read_upload(files, ReadOptions(resplit=True)).test) == 2


def test_rows_of_an_npz_keep_their_split():
    x = np.random.default_rng(1).normal(size=(20, 5))
    data = read_upload([("a.npz", create_npz(train=x[:11], valid=x[11:]))])
    assert get_dataset_inputs(data).splits == ("train",) * 11 + ("test",) * 9
    np.testing.assert_allclose(data.schema.offset, x[:11].mean(0))


def test_2d_array_is_read_as_a_table():
    x = np.random.default_rng(1).normal(50, 9, (20, 5))
    data = read_upload([("a.npz", create_npz(X=x, groups=np.arange(20) % 2))])
    assert (data.schema.kind, data.schema.classes) == ("table", ("0", "1"))
    np.testing.assert_allclose(data.schema.original_units(get_dataset_inputs(data).x), x, rtol=1e-6)


INVALID_FILES = {  # by expected message
    "pickled": ("a.npy", create_npy(np.array([{}] * 12))),
    "pickled Python": ("a.npz", create_npz(x=GREY_IMAGES, y=np.array([{}] * 12))),
    "truncated: it has fewer than the 720 values": ("a.npy", create_npy(GREY_IMAGES)[:-5]),
    "truncated or corrupt": ("a.npz", create_npz(x=GREY_IMAGES)[:-40]),
    "not a NumPy array": ("a.npy", b"1,2,3"),
    "shape .30.": ("a.npy", create_npy(np.arange(30))),
    "colour channels": ("a.npy", create_npy(np.zeros((12, 6, 6, 6)))),
    "real numbers": ("a.npy", create_npy(np.ones((12, 3), complex))),
    "too large": (
        "a.npy",
        create_npy(GREY_IMAGES).replace(b"(12, 6, 10), }" + b" " * 8, b"(1200000000, 6, 10), }"),
    ),
}


@pytest.mark.parametrize("message", INVALID_FILES)
def test_invalid_array_is_rejected_with_its_cause(message):
    with pytest.raises(LabError, match=message):
        read_upload([INVALID_FILES[message]])
