import re

import pytest

from aeui.lessons.catalogue import group_by_track, load_catalogue
from aeui.lessons.evaluation import evaluate_lesson
from aeui.lessons.measures import NOISE_MEASURES, RUN_MEASURES, SLIDER_MEASURES
from aeui.lessons.pictures.base import PICTURES
from aeui.panels.base import PANELS
from tests.support.lessons import (
    LESSONS,
    SAMPLE_LESSON,
    TEACHING_GUIDE,
    assert_conclusion,
    compute_error,
    compute_pca_error,
    make_context,
    train_lesson_runs,
)


def test_the_guides_sample_lesson_works(tmp_path):
    (tmp_path / "clothes.toml").write_text(SAMPLE_LESSON, "utf-8")
    lesson = load_catalogue(tmp_path)[13].lesson
    (run,) = runs = train_lesson_runs(lesson)
    result = evaluate_lesson(lesson, make_context(runs))
    assert_conclusion(result, "below PCA", 1 - compute_error(run) / compute_pca_error(run.data, 2))
    assert (
        not result.is_challenge_met
        and evaluate_lesson(
            lesson, make_context(train_lesson_runs(lesson, latent=16))
        ).is_challenge_met
    )


def test_the_guide_names_every_measure_and_only_real_panels():
    assert all(
        f"`{name}`" in TEACHING_GUIDE for name in (*RUN_MEASURES, *NOISE_MEASURES, *SLIDER_MEASURES)
    )
    rows = (
        line
        for line in TEACHING_GUIDE.partition("### Panels")[2].splitlines()
        if line.startswith("|")
    )
    assert set(re.findall(r"`([\w-]+)`", "".join(rows))) <= set(PANELS)
    assert all(f"`{name}`" in TEACHING_GUIDE for name in PICTURES)


@pytest.mark.parametrize(
    ("valid_text", "invalid_text", "expected_message"),
    [
        ("[challenge]", "[challenge", "not TOML"),
        ("hint =", "hnit =", "challenge.hnit: There is no such key"),
        ('"deep"', '"shallow"', "no preset 'shallow'"),
        ('"fashion"', '"../fashion"', "no data set"),
        ("[2, 4, 8, 16]", "[2, 0]", "latent: 0 is outside"),
        ("settings =", "holdout_classes = ['hat']\nsettings =", "no class 'hat' to hold out"),
        ("controls = {", "controls = { holdout_classes = [0, 1],", "requires one class in"),
        ('"pca"]', '"pcaa"]', "the nearest is 'pca'"),
        ('"pca"]', '"pca:twin"]', "needs a twin"),
        ("[question]", "[steps.vote]\npanels = [['lose']]\n[question]", "steps.vote.panels: there"),
        ("[question]", "[steps.quiz]\n[question]", "steps.quiz: There is no such key"),
        ('"error < 20"', '"eror < 20"', "challenge: there is no measure or setting 'eror'"),
        ('"error < 20"', '"error > 0 or eror < 20"', "no measure or setting 'eror'"),
        ('"error < 20"', '"twin_error < 20"', "'twin_error'"),
        ('"error < 20"', '"error <"', "not an expression"),
        ('"error < 20"', '"activation < 20"', "a word as a number"),
        ('"error < 20"', "\"open('x')\"", "not allowed"),
        ('"error < 20"', '"9 ** 9 ** 9"', "not allowed"),
        ("is {error}.", "is {error.__class__}.", "not allowed"),
        ("is {error}.", "is {'a' * 9}.", "a word as a number"),
        ("[[conclusion]]\ntext", '[[conclusion]]\nwhen = "tied"\ntext', "the last must have no"),
        ("[experiment]", "see_also = ['latent-flw']\n[experiment]", "nearest is 'latent-flow'"),
        ("title", "#" * 100_000 + "\ntitle", "The limit is 100 kB"),
    ],
    ids=lambda text: text[:20],
)
def test_an_invalid_lesson_is_reported_and_affects_no_other(
    valid_text, invalid_text, expected_message, tmp_path
):
    (tmp_path / "a.toml").write_text(SAMPLE_LESSON.replace(valid_text, invalid_text), "utf-8")
    (tmp_path / "b.toml").write_text(SAMPLE_LESSON, "utf-8")
    entries = load_catalogue(tmp_path)
    assert [number for number, entry in entries.items() if not entry.lesson] == [13]
    assert (
        entries[13].error_message.startswith("a.toml")
        and expected_message in entries[13].error_message
    )


def test_user_lessons_are_numbered_from_13_whatever_their_track(tmp_path):
    for filename, track in [("a", None), ("b", "Depth"), ("c", "Week 2"), ("vq", None)]:
        line = f'track = "{track}"\n' if track else ""
        (tmp_path / f"{filename}.toml").write_text(line + SAMPLE_LESSON, "utf-8")
    entries = load_catalogue(tmp_path)
    tracks = group_by_track(entries)
    assert [entries[number].filename for number in (3, 13, 16)] == [
        "03-pca.toml",
        "a.toml",
        "vq.toml",
    ]
    assert tracks["Depth"] == [6, 7, 8, 14]
    assert list(tracks.items())[-2:] == [("This course", [13, 16]), ("Week 2", [15])]
    assert list(entries) == [key for keys in tracks.values() for key in keys]


def test_an_unreadable_directory_is_reported(tmp_path):
    entries = load_catalogue(tmp_path / ("x" * 300))
    assert len(entries) == len(LESSONS) + 1 and entries[12].lesson
    assert entries[13].lesson is None and "cannot be used" in entries[13].error_message
