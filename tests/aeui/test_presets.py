"""Each kind of model, on the user's own data, through every interface but the Lab page."""

import csv
import io
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from click.testing import CliRunner
from PIL import Image

from aecore import Config, Run, train
from aecore.config.spec import infer_spec, resolve_config
from aecore.training.snapshot import create_pca_snapshot
from aeui import plot
from aeui.cli import main
from aeui.export.animation import render_frame
from aeui.export.anomalies_csv import create_anomalies_csv
from aeui.export.files import EXPORT_FORMATS
from aeui.export.script import create_script
from aeui.links import Link, format_link, parse_link
from aeui.panels.base import PanelContext, RunView, render_panel
from aeui.panels.inputs import Inputs
from aeui.panels.layout import list_panel_keys
from aeui.panels.pages import build_comparison_layout
from tests.support.customers import format_csv, generate_customers

TABLE, IMAGES = "customers.csv", "images.npz"
CASES = [
    ("conditional", TABLE, ""),
    ("vq", TABLE, "--conditional"),
    ("masked", IMAGES, ""),
    ("disentangled", TABLE, ""),
    ("dictionary", TABLE, ""),
    ("disentangled", TABLE, "--bottleneck vq --disentangle false"),
    ("latent-flow", IMAGES, ""),
    ("spatial", IMAGES, ""),
    ("spatial", IMAGES, "--bottleneck vq --token-size 2 --flow"),
    ("conditional", IMAGES, "--noise-level 0.3 --flow"),
]


@pytest.fixture(autouse=True)
def write_sources(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path(TABLE).write_text(format_csv(generate_customers(50)))
    pixels = np.random.default_rng(0).integers(0, 256, (50, 9, 7, 3), dtype=np.uint8)
    np.savez(IMAGES, x=pixels, y=np.arange(50) % 3)


def run_aelab(command_line, exit_status=0):
    result = CliRunner().invoke(main, command_line.split(), catch_exceptions=False)
    assert result.exit_code == exit_status, result.output
    return result.output


def read_rows(content):
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"))))


@pytest.fixture(params=CASES, ids=" ".join)
def case(request):
    """The preset, the source, and the run that `aelab train` saved as run.aerun."""
    preset, source, flags = request.param
    flags += " --label plan" * (source == TABLE) + " --hidden 6" * (preset != "dictionary")
    run_aelab(f"train {preset} --data {source} --epochs 8 --latent 4 --out run.aerun {flags}")
    return preset, source, Run.open("run.aerun", source)


def test_a_run_passes_through_every_interface(case, monkeypatch):
    check_timeline(case[2])
    check_script_and_link(*case, monkeypatch)
    check_codes(*case[1:])
    check_samples(*case[1:])
    check_displays(case[2])


def check_timeline(run):
    """A file replays its past, and a branch from there ends on the same weights."""
    branch = run.branch(2)
    assert branch.step == 2 and not branch.is_rerun
    branch.advance()
    torch.testing.assert_close(branch.network.weights, run.network.weights, rtol=0, atol=0)


def check_script_and_link(preset, source, run, monkeypatch):
    Path("repeat.py").write_text(create_script(run, preset), "utf-8")
    monkeypatch.setattr(sys, "argv", ["repeat.py", source])
    assert runpy.run_path("repeat.py")["run"].encode(run.data).equal(run.encode(run.data))
    link, errors = parse_link(format_link(Link(infer_spec(preset, run.schema, run.config))), "deep")
    assert not errors and resolve_config(link.spec, run.schema) == run.config


def check_codes(source, run):
    run_aelab(f"encode run.aerun {source} --out codes.csv")
    rows = read_rows(Path("codes.csv").read_bytes())
    assert rows == read_rows(EXPORT_FORMATS["codes"].create(run))

    def read_columns(prefix):
        names = [name for name in rows[0] if name.startswith(prefix)]
        return torch.tensor([[float(row[name]) for name in names] for row in rows])

    torch.testing.assert_close(read_columns("z"), run.encode(run.data))
    torch.testing.assert_close(read_columns("anomaly_score")[:, 0], run.score_anomalies(run.data))
    test_errors = read_columns("reconstruction_error")[[row["split"] == "test" for row in rows], 0]
    assert test_errors.mean().item() == pytest.approx(run.metrics()["test_error"], rel=1e-4)
    if run.config.quantised:
        assert read_columns("token").long().equal(run.encode_tokens(run.data))
    if run.config.conditional:
        assert [row["condition"] for row in rows] == [row["label"] for row in rows]


def check_samples(source, run):
    command_line = "sample run.aerun --count 6 --seed 3 --out samples"
    if not run.config.has_prior:
        assert "no prior" in run_aelab(f"{command_line}.csv", 1)
        return
    run_aelab(f"{command_line}.csv")
    rows, expected = read_rows(Path("samples.csv").read_bytes()), run.sample(6, seed=3)
    first_column = [float(next(iter(row.values()))) for row in rows]
    assert first_column == pytest.approx(run.schema.original_units(expected)[:, 0].tolist(), 1e-5)
    if source == TABLE:
        assert {row["region"] for row in rows} <= {"EU", "US", "Asia"}
        assert "needs images" in run_aelab(f"{command_line}.png", 1)
    else:
        run_aelab(f"{command_line}.png")
        assert Image.open("samples.png").size == (3 * 8 - 1, 2 * 10 - 1)


def check_displays(run):
    has_samples = run.config.has_prior and run.schema.kind == "images"
    assert ("Samples" in run._repr_html_()) == has_samples
    assert render_frame(run.snapshot).getbbox() and plot(run, "latent").data
    context = PanelContext((RunView(run.snapshot),), Inputs(anomaly_threshold=-5))
    assert len(read_rows(create_anomalies_csv(context))) == 50

    plain = train(Config.preset("deep", hidden=4, epochs=1), run.data)
    pca = create_pca_snapshot(run.data, run.snapshot.code_size)
    runs = tuple(map(RunView, (run.snapshot, plain.snapshot, pca)))
    context = PanelContext(runs, Inputs(selection=(0, 1)))
    for key in list_panel_keys(build_comparison_layout(["a", "b", "PCA"])):
        output = render_panel(key, context)
        has_content = output.figure or output.html or output.highlight
        assert has_content or key.name == "messages" or "split or merged" in output.note
