import subprocess
import sys


def test_schema_does_not_import_torch():
    script = "import sys; from aecore.data import Schema; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "aecore.data.schema" in modules
    assert "torch" not in modules
