"""Executors for the cells of a sweep: local processes, or a Dask cluster.

Both are a `concurrent.futures.Executor`. This module must not import Torch.
"""

import logging
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Executor
from contextlib import contextmanager
from typing import Any, NamedTuple
lazy from multiprocessing import forkserver

lazy import distributed

from aecore.errors import LabError
from aecore.sweep.process_pool import ProcessPool
lazy from aecore.devices import CPU_COUNT

# A fork server imports Torch once for all workers, but is safe with Torch only on Linux.
START_METHOD = "forkserver" if sys.platform == "linux" else "spawn"
CONNECT_TIMEOUT_SECONDS = 10
WORKER_POLL_INTERVAL_SECONDS = 1

logger = logging.getLogger(__name__)


class WorkerPool(NamedTuple):
    executor: Executor
    share_value: Callable[[Any], Any]  # turns a large value into an argument for many tasks
    count_workers: Callable[[], int] = lambda: 1  # the tasks that can run at once, at present


def start_fork_server() -> None:
    """Import Torch in the fork server, in parallel with the caller. Call from the main thread."""
    if START_METHOD == "forkserver":
        forkserver.set_forkserver_preload(["aecore.sweep.runner"])
        # The fork server inherits SIG_IGN, so only this process handles Ctrl-C.
        previous_handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
        forkserver.ensure_running()
        signal.signal(signal.SIGINT, previous_handler)


@contextmanager
def open_local_pool(worker_count: int | None = None) -> Iterator[WorkerPool]:
    """Start up to `worker_count` processes; by default, one per CPU available to this process."""
    process_count = worker_count or CPU_COUNT
    with ProcessPool(process_count, START_METHOD) as executor:
        yield WorkerPool(executor, lambda value: value, lambda: process_count)


@contextmanager
def open_cluster_pool(
    address: str, report_status: Callable[[str], None] = logger.warning
) -> Iterator[WorkerPool]:
    """Connect to the Dask scheduler at `address`. Its workers may join and leave at any time.

    `report_status` is called, from another thread, when a wait for workers starts and ends.
    """
    try:
        client = distributed.Client(address, timeout=CONNECT_TIMEOUT_SECONDS, set_as_default=False)
    except ImportError:
        raise LabError("A cluster requires Dask: pip install 'dask[distributed]'.") from None
    except OSError, ValueError:
        raise LabError(
            f"Cannot connect to a Dask scheduler at '{address}' "
            f"(timeout: {CONNECT_TIMEOUT_SECONDS} s)."
        ) from None

    def share_value(value: Any) -> Any:
        # Unlike scattered data, a task's result is recomputed if the workers that hold it are lost.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return client.submit(_ConstantTask(value), pure=False)

    stop_event, thread_counts = threading.Event(), client.nthreads()  # by worker

    def monitor_workers() -> None:
        nonlocal thread_counts
        was_waiting = False
        while not stop_event.is_set():
            try:
                is_waiting = not (thread_counts := client.nthreads())
            except OSError, RuntimeError, CancelledError:  # the tasks report a lost scheduler
                return
            if is_waiting and not was_waiting:
                report_status(f"Waiting for a worker: the cluster at {address} has none.")
            elif was_waiting and not is_waiting:
                report_status("A worker has joined.")
            was_waiting = is_waiting
            stop_event.wait(WORKER_POLL_INTERVAL_SECONDS)

    monitor_thread = threading.Thread(target=monitor_workers, daemon=True)
    with client:
        monitor_thread.start()
        try:
            executor = client.get_executor(pure=False)
            yield WorkerPool(executor, share_value, lambda: sum(thread_counts.values()))
        finally:
            stop_event.set()
            monitor_thread.join(CONNECT_TIMEOUT_SECONDS)


class _ConstantTask:
    def __init__(self, value: Any) -> None:
        self.value = value

    def __call__(self) -> Any:
        return self.value
