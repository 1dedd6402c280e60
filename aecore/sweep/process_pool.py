"""A pool of independent worker processes. This module must not import Torch.

ProcessPoolExecutor fails every pending task when one worker dies, and is limited to 61 workers on
Windows, where one thread waits for all of them. Here each worker has its own pipe and thread.
"""

import multiprocessing
import os
import signal
import threading
import traceback
from collections.abc import Callable
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor
from contextlib import suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any, NamedTuple

MAX_ATTEMPTS = 2  # a task that ends two workers is probably the cause


class WorkerExitError(RuntimeError):
    """The worker process ended during each attempt at a task."""


class _Worker(NamedTuple):
    process: BaseProcess
    connection: Connection


class ProcessPool(Executor):
    """Workers start on demand. `shutdown` kills them, so tasks must have no side effects."""

    def __init__(self, worker_count: int, start_method: str) -> None:
        self._context: Any = multiprocessing.get_context(start_method)
        self._threads = ThreadPoolExecutor(worker_count, "sweep-worker")
        self._workers: dict[int, _Worker] = {}  # by thread ID
        self._lock = threading.Lock()  # guards starting and stopping workers
        self._is_closed = False

    def submit[**P, T](self, fn: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Future[T]:
        return self._threads.submit(self._run_task, (fn, args, kwargs))

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = True) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        with self._lock:
            self._is_closed = True
            for worker in self._workers.values():
                worker.process.kill()
        self._threads.shutdown()
        for thread_id in list(self._workers):
            self._stop_worker(thread_id)

    def _run_task(self, task: tuple[Any, ...]) -> Any:
        thread_id = threading.get_ident()
        for _ in range(MAX_ATTEMPTS):
            connection = self._get_worker(thread_id).connection
            try:
                connection.send(task)
                result, error = connection.recv()
            except EOFError, OSError:
                exit_code = self._stop_worker(thread_id)
                continue
            if error:
                raise error
            return result
        raise WorkerExitError(
            f"The process ended in each of {MAX_ATTEMPTS} attempts, with exit code {exit_code}. "
            "It may have run out of memory."
        )

    def _get_worker(self, thread_id: int) -> _Worker:
        with self._lock:
            if self._is_closed:
                raise CancelledError
            if thread_id not in self._workers:
                connection, child_connection = self._context.Pipe()
                with child_connection:  # only the worker keeps it, so its exit ends `recv`
                    process = self._context.Process(
                        target=_serve_tasks, args=(child_connection,), daemon=True
                    )
                    process.start()
                self._workers[thread_id] = _Worker(process, connection)
            return self._workers[thread_id]

    def _stop_worker(self, thread_id: int) -> int | None:
        """Return the worker's exit code."""
        with self._lock:
            process, connection = self._workers.pop(thread_id)
            process.kill()
            process.join()
            connection.close()
            return process.exitcode


def _serve_tasks(connection: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent handles Ctrl-C
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    with suppress(EOFError, ConnectionError):  # the parent has exited
        while True:
            connection.send(_call_task(*connection.recv()))


def _call_task(
    function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
) -> tuple[Any, Exception | None]:
    try:
        return function(*args, **kwargs), None
    except Exception as error:  # raised in the parent; a traceback cannot be pickled
        error.add_note(f"In the worker process:\n{traceback.format_exc()}")
        return None, error


def _exit_with_parent() -> None:
    """End the worker during a task too, even if the parent received SIGKILL."""
    if parent := multiprocessing.parent_process():
        parent.join()
    os._exit(1)
