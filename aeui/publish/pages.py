"""The site's HTML: the document, and what Streamlit draws around a lesson's board in the app."""

import re
from pathlib import Path
from typing import Any
from urllib.parse import quote

from markupsafe import Markup
from pydantic_core import to_json

from aecore.config.settings import SETTINGS
from aecore.paths import ASSETS_DIRECTORY
from aeui.lessons.catalogue import BUNDLED_LESSONS_DIRECTORY, Catalogue
from aeui.lessons.index import render_index, render_title
from aeui.lessons.lesson import DATA_CONTROL_LABELS, Lesson, StepName
from aeui.lessons.panels import render_paragraphs
from aeui.lessons.positions import Position, list_positions
from aeui.lessons.tracks import LessonId
from aeui.panels.controls.settings import get_setting_label
from aeui.panels.markup import join_markup, render_tag
from aeui.publish.formulas import render_formula
from aeui.publish.variants import Variant
from aeui.static_files import STATIC_DIRECTORY

SITE_STATIC_DIRECTORY = Path(__file__).parent / "static"
ENTRY_MODULE = "site.js"
IMPORT_PATTERN = re.compile(r'"\.[\w./]*/(\w+\.js)"')
SITE_TITLE = "Autoencoder Lab"
RECORDING_NOTICE = (
    "These are recordings of real training runs: nothing trains in your browser. "
    "To draw your own inputs or to combine controls, run Autoencoder Lab itself."
)


def render_document(entries: Catalogue, version: str) -> bytes:
    """`version` is added to each chunk's URL, so that a cache cannot mix two publications."""
    style_paths = [
        *sorted(STATIC_DIRECTORY.glob("*.css")),
        BUNDLED_LESSONS_DIRECTORY / "lessons.css",
        SITE_STATIC_DIRECTORY / "site.css",
    ]
    css = "".join(path.read_text("utf-8") for path in style_paths)
    icon = "data:image/svg+xml," + quote((ASSETS_DIRECTORY / "logo.svg").read_text("utf-8"))
    positions = " ".join(map(str, list_positions(entries)))
    main = render_tag("main", class_="stHtml", data_version=version, data_positions=positions)
    return (
        f'<!doctype html><html lang="en"><meta charset="utf-8"><link rel="icon" href="{icon}">'
        f'<meta name="viewport" content="width=device-width"><title>{SITE_TITLE}</title>'
        f"<style>{css}</style>{main}<footer>{RECORDING_NOTICE}</footer>"
        "<noscript>These lessons need JavaScript.</noscript>"
        f'<script type="importmap">{to_json({"imports": _map_modules()}).decode()}</script>'
        f'<script type="module">import "aelab/{ENTRY_MODULE}";</script></html>'
    ).encode()


def _map_modules() -> dict[str, str]:
    """Return a data URL for each module, since a file: URL or a sandbox cannot import files."""
    urls, names = {}, [ENTRY_MODULE]
    for name in names:
        paths = (directory / name for directory in (SITE_STATIC_DIRECTORY, STATIC_DIRECTORY))
        source = next(path for path in paths if path.is_file()).read_text("utf-8")
        names += [each for each in IMPORT_PATTERN.findall(source) if each not in names]
        source = IMPORT_PATTERN.sub(r'"aelab/\1"', source)
        urls[f"aelab/{name}"] = "data:text/javascript;charset=utf-8," + quote(source, " (){},;=:")
    return urls


def render_index_page(entries: Catalogue) -> Markup:
    summary = render_tag(
        "small", "See the idea, vote, watch a recorded run, then read the formula."
    )
    title = render_tag("div", render_tag("h1", "Lessons"), summary, class_="index-title")
    index = render_index(entries, dict.fromkeys(entries, "not started"), {})
    return render_tag("header", title, class_="st-key-lesson_bar") + index


def describe_lesson(
    entries: Catalogue, lesson_id: LessonId, variants: list[Variant]
) -> dict[str, Any]:
    """Return the lesson's title, and the HTML of each step."""
    lesson = variants[0].lesson
    pages = {
        step: _render_header(entries, Position(lesson_id, step), lesson)
        + _render_body(entries, step, variants)
        for step in lesson.step_names
    }
    return {"title": f"{lesson.title} · {SITE_TITLE}", "pages": pages}


def _render_link(position: Position, *content: Any, **attributes: Any) -> Markup:
    return render_tag("a", *content, **position.get_link_attributes({}), **attributes)


def _render_header(entries: Catalogue, position: Position, lesson: Lesson) -> Markup:
    links = [_render_link(Position(), "All lessons")]
    for index, step in enumerate(lesson.step_names, 1):
        label = "Try" if step == "train" and not lesson.experiment.preset else step.capitalize()
        current = "step" if step == position.step else None
        content = render_tag("span", index), " ", label
        links.append(_render_link(position._replace(step=step), *content, aria_current=current))
    positions = [*list_positions(entries), Position()]
    index = positions.index(position)
    return render_tag(
        "header",
        render_tag("h1", render_title(position.lesson_id, entries[position.lesson_id])),
        render_tag("nav", *links, class_="lesson-steps", aria_label="Steps"),
        _render_link(positions[index - 1], "Previous", class_="button", rel="prev"),
        _render_link(positions[index + 1], "Next", class_="button", rel="next"),
        class_="st-key-lesson_bar",
    )


def _render_body(entries: Catalogue, step: StepName, variants: list[Variant]) -> Markup:
    lesson, parts = variants[0].lesson, []
    if step == "formula" and lesson.formulas:
        formulas = map(render_formula, lesson.formulas)
        parts.append(render_tag("div", *formulas, class_="st-key-lesson_formulas", tabindex=0))
    text = render_paragraphs(lesson.get_step_text(step))
    if step == lesson.step_names[-1]:
        text += join_markup(
            render_tag("p", "See also: ", _render_link(Position(key), entries[key].title),
                       class_="see-also")
            for key in lesson.see_also if key in entries
        )  # fmt: skip
    parts.append(render_tag("div", text, class_="lesson-text"))
    if step == "train" and lesson.experiment.controls:
        parts += [_render_control(name, variants) for name in lesson.experiment.controls]
        if len(lesson.experiment.controls) > 1:
            parts.append(
                render_tag("small", "One control at a time: the others return to default.")
            )
    aside = "" if step == "vote" else render_tag("aside", *parts)  # the vote's panel has its text
    step_element = render_tag(
        "div", aside, render_tag("div", class_="board-slot"),
        class_=f"lesson-step st-key-lesson_step_{step}",
    )  # fmt: skip
    return render_tag("div", step_element, class_="st-key-lesson_body")


def _render_control(name: str, variants: list[Variant]) -> Markup:
    """Render a radio button for each value. Its `value` is an index into `variants`."""
    default = variants[0]
    label, tooltip = DATA_CONTROL_LABELS.get(name) or (
        get_setting_label(name, default.build_configs()[0]),
        SETTINGS[name].help,
    )
    indices = {
        variant.format_control_value(name): index
        for index, variant in enumerate(variants)
        if index == 0 or name in variant.overrides
    }
    offered = (
        default._replace(overrides={name: value}).format_control_value(name)
        for value in default.lesson.experiment.controls[name]
    )
    options = (
        render_tag("label", render_tag("input", type="radio", name=name, value=indices[text]), text)
        for text in dict.fromkeys([*offered, *indices])
    )
    return render_tag("fieldset", render_tag("legend", label), *options, title=tooltip)
