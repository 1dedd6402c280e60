"""Open image files and iterate over their pages. A page that fails to decode is recorded."""

import io
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from enum import Enum
from itertools import count, groupby

from PIL import ExifTags, Image, UnidentifiedImageError

from aecore.data import limits
from aecore.data.limits import enforce_limit
from aecore.data.readers.pixels import Size
from aecore.data.readers.sources import SourceFile
from aecore.data.text import format_names, quote_name
from aecore.errors import FileUnavailableError, LabError

logger = logging.getLogger(__name__)

# An allowlist, because some of Pillow's other plugins start external programs.
FORMATS = ("PNG", "JPEG", "GIF", "BMP", "TIFF", "WEBP", "PPM")
TRANSPOSED_ORIENTATIONS = (5, 6, 7, 8)  # the EXIF values that swap width and height
THUMBNAIL_OR_MASK_FLAGS = 0b101  # of a TIFF page's NewSubfileType


class DecodeFailure(Enum):
    UNIDENTIFIED = "empty, or not an image in a supported format"
    UNAVAILABLE = "unreadable (no permission, or an I/O error)"
    CORRUPT = "truncated or corrupt"


@dataclass(eq=False)
class Page:
    """One example: an image file, or a page of a TIFF. The fields come from its header."""

    file: SourceFile
    frame: int = 0
    name: str = ""
    size: Size = (0, 0)  # after EXIF rotation
    is_deep: bool = False  # grey, with more than 8 bits
    is_deep_colour: bool = False  # a TIFF of which Pillow decodes only the upper 8 of 16 bits
    has_transparency: bool = False
    failure: DecodeFailure | None = None


def list_pages(files: list[SourceFile], first_page_only: bool) -> list[Page]:
    pages, total_pixel_count = [], 0
    for file in files:
        file_pages = []
        for page in _iterate_headers(file, first_page_only):
            file_pages.append(page)
            subject, pixel_count = quote_name(file.name), page.size[0] * page.size[1]
            total_pixel_count += pixel_count
            enforce_limit(page.frame + 1, limits.MAX_PAGES, "pages", subject)
            enforce_limit(pixel_count, limits.MAX_IMAGE_PIXELS, "pixels", subject)
            enforce_limit(total_pixel_count, limits.MAX_TOTAL_PIXELS, "pixels", "The set of images")
        for number, page in enumerate(file_pages, 1):
            page.name = f"{file.name}, page {number}" if len(file_pages) > 1 else file.name
        pages += file_pages
        enforce_limit(len(pages), limits.MAX_FILES, "images", "The set of images")
    return pages


def decode_pages[T](
    pages: list[Page], decode: Callable[[Image.Image], T]
) -> Iterator[tuple[Page, T]]:
    """Apply `decode` to each page that has not failed. Each file is read once."""
    for file, file_pages in groupby(pages, lambda page: page.file):
        image = None
        for page in file_pages:
            if page.failure is None:
                with _record_failure(page):
                    image = image or _open_image(file)
                    image.seek(page.frame)
                    result = decode(image)
            if page.failure is None:
                yield page, result


def format_failures(pages: list[Page]) -> str:
    names_by_failure: dict[DecodeFailure, list[str]] = {}
    for page in pages:
        if page.failure:
            names_by_failure.setdefault(page.failure, []).append(page.name)
    return "; ".join(
        f"{failure.value}: {format_names(names, 5)}" for failure, names in names_by_failure.items()
    )


def require_readable_page(pages: list[Page]) -> None:
    if all(page.failure for page in pages):
        raise LabError(f"No image could be read. These are {format_failures(pages)}.")


def _iterate_headers(file: SourceFile, first_page_only: bool) -> Iterator[Page]:
    image = None
    for frame in count():
        page, is_example = Page(file, frame), True
        with _record_failure(page):
            try:
                image = image or _open_image(file)
                image.seek(frame)
            except Image.DecompressionBombError:
                page.size = limits.MAX_IMAGE_PIXELS + 1, 1
            except EOFError:
                if not frame:
                    raise
                return
            else:
                is_example = _read_header(image, page) or not frame
        if is_example or frame >= limits.MAX_PAGES:
            yield page
        if page.failure or first_page_only or not image or image.format != "TIFF":
            return


def _read_header(image: Image.Image, page: Page) -> bool:
    """Fill in `page`. Return False for a TIFF's thumbnail or mask."""
    # PNG's override of getexif decodes the image. TIFF's size is already rotated.
    tags, is_tiff = Image.Image.getexif(image), image.format == "TIFF"
    is_transposed = tags.get(ExifTags.Base.Orientation) in TRANSPOSED_ORIENTATIONS and not is_tiff
    page.size = (image.height, image.width) if is_transposed else image.size
    page.is_deep = image.mode.startswith(("I", "F"))
    page.is_deep_colour = is_tiff and tags.get(ExifTags.Base.BitsPerSample) == (16, 16, 16)
    page.has_transparency = image.has_transparency_data and not page.is_deep
    return not (is_tiff and tags.get(ExifTags.Base.NewSubfileType, 0) & THUMBNAIL_OR_MASK_FLAGS)


def _open_image(file: SourceFile) -> Image.Image:
    return Image.open(io.BytesIO(file.read_bytes() if file.size else b""), formats=FORMATS)


@contextmanager
def _record_failure(page: Page) -> Iterator[None]:
    try:
        yield
    except FileUnavailableError:
        page.failure = DecodeFailure.UNAVAILABLE
    except UnidentifiedImageError:
        page.failure = DecodeFailure.UNIDENTIFIED
    except Exception:  # Pillow's decoders raise many exception types for a corrupt file
        logger.debug("Cannot decode frame %d of an image.", page.frame, exc_info=True)
        page.failure = DecodeFailure.CORRUPT
