"""A panel is a pure function from a PanelContext to a PanelOutput, for pages and reports."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, wraps
from typing import Any, Concatenate, NamedTuple, Protocol, runtime_checkable
from weakref import WeakKeyDictionary

from markupsafe import Markup

from aecore.analysis.spaces import Space
from aecore.config.settings import Config
from aecore.data import Dataset
from aecore.run import Run
from aecore.training.plan import Stage
from aecore.training.snapshot import Snapshot
from aeui.links import Link
from aeui.panels.draft import is_draft
from aeui.panels.inputs import Inputs
from aeui.service.experiment import Status, get_latest_step
from aeui.service.summaries import SeedResult
from aeui.service.sweeps import SweepRecord

type Figure = dict[str, Any]  # a Plotly figure as JSON
type Trace = dict[str, Any]
type Mark = tuple[float, float, str]  # x, y and a CSS class
type Label = tuple[float, float, str, str]  # a Mark, and its plain text
type RenderFunction = Callable[[PanelContext], PanelOutput]

EMPTY_MARKUP = Markup()
MAX_CACHE_ENTRIES_PER_OBJECT, MAX_LARGE_CACHE_ENTRIES = 64, 3

logger = logging.getLogger(__name__)


class RunView(NamedTuple):
    """One run at the displayed step."""

    snapshot: Snapshot
    name: str = ""
    status: Status = "finished"
    latest_step: int = 0  # exceeds snapshot.step while the timeline is rewound
    seconds: float = 0
    failure: str | None = None
    # In a comparison:
    layer: int = 0  # the hidden layer to display, counted from the input; 0 selects the code
    space: Space | None = None  # an embedding that no network made; `snapshot` supplies the data
    other_seeds: tuple[SeedResult, ...] = ()


class ExperimentView(NamedTuple):
    """A consistent reading of a ViewSession, for the panels that control its experiment."""

    status: Status
    runs: tuple[Run, ...]  # at their latest steps; the second is the baseline
    names: tuple[str, ...]
    selected_step: int | None
    config: Config  # at the displayed step
    link: Link
    is_kept: bool
    locked_controls: frozenset[str]

    @property
    def step(self) -> int:
        """The step to display."""
        latest_step = get_latest_step(self.runs)
        return latest_step if self.selected_step is None else min(self.selected_step, latest_step)

    @property
    def is_rewound(self) -> bool:
        return self.step < get_latest_step(self.runs)


@dataclass
class SweepView:
    """The subject of the sweep panels. Reuse it across frames, because it caches thumbnails."""

    record: SweepRecord
    get_snapshot: Callable[[str], Snapshot | None]  # by run ID; may have to read the run's file
    frames: dict[str, Any] = field(default_factory=dict)  # sweep.frames.Frame, by cell key
    # Each with the version of its frame, by (cell key, kind).
    thumbnails: dict[tuple[str, str], tuple[Any, Markup]] = field(default_factory=dict)
    input_markup: Markup = EMPTY_MARKUP  # the examples that all frames show


@runtime_checkable
class RunNameProvider(Protocol):
    """A subject, such as a lesson, that names the runs by their role in an experiment."""

    def get_run_names(self, context: PanelContext) -> list[str]: ...


@dataclass(frozen=True)
class PanelContext:
    """Everything that a panel may read."""

    runs: tuple[RunView, ...] = ()
    inputs: Inputs = field(default_factory=Inputs)
    run_index: int = 0  # the run that this panel shows
    previous: RunView | None = None  # the run that runs[0] replaced
    subject: Any = None  # a Lesson, a SweepView, a StackView or None
    notifications: tuple[str, ...] = ()
    webgl: bool = True
    live: bool = True  # False in a report, which does not respond to the pointer
    experiment: ExperimentView | None = None  # None on a page that controls no run
    is_in_flow: bool = False  # the latent map is the bottleneck of the Lab's flow
    is_in_explore: bool = False  # the latent map covers all examples, not only the probe
    download_urls: Mapping[str, str] = field(default_factory=dict)  # of the page's files, by key

    @property
    def run(self) -> RunView:
        return self.runs[self.run_index]

    @property
    def snapshot(self) -> Snapshot:
        return self.run.snapshot

    @property
    def data(self) -> Dataset:
        return self.snapshot.data

    @property
    def is_training(self) -> bool:
        return any(run.status in ("training", "waiting") for run in self.runs)

    @property
    def subject_names_runs(self) -> bool:
        return isinstance(self.subject, RunNameProvider)

    @cached_property
    def run_names(self) -> list[str]:
        """The subject's name for each run, or the run's own name if the subject gives none."""
        names = self.subject.get_run_names(self) if self.subject_names_runs else []
        return [names[i] if i < len(names) else run.name for i, run in enumerate(self.runs)]


class Region(NamedTuple):
    """A box in a plot's data coordinates, drawn by its CSS class or with an image."""

    left: float
    top: float
    right: float
    bottom: float
    kind: str
    source: str = ""  # a data URI; a region that has one lies behind the plot


class PanelOutput(NamedTuple):
    note: str = ""  # plain text under the panel
    figure: Figure | None = None
    html: Markup = EMPTY_MARKUP
    controls: Markup = EMPTY_MARKUP
    alt: str = ""  # the figure's text alternative, if `note` does not describe it
    marks: tuple[Mark, ...] = ()  # overlaid on the sibling plot
    regions: tuple[Region, ...] = ()  # likewise
    labels: tuple[Label, ...] = ()  # likewise
    highlight: str = ""  # base64: one bit for each point of the sibling plot, in its traces' order
    pending: bool = False  # a background computation is unfinished: render again soon


@dataclass(frozen=True)
class Panel:
    name: str
    title: str
    render: RenderFunction
    applies: Callable[[Snapshot], Any] = lambda snapshot: True
    input_names: tuple[str, ...] = ()  # the fields of Inputs that `render` reads
    is_volatile: bool = False  # the output depends on more than the snapshots and the inputs
    reads_previous: bool = False  # otherwise `context.previous` may be withheld
    # Rendered in every frame, so more often than other panels. Its text must therefore hold no
    # measurement that depends on the step.
    is_animated: bool = False
    numeric_kinds: tuple[str, ...] = ()  # the kinds of data whose examples it prints as numbers


class PanelKey(NamedTuple):
    """Identifies a panel in a layout. Its text is `name`, or `name:2` for run_index 2."""

    name: str
    run_index: int = 0

    def __str__(self) -> str:
        return f"{self.name}:{self.run_index}" if self.run_index else self.name


PANELS: dict[str, Panel] = {}


def register_panel(
    name: str, title: str, **options: Any
) -> Callable[[RenderFunction], RenderFunction]:
    """Return a decorator that adds a render function to PANELS. `options` are Panel's fields."""

    def register_function(render: RenderFunction) -> RenderFunction:
        PANELS[name] = Panel(name, title, render, **options)
        return render

    return register_function


def render_panel(key: PanelKey, context: PanelContext) -> PanelOutput:
    if key.run_index != context.run_index:
        context = replace(context, run_index=key.run_index)
    return PANELS[key.name].render(context)


def render_panel_or_error(key: PanelKey, context: PanelContext) -> PanelOutput:
    """Return a placeholder if the panel raises, so that the rest of a page or report renders."""
    try:
        return render_panel(key, context)
    except Exception:
        logger.exception("Failed to render panel %s", key)
        return PanelOutput("This view could not be drawn.")


def cache_per_object[Owner: (Snapshot, Dataset, Space), **Arguments, Result](
    function: Callable[Concatenate[Owner, Arguments], Result],
    max_entry_count: int = MAX_CACHE_ENTRIES_PER_OBJECT,
) -> Callable[Concatenate[Owner, Arguments], Result]:
    """Cache results for the lifetime of the first argument, which they must not reference."""
    caches: WeakKeyDictionary[Owner, dict[Any, Result]] = WeakKeyDictionary()

    @wraps(function)
    def call_cached(owner: Owner, /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        cache, key = caches.setdefault(owner, {}), (args, *kwargs.items())
        if key not in cache:
            # A finished run's snapshot stays alive for any number of distinct calls.
            if len(cache) > max_entry_count:
                cache = caches[owner] = {}
            with is_draft.set(False):  # the result outlasts this frame
                cache[key] = function(owner, *args, **kwargs)
        return cache[key]

    return call_cached


def cache_large_results[Owner: (Snapshot, Dataset), **Arguments, Result](
    function: Callable[Concatenate[Owner, Arguments], Result],
) -> Callable[Concatenate[Owner, Arguments], Result]:
    """Like `cache_per_object`, for results whose size is proportional to the number of examples."""
    return cache_per_object(function, MAX_LARGE_CACHE_ENTRIES)


def get_last_network_stage(snapshot: Snapshot) -> Stage:
    """Return the last stage that trains the encoder: the one before a flow's, if there is one."""
    return snapshot.plan.stages[-2 if snapshot.config.flow else -1]


def count_kept_units(snapshot: Snapshot) -> int:
    """Return the k of a top-k code, or 0 for any other."""
    is_top_k = snapshot.config.sparsity == "top-k"
    return snapshot.network.count_kept_units(snapshot.depth - 1) if is_top_k else 0


# Predicates for Panel.applies


def has_image_data(snapshot: Snapshot) -> bool:
    return snapshot.data.schema.kind == "images"


def has_decoder(snapshot: Snapshot) -> bool:
    return snapshot.config.reconstructs


def is_autoencoder(snapshot: Snapshot) -> bool:
    return not snapshot.config.classifier


def is_image_autoencoder(snapshot: Snapshot) -> bool:
    return has_image_data(snapshot) and is_autoencoder(snapshot)


def is_variational(snapshot: Snapshot) -> bool:
    return snapshot.config.variational
