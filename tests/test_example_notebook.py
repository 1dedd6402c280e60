"""The example notebook runs in a real kernel, and its outputs support what its text says."""

import os
import re
from pathlib import Path

import nbformat
from nbclient import NotebookClient

ROOT = Path(__file__).parent.parent
NOTEBOOK_PATH = ROOT / "examples" / "customers.ipynb"
CHECKS = """
import sys
assert set(ranking.index[:3]) == {"C-0100", "C-0200", "C-0300"}, ranking
assert error_after < error_before
assert "streamlit" not in sys.modules
"""


def test_the_notebook_is_stored_without_outputs():
    notebook = nbformat.read(NOTEBOOK_PATH, as_version=4)
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in notebook.cells)


def test_the_notebook_runs_and_displays_progress_a_summary_and_plots(tmp_path, monkeypatch):
    for name in ("AELAB_HOME", "IPYTHONDIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR"):
        monkeypatch.setenv(name, str(tmp_path / name))
    monkeypatch.setenv("PYTHONPATH", str(ROOT), prepend=os.pathsep)
    notebook = nbformat.read(NOTEBOOK_PATH, as_version=4)
    notebook.cells.append(nbformat.v4.new_code_cell(CHECKS))
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()

    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    assert [output.text for output in outputs if output.get("name") == "stderr"] == []
    [training_cell] = (cell for cell in notebook.cells if "run = train(" in cell.source)
    progress_bar, summary = (output.data for output in training_cell.outputs)
    assert re.search(r"step ([\d,]+) of \1, test error .*100%", progress_bar["text/plain"])
    assert summary["text/html"].count("<img") == 3 and summary["text/plain"].startswith("<Run on")
    bundles = [output.data for output in outputs if "data" in output]
    assert sum("application/vnd.plotly.v1+json" in bundle for bundle in bundles) == 2
    assert any("data-panel" in bundle.get("text/html", "") for bundle in bundles)
