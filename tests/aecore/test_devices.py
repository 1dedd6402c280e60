import pytest
import torch
from torch.utils.flop_counter import FlopCounterMode

from aecore import Config, LabError, Run, devices, load_data
from aecore.models.weights import count_multiplications


def test_disabled_mps_is_never_selected(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    monkeypatch.setattr(devices, "_is_mps_disabled", False)
    work = 2 * devices.PARALLEL_WORK_THRESHOLD
    assert devices.select_device("auto", work) == "mps"
    devices.disable_mps()
    assert devices.select_device("auto", work) == "cpu"
    with pytest.raises(LabError, match="'mps' is not available"):
        devices.select_device("mps", work)


@pytest.mark.parametrize(
    "settings",
    [{}, {"tied": True, "bottleneck": "gaussian"}, {"layers": "convolutional", "hidden": (9, 12)}],
)
def test_multiplications_match_torchs_count(settings, monkeypatch):
    monkeypatch.setattr("aecore.models.kernels.MAX_PIXEL_SHUFFLE_CHANNELS", 0)  # it pads the filter
    data = load_data("digits")
    network = Run(Config(batch_size=4, **settings), data).network
    with FlopCounterMode(display=False) as counter:
        network.forward(data.train[:4])
    assert 2 * count_multiplications(network.config, data.schema) == counter.get_total_flops()


def test_convolutions_with_few_parameters_get_threads(monkeypatch):
    monkeypatch.setattr(devices, "TORCH_THREAD_COUNT", 4)
    data = load_data("digits")
    dense = Run(Config(), data, device="cpu")
    convolutional = Run(Config(layers="convolutional", hidden=(32, 64)), data, device="cpu")
    assert convolutional.parameter_count < dense.parameter_count
    assert (dense.threads, convolutional.threads) == (1, 4)
