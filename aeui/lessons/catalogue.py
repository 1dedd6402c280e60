"""Loading and validation of lesson files: the bundled ones, then the teacher's."""

from functools import lru_cache
from itertools import product
from math import prod
from pathlib import Path
from typing import NamedTuple

from aecore import LabError, load_data
from aecore.data import BUILT_IN
from aecore.data.readers.split import find_holdout_indices
from aecore.paths import ASSETS_DIRECTORY
from aeui.lessons.expressions import evaluate_condition, render_template
from aeui.lessons.layout import BASELINE_INDEX, parse_panel_choices
from aeui.lessons.lesson import ExperimentSpec, Lesson, PanelRow
from aeui.lessons.pictures.probability import RUNLESS_PICTURE_NAMES
from aeui.lessons.tracks import DEFAULT_TRACK, NUMBERED_LESSON_COUNT, TRACKS_BY_LESSON, LessonId
from aeui.lessons.validation import (
    MAX_FILE_BYTES,
    create_placeholder_resolver,
    create_unknown_name_error,
    parse_toml,
    prefix_errors,
)
from aeui.panels.base import PANELS
from aeui.panels.information.distributions import RUNLESS_PANEL_NAMES

BUNDLED_LESSONS_DIRECTORY = ASSETS_DIRECTORY / "lessons"
MAX_CONTROL_COUNT, MAX_COMBINATION_COUNT = 4, 2000


class CatalogueEntry(NamedTuple):
    """An invalid file also has an entry, so that the other lessons keep their numbers."""

    filename: str
    lesson: Lesson | None = None
    error_reason: str = ""  # why `lesson` is None

    @property
    def title(self) -> str:
        return self.lesson.title if self.lesson else self.filename

    @property
    def error_message(self) -> str:
        return f"{self.filename} cannot be used. {self.error_reason}"


type Catalogue = dict[LessonId, CatalogueEntry]


def load_catalogue(directory: Path | None = None) -> Catalogue:
    """Return the bundled lessons and those in `directory`, in teaching order."""
    bundled = _load_directory(BUNDLED_LESSONS_DIRECTORY)
    entries = {_parse_bundled_id(entry.filename): entry for entry in bundled}
    entries = {key: entries[key] for key in TRACKS_BY_LESSON if key in entries} | entries
    if directory:
        entries.update(enumerate(_load_directory(directory), NUMBERED_LESSON_COUNT + 1))
    return {key: entries[key] for keys in group_by_track(entries).values() for key in keys}


def group_by_track(entries: Catalogue) -> dict[str, list[LessonId]]:
    """Return each track's lessons. Tracks and lessons are in order of first appearance."""
    tracks: dict[str, list[LessonId]] = {}
    for lesson_id, (_, lesson, _) in entries.items():
        track = (lesson and lesson.track) or TRACKS_BY_LESSON.get(lesson_id, DEFAULT_TRACK)
        tracks.setdefault(track, []).append(lesson_id)
    return tracks


def _parse_bundled_id(filename: str) -> LessonId:
    """Return 3 for 03-pca.toml, and "latent-flow" for latent-flow.toml."""
    prefix = filename.partition("-")[0]
    return int(prefix) if prefix.isdigit() else filename.removesuffix(".toml")


def _load_directory(directory: Path) -> list[CatalogueEntry]:
    try:  # unlike glob, iterdir reports a directory that cannot be read
        paths = sorted(path for path in directory.iterdir() if path.match("*.toml"))
    except OSError as error:
        return [CatalogueEntry(directory.name, None, f"{error.strerror}.")]
    return [_load_entry(path) for path in paths]


def _load_entry(path: Path) -> CatalogueEntry:
    try:
        with path.open("rb") as file:
            return CatalogueEntry(path.name, parse_lesson(file.read(MAX_FILE_BYTES + 1)))
    except OSError as error:
        return CatalogueEntry(path.name, None, f"{error.strerror}.")
    except LabError as error:
        return CatalogueEntry(path.name, None, str(error))


@lru_cache(maxsize=256)
def parse_lesson(content: bytes) -> Lesson:
    """Raise LabError, naming the key, if `content` is not a valid lesson."""
    lesson = parse_toml(Lesson, content)
    with prefix_errors("experiment"):
        _validate_runs(lesson.experiment)
    for step in ("train", "picture", "vote", "formula"):  # a default's source is checked first
        with prefix_errors("experiment.panels" if step == "train" else f"steps.{step}.panels"):
            _validate_panels(lesson.experiment, lesson.get_step_panels(step))
    _validate_expressions(lesson)
    with prefix_errors("see_also"):
        for lesson_id in lesson.see_also:
            if lesson_id not in TRACKS_BY_LESSON:
                names = list(map(str, TRACKS_BY_LESSON))
                raise create_unknown_name_error("bundled lesson", str(lesson_id), names)
    return lesson


def _validate_runs(experiment: ExperimentSpec) -> None:
    controls = experiment.controls
    run_keys = controls, experiment.settings, experiment.twin, experiment.holdout_classes
    if not experiment.preset and any(run_keys):
        raise LabError("settings, twin, controls and holdout_classes require a preset")
    combination_count = prod(map(len, controls.values()))
    if len(controls) > MAX_CONTROL_COUNT or combination_count > MAX_COMBINATION_COUNT:
        raise LabError(
            f"there are {len(controls)} controls with {combination_count:,} combinations; "
            f"the limit is {MAX_CONTROL_COUNT} controls with {MAX_COMBINATION_COUNT:,} combinations"
        )
    for name in (experiment.data, *controls.get("data", ())):
        if name not in BUILT_IN:
            raise create_unknown_name_error("data set", str(name), list(BUILT_IN))
    if "holdout_classes" in controls and len(experiment.holdout_classes) != 1:
        raise LabError("a holdout_classes control requires one class in holdout_classes")
    combinations = [dict(zip(controls, v, strict=True)) for v in product(*controls.values())]
    for control_values in ({}, *combinations):
        experiment.build_configs(**control_values)
        if experiment.holdout_classes:
            selected = experiment.select_data(**control_values)
            find_holdout_indices(selected.holdout_classes, load_data(selected.data).schema.classes)


def _validate_panels(experiment: ExperimentSpec, rows: tuple[PanelRow, ...]) -> None:
    valid_names = list(PANELS if experiment.preset else RUNLESS_PANEL_NAMES + RUNLESS_PICTURE_NAMES)
    for cell in (cell for row in rows for cell in row):
        for name, run_index in parse_panel_choices(cell):
            if name not in valid_names:
                raise create_unknown_name_error("panel", name, valid_names)
            if run_index == BASELINE_INDEX and not experiment.twin:
                raise LabError(f"'{cell}' needs a twin, but experiment.twin is empty")


def _validate_expressions(lesson: Lesson) -> None:
    resolve_name = create_placeholder_resolver(lesson.experiment.build_configs())
    for key, condition, template in lesson.iterate_expressions():
        with prefix_errors(key):
            evaluate_condition(condition, resolve_name)
            render_template(template, resolve_name)
    if lesson.conclusion[-1].when:
        raise LabError("conclusion: the last must have no 'when', so that one always applies.")
