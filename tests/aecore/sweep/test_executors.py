import os
import subprocess
import sys
from contextlib import ExitStack

import pytest

from aecore import LabError
from aecore.sweep import executors
from aecore.sweep.executors import open_cluster_pool, open_local_pool


def test_executors_import_neither_torch_nor_dask():
    script = "import sys, aecore.sweep.executors; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"torch", "distributed"} & set(modules)


def test_missing_dask_is_reported_with_the_install_command():
    script = """
import sys
sys.modules["distributed"] = None
from aecore import LabError
from aecore.sweep.executors import open_cluster_pool
try:
    open_cluster_pool("nonsense://127.0.0.1").__enter__()
except LabError as error:
    print(error)
"""
    assert "pip install" in subprocess.check_output([sys.executable, "-c", script], text=True)


def test_invalid_cluster_address_is_reported():
    address = "nonsense://127.0.0.1"
    with pytest.raises(LabError, match=f"scheduler at '{address}'"), open_cluster_pool(address):
        pass


def test_default_worker_count_is_the_usable_cpu_count(monkeypatch):
    monkeypatch.setattr(executors, "CPU_COUNT", 1)
    with open_local_pool() as pool:
        futures = [pool.executor.submit(os.getpid) for _ in range(4)]
        assert len({future.result() for future in futures}) == 1


def test_worker_count_may_exceed_the_limit_of_process_pool_executor_on_windows(monkeypatch):
    with ExitStack() as stack:
        with monkeypatch.context() as patch:
            patch.setattr(sys, "platform", "win32")
            pool = stack.enter_context(open_local_pool(64))
        assert pool.executor.submit(abs, -1).result() == 1
