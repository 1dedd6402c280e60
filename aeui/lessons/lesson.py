"""The schema of a lesson file. Field names are the file's keys."""

from collections.abc import Iterator
from functools import lru_cache, partial
from typing import Annotated, Any, Literal
from zlib import crc32

from pydantic import Field

from aecore import Config, load_data
from aecore.config.settings import format_setting
from aecore.data import Dataset
from aeui.lessons.expressions import render_template
from aeui.lessons.measures import resolve_name
from aeui.lessons.tracks import LessonId
from aeui.panels.base import PanelContext
from aeui.panels.inputs import StrictModel

Text = Annotated[str, Field(min_length=1, max_length=1000)]
SettingValue = bool | int | float | str
ControlValues = Annotated[tuple[SettingValue, ...], Field(min_length=2, max_length=20)]
PanelRow = Annotated[tuple[str, ...], Field(min_length=1, max_length=3)]
type StepName = Literal["picture", "vote", "train", "formula"]

DATA_CONTROL_LABELS = {  # each with its tooltip; every other control is a setting
    "data": ("Data", "What to learn from."),
    "holdout_classes": ("Held-out class", "Training never sees an example of this class."),
}


@lru_cache(maxsize=256)
def _get_holdout_id(name: str, holdout_classes: tuple[str, ...]) -> str:
    return load_data(name, holdout_classes=holdout_classes).schema.fingerprint


class ConditionalText(StrictModel):
    text: Text
    when: str = ""  # the condition under which `text` is true; empty means always


class Question(StrictModel):
    text: Text
    options: tuple[ConditionalText, ...] = Field(min_length=2, max_length=4)


class Challenge(StrictModel):
    text: Text
    hint: Text
    when: Text
    progress: Text  # a template that reports the current result


class ExperimentSpec(StrictModel):
    preset: str | None = None  # None: nothing trains, and sliders drive the panels
    data: str = "digits"
    holdout_classes: tuple[str, ...] = ()
    settings: dict[str, SettingValue] = Field(default={})
    twin: dict[str, SettingValue] = Field(default={})  # the baseline's overrides
    names: tuple[Text, ...] = Field(default=(), max_length=2)  # of the run and its baseline
    controls: dict[str, ControlValues] = Field(default={})
    panels: tuple[PanelRow, ...] = Field(min_length=1, max_length=3)

    @property
    def dataset_id(self) -> str:
        holdout_classes = self.holdout_classes
        return _get_holdout_id(self.data, holdout_classes) if holdout_classes else self.data

    def load_dataset(self) -> Dataset:
        return load_data(self.data, holdout_classes=self.holdout_classes)

    def select_data(self, **control_values: SettingValue) -> ExperimentSpec:
        """Return a copy with the values of the data controls. A holdout control names one class."""
        update: dict[str, Any] = {"data": str(control_values.get("data", self.data))}
        if "holdout_classes" in control_values:
            update["holdout_classes"] = (str(control_values["holdout_classes"]),)
        return self.model_copy(update=update)

    @property
    def query(self) -> dict[str, str]:
        """The primary run as link parameters. Stored runs hold a hash of its repr and `twin`'s."""
        settings = {name: format_setting(value) for name, value in self.settings.items()}
        return {"preset": self.preset or "", "data": self.dataset_id, **settings}

    def build_configs(self, **overrides: Any) -> list[Config]:
        """Return the configs of the primary run and of its baseline, if there is one."""
        if not self.preset:
            return []
        settings = {k: v for k, v in overrides.items() if k not in DATA_CONTROL_LABELS}
        config = Config.preset(self.preset, **self.settings | settings)
        return [config, config.replace_settings(**self.twin)] if self.twin else [config]


class TextStep(StrictModel):
    text: Text | None = None


class PanelStep(TextStep):
    panels: tuple[PanelRow, ...] = Field(default=(), max_length=3)


class Steps(StrictModel):
    """What each step shows in place of its defaults."""

    picture: PanelStep = PanelStep()
    vote: PanelStep = PanelStep()
    train: TextStep = TextStep()  # its panels are `experiment.panels`
    formula: PanelStep = PanelStep()


class Lesson(StrictModel):
    title: Annotated[str, Field(min_length=1, max_length=70)]
    track: Annotated[str, Field(min_length=1, max_length=40)] | None = None
    text: Text
    formulas: tuple[Text, ...] = Field(default=(), max_length=4)
    experiment: ExperimentSpec
    question: Question
    conclusion: tuple[ConditionalText, ...] = Field(min_length=1)  # the first true one is shown
    remark: tuple[ConditionalText, ...] = ()  # the first true one, if any, follows the conclusion
    challenge: Challenge
    steps: Steps = Steps()
    see_also: tuple[LessonId, ...] = Field(default=(), max_length=3)  # linked from the last step

    @property
    def step_names(self) -> tuple[StepName, ...]:
        if self.formulas or self.steps.formula != PanelStep():
            return "picture", "vote", "train", "formula"
        return "picture", "vote", "train"

    def get_step_text(self, step: StepName) -> str:
        default = self.text if step in ("picture", "train") else ""
        return getattr(self.steps, step).text or default

    def get_step_panels(self, step: StepName) -> tuple[PanelRow, ...]:
        match step:
            case "picture":
                return self.steps.picture.panels or ((self.default_picture_name,),)
            case "vote":
                return self.steps.vote.panels or self.get_step_panels("picture")
            case "train":
                return self.experiment.panels
            case "formula":
                default = (("loss",), ("formula",)) if self.experiment.preset else None
                return self.steps.formula.panels or default or self.experiment.panels

    @property
    def default_picture_name(self) -> str:
        if self.experiment.preset:
            return "picture-network"
        is_inference = self.experiment.panels[0][0].startswith("hand-")
        return "picture-inference" if is_inference else "picture-surprise"

    def get_page_name(self, lesson_id: LessonId) -> str:
        """Return the origin of this lesson's runs. An edited experiment gets another."""
        if not self.experiment.preset:
            return f"lesson {lesson_id}"
        checksum = crc32(repr((self.experiment.query, self.experiment.twin)).encode())
        return f"lesson {lesson_id} {checksum:x}"

    def get_run_names(self, context: PanelContext) -> list[str]:
        """Render `experiment.names` for the runs of `context`. There may be fewer than runs."""
        resolver = partial(resolve_name, context)
        return [render_template(name, resolver) for name in self.experiment.names]

    def iterate_expressions(self) -> Iterator[tuple[str, str, str]]:
        """Yield (key in the file, condition, template) wherever there can be an expression."""
        yield from (("experiment.names", "", name) for name in self.experiment.names)
        yield from (("question.options", option.when, "") for option in self.question.options)
        yield from (("conclusion", case.when, case.text) for case in self.conclusion)
        yield from (("remark", case.when, case.text) for case in self.remark)
        yield "challenge", self.challenge.when, self.challenge.progress
