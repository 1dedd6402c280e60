"""The index: each track has a card for each lesson, with its picture and the user's progress."""

from collections.abc import Mapping

from markupsafe import Markup

from aecore import LabError
from aeui.lessons.catalogue import Catalogue, CatalogueEntry, group_by_track
from aeui.lessons.layout import parse_panel_choices
from aeui.lessons.lesson import Lesson
from aeui.lessons.pictures.autoencoders import draw_missing_lesson
from aeui.lessons.pictures.base import PICTURES, PictureInput, encode_thumbnail
from aeui.lessons.positions import Position
from aeui.lessons.progress import Progress
from aeui.lessons.tracks import LessonId
from aeui.panels.base import EMPTY_MARKUP
from aeui.panels.markup import render_tag

MAX_CACHED_THUMBNAILS = 256

_thumbnails: dict[str, str] = {}  # by the lesson's JSON


def render_index(
    entries: Catalogue, progress: Mapping[LessonId, Progress], query: Mapping[str, str]
) -> Markup:
    sections = []
    for track, lesson_ids in group_by_track(entries).items():
        cards = (_render_card(key, entries[key], progress.get(key), query) for key in lesson_ids)
        sections.append(render_tag("section", render_tag("h2", track), render_tag("ol", *cards)))
    return render_tag("nav", *sections, class_="lesson-index", aria_label="Lessons")


def render_title(lesson_id: LessonId, entry: CatalogueEntry) -> Markup:
    """Render the title, after the lesson's number if it has one."""
    number = render_tag("span", lesson_id) + " " if isinstance(lesson_id, int) else EMPTY_MARKUP
    return number + entry.title


def _render_card(
    lesson_id: LessonId, entry: CatalogueEntry, progress: Progress | None, query: Mapping[str, str]
) -> Markup:
    lesson, state = entry.lesson, progress or "cannot be used"
    label = "tried" if state == "trained" and lesson and not lesson.experiment.preset else state
    link = render_tag(
        "a",
        render_tag("img", src=get_thumbnail(lesson), alt=""),
        render_tag("b", render_title(lesson_id, entry)),
        " ",
        render_tag("small", label.capitalize(), data_progress=state),
        title=entry.error_reason or None,
        **Position(lesson_id).get_link_attributes(query),
    )
    return render_tag("li", link)


def get_thumbnail(lesson: Lesson | None) -> str:
    """Return the picture step's first picture, or else the default one, as a data URI."""
    key = lesson.model_dump_json(include={"experiment", "steps"}) if lesson else ""
    if (thumbnail := _thumbnails.get(key)) is None:
        if len(_thumbnails) >= MAX_CACHED_THUMBNAILS:
            _thumbnails.clear()
        thumbnail = _thumbnails[key] = _draw_thumbnail(lesson)
    return thumbnail


def _draw_thumbnail(lesson: Lesson | None) -> str:
    if lesson is None:
        return encode_thumbnail(draw_missing_lesson())
    picture, experiment = PictureInput(), lesson.experiment
    if experiment.preset:
        try:
            data = experiment.load_dataset()
            configs = [config.adapt_to(data.schema) for config in experiment.build_configs()]
        except LabError:  # the lesson's own page reports the cause
            return _draw_thumbnail(None)
        picture = PictureInput(configs, [""] * len(configs), data)
    cells = (cell for row in lesson.get_step_panels("picture") for cell in row)
    names = (name for cell in cells for name, _ in parse_panel_choices(cell) if name in PICTURES)
    name = next((n for n in names if PICTURES[n].applies(picture)), lesson.default_picture_name)
    return encode_thumbnail(PICTURES[name].draw(picture))
