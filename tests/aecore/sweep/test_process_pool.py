import os
import time

import psutil
import pytest

from aecore.sweep.executors import START_METHOD
from aecore.sweep.process_pool import ProcessPool, WorkerExitError


@pytest.mark.parametrize("start_method", sorted({START_METHOD, "spawn"}))
def test_task_that_ends_its_worker_fails_alone(start_method):
    with ProcessPool(2, start_method) as pool:
        fatal = pool.submit(os._exit, 3)
        others = [pool.submit(abs, -index) for index in range(6)]
        with pytest.raises(WorkerExitError, match="exit code 3"):
            fatal.result()
        assert [future.result() for future in others] == list(range(6))


def test_killed_worker_is_replaced_and_its_task_is_repeated():
    with ProcessPool(1, START_METHOD) as pool:
        worker = psutil.Process(pool.submit(os.getpid).result())
        worker.suspend()
        future = pool.submit(os.getpid)
        worker.kill()
        assert future.result() != worker.pid


def test_exception_keeps_its_type_and_the_worker_traceback():
    with ProcessPool(1, START_METHOD) as pool, pytest.raises(ValueError, match="Traceback"):
        pool.submit(int, "x").result()


def test_shutdown_ends_running_and_pending_tasks():
    with ProcessPool(1, START_METHOD) as pool:
        worker = psutil.Process(pool.submit(os.getpid).result())
        futures = [pool.submit(time.sleep, 3600) for _ in range(3)]
    assert all(future.done() for future in futures)
    assert not worker.is_running()
