from aecore import Run, train
from aeui.lessons.evaluation import evaluate_lesson
from tests.support.lessons import (
    LESSONS,
    make_context,
    train_lesson_runs,
)


def test_nothing_is_concluded_from_an_unfinished_or_diverged_run():
    lesson = LESSONS[3]
    nonlinear, linear = train_lesson_runs(lesson)
    halfway = Run(linear.config, linear.data)
    halfway.advance(steps=halfway.plan.steps // 2)
    diverged = train(linear.config.replace_settings(learning_rate=10), linear.data)
    for baseline, state in [(halfway, "unfinished"), (diverged, "diverged")]:
        result = evaluate_lesson(lesson, make_context([nonlinear, baseline]))
        assert (result.state, result.answer_index, result.is_challenge_met) == (state, None, False)
