import struct

import numpy as np
import pytest
from PIL import ExifTags, Image

from aecore import Config, LabError, Run, load_data
from aecore.data import ReadOptions, get_dataset_inputs, limits, read_inputs, read_upload
from aecore.data.loading import load_source
from tests.support.data_files import (
    COLOUR_IMAGES,
    GREY_IMAGES,
    create_multi_page_tiff,
    create_npy,
    create_png_uploads,
    create_stroke_images,
    encode_image,
    get_notes,
    get_pixels,
)


def test_dataset_is_grey_only_if_every_image_is():
    grey_as_rgb = [Image.fromarray(image).convert("RGB") for image in GREY_IMAGES]
    grey_pixels = get_pixels(read_upload(create_png_uploads(grey_as_rgb)))
    assert np.array_equal(grey_pixels, GREY_IMAGES[..., None])
    mixed = get_pixels(read_upload(create_png_uploads([*GREY_IMAGES[:11], COLOUR_IMAGES[11]])))
    assert np.array_equal(mixed[0], GREY_IMAGES[0, ..., None].repeat(3, 2))
    assert np.array_equal(mixed[11], COLOUR_IMAGES[11])


def test_images_are_resized_to_one_size():
    sizes = [(200, 100)] * 8 + [(30, 30), (100, 400), (640, 480), (1, 1)]
    data = read_upload(create_png_uploads(Image.new("RGB", size, (200, 10, 10)) for size in sizes))
    assert data.schema.shape == (3, 32, 64)
    assert (get_pixels(data) == (200, 10, 10)).all()
    assert "Resized 12" in get_notes(data)


@pytest.mark.parametrize("image_format", ["PNG", "TIFF", "WEBP", "JPEG"])
def test_exif_rotation_is_applied(image_format):
    expected = np.tile(np.linspace(0, 250, 16).astype(np.uint8), (8, 1))
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    options = {"quality": 100} if image_format in ("WEBP", "JPEG") else {}
    content = encode_image(np.rot90(expected), image_format, exif=exif, **options)
    data = read_upload([(f"{index}.{image_format}", content) for index in range(10)])
    assert data.schema.shape[1:] == (8, 16)
    assert np.abs(get_pixels(data)[0, ..., 0] - expected).max() <= 3


def create_palette_image():
    image = Image.new("P", (10, 6), 1)
    image.putpalette([0, 0, 0, 10, 200, 30])
    return image


MODES = {
    "transparent": (encode_image(Image.new("RGBA", (10, 6), (9, 9, 9, 0))), (255, 255, 255)),
    "translucent": (encode_image(Image.new("RGBA", (10, 6), (255, 0, 0, 128))), (255, 127, 127)),
    "grey with alpha": (encode_image(Image.new("LA", (10, 6), (0, 0))), (255, 255, 255)),
    "palette": (encode_image(create_palette_image()), (10, 200, 30)),
    "palette, transparent": (encode_image(create_palette_image(), transparency=1), (255, 255, 255)),
    "16 bits": (encode_image(np.full((6, 10), 100 * 257, np.uint16)), (100, 100, 100)),
    "16-bit TIFF": (encode_image(np.full((6, 10), 100 * 257, ">u2"), "TIFF"), (100, 100, 100)),
    "1 bit": (encode_image(Image.new("1", (10, 6), 1)), (255, 255, 255)),
    "CMYK": (encode_image(Image.new("CMYK", (10, 6), (255, 0, 0, 0)), "JPEG"), (0, 255, 255)),
}


@pytest.mark.parametrize("mode", MODES)
def test_each_mode_is_converted_to_its_displayed_colour(mode):
    content, expected = MODES[mode]
    data = read_upload([("0.png", content), *create_png_uploads(COLOUR_IMAGES)[1:]])
    assert np.abs(get_pixels(data)[0] - expected).max() <= 1


def test_corrupt_image_is_reported_and_keeps_its_index():
    files = create_png_uploads(COLOUR_IMAGES)
    files[3], files[4] = ("3.png", files[3][1][:100]), ("4.png", b"")
    data = read_upload(files)
    assert "truncated or corrupt: '3.png'" in get_notes(data)
    assert (~get_dataset_inputs(data).usable).nonzero().flatten().tolist() == [3, 4]
    with pytest.raises(LabError, match=r"Found 9 usable images.*'4\.png'"):
        read_upload(files[:11])
    with pytest.raises(LabError, match="No image could be read"):
        read_upload([("a.png", b"text")])


def test_more_than_100_directories_give_no_labels():
    files = [(f"{index}/a.png", encode_image(GREY_IMAGES[index % 12])) for index in range(101)]
    data = read_upload(files)
    assert data.train_labels is None
    assert "101 different values" in get_notes(data)


@pytest.mark.parametrize("side", [9000, 30000])
def test_oversized_image_is_rejected_from_its_header(side):
    header = f"P5 {side} {side} 255 ".encode()
    with pytest.raises(LabError, match=r"'big\.pgm' is too large.*pixels"):
        read_upload([*create_png_uploads(GREY_IMAGES), ("big.pgm", header)])


@pytest.mark.parametrize("limit", ["MAX_FILES", "MAX_TOTAL_PIXELS", "MAX_VALUES"])
def test_image_limits_are_enforced(monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 11)
    with pytest.raises(LabError, match="too large"):
        read_upload(create_png_uploads(GREY_IMAGES))


_fractions = np.random.default_rng(1).random((12, 6, 10)) * np.linspace(0.2, 1, 12)[:, None, None]
DEEP_IMAGES = {
    "12 bits": (_fractions * 4095).astype(np.uint16),
    "16 bits": (_fractions * 65535).astype(np.uint16),
    "float counts": (500 + _fractions * 3500).astype(np.float32),
    "float overshoot": (_fractions * 1.04).astype(np.float32),
    "floats to 255, one dark": np.concatenate([_fractions[:1], 255 * _fractions[1:]], dtype="f4"),
    "signed": (_fractions * 3000 - 1000).astype(np.int32),
}


@pytest.mark.parametrize("kind", DEEP_IMAGES)
def test_deep_images_share_the_range_of_the_same_values_in_an_array(kind, tmp_path):
    images = DEEP_IMAGES[kind]
    files = [(f"{index}.tif", encode_image(image, "TIFF")) for index, image in enumerate(images)]
    data, expected = read_upload(files), read_upload([("a.npy", create_npy(images))])
    assert data.schema.pixel_range == expected.schema.pixel_range
    np.testing.assert_allclose(data.train, expected.train, atol=0.5 / 255)
    assert "(black)" in get_notes(data)

    (tmp_path / "dark.tif").write_bytes(files[1][1])
    encoded = read_inputs(tmp_path / "dark.tif", data.schema).x
    np.testing.assert_allclose(encoded[0], get_dataset_inputs(data).x[1], atol=1e-6)


def test_12_bit_colour_tiff_is_refused_except_for_a_version_1_run(tmp_path):
    content = encode_image(np.full((6, 20, 3), 15, np.uint8), "TIFF")
    width_entry = struct.pack("<HHII", ExifTags.Base.ImageWidth, 4, 1, 20)
    content = content.replace(width_entry, width_entry[:-4] + struct.pack("<I", 10))
    content = content.replace(struct.pack("<3H", 8, 8, 8), struct.pack("<3H", 16, 16, 16))
    directory, run_path = tmp_path / "images", tmp_path / "run.aerun"
    directory.mkdir()
    for index in range(10):
        (directory / f"{index}.tif").write_bytes(content)
    with pytest.raises(LabError, match="only their lower 12 bits"):
        load_data(directory)

    data = load_source(directory, ReadOptions(version=1))
    Run(Config.preset("linear"), data).save(run_path)
    np.testing.assert_array_equal(Run.open(run_path, directory).data.train, data.train)
    with pytest.raises(LabError, match="no data set or file"):
        Run.open(run_path, tmp_path / "missing")


@pytest.mark.parametrize("as_array", [False, True])
@pytest.mark.parametrize(("brightness", "background"), [(255, 0), (230, 0), (0, 255), (128, 255)])
def test_strokes_on_a_transparent_background_stay_visible(brightness, background, as_array):
    images = create_stroke_images(brightness)
    data = read_upload([("a.npy", create_npy(images))] if as_array else create_png_uploads(images))
    expected = background + (brightness - background) * (GREY_IMAGES / 255)
    assert np.abs(get_pixels(data)[..., 0] - expected).max() <= 1
    assert f"Transparent pixels are {'white' if background else 'black'}" in get_notes(data)


def test_black_and_white_strokes_share_a_grey_background_that_new_images_get_too(tmp_path):
    files = create_png_uploads([*create_stroke_images(255)[:6], *create_stroke_images(0)[6:]])
    data = read_upload(files)
    assert data.schema.background == "grey"
    assert get_pixels(data).std((1, 2, 3)).min() > 30
    (tmp_path / "0.png").write_bytes(files[0][1])
    assert np.array_equal(read_inputs(tmp_path, data.schema).x[0], get_dataset_inputs(data).x[0])


def test_background_can_be_set():
    files = create_png_uploads(create_stroke_images(255))
    data = read_upload(files, ReadOptions(background="white"))
    assert (get_pixels(data) == 255).all()
    assert "hides the content of 12 images" in get_notes(data)


@pytest.mark.parametrize("compression", [None, "tiff_lzw"])
@pytest.mark.parametrize("images", [GREY_IMAGES, COLOUR_IMAGES, DEEP_IMAGES["12 bits"]])
def test_each_page_of_a_tiff_is_an_image(images, compression):
    data = read_upload([("stack.tif", create_multi_page_tiff(images, compression=compression))])
    assert np.array_equal(
        get_pixels(data), get_pixels(read_upload([("a.npy", create_npy(images))]))
    )
    assert data.origin.filenames[11] == "stack.tif, page 12"


def test_thumbnail_page_is_not_an_image():
    thumbnail = Image.new("L", (3, 2))
    thumbnail.encoderinfo = {"tiffinfo": {ExifTags.Base.NewSubfileType: 1}}
    files = [
        (f"{index}.tif", encode_image(image, "TIFF", save_all=True, append_images=[thumbnail]))
        for index, image in enumerate(GREY_IMAGES)
    ]
    assert np.array_equal(get_pixels(read_upload(files))[..., 0], GREY_IMAGES)


@pytest.mark.filterwarnings("ignore::UserWarning:PIL")
def test_truncated_tiff_reports_its_lost_page():
    data = read_upload([("stack.tif", create_multi_page_tiff(GREY_IMAGES)[:-150])])
    assert "truncated or corrupt: 'stack.tif, page 12'" in get_notes(data)


def test_page_limit_is_enforced(monkeypatch):
    monkeypatch.setattr(limits, "MAX_PAGES", 11)
    with pytest.raises(LabError, match="the limit is 11 pages"):
        read_upload([("stack.tif", create_multi_page_tiff(GREY_IMAGES))])
