"""The checks that every bundled lesson must pass. A test class for each lesson inherits them."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import product
from typing import Any

import plotly.graph_objects as go

from aecore import Run
from aeui.lessons.evaluation import evaluate_lesson
from aeui.lessons.layout import build_lesson_layout
from aeui.lessons.pictures.base import PICTURES
from aeui.lessons.tracks import LessonId
from aeui.panels.base import render_panel
from aeui.panels.layout import list_panel_keys
from tests.support.lessons import LESSONS, make_context, run_lesson, train_lesson_runs

EXTRA_PANEL_COUNTS = {"picture": 0, "vote": 1, "train": 3, "formula": 0}
LESSON_PANEL_NAMES = {"vote", "question", "transport", "conclusion", "challenge"}


def render_step(lesson, step, context):
    """Return the output of each panel on `step`, but the transport, which needs a session."""
    keys = list_panel_keys(build_lesson_layout(lesson, step, context))
    context = replace(context, subject=lesson)
    return {key: render_panel(key, context) for key in keys if key.name != "transport"}


class LessonChecks:
    """They train the lesson's default runs and those of `solution`, each once in a process."""

    lesson_id: LessonId
    solution: dict[str, Any]  # control or slider values that meet the challenge
    initial_slider_values: Mapping[str, float] = frozendict()  # of a lesson without runs

    @property
    def lesson(self):
        return LESSONS[self.lesson_id]

    def make_untrained_context(self):
        return make_context([Run(run.config, run.data) for run in train_lesson_runs(self.lesson)])

    def make_finished_context(self):
        return make_context(train_lesson_runs(self.lesson), dict(self.initial_slider_values))

    def evaluate_solution(self):
        """A challenge that does not read the baseline gets the default one, which is cached."""
        lesson = self.lesson
        if not lesson.experiment.twin or "twin_" in lesson.challenge.when:
            return run_lesson(self.lesson_id, **self.solution)[0]
        (run,) = train_lesson_runs(lesson, with_baseline=False, **self.solution)
        return evaluate_lesson(lesson, make_context([run, train_lesson_runs(lesson)[1]]))

    def test_the_challenge_is_initially_unmet_and_can_be_met(self):
        start = run_lesson(self.lesson_id, **self.initial_slider_values)[0]
        solved = self.evaluate_solution()
        assert start.state == "measured" and not start.is_challenge_met
        assert solved.is_challenge_met, solved.progress
        assert "not measured" not in solved.conclusion + solved.progress
        if controls := self.lesson.experiment.controls:
            assert all(value in controls[name] for name, value in self.solution.items())

    def test_every_panel_of_every_step_renders_before_and_after_training(self):
        lesson, untrained = self.lesson, self.make_untrained_context()
        assert evaluate_lesson(lesson, untrained).state == "waiting"
        paused_runs = tuple(run._replace(status="paused") for run in untrained.runs)
        contexts = replace(untrained, runs=paused_runs), self.make_finished_context()
        assert lesson.step_names == tuple(EXTRA_PANEL_COUNTS)
        for context, step in product(contexts, lesson.step_names):
            outputs = render_step(lesson, step, context)
            panel_count = sum(map(len, lesson.get_step_panels(step)))
            overlay_count = sum(key.name == "decoded" for key in outputs)
            assert len(outputs) - overlay_count == EXTRA_PANEL_COUNTS[step] + panel_count
            for output in outputs.values():
                assert output.figure or output.html or output.note
                assert "not measured" not in output.html
                if output.figure:
                    go.Figure(output.figure)

    def test_the_picture_and_the_vote_do_not_depend_on_the_result(self):
        lesson = self.lesson
        untrained, finished = self.make_untrained_context(), self.make_finished_context()
        assert evaluate_lesson(lesson, finished).answer_index is not None
        for step in ("picture", "vote"):
            assert render_step(lesson, step, untrained) == render_step(lesson, step, finished)

    def test_no_step_shows_an_untrained_network(self):
        lesson, untrained = self.lesson, self.make_untrained_context()
        layouts = (build_lesson_layout(lesson, step, untrained) for step in lesson.step_names)
        names = {key.name for layout in layouts for key in list_panel_keys(layout)}
        assert not untrained.runs or names - PICTURES.keys() == LESSON_PANEL_NAMES
