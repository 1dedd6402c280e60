"""The registry of pictures. Each is a panel, and can also be drawn without a run."""

from base64 import b64encode
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from markupsafe import Markup
from torch import Tensor

from aecore import Config
from aecore.data import Dataset
from aecore.models.corruptions import CorruptionContext
from aecore.models.layers import get_code_size
from aecore.models.network import Network
from aecore.training.snapshot import Snapshot
from aeui.lessons.pictures.svg import HEIGHT, WIDTH
from aeui.panels.base import PanelContext, PanelOutput, cache_per_object, register_panel
from aeui.panels.inputs import Inputs
from aeui.panels.markup import render_tag
from aeui.panels.pictures import convert_to_images, encode_data_uri, rasterise_scatter, tile_images

type DrawFunction = Callable[[PictureInput], Iterable[Markup]]

VIEW_BOX = f"0 0 {WIDTH} {HEIGHT}"
# A thumbnail is too small for labels, and an image cannot take the page's text colour.
THUMBNAIL_STYLE = ".annotation,text:not(.symbol){display:none}text{font-family:sans-serif}"


class PictureInput(NamedTuple):
    """Everything that a picture may read. It holds no network, so it cannot show a result."""

    configs: Sequence[Config] = ()  # of the run and its baseline
    names: Sequence[str] = ()
    dataset: Dataset | None = None  # None in a lesson without runs
    inputs: Inputs = Inputs()

    @property
    def data(self) -> Dataset:
        assert self.dataset is not None
        return self.dataset

    @property
    def code_size(self) -> int:
        return get_code_size(self.configs[0], self.data.schema)

    @property
    def corruption_context(self) -> CorruptionContext:
        return Network(self.configs[0], self.data.schema, {}, "default").get_corruption_context()


class Picture(NamedTuple):
    draw: DrawFunction
    applies: Callable[[PictureInput], bool]


PICTURES: dict[str, Picture] = {}


def has_images(picture: PictureInput) -> bool:
    return picture.data.schema.kind == "images"


def register_picture(
    name: str,
    alt: str,
    render_controls: Callable[[PanelContext], Markup] | None = None,
    applies: Callable[[PictureInput], bool] = lambda picture: True,
    input_names: tuple[str, ...] = (),
) -> Callable[[DrawFunction], DrawFunction]:
    """Return a decorator that adds a function to PICTURES and PANELS."""

    def register_function(draw: DrawFunction) -> DrawFunction:
        def applies_to_run(snapshot: Snapshot) -> bool:
            return applies(PictureInput([snapshot.config], dataset=snapshot.data))

        @register_panel(name, "", applies=applies_to_run, input_names=input_names)
        def render_picture(context: PanelContext) -> PanelOutput:
            configs = [run.snapshot.config for run in context.runs]
            dataset = context.data if configs else None
            shapes = draw(PictureInput(configs, context.run_names, dataset, context.inputs))
            svg = render_tag("svg", *shapes, viewBox=VIEW_BOX, role="img", aria_label=alt)
            controls = render_controls(context) if render_controls else ""
            return PanelOutput(html=render_tag("div", svg, controls, class_="picture"))

        PICTURES[name] = Picture(draw, applies)
        return draw

    return register_function


def encode_thumbnail(shapes: Iterable[Markup]) -> str:
    """Return `shapes`, without their labels, as a data URI."""
    style = render_tag("style", THUMBNAIL_STYLE)
    svg = render_tag("svg", style, *shapes, viewBox=VIEW_BOX, xmlns="http://www.w3.org/2000/svg")
    return "data:image/svg+xml;base64," + b64encode(svg.encode()).decode()


def get_example(data: Dataset, index: int) -> Tensor:
    """Return showcase example `index` as [1, features]."""
    return data.probe[data.showcase[index % len(data.showcase)]][None]


def encode_image(data: Dataset, x: Tensor) -> str:
    return encode_data_uri(tile_images(convert_to_images(x, data.schema), 1))


@cache_per_object
def encode_example(data: Dataset, index: int) -> str:
    """Return an image as a data URI. For other data, plot the first and last feature of all."""
    if data.schema.kind == "images":
        return encode_image(data, get_example(data, index))
    return encode_data_uri(rasterise_scatter(data.probe[:, [0, -1]], data.probe_labels))
