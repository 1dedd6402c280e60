"""A lesson's report: the student's vote, the conclusion, the challenge, and what decides them."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from markupsafe import Markup

from aecore.paths import ASSETS_DIRECTORY
from aeui.export.report import describe_runs, render_document, render_run_summary, render_section
from aeui.lessons.evaluation import LessonResult, evaluate_lesson
from aeui.lessons.expressions import evaluate_condition, format_value, list_names
from aeui.lessons.layout import build_panel_rows
from aeui.lessons.lesson import Lesson
from aeui.lessons.measures import BASELINE_PREFIX, resolve_name
from aeui.lessons.panels import OPTION_LETTERS
from aeui.panels.base import PanelContext, RunView
from aeui.panels.information.sliders import SLIDERS
from aeui.panels.inputs import Inputs
from aeui.panels.layout import Group, Layout
from aeui.panels.markup import render_bold_text, render_table, render_tag

# On the page, a lesson's panels share the window's height.
REPORT_CSS = """
.board .lesson { height: auto; min-height: 0; font-size: inherit; }
.board .lesson > .panel-row { flex: none; min-height: 400px; }
.board .lesson > .panel-row:has(> :is([data-panel=diagram], [data-panel=formula],
  [data-panel=draws], [data-panel=ladder])) { min-height: 0; }
.board .layout > .row :is(th, td) { white-space: normal; }
.board .layout > .card table { width: auto; min-width: 24em; }
"""


def create_lesson_report(
    lesson_id: str,
    lesson: Lesson,
    runs: Sequence[RunView],
    inputs: Inputs,
    student_name: str,
    notes: str,
) -> bytes:
    """`runs` is empty for a lesson whose sliders, in `inputs`, drive its panels."""
    inputs = Inputs(control_values=inputs.control_values)
    context = PanelContext(tuple(runs), inputs, subject=lesson, live=False)
    result = evaluate_lesson(lesson, context)
    named_runs = [
        run._replace(name=name) for run, name in zip(runs, context.run_names, strict=True)
    ]
    verdict = render_tag("b", "Met. " if result.is_challenge_met else "Not met. ")
    findings = render_tag(
        "div",
        render_section("Vote", _render_vote(lesson, result, inputs)),
        render_section("Conclusion", _render_paragraph(result.conclusion)),
        render_section(
            "Challenge",
            _render_paragraph(lesson.challenge.text),
            render_tag("p", verdict, render_bold_text(result.progress)),
        ),
        class_="row",
    )
    if notes:
        findings += render_section("Notes", render_tag("p", notes, class_="notes"))
    layout: Layout = ()
    if result.state == "measured":  # an untrained network can suggest the opposite of the answer
        layout = (Group("lesson", build_panel_rows(lesson.experiment.panels, context)),)
        findings += _render_measures(lesson, replace(context, runs=tuple(named_runs)))
    details = render_run_summary(named_runs) if runs else _render_sliders(inputs)
    subtitle = f"Student: {student_name}."
    if runs:
        subtitle += f" {describe_runs(named_runs, any(run.snapshot.is_rerun for run in runs))}"
    css = (ASSETS_DIRECTORY / "lessons" / "lessons.css").read_text("utf-8") + REPORT_CSS
    title = f"Lesson{f' {lesson_id}' * lesson_id.isdigit()}: {lesson.title}"
    return render_document(title, subtitle, findings, layout, context, details, css)


def _render_paragraph(text: str) -> Markup:
    return render_tag("p", render_bold_text(text))


def _render_vote(lesson: Lesson, result: LessonResult, inputs: Inputs) -> Markup:
    options = {
        index: f"{letter}: {option.text}"
        for index, (letter, option) in enumerate(
            zip(OPTION_LETTERS, lesson.question.options, strict=False)
        )
    }
    prediction = inputs.control_values.get("prediction", -1)
    no_answer = "none of the options" if result.state == "measured" else "not measured"
    lines = {
        "Voted": next((text for index, text in options.items() if index == prediction), "no vote"),
        "Result": no_answer if result.answer_index is None else options[result.answer_index],
    }
    paragraphs = (
        render_tag("p", render_tag("b", f"{label}. "), text) for label, text in lines.items()
    )
    return _render_paragraph(lesson.question.text) + Markup().join(paragraphs)


def _render_measures(lesson: Lesson, context: PanelContext) -> Markup:
    """List each value that the challenge, the answer or the choice of conclusion depends on."""
    resolver = partial(resolve_name, context)
    conditions = [lesson.challenge.when, *(option.when for option in lesson.question.options)]
    for case in lesson.conclusion:
        conditions.append(case.when)
        if evaluate_condition(case.when, resolver):
            break
    names = dict.fromkeys(name for text in filter(None, conditions) for name in list_names(text))
    run_names = [run.name for run in context.runs] or ["Value"]
    rows = (
        [
            name,
            *(
                format_value(resolver(prefix + name))
                for prefix in ("", BASELINE_PREFIX)[: len(run_names)]
            ),
        ]
        for name in dict.fromkeys(name.removeprefix(BASELINE_PREFIX) for name in names)
    )
    title = "The figures that decide it"
    condition = render_tag("p", "The challenge: ", render_tag("code", lesson.challenge.when))
    return render_section(title, render_table(["", *run_names], rows, title), condition)


def _render_sliders(inputs: Inputs) -> Markup:
    rows = [
        [name, f"{value:g}"] for name, value in inputs.control_values.items() if name in SLIDERS
    ]
    return render_section("Sliders moved", render_table(["", "Value"], rows, "Sliders moved"))
