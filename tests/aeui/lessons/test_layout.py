import re

from aecore import Run, load_data
from aeui.lessons.catalogue import parse_lesson
from aeui.lessons.layout import build_lesson_layout
from aeui.panels.layout import list_panel_keys
from tests.support.lessons import SAMPLE_LESSON, TEACHING_GUIDE, make_context

STEPS_SAMPLE = re.findall(r"```toml\n(.*?)```", TEACHING_GUIDE, re.S)[1]


def list_names_by_step(text):
    lesson = parse_lesson(text.encode())
    run = Run(lesson.experiment.build_configs()[0], load_data(lesson.experiment.data))
    run.advance(steps=1)
    layouts = {s: build_lesson_layout(lesson, s, make_context([run])) for s in lesson.step_names}
    return {step: [key.name for key in list_panel_keys(layout)] for step, layout in layouts.items()}


def test_a_file_without_step_keys_gets_default_steps():
    names = list_names_by_step(SAMPLE_LESSON)
    assert names["picture"] == ["picture-network"] and names["vote"] == ["vote", "picture-network"]
    assert {"latent", "pca", "conclusion"} <= set(names["train"])
    assert names["formula"] == ["loss", "formula"]


def test_a_file_without_formulas_has_three_steps():
    text = re.sub("formulas = .*", "", SAMPLE_LESSON)
    assert list(list_names_by_step(text)) == ["picture", "vote", "train"]


def test_the_guides_step_keys_replace_the_defaults():
    names = list_names_by_step(SAMPLE_LESSON + STEPS_SAMPLE)
    assert names["vote"] == ["vote", "picture-noise"] and names["formula"] == ["rebuilt", "formula"]


def test_a_step_whose_panels_do_not_apply_shows_the_default_picture():
    names = list_names_by_step(SAMPLE_LESSON.replace("fashion", "spiral") + STEPS_SAMPLE)
    assert names["picture"] == ["picture-network"] and names["formula"] == ["formula"]
