"""A worker process, and the server's handle to it. They exchange pickles over standard I/O.

`multiprocessing` does not suit the server: its children import `__main__`, which Streamlit
replaces with the page's script, and its pickler moves tensors to shared memory in place, while
other threads read them.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from typing import IO, Any
from weakref import WeakKeyDictionary

import numpy as np
import psutil
import torch

from aecore import Config, Run, load_data
from aecore.data import Dataset
from aeui.service.datasets import get_dataset_bytes

MAX_DATASET_BYTES = 256 * 10**6  # of all the data sets that one worker holds
PIPE_BYTES = 2**20  # Linux's limit; the server waits for the GIL after each read
# Below the server's, so that controls and frames come before training.
PRIORITY = getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", 5)


class WorkerExitError(Exception):
    pass


class WorkerProcess:
    """One thread at a time may use it. It exits when the server does, since its input ends."""

    def __init__(self) -> None:
        environment = {"PYTHONPATH": os.pathsep.join(sys.path), "OMP_NUM_THREADS": "1"}
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-c", f"import {__name__} as worker; worker.serve_tasks()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | environment,
            pipesize=PIPE_BYTES,
            process_group=0,  # only the server handles Ctrl-C
        )
        with suppress(psutil.Error):
            psutil.Process(self.process.pid).nice(PRIORITY)
        self._dataset_keys: WeakKeyDictionary[Dataset, int] = WeakKeyDictionary()
        self._key_counter = count()

    def wait_until_ready(self) -> None:
        self._exchange_messages(None)

    def call_function[T](self, function: Callable[..., T], dataset: Dataset, *arguments: Any) -> T:
        """Return `function(dataset, *arguments)`. `dataset` is sent only if the worker lacks it."""
        keys, new_datasets = self._dataset_keys, {}
        if dataset not in keys:
            if sum(map(get_dataset_bytes, [dataset, *keys])) > MAX_DATASET_BYTES:
                keys.clear()
            keys[dataset] = next(self._key_counter)
            new_datasets[keys[dataset]] = Dataset(
                dataset.schema,
                dataset.train,
                dataset.test,
                dataset.train_labels,
                dataset.test_labels,
            )
        task = function, keys[dataset], arguments, new_datasets, list(keys.values())
        result: T = self._exchange_messages(task)
        return result

    def stop_process(self) -> None:
        with suppress(OSError), self.process:  # closes the pipes, and waits for the exit
            self.process.kill()

    def _exchange_messages(self, message: object) -> Any:
        assert self.process.stdin and self.process.stdout
        try:
            _write_message(self.process.stdin, message)
            return pickle.load(self.process.stdout)
        except (EOFError, OSError, pickle.UnpicklingError) as error:
            raise WorkerExitError(f"Worker process {self.process.pid} has exited.") from error


def serve_tasks() -> None:
    """An exception in a task ends the worker, and the server then repeats the task itself."""
    output = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # so that printing cannot corrupt a result
    Run(Config(hidden=(8,)), load_data("spiral"), device="cpu").advance(steps=1)  # loads kernels
    datasets: dict[int, Dataset] = {}
    with suppress(EOFError, BrokenPipeError, pickle.UnpicklingError):  # the server has exited
        pickle.load(sys.stdin.buffer)
        _write_message(output, None)
        while True:
            function, key, arguments, new_datasets, retained_keys = pickle.load(sys.stdin.buffer)
            datasets = {k: d for k, d in (datasets | new_datasets).items() if k in retained_keys}
            _write_message(output, function(datasets[key], *arguments))
    os._exit(0)  # finalising Torch would take a second


def _write_message(file: IO[bytes], message: object) -> None:
    pickler = pickle.Pickler(file, protocol=5)  # this protocol writes arrays without copying them
    pickler.dispatch_table = {torch.Tensor: lambda x: (_create_tensor, (x.numpy(force=True),))}
    pickler.dump(message)
    file.flush()


def _create_tensor(array: np.ndarray) -> torch.Tensor:
    return torch.from_numpy(array)
