import json

import pytest
from bs4 import BeautifulSoup

from aecore import train
from aeui.lessons.catalogue import load_catalogue
from aeui.lessons.expressions import format_value
from aeui.lessons.measures import resolve_name
from aeui.lessons.report import create_lesson_report
from aeui.panels.base import PanelContext, RunView
from aeui.panels.inputs import Inputs


def read_report(lesson_id, runs=(), **control_values):
    """Return the page, each section's text by its heading, and the panels' outputs."""
    lesson, inputs = load_catalogue()[lesson_id].lesson, Inputs(control_values=control_values)
    html = create_lesson_report(str(lesson_id), lesson, runs, inputs, "<b>Ann</b>", "<i>").decode()
    assert "could not be drawn" not in html
    page = BeautifulSoup(html[html.index("<main") : html.index("</main>")], "html.parser")
    sections = {h2.text: h2.find_parent("section").get_text(" ") for h2 in page.select("h2")}
    outputs = json.loads(html.partition('id="outputs">')[2].partition("</script>")[0])
    return page, sections, outputs


@pytest.mark.parametrize(
    ("lesson_id", "measure", "panel"),
    [
        (2, "flipped_error", "flipped"),
        (4, "heavy_noise_error", "robustness"),
        (12, "holes", "holes:1"),
    ],
)
def test_report_holds_the_figures_that_decide_the_challenge(lesson_id, measure, panel):
    experiment = load_catalogue()[lesson_id].lesson.experiment
    configs = experiment.build_configs(epochs=1, latent=2, hidden="8", batch_size=1024)
    runs = [train(config, experiment.load_dataset(), progress=False) for config in configs]
    views = tuple(RunView(run.snapshot, "run", latest_step=run.step) for run in runs)
    page, sections, outputs = read_report(lesson_id, views, prediction=1)
    assert page.h1.text.startswith(f"Lesson {lesson_id}: ") and "<b>Ann</b>" in page.p.text
    assert "Voted.  B: " in sections["Vote"] and "<i>" in sections["Notes"]
    values = (resolve_name(PanelContext(views), name) for name in (measure, f"twin_{measure}"))
    assert " ".join([measure, *map(format_value, values)]) in sections["The figures that decide it"]
    assert panel in outputs


@pytest.mark.parametrize(("mean", "verdict"), [(1.1, "Met."), (-1, "Not met.")])
def test_lesson_without_runs_has_the_same_report(mean, verdict):
    _, sections, outputs = read_report(10, mean=mean, deviation=0.5)
    assert "no vote" in sections["Vote"] and "C: It stays put" in sections["Vote"]
    assert verdict in sections["Challenge"] and "which is log p(x)" in sections["Conclusion"]
    assert "gap" in sections["The figures that decide it"] and outputs["hand-posterior"]["figure"]
