"""Everything that can change a ViewSession."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from pydantic import Field

from aecore.config.settings import SETTINGS
from aecore.config.spec import RunSpec
from aeui.panels.base import PanelContext
from aeui.panels.inputs import Inputs, Lasso, PlotPosition, ProbeIndex, ShortString, StrictModel
from aeui.panels.layout import Layout
from aeui.service.metadata import Pace
from aeui.sessions.run_views import RunReference

LIVE_SETTING_PATTERN = f"^({'|'.join(name for name, s in SETTINGS.items() if s.live)})$"

# Commands that a browser sends over the WebSocket


class Play(StrictModel):
    name: Literal["play"] = "play"


class Pause(StrictModel):
    name: Literal["pause"] = "pause"


class Extend(StrictModel):
    name: Literal["extend"] = "extend"


class Step(StrictModel):
    name: Literal["step"] = "step"


class Reset(StrictModel):
    name: Literal["reset"] = "reset"


class Branch(StrictModel):
    name: Literal["branch"] = "branch"


class Recover(StrictModel):
    """Train a diverged run again from its last healthy step, at a lower learning rate."""

    name: Literal["recover"] = "recover"


class AddBaseline(StrictModel):
    name: Literal["add_baseline"] = "add_baseline"


class SetPace(StrictModel):
    name: Literal["set_pace"] = "set_pace"
    value: Pace


class SetKept(StrictModel):
    name: Literal["set_kept"] = "set_kept"
    value: bool


class SelectStep(StrictModel):
    name: Literal["select_step"] = "select_step"
    value: int = Field(ge=0)


class Steer(StrictModel):
    """Set a live setting from the displayed step on."""

    name: Literal["steer"] = "steer"
    setting: str = Field(pattern=LIVE_SETTING_PATTERN)
    value: float


class SetStructure(StrictModel):
    """Replace the run by one with these layers, or with this code size."""

    name: Literal["set_structure"] = "set_structure"
    setting: Literal["hidden", "latent"]
    value: ShortString


class ApplyFix(StrictModel):
    """Train a new run with the fix for the displayed step's diagnosis, if it has this label."""

    name: Literal["apply_fix"] = "apply_fix"
    value: ShortString


class PickExample(StrictModel):
    """Select the flow's example: a row of the probe, or the one nearest to a map position."""

    name: Literal["pick_example"] = "pick_example"
    value: ProbeIndex | PlotPosition


class SelectGroup(StrictModel):
    """Select the examples inside a lasso, at the step that the map displays."""

    name: Literal["select_group"] = "select_group"
    value: Lasso


class SelectMatch(StrictModel):
    """Select the example that matches the search best."""

    name: Literal["select_match"] = "select_match"


class RedrawSample(StrictModel):
    name: Literal["redraw_sample"] = "redraw_sample"


class SetInputs(StrictModel):
    """Replace the fields that `inputs` sets explicitly. `control_values` is merged key by key."""

    name: Literal["set_inputs"] = "set_inputs"
    inputs: Inputs


class ClearInput(StrictModel):
    name: Literal["clear_input"] = "clear_input"
    value: Literal["selection", "strokes", "control_values", "group"]


class SetSweepCancelled(StrictModel):
    name: Literal["set_sweep_cancelled"] = "set_sweep_cancelled"
    value: bool


type ExperimentCommand = (
    Play | Pause | Extend | Step | Reset | Branch | Recover | AddBaseline
    | SetPace | SetKept | SelectStep | Steer | SetStructure | ApplyFix
)  # fmt: skip
InputCommand = SetInputs | ClearInput | PickExample | SelectGroup | SelectMatch | RedrawSample
type SocketCommand = Annotated[
    ExperimentCommand | InputCommand | SetSweepCancelled, Field(discriminator="name")
]

# Commands that Streamlit pages and widgets dispatch


@dataclass(frozen=True)
class OpenLink:
    """Show the run that a URL describes. With no run parameters, keep or restore the last one."""

    query: Mapping[str, str]


@dataclass(frozen=True)
class OpenExperiment:
    experiment_id: str


@dataclass(frozen=True)
class ChangeSetting:
    """Replace the run by one that has this value from step 0."""

    setting: str
    value: Any


@dataclass(frozen=True)
class ChoosePreset:
    preset: str


@dataclass(frozen=True)
class ChooseDataset:
    dataset_id: str


@dataclass(frozen=True)
class Restart:
    spec: RunSpec


@dataclass(frozen=True)
class SelectRuns:
    """Choose the runs to compare. The page shows those of them that still exist."""

    run_ids: tuple[str, ...]


@dataclass(frozen=True)
class SetContent:
    """Set what the page shows besides its experiment."""

    build_layout: Callable[[PanelContext], Layout]
    subject: Any = None  # see PanelContext.subject
    compared_runs: tuple[RunReference, ...] = ()
    has_flow: bool = False  # see PanelContext.is_in_flow
    is_explore: bool = False  # see PanelContext.is_in_explore
    download_urls: Mapping[str, str] = field(default_factory=dict)  # see PanelContext


type RestartCommand = ChangeSetting | ChoosePreset | ChooseDataset | Restart
type Command = SocketCommand | RestartCommand | OpenLink | OpenExperiment | SelectRuns | SetContent
