import os
from functools import cache
from unittest.mock import patch

import pytest
import torch

from aecore import Config, load_data, train
from aecore.training import history

# AELAB_SEEDS=5 checks every claim for five seeds, which together cover every code size.
SEED_COUNT = int(os.environ.get("AELAB_SEEDS", "1"))


@pytest.fixture(autouse=True)
def use_one_thread():
    previous_count = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(previous_count)


@pytest.fixture(params=range(SEED_COUNT))
def seed(request):
    return request.param


@pytest.fixture
def is_exhaustive():
    return SEED_COUNT > 1


@pytest.fixture(params=["digits", "fashion"])
def data(request):
    return load_data(request.param)


@pytest.fixture(scope="session")
def train_preset():
    @cache
    def train_cached(preset, data, **settings):
        # Fewer records save time, and do not change the weights.
        with patch.multiple(history, RECORDS_PER_RUN=1, RECORDS_PER_STAGE=1):
            run = train(Config.preset(preset, **settings), data, device="cpu", threads=1)
        assert run.failure is None
        return run

    return train_cached


@pytest.fixture
def record_property(record_property):
    """Record values as strings, because xdist cannot serialise NumPy or Torch scalars."""
    return lambda name, value: record_property(name, str(value))
