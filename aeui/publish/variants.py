"""The runs that are recorded for a lesson: its own, and one for each other value of a control."""

from collections.abc import Iterator
from typing import NamedTuple

from aecore import Config, LabError, Run
from aecore.config.settings import format_setting
from aecore.data import Dataset
from aecore.models.weights import get_weight_shapes
from aeui.lessons.lesson import DATA_CONTROL_LABELS, Lesson, SettingValue
from aeui.panels.base import PanelContext, RunView
from aeui.service.experiment import Status, get_latest_step

DEFAULT_FRAME_COUNT, VARIANT_FRAME_COUNT = 24, 10  # after step 0
FRAME_SPACING_EXPONENT = 1.6  # frames are closer early in a run, when it changes most


class Variant(NamedTuple):
    """A lesson with at most one control changed."""

    lesson: Lesson
    overrides: dict[str, SettingValue]

    def load_dataset(self) -> Dataset:
        return self.lesson.experiment.select_data(**self.overrides).load_dataset()

    def build_configs(self) -> list[Config]:
        """As in the app, the baseline derives from the config that is adapted to the data."""
        experiment = self.lesson.experiment
        config = experiment.build_configs(**self.overrides)[0].adapt_to(self.load_dataset().schema)
        return [config, config.replace_settings(**experiment.twin)] if experiment.twin else [config]

    def format_control_value(self, name: str) -> str:
        experiment = self.lesson.experiment.select_data(**self.overrides)
        if name in DATA_CONTROL_LABELS:
            return experiment.data if name == "data" else ", ".join(experiment.holdout_classes)
        value = getattr(self.build_configs()[0], name)
        return ("on" if value else "off") if isinstance(value, bool) else format_setting(value)


def list_variants(lesson: Lesson) -> list[Variant]:
    """Return the lesson's own first. Raise LabError if a network does not fit its data."""
    variants = [default := Variant(lesson, {})]
    if not lesson.experiment.preset:
        return variants
    _validate_variant(default)
    for name, values in lesson.experiment.controls.items():
        recorded = {default.format_control_value(name)}
        for value in values:
            _validate_variant(variant := Variant(lesson, {name: value}))
            if (text := variant.format_control_value(name)) not in recorded:
                recorded.add(text)
                variants.append(variant)
    return variants


def _validate_variant(variant: Variant) -> None:
    try:
        schema = variant.load_dataset().schema
        for config in variant.build_configs():
            get_weight_shapes(config.adapt_to(schema), schema)
    except LabError as error:
        prefix = "".join(f"With {name} = {value}: " for name, value in variant.overrides.items())
        raise LabError(f"{prefix}{error}") from None


def iterate_contexts(variant: Variant, device: str) -> Iterator[tuple[PanelContext, bool]]:
    """Train the variant. Yield the context of each frame, and whether it is the last."""
    lesson = variant.lesson
    if not lesson.experiment.preset:
        yield PanelContext(subject=lesson), True
        return
    dataset = variant.load_dataset()
    runs = [Run(config, dataset, device=device, threads=1) for config in variant.build_configs()]
    names = lesson.experiment.preset, f"{lesson.experiment.preset} (baseline)"
    step_count = max(run.plan.steps for run in runs)
    frame_count = VARIANT_FRAME_COUNT if variant.overrides else DEFAULT_FRAME_COUNT
    fractions = ((i / frame_count) ** FRAME_SPACING_EXPONENT for i in range(frame_count + 1))
    for step in sorted({round(step_count * fraction) for fraction in fractions}):
        for run in runs:
            run.advance(steps=step - run.step)
        has_failed = runs[0].failure is not None
        is_last = has_failed or get_latest_step(runs) >= step_count or all(r.finished for r in runs)
        status: Status = "paused" if step else "ready"
        if is_last:
            status = "failed" if has_failed else "finished"
        views = (
            RunView(run.snapshot, name, status, run.step, run.seconds, run.failure)
            for run, name in zip(runs, names, strict=False)
        )
        yield PanelContext(tuple(views), subject=lesson), is_last
        if is_last:
            return
