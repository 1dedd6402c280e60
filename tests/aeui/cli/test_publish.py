from pathlib import Path

import pytest

from tests.support.lessons import SAMPLE_LESSON


@pytest.mark.parametrize(
    ("flags", "lesson_text", "message"),
    [
        ("--only 3,99", SAMPLE_LESSON, "There is no lesson '99'. Choose from 1 to 13"),
        ("", "title = 3", "mine.toml cannot be used. title"),
        (
            "--only 13",
            SAMPLE_LESSON.replace('"deep"', '"convolutional"').replace(
                "latent = [2, 4, 8, 16]", 'data = ["fashion", "spiral"]'
            ),
            "mine.toml cannot be used. With data = spiral",
        ),
    ],
    ids=["unknown", "invalid", "unsuitable data"],
)
def test_unusable_lesson_is_reported_before_anything_is_written(
    run_aelab, flags, lesson_text, message
):
    Path("mine.toml").write_text(lesson_text, "utf-8")
    assert message in run_aelab(f"publish site --lessons . {flags}", exit_status=1).stderr
    assert not Path("site").exists()


def test_directory_with_other_files_is_refused_before_recording(run_aelab):
    Path("index.html").write_text("My course")
    result = run_aelab("publish .", exit_status=1)
    assert "it contains index.html" in result.stderr and "Recordings" not in result.stderr
    assert Path("index.html").read_text() == "My course"
