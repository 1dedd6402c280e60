import inspect
import json
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

from aecore import Config, Run, load_data
from aecore.data.options import ReadOptions
from aeui.export.script import create_script
from tests.support.compatibility import FIXTURE_DIRECTORY
from tests.support.customers import format_csv, generate_customers


@pytest.fixture(autouse=True)
def use_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("AELAB_HOME", str(tmp_path / "home"))


def assert_same_metrics(stdout, run):
    assert json.loads(stdout) | {"seconds": 0} == run.metrics() | {"seconds": 0}


def test_the_script_reproduces_a_steered_and_extended_run():
    run = Run(Config.preset("variational", epochs=2, hidden="16"), load_data("spiral"))
    run.advance(steps=9)
    run.steer(beta=0.3, noise_level=0.1)
    run.advance()
    run.train_more()
    run.advance()
    Path("repeat.py").write_text(create_script(run, "variational"), "utf-8")
    assert_same_metrics(subprocess.check_output([sys.executable, "repeat.py"]), run)


def test_the_script_trains_to_the_runs_step_and_omits_later_changes(capsys):
    changes = [(3, "beta", 0.3), (9, "noise_level", 0.1), (10, "beta", 7)]
    run = Run(Config.preset("variational", epochs=2, hidden="16"), load_data("spiral"), changes)
    run.advance(steps=9)
    script = create_script(run, "variational")
    Path("repeat.py").write_text(script, "utf-8")
    namespace = runpy.run_path("repeat.py")
    assert "up to step 9," in namespace["__doc__"]
    assert (namespace["run"].step, namespace["changes"]) == (9, changes[:2])
    assert_same_metrics(capsys.readouterr().out, run)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows forbids such file names")
@pytest.mark.parametrize("label", ["<b>x</b> ../x '''\"\\", ""])
def test_an_unfinished_run_on_data_with_special_characters_in_its_names(monkeypatch, capsys, label):
    quoted_label = '"' + (label or "site").replace('"', '""') + '"'
    path = Path('<b>\'"""\nraise SystemExit #{0}%s.csv')
    rows = [f"{i % 7},{i * i % 11},{i / 9:.2f},{'ab'[i % 2]},{'xyz'[i % 3]}" for i in range(90)]
    path.write_text("\n".join([f"height,width,mass,label,{quoted_label}", *rows]))
    # Set epochs explicitly, because adapting to a small data set would otherwise raise it.
    config = Config.preset("deep", epochs=Config.preset("deep").epochs)
    run = Run(config, load_data(path, label), threads=2)
    run.advance(steps=7)
    Path("repeat.py").write_text(create_script(run, "deep"), "utf-8")
    monkeypatch.setattr(sys, "argv", ["repeat.py", str(path)])
    reproduced_run = runpy.run_path("repeat.py")["run"]
    assert_same_metrics(capsys.readouterr().out, run)
    assert (reproduced_run.schema, reproduced_run.threads) == (run.schema, 2)
    monkeypatch.setattr(sys, "argv", ["repeat.py"])
    with pytest.raises(SystemExit, match="Give the path"):
        runpy.run_path("repeat.py")


@pytest.mark.parametrize(
    ("preset", "settings"),
    [
        ("deep", {"sparsity": "l1", "sparsity_weight": 3}),
        ("linear", {"optimiser": "adam", "epochs": 100}),
    ],
)
def test_the_script_keeps_a_preset_value_that_another_override_would_adapt(preset, settings):
    run = Run(Config.preset(preset, **settings), load_data("spiral"))
    Path("repeat.py").write_text(create_script(run, preset), "utf-8")
    assert runpy.run_path("repeat.py")["run"].config == run.config


def run_script(run, monkeypatch, *arguments):
    Path("repeat.py").write_text(create_script(run, "deep"), "utf-8")
    monkeypatch.setattr(sys, "argv", ["repeat.py", *map(str, arguments)])
    return runpy.run_path("repeat.py")["run"]


def test_the_script_reads_the_file_with_the_runs_options(monkeypatch):
    rows = [row | {"plan": row["plan"] + "ř"} for row in generate_customers(60)]
    path = Path("customers.csv")
    path.write_text(format_csv(rows), "cp1250")
    data = load_data(
        path, "plan", ["storage_gb"], 1, encoding="cp1250", holdout_classes=["businessř"],
        roles={"region": "colour only"}, missing_values=[rows[0]["seats"]], resplit=True,
    )  # fmt: skip
    run = Run(Config.preset("deep", hidden=(4,)), data)
    run.advance(steps=3)
    repeated = run_script(run, monkeypatch, path)
    assert repeated.schema == run.schema
    assert repeated.encode(data.test).equal(run.encode(data.test))
    assert ReadOptions.model_fields.keys() - {"version"} <= {
        *inspect.signature(load_data).parameters
    }


def test_the_script_holds_out_the_classes_of_a_built_in_set(monkeypatch):
    run = Run(Config.preset("deep", hidden=(4,)), load_data("digits", holdout_classes=[7]))
    assert run_script(run, monkeypatch).schema == run.schema


def test_the_script_of_a_stored_run_prepares_its_file_as_that_release_did(monkeypatch):
    path = FIXTURE_DIRECTORY / "data" / "flowers.csv"
    run = Run.open(FIXTURE_DIRECTORY / "runs" / "own-table.aerun", load_data(path)).rewind(2)
    assert run_script(run, monkeypatch, path).schema.fingerprint == run.schema.fingerprint
