"""The live panels of a lesson: its vote, its question, its conclusion and its challenge."""

from collections.abc import Callable

from markupsafe import Markup

from aeui.lessons.evaluation import LessonResult, evaluate_lesson
from aeui.lessons.lesson import Lesson
from aeui.panels.base import EMPTY_MARKUP, PanelContext, PanelOutput, register_panel
from aeui.panels.markup import join_markup, render_bold_text, render_tag

type LessonRenderFunction = Callable[[Lesson, LessonResult, PanelContext], Markup]

OPTION_LETTERS = "ABCD"


def _register_lesson_panel(name: str) -> Callable[[LessonRenderFunction], LessonRenderFunction]:
    """Register a panel of the lesson in `context.subject`. It applies to no run by itself."""

    def register_function(render: LessonRenderFunction) -> LessonRenderFunction:
        @register_panel(name, "", input_names=("control_values",), applies=lambda snapshot: False)
        def render_lesson_panel(context: PanelContext) -> PanelOutput:
            lesson = context.subject
            return PanelOutput(html=render(lesson, evaluate_lesson(lesson, context), context))

        return render

    return register_function


@register_panel("vote", "", input_names=("control_values",), applies=lambda snapshot: False)
def render_vote(context: PanelContext) -> PanelOutput:
    """Ask the question. The lesson is not evaluated, so a finished run reveals nothing."""
    lesson: Lesson = context.subject
    introduction = render_paragraphs(lesson.get_step_text("vote"))
    prompt = render_tag("h2", render_bold_text(lesson.question.text))
    note = render_tag("small", "Choose one, or vote by hand and go on.")
    options = _render_options(lesson, context)
    return PanelOutput(html=render_tag("div", introduction, prompt, options, note, class_="vote"))


@_register_lesson_panel("question")
def render_question(lesson: Lesson, result: LessonResult, context: PanelContext) -> Markup:
    outcome = _describe_outcome(result, context.inputs.control_values.get("prediction"))
    status = render_tag("span", outcome, role="status", class_="outcome")
    prompt = render_tag("p", render_tag("b", "Predict. "), render_bold_text(lesson.question.text))
    options = _render_options(lesson, context, result.answer_index, status)
    return render_tag("div", prompt, options, class_="question")


def render_paragraphs(text: str) -> Markup:
    parts = filter(None, text.split("\n\n"))
    return join_markup(render_tag("p", render_bold_text(part)) for part in parts)


def _render_options(
    lesson: Lesson,
    context: PanelContext,
    answer_index: int | None = None,
    status: Markup = EMPTY_MARKUP,
) -> Markup:
    prediction, options = context.inputs.control_values.get("prediction"), []
    for index, option in enumerate(lesson.question.options):
        radio = render_tag(
            "input", type="radio", name=f"guess {lesson.title}", value=index,
            checked=index == prediction, data_input="control_values.prediction",
        )  # fmt: skip
        text = render_tag("span", render_tag("b", OPTION_LETTERS[index]), " ", option.text)
        options.append(render_tag("label", radio, text, data_correct=index == answer_index))
    tooltip = "Guess first. The result is marked once it has been measured."
    return render_tag(
        "div", *options, status, role="radiogroup", aria_label="Your prediction", title=tooltip
    )


def _describe_outcome(result: LessonResult, prediction: float | None) -> str:
    if result.answer_index is None:
        return "This time, none of these." if result.state == "measured" else ""
    outcome = f"The result is {OPTION_LETTERS[result.answer_index]}."
    if prediction is None:
        return outcome
    return f"{'As you said.' if prediction == result.answer_index else 'Not so.'} {outcome}"


def _render_labelled_paragraph(label: str, text: str) -> Markup:
    return render_tag(
        "p", render_tag("b", f"{label}. ", class_="paragraph-label"), render_bold_text(text)
    )


@_register_lesson_panel("conclusion")
def render_conclusion(lesson: Lesson, result: LessonResult, context: PanelContext) -> Markup:
    paragraph = _render_labelled_paragraph("Conclusion", result.conclusion)
    return render_tag("div", paragraph, class_="conclusion", data_state=result.state)


@_register_lesson_panel("challenge")
def render_challenge(lesson: Lesson, result: LessonResult, context: PanelContext) -> Markup:
    is_met, status, action = result.is_challenge_met, EMPTY_MARKUP, EMPTY_MARKUP
    if result.progress:
        status = render_tag("b", "Met. " if is_met else "Not yet. ") + result.progress
    if not is_met:
        summary = render_tag("summary", "Hint", title="Show what to try.")
        hint = render_tag("p", lesson.challenge.hint, class_="hint")
        action = render_tag("details", summary, hint)
    return render_tag(
        "div",
        _render_labelled_paragraph("Challenge", lesson.challenge.text),
        render_tag("div", render_tag("p", status, role="status"), action),
        class_="challenge",
        data_challenge="met" if is_met else "open",
    )
