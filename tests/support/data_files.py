"""Sample tables, images and arrays for the tests of the readers."""

import io
import zipfile

import numpy as np
import openpyxl
from PIL import Image

from aecore.data import get_dataset_inputs, read_upload
from aecore.data.options import create_read_options

HEADER = ["id", "date", "length", "width", "weight", "note", "species"]
SPECIES = ["rosé", "setosa", "virginica"]
VALUES = (np.random.default_rng(0).normal([5, 0, 9000], [1, 2, 2000], (30, 3))).round(2)
ROWS = [
    [index + 1, f"2024-03-{index + 1:02}", *values, f"plot {index} €", SPECIES[index % 3]]
    for index, values in enumerate(VALUES.tolist())
]

_generator = np.random.default_rng(0)
GREY_IMAGES = _generator.integers(0, 256, (12, 6, 10), np.uint8)
COLOUR_IMAGES = _generator.integers(0, 256, (12, 6, 10, 3), np.uint8)


def format_csv(rows=(HEADER, *ROWS), delimiter=",", newline="\n"):
    return "".join(delimiter.join(map(str, row)) + newline for row in rows)


def write_csv(path, rows):
    path.write_text(format_csv(rows), encoding="utf-8")
    return path


def upload_file(content, label=None, name="t.csv", **arguments):
    files = [(name, content.encode() if isinstance(content, str) else content)]
    return read_upload(files, create_read_options(label, **arguments))


def create_workbook(*sheets):
    workbook, output = openpyxl.Workbook(write_only=True), io.BytesIO()
    for rows in sheets:
        sheet = workbook.create_sheet()
        for row in rows:
            sheet.append(row)
    workbook.save(output)
    return output.getvalue()


def encode_image(image, image_format="PNG", **options):
    output = io.BytesIO()
    image = Image.fromarray(image) if isinstance(image, np.ndarray) else image
    image.save(output, image_format, **options)
    return output.getvalue()


def create_png_uploads(images):
    return [(f"{index}.png", encode_image(image)) for index, image in enumerate(images)]


def get_pixels(data):
    """Return the images in source order, as 8-bit values [n, height, width, channels]."""
    x = get_dataset_inputs(data).x.view(-1, *data.schema.shape).permute(0, 2, 3, 1)
    return (x * 255).round().int().numpy()


def get_notes(data):
    return "\n".join(data.reading.lines)


def create_npy(array):
    output = io.BytesIO()
    np.save(output, array)
    return output.getvalue()


def create_npz(**arrays):
    output = io.BytesIO()
    np.savez_compressed(output, **arrays)
    return output.getvalue()


def create_multi_page_tiff(images, **options):
    first, *others = map(Image.fromarray, images)
    return encode_image(first, "TIFF", save_all=True, append_images=others, **options)


def create_stroke_images(brightness):
    """Return RGBA images of one grey, with GREY_IMAGES as their alpha."""
    colour = np.full_like(COLOUR_IMAGES, brightness)
    return np.concatenate([colour, GREY_IMAGES[..., None]], 3)


def create_unflagged_zip(files, encoding):
    """Store names as `zip -r` does: as the bytes of the file system, with no flag for UTF-8."""
    output, replacements = io.BytesIO(), {}
    with zipfile.ZipFile(output, "w") as archive:
        for index, (name, content) in enumerate(files):
            encoded_name = name.encode(encoding)
            placeholder = f"<{index}>".ljust(len(encoded_name), "_")
            replacements[placeholder.encode()] = encoded_name
            archive.writestr(placeholder, content)
    content = output.getvalue()
    for placeholder, encoded_name in replacements.items():
        content = content.replace(placeholder, encoded_name)
    return content


def get_original_values(data):
    """Return the rows in source order, in the source's units."""
    return data.schema.original_units(get_dataset_inputs(data).x).numpy()
