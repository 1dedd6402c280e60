"""A lesson's conclusion, answer and challenge state, evaluated against the displayed runs."""

from functools import partial
from typing import Literal, NamedTuple

from aeui.lessons.expressions import evaluate_condition, render_template
from aeui.lessons.lesson import Lesson
from aeui.lessons.measures import resolve_name
from aeui.panels.base import PanelContext
from aeui.panels.information.sliders import has_slider_input


class LessonResult(NamedTuple):
    state: Literal["waiting", "unfinished", "diverged", "measured"]
    conclusion: str
    answer_index: int | None = None  # of the first option whose condition is true
    is_challenge_met: bool = False
    progress: str = ""


def evaluate_lesson(lesson: Lesson, context: PanelContext) -> LessonResult:
    """Evaluate the lesson's expressions, but only once there is a final result to measure."""
    if result := _get_unmeasured_result(context):
        return result
    resolver = partial(resolve_name, context)
    templates = (
        next((case.text for case in cases if evaluate_condition(case.when, resolver)), "")
        for cases in (lesson.conclusion, lesson.remark)
    )
    options = enumerate(lesson.question.options)
    return LessonResult(
        "measured",
        render_template(" ".join(templates).strip(), resolver),
        next((i for i, option in options if evaluate_condition(option.when, resolver)), None),
        evaluate_condition(lesson.challenge.when, resolver),
        render_template(lesson.challenge.progress, resolver),
    )


def _get_unmeasured_result(context: PanelContext) -> LessonResult | None:
    """Return the reason why nothing can be measured yet, or None."""
    if not context.runs:
        if has_slider_input(context):
            return None
        return LessonResult("waiting", "Predict first, then move a slider.")
    if any(run.failure for run in context.runs):
        text = "Training broke down, so these runs show nothing. Change a control, or start over."
        return LessonResult("diverged", text)
    if not any(run.latest_step for run in context.runs):
        return LessonResult("waiting", "Predict first, then press Train.")
    fraction = min(run.snapshot.step / run.snapshot.plan.steps for run in context.runs)
    if fraction < 1:
        percentage = int(100 * fraction)
        text = f"Training is {percentage}% done. The conclusion waits for the final numbers."
        return LessonResult("unfinished", text)
    return None
