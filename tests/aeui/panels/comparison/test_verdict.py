import pytest
from bs4 import BeautifulSoup

from aecore import Config, Run
from aecore.analysis.quality import assess
from aecore.training.snapshot import create_pca_snapshot
from aeui.panels.base import PanelContext, PanelKey, RunView, render_panel
from aeui.service.summaries import SeedResult
from tests.support.panels import make_dataset_subset

DATA = make_dataset_subset("swiss-roll")
PCA = RunView(create_pca_snapshot(DATA, 3), "PCA")  # lossless, since the data has three columns


def create_view(name, **settings):
    run = Run(Config.preset("deep", hidden=(4,), epochs=1, **settings), DATA)
    run.advance()
    return RunView(run.snapshot, name, latest_step=run.step)


def render_html(panel_name, *runs):
    output = render_panel(PanelKey(panel_name), PanelContext(runs))
    return BeautifulSoup(output.html + output.note, "html.parser")


def test_verdict_and_table_name_the_best_and_claim_no_seed_noise():
    runs = create_view("<i>mine"), PCA
    verdict = render_html("verdict", *runs).text
    assert verdict.startswith("PCA rebuilds best with 3 numbers to 2 (error ")
    assert "seed" not in verdict and verdict.endswith(").")
    table = render_html("measures", *runs)
    assert "within seed noise" not in table.text and "Seed noise is not measured" in table.text
    for row in table.select("tbody tr"):
        if row.th.text in ("Test error ↓", "Trustworthiness ↑"):
            assert [bool(cell.select(".best")) for cell in row("td")] == [False, True]
    assert len(table.select(".best")) >= 2


def test_two_seeds_are_within_seed_noise_and_a_failed_run_never_wins():
    first, second = create_view("<i>a"), create_view("b", seed=1)
    verdict = render_html("verdict", first, second).text
    assert verdict.startswith("<i>a and b are within seed noise (error ")
    assert "no verdict" in render_html("verdict", first, PCA._replace(failure="NaN")).text


@pytest.mark.parametrize(
    ("gap_multiple", "settings", "expected"),
    [
        (2, {}, "within seed noise"),
        (0.5, {}, "beyond the range of 2 seeds"),
        (2, {"latent": 1}, None),
    ],
)
def test_lead_is_held_against_stored_runs_that_differ_only_by_seed(
    gap_multiple, settings, expected
):
    run, other = create_view("a"), create_view("", seed=1, **settings).snapshot
    error = assess(run.snapshot)["test_error"]  # also the gap to PCA
    result = SeedResult(other.plan, other.step, {"test_error": error * (1 + gap_multiple)})
    verdict = render_html("verdict", run._replace(other_seeds=(result,)), PCA).text
    assert expected in verdict if expected else "seed" not in verdict
