"""Small searches, for tests."""

import numpy as np

from aecore import Config
from aecore.tune.runner import run_search
from aecore.tune.search import create_search
from aecore.tune.trials import Budget, Tuning
from aecore.tune.tuner import Tuner
from tests.support.sweeps import open_thread_pool

AMPLE_SECONDS = 600  # so that only the number of trials ends a search
SMALL_CONFIG = Config.preset("deep", hidden="8", epochs=3)


def make_planted_rows(factor_count, row_count=400, column_count=12):
    """Return rows that vary equally along `factor_count` directions, with 1% of noise variance."""
    generator = np.random.default_rng(0)
    directions = np.linalg.qr(generator.normal(size=(column_count, factor_count))).Q.T
    rows = generator.normal(size=(row_count, factor_count)) @ directions
    return rows + 0.1 * rows.std() * generator.normal(size=rows.shape)


def create_tuning(data, goal, vary, base=SMALL_CONFIG, **budget):
    search = create_search(base, goal, data.schema, vary)
    budget = Budget(**{"seconds": AMPLE_SECONDS} | budget)
    return Tuning(search=search, data=data.schema.fingerprint, budget=budget)


def finish_tuning(tuning, data):
    """Run the search in one thread of this process, and return the serialized final run."""
    with open_thread_pool() as pool:
        return run_search(Tuner(tuning, data), data, pool)
