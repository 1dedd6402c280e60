from aecore import load_data
from aecore.sweep import Sweep, estimate
from aecore.sweep.estimate import estimate_seconds
from tests.support.sweeps import SMALL_CONFIG


def test_estimate_depends_on_steps_and_workers_and_skips_invalid_cells(monkeypatch):
    data = load_data("spiral")
    vary = {"layers": ("dense", "convolutional"), "epochs": ("1", "3", "x")}
    sweep = Sweep(base=SMALL_CONFIG.replace_settings(batch_size=100), vary=vary, seeds=2)
    assert estimate_seconds(sweep, data, 1) > 0
    monkeypatch.setattr(estimate, "_measure_seconds", lambda config, data: (1.0, 0.0))
    assert [estimate_seconds(sweep, data, workers) for workers in (1, 2, 99)] == [320, 160, 120]
