"""Files that are created when their owner's browser requests them."""

import logging
import re
import secrets
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple
from urllib.parse import quote
from weakref import WeakValueDictionary

from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response

from aecore.errors import LabError
from aeui.server.auth import identify_user
from aeui.server.options import get_base_path

logger = logging.getLogger(__name__)


class File(NamedTuple):
    name: str
    content: bytes


@dataclass
class Download:
    """Its URL works for `owner` alone, for as long as something references the object."""

    owner: str
    create_file: Callable[[], File]
    report_error: Callable[[str], None]  # a browser does not show a failed download's response
    token: str = field(default_factory=lambda: secrets.token_hex(16))

    def __post_init__(self) -> None:
        _downloads[self.token] = self

    @property
    def url(self) -> str:
        return f"{get_base_path()}/aelab/download/{self.token}"


_downloads: WeakValueDictionary[str, Download] = WeakValueDictionary()


def format_file_name(name: str, suffix: str) -> str:
    return (re.sub(r"[^\w]+", "-", name).strip("-")[:60] or "run") + suffix


def serve_download(request: Request) -> Response:
    download, user = _downloads.get(request.path_params["token"]), identify_user(request.cookies)
    if download is None or user is None or download.owner != user.owner:
        return PlainTextResponse("This download does not exist. Reload the page.", 404)
    try:
        name, content = download.create_file()
    except LabError as error:
        download.report_error(str(error))
        return PlainTextResponse(str(error), 409)
    except Exception:
        logger.exception("Creating a download failed.")
        download.report_error(message := "The file could not be created.")
        return PlainTextResponse(message, 500)
    disposition = f"attachment; filename*=utf-8''{quote(name)}"
    headers = {"content-disposition": disposition, "cache-control": "no-store"}
    return Response(content, headers=headers, media_type="application/octet-stream")
