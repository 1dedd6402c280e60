"""The site's data files. Each is a classic script, which loads from file: URLs and in a sandboxed
iframe, and holds gzip in base64, so that its size does not depend on the host's compression."""

import gzip
import io
import re
from base64 import b64decode, b64encode
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count
from typing import Any

from PIL import Image
from pydantic_core import to_json

type SiteFiles = dict[str, bytes]  # by POSIX path, relative to the site's directory
type TextReference = list[int]  # the IDs of a text's pieces, in order

PNG_PREFIX = "data:image/png;base64,"
BINARY_PATTERN = re.compile(rf'({PNG_PREFIX}[\w+/=]+|(?<="bdata":")[\w+/=]{{200,}})')


def encode_chunk(name: str, content: bytes) -> SiteFiles:
    """Return the file from which `loadChunk(name)` in chunks.js reads `content`."""
    payload = b64encode(gzip.compress(content, mtime=0))
    return {f"data/{name}.js": b'document.currentScript.payload = "%s";\n' % payload}


@dataclass
class TextPool:
    """Stores each image, array and run of text once, however many outputs contain it."""

    _ids: dict[str, int] = field(default_factory=dict)
    _unwritten: dict[int, str] = field(default_factory=dict)
    _counter: Iterator[int] = field(default_factory=count)

    def add_text(self, text: str) -> TextReference:
        pieces = BINARY_PATTERN.split(text)
        for piece in pieces:
            if piece not in self._ids:
                self._ids[piece] = piece_id = next(self._counter)
                self._unwritten[piece_id] = _compress_image(piece)
        return [self._ids[piece] for piece in pieces]

    def create_branch(self) -> TextPool:
        """Return a pool for a chunk that is loaded after this pool's, and needed by no other."""
        return TextPool(self._ids.copy(), {}, self._counter)

    def flush_chunk(self, name: str, **content: Any) -> SiteFiles:
        """Encode `content` with the pieces that were added since the last call."""
        pieces, self._unwritten = self._unwritten, {}
        return encode_chunk(name, to_json(content | {"pieces": pieces}))


def _compress_image(piece: str) -> str:
    """Panels encode PNG for speed. Lossless WebP has the same pixels in fewer bytes."""
    if not piece.startswith(PNG_PREFIX):
        return piece
    file = io.BytesIO()
    try:
        with Image.open(io.BytesIO(b64decode(piece.removeprefix(PNG_PREFIX)))) as image:
            image.save(file, "WEBP", lossless=True, exact=True, method=2)
    except OSError, ValueError:  # text that resembles an image, or a size beyond WebP's limit
        return piece
    return min(piece, "data:image/webp;base64," + b64encode(file.getvalue()).decode(), key=len)
