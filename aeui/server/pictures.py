"""The routes of the gallery's pictures. Each is drawn only when a browser displays it."""

from starlette.requests import Request
from starlette.responses import Response

from aecore.config.presets import PRESETS
from aecore.config.settings import Config
from aecore.errors import LabError
from aeui.server.auth import identify_user
from aeui.server.lifespan import get_registry
from aeui.server.options import get_base_path
lazy from aecore.data import load_data
lazy from aeui.panels.gallery.architectures import draw_architecture  # imports Torch
lazy from aeui.panels.gallery.datasets import create_dataset_picture
lazy from aeui.sessions.navigation import get_preset_dataset

CACHE_HEADERS = {"cache-control": "private, max-age=3600"}


def get_dataset_picture_url(dataset_id: str) -> str:
    return f"{get_base_path()}/aelab/pictures/data/{dataset_id}.png"


def get_preset_picture_url(preset: str) -> str:
    return f"{get_base_path()}/aelab/pictures/presets/{preset}.svg"


def serve_dataset_picture(request: Request) -> Response:
    """An upload is found only in the workspace of the user who requests it."""
    user = identify_user(request.cookies)
    assert user is not None  # AccessControlMiddleware rejects other requests
    datasets = get_registry().get_workspace(user.owner).datasets
    try:
        content = create_dataset_picture(datasets, request.path_params["dataset_id"])
    except LabError:  # opening the data set reports why its file cannot be read
        content = None
    if content is None:
        return Response(status_code=404)
    return Response(content, headers=CACHE_HEADERS, media_type="image/png")


def serve_preset_picture(request: Request) -> Response:
    if (preset := request.path_params["preset"]) not in PRESETS:
        return Response(status_code=404)
    get_registry()  # waits for Torch
    schema = load_data(get_preset_dataset(preset)).schema
    config = Config.preset(preset).adapt_to(schema)
    content = draw_architecture(config, schema.features, len(schema.classes))
    return Response(content, headers=CACHE_HEADERS, media_type="image/svg+xml")
