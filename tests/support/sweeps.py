"""Small sweeps, and their results, for tests."""

import csv
import io
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from aecore import Config, load_data
from aecore.sweep.executors import WorkerPool
from aecore.sweep.results import Result, create_results_csv
from aecore.sweep.runner import run_cells
from aeui.panels.base import PanelContext, SweepView
from aeui.panels.inputs import Inputs
from aeui.service.sweeps import SweepRecord

SMALL_CONFIG = Config.preset("deep", epochs=1, hidden="8")


def create_results(sweep, test_errors):
    """Return results with status "done" for the first len(test_errors) cells."""
    return [
        Result(key=cell.key, status="done", metrics={"test_error": error})
        for cell, error in zip(sweep.cells(), test_errors, strict=False)
    ]


def create_sweep_context(sweep, metrics, snapshots=(), **inputs):
    """`metrics` has each measure's values for the first cells, and `snapshots` their runs."""
    keys, rows = [cell.key for cell in sweep.cells()], zip(*metrics.values(), strict=True)
    results = {
        key: Result(key=key, status="done", metrics=dict(zip(metrics, row, strict=True)))
        for key, row in zip(keys, rows, strict=False)
    }
    snapshot_by_id = dict(zip(keys, snapshots, strict=False))
    runs = {key: key for key in snapshot_by_id}
    record = SweepRecord(sweep=sweep, preset="deep", data="spiral", runs=runs, results=results)
    return PanelContext(inputs=Inputs(**inputs), subject=SweepView(record, snapshot_by_id.get))


def get_result_rows(sweep, results):
    return list(csv.DictReader(io.StringIO(create_results_csv(sweep, results).decode())))


@contextmanager
def open_thread_pool(worker_count=1):
    with ThreadPoolExecutor(worker_count) as executor:
        yield WorkerPool(executor, lambda value: value)


def train_sweep(sweep):
    """Train on `spiral` in this process, and return the results in cell order."""
    with open_thread_pool() as pool:
        outputs = run_cells(sweep.cells(), load_data("spiral"), pool)
        return sorted((result for result, _ in outputs), key=lambda result: result.key)
