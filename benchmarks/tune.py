"""Tune against the best of a 5×5×5 grid, with a fifth of the grid's training steps.

Both search the same values and choose on the same validation split. Tune's steps include its
confirmations and its final run. Each choice is then trained on the whole training split with
seeds that neither has seen, and scored on the test split.
"""

from concurrent.futures import Executor, ThreadPoolExecutor
from functools import cache
from itertools import product
from math import inf, sqrt
from statistics import fmean, variance
from typing import NamedTuple

import pandas as pd
from sklearn import datasets

from aecore import Config, load_data
from aecore.data import Dataset
from aecore.models.layers import get_code_size
from aecore.sweep.executors import WorkerPool, open_local_pool, start_fork_server
from aecore.training.plan import Plan
from aecore.tune.goals import GoalName, compute_score
from aecore.tune.runner import run_search
from aecore.tune.search import Search, Values, create_search
from aecore.tune.tasks import TrialTask, advance_trial
from aecore.tune.trials import RUNGS, Budget, Tuning
from aecore.tune.tuner import Tuner
from aecore.tune.validation import get_validation_dataset
from benchmarks.reporting import Results, print_results

TEST_SEEDS = range(100, 105)
SEARCH_SEEDS = (0, 10, 20)  # of independent searches; the grid uses the first
RATES = ("0.001", "0.003", "0.01", "0.03", "0.1")
WIDTHS = ("8", "16", "32", "64", "128")


class Case(NamedTuple):
    preset: str
    goal: GoalName
    epochs: int
    vary: dict[str, tuple[str, ...]]


CASES = {
    "breast cancer": Case(
        "deep", "compress", 30,
        {"latent": ("1", "2", "4", "8", "16"), "learning_rate": RATES, "hidden": WIDTHS},
    ),
    "8×8 digits": Case(
        "deep", "separate", 12,
        {"latent": ("2", "3", "4", "6", "8"), "learning_rate": RATES,
         "noise_level": ("0", "0.1", "0.2", "0.4", "0.8")},
    ),
    "superposition": Case(
        "deep", "compress", 4,
        {"latent": ("4", "8", "12", "16", "20"), "learning_rate": RATES,
         "weight_decay": ("0", "0.0001", "0.001", "0.01", "0.1")},
    ),
}  # fmt: skip


@cache
def load_case(name: str) -> tuple[Search, Dataset]:
    if name == "superposition":
        data = load_data(name)
    else:
        table = datasets.load_digits() if "digits" in name else datasets.load_breast_cancer()
        data = load_data(pd.DataFrame(table.data).add_prefix("x").assign(label=table.target))
    preset, goal, epochs, vary = CASES[name]
    base = Config.preset(preset, epochs=epochs, hidden="64", batch_size=128)
    return create_search(base, goal, data.schema, vary), data


def score_values(name: str, values: Values, seed: int, is_test: bool) -> tuple[float, int]:
    """Train one whole run, and return its score and its steps."""
    search, data = load_case(name)
    config = search.resolve_config(values, seed, data.schema)
    task = TrialTask(0, search.goal, config, rung_index=len(RUNGS) - 1)
    output = advance_trial(task, data if is_test else get_validation_dataset(data), "cpu", inf)
    measure, size = output.measure or 0, get_code_size(config, data.schema)
    return compute_score(search.goal, measure, size, data.schema), output.step


def tune_case(name: str, seed: int, max_steps: int) -> tuple[Values, int]:
    """Return the chosen values and the steps used."""
    search, data = load_case(name)
    search = search.model_copy(update={"base": search.base.replace_settings(seed=seed)})
    tuning = Tuning(search=search, data=name, budget=Budget(seconds=3600, steps=max_steps))
    tuner = Tuner(tuning, data)
    with ThreadPoolExecutor(1) as executor:
        run_search(tuner, data, WorkerPool(executor, lambda value: value), "cpu")
    assert tuning.conclusion
    final_steps = Plan(tuner.get_final_config(), data.schema.examples).steps
    return tuning.conclusion.values, tuning.steps + final_steps


def compare_case(name: str, executor: Executor) -> str:
    vary = CASES[name].vary
    grid = [dict(zip(vary, row, strict=True)) for row in product(*vary.values())]
    futures = [executor.submit(score_values, name, v, SEARCH_SEEDS[0], False) for v in grid]
    scores, steps = zip(*(future.result() for future in futures), strict=True)
    searches = [executor.submit(tune_case, name, seed, sum(steps) // 5) for seed in SEARCH_SEEDS]
    choices, tuned_steps = zip(*(future.result() for future in searches), strict=True)
    test_scores = []
    ranking = sorted(range(len(grid)), key=scores.__getitem__)
    for values in (grid[ranking[len(grid) // 2]], grid[ranking[-1]], *choices):
        futures = [executor.submit(score_values, name, values, s, True) for s in TEST_SEEDS]
        test_scores.append([future.result()[0] for future in futures])
    noise = sqrt(fmean(map(variance, test_scores[1:])))
    median_mean, grid_mean, *tuned_means = map(fmean, test_scores)
    match_count = sum(mean >= grid_mean - noise for mean in tuned_means)
    return (
        f"grid's median {median_mean:.3f}, best {grid_mean:.3f}; "
        f"Tune {', '.join(f'{mean:.3f}' for mean in tuned_means)}; "
        f"seed noise {noise:.3f}: {match_count} of {len(choices)} as good, in at most "
        f"{max(tuned_steps) / sum(steps):.1%} of the steps"
    )


def run_benchmark() -> Results:
    start_fork_server()
    with open_local_pool() as pool:
        return {f"{n}, {c.goal}": compare_case(n, pool.executor) for n, c in CASES.items()}


if __name__ == "__main__":
    print_results(run_benchmark())
