"""The inputs that a browser can send to panels. Every message is validated against them."""

from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from aecore.data.dataset import PROBE_SIZE

MAX_SEARCH_LENGTH = 200

ProbeIndex = Annotated[int, Field(ge=0, lt=PROBE_SIZE)]
ProbeIndices = Annotated[tuple[ProbeIndex, ...], Field(max_length=PROBE_SIZE)]
ExampleIndex = Annotated[int, Field(ge=0, lt=2**31)]  # as in Dataset.get_example_name
BoundedFloat = Annotated[float, Field(ge=-1e12, le=1e12)]
ShortString = Annotated[str, Field(max_length=60)]
UnitFloat = Annotated[float, Field(ge=0, le=1)]
Stroke = tuple[tuple[UnitFloat, UnitFloat], ...]


def _split_text(value: object) -> object:
    """A button sends a list as comma-separated text."""
    return list(filter(None, value.split(","))) if isinstance(value, str) else value


class StrictModel(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class PlotPosition(StrictModel):
    """A position on a latent plot, with the identity of the embedding that the plot showed."""

    x: BoundedFloat = 0
    y: BoundedFloat = 0
    run: int = Field(default=0, ge=0, le=3)
    layer: int = Field(default=0, ge=0)  # as in Inputs
    axes: tuple[ShortString, ShortString] | None = None  # None for the default axes
    tsne_step: int | None = None  # the step whose t-SNE was shown; None for a linear embedding
    # The nearest example, among those that the page covers: on t-SNE, and alone on a 3-D plot.
    item: ExampleIndex | None = None


class Lasso(StrictModel):
    """A polygon in the coordinates of Explore's map."""

    vertices: tuple[tuple[BoundedFloat, BoundedFloat], ...] = Field(min_length=3, max_length=200)
    # The traces that the legend hides, as in latent.colours.ColourGroup.
    hidden_categories: tuple[Annotated[int, Field(ge=-2, lt=2**31)], ...] = Field((), max_length=64)


class Unit(StrictModel):
    """A unit of a dense layer, or a map of a convolutional one."""

    part: Literal["encoder", "decoder"]
    layer: int = Field(ge=0)  # within the part, in the direction of the flow
    index: int = Field(ge=0)


class Inputs(StrictModel):
    tab: str = Field(default="", max_length=60)  # the label of the requested tab
    view: Literal["map", "anomalies"] = "map"  # of Explore
    selected_example: ExampleIndex | None = None  # in both views; may exceed the example count
    pointer: PlotPosition | None = None
    item: ProbeIndex | None = None  # the example in the Lab's flow, unless there are strokes
    sample_index: int = 0  # selects ε for that example's code
    unit: Unit | None = None  # under the pointer
    pin: PlotPosition | None = None
    selection: Annotated[ProbeIndices, BeforeValidator(_split_text)] = ()
    strokes: tuple[Stroke, ...] = Field(default=(), max_length=100)
    erasures: tuple[Stroke, ...] = Field(default=(), max_length=100)  # of the drawing or the item
    pad_tool: Literal["pen", "eraser"] = "pen"
    # Class indices for a conditional model. -1 infers the drawing's, and decodes as the input's.
    drawn_class: int = Field(default=-1, ge=-1, lt=2**31)
    decoded_class: int = Field(default=-1, ge=-1, lt=2**31)
    colour_by: ShortString = "class"
    layer: int = Field(default=0, ge=0)  # counted from the input; 0 selects the code
    embedding_method: Literal["pca", "t-sne"] = "pca"
    x_axis: ShortString = ""  # a key of latent.axes.list_axis_titles; any other is the default
    y_axis: ShortString = ""
    drag_mode: Literal["lasso", "zoom"] = "lasso"
    group: bytes = b""  # the lasso's examples: one bit for each, as np.packbits packs them
    search: str = Field(default="", max_length=MAX_SEARCH_LENGTH)
    dimension_page: int = Field(default=0, ge=0)
    anomaly_source: Literal["data", "upload"] = "data"  # the data, if there is no upload
    anomaly_threshold: float | None = Field(default=None, ge=-40, le=40)  # log₁₀ of the score
    anomaly_class: int = Field(default=-1, ge=-1, lt=2**31)  # -1 selects the held-out classes
    anomaly_page: int = Field(default=0, ge=0)
    selected_upload_example: ExampleIndex | None = None
    thumbnails: bool = False
    example_index: ProbeIndex = 0
    end_example_index: ProbeIndex = 1
    target_run_index: int = Field(default=1, ge=0, le=3)  # compared with run 0
    morph_fraction: float = Field(default=0.5, ge=-1, le=1)  # a negative value plays the animation
    metric: ShortString = ""  # of a sweep; one that it has not measured selects its default
    cost_metric: ShortString = ""
    thumbnail_kind: Literal["latent", "reconstructions", "filters"] = "latent"
    selected_token: int = Field(default=0, ge=0)
    token_edits: str = Field(default="", max_length=2000)  # see quantised.edits
    flow_time: float = Field(default=-1, ge=-1, le=1)  # a negative value plays the animation
    # The values of controls that a panel names itself.
    control_values: dict[ShortString, BoundedFloat] = Field(default={}, max_length=64)
