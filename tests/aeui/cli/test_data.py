import csv
from pathlib import Path

import numpy as np
import pytest

from aecore import Run, load_data
from aecore.data.downloads import read_downloaded
from tests.support.mirror import serve_mnist_mirror


@pytest.mark.usefixtures("table_path")
def test_encode_matches_columns_by_name_and_writes_every_row(run_aelab):
    run_aelab("train deep --data plants.csv --label site --epochs 2 --out a.aerun")
    run = Run.open("a.aerun")
    assert run.schema.classes == ("x", "y", "z")
    Path("new.csv").write_text("mass,width,height\n1.5,2,3\n4,5,6\n")
    run_aelab("encode a.aerun new.csv --out codes.csv")
    rows = list(csv.DictReader(Path("codes.csv").read_text().splitlines()))
    for row, values in zip(rows, [(3, 2, 1.5), (6, 5, 4)], strict=True):
        columns = zip(values, run.schema.offset, run.schema.scale, strict=True)
        x = [(value - offset) / scale for value, offset, scale in columns]
        assert [float(row["z1"]), float(row["z2"])] == pytest.approx(run.encode([x])[0], abs=1e-5)
        assert float(row["anomaly_score"]) == pytest.approx(run.score_anomalies([x]).item(), 1e-6)
    result = run_aelab("encode a.aerun spiral --out codes.csv", exit_status=1)
    assert "differs in shape or scale" in result.stderr


def test_encode_accepts_a_built_in_name(run_aelab):
    run_aelab("train deep --data spiral --epochs 1 --hidden 8-4 --out a.aerun")
    run_aelab("encode a.aerun spiral --out codes.csv")
    assert len(Path("codes.csv").read_text().splitlines()) == 5001


def test_encode_reports_inverted_images_and_inverts_on_request(run_aelab):
    run_aelab("train deep --epochs 1 --hidden 8 --out a.aerun")
    pixels = (load_data("digits").test[:20] * 255).round().byte().view(-1, 28, 28).numpy()
    np.save("light.npy", pixels)
    np.save("dark.npy", 255 - pixels)
    assert "Warning" not in run_aelab("encode a.aerun light.npy --out expected.csv").stderr
    stderr = run_aelab("encode a.aerun dark.npy --out codes.csv").stderr
    assert stderr.count("20 of 20 images to be dark on light") == 1 and "Add --invert" in stderr
    assert "Warning" not in run_aelab("encode a.aerun dark.npy --invert --out codes.csv").stderr
    expected, actual = (
        np.loadtxt(name, delimiter=",", skiprows=1, usecols=(2, 3))
        for name in ("expected.csv", "codes.csv")
    )
    np.testing.assert_allclose(actual, expected, atol=1e-4)
    assert "Omit --invert" in run_aelab("encode a.aerun light.npy --invert --out codes.csv").stderr


@pytest.mark.usefixtures("table_path")
def test_encode_reports_extreme_values_and_cannot_invert_a_table(run_aelab):
    run_aelab("train deep --data plants.csv --ignore site --epochs 1 --hidden 8 --out a.aerun")
    assert "Warning" not in run_aelab("encode a.aerun plants.csv --out codes.csv").stderr
    assert Path("codes.csv").read_text().startswith("row,label,split,")
    Path("new.csv").write_text("mass,width,height\n1500,2,3\n4,5,6\n")
    stderr = run_aelab("encode a.aerun new.csv --out codes.csv").stderr
    assert "in 1 of 2 examples: 'mass' is 5" in stderr
    result = run_aelab("encode a.aerun new.csv --invert --out codes.csv", exit_status=1)
    assert "Only images" in result.stderr


def test_fetch_downloads_from_a_mirror(run_aelab, monkeypatch):
    with serve_mnist_mirror(monkeypatch) as mirror:
        mirror.fault = "missing"
        assert "Could not download" in run_aelab("fetch mnist", exit_status=1).stderr
        mirror.fault = None
        assert "100%" in run_aelab("fetch mnist").stderr
    assert read_downloaded("mnist")["test_labels"].tolist() == [3, 7]
