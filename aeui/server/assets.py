"""Static files, each compressed once, with an ETag so that a browser downloads it once."""

import gzip
import threading
from functools import lru_cache
from pathlib import Path
from zlib import crc32

from starlette.requests import Request
from starlette.responses import Response

from aeui.static_files import PLOTLY_PATH, STATIC_DIRECTORY

IMMUTABLE = "private, max-age=31536000, immutable"  # for a URL that changes with its content
REVALIDATED = "private, no-cache"
# The mimetypes module reads Windows' registry, which can map .js to text/plain.
MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css"}

_compression_lock = threading.Lock()


@lru_cache(maxsize=512)
def _compress_file(path: Path, modification_time: int) -> tuple[bytes, str]:
    """Return the compressed content and its ETag. `modification_time` is only a cache key."""
    content = path.read_bytes()
    return gzip.compress(content, compresslevel=4), f'W/"{crc32(content):x}-{len(content):x}"'


def create_file_response(request: Request, path: Path, caching: str = REVALIDATED) -> Response:
    """Serve a script or a style sheet. This blocks, so call it from a synchronous endpoint."""
    with _compression_lock:  # a whole class requests the same file at once
        compressed, etag = _compress_file(path, path.stat().st_mtime_ns)
    headers = {"cache-control": caching, "etag": etag, "vary": "accept-encoding"}
    if etag in request.headers.get("if-none-match", ""):
        return Response(status_code=304, headers=headers)
    if "gzip" not in request.headers.get("accept-encoding", ""):
        return Response(path.read_bytes(), 200, headers, MEDIA_TYPES[path.suffix])
    headers["content-encoding"] = "gzip"
    return Response(compressed, 200, headers, MEDIA_TYPES[path.suffix])


def serve_plotly(request: Request) -> Response:
    return create_file_response(request, PLOTLY_PATH, IMMUTABLE)


def serve_script(request: Request) -> Response:
    paths = {path.stem: path for path in STATIC_DIRECTORY.glob("*.js")}
    if (path := paths.get(request.path_params["name"])) is None:
        return Response(status_code=404)
    return create_file_response(request, path)
