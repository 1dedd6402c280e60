"""The stored state of a search: its trials, the budget that they have used, and its conclusion."""

import csv
import io
from typing import Literal, NamedTuple

from pydantic import BaseModel

from aecore.storage.codes_csv import escape_formula
from aecore.tune.goals import GOALS, MAX_SEARCH_TRIALS
from aecore.tune.search import Search, Values

type TrialStatus = Literal["running", "done", "pruned", "stopped", "diverged", "invalid", "failed"]

# A trial is measured after each of these ninths of its last stage, and may be pruned there.
RUNGS = (1, 3, 9)


class Budget(NamedTuple):
    seconds: float = 60  # of wall time, for the whole search and the final run
    trial_count: int = MAX_SEARCH_TRIALS  # of the trials whose purpose is "search"
    steps: int = 2**62  # like `seconds`, in training steps


class Trial(BaseModel):
    number: int
    purpose: Literal["search", "confirm"]  # Optuna proposes the first kind, and may prune it
    values: Values
    seed: int
    status: TrialStatus = "running"
    message: str = ""
    measure: float | None = None  # on the validation split, at the last rung reached
    scores: list[float] = []  # the objective at each rung reached
    code_size: int | None = None
    steps: int = 0
    seconds: float = 0  # of wall time


class Conclusion(BaseModel):
    sentence: str
    trial_number: int  # the first completed trial with the chosen values
    values: Values
    validation_measure: float  # the mean over seeds
    seed_noise: float | None  # a standard deviation; None if no values were trained twice
    test_measure: float | None  # of the final run; None if the test split cannot be measured
    importances: dict[str, float]  # shares by setting, largest first; empty with too few trials


class Tuning(BaseModel):
    """Stored as JSON, so the field names here and in the nested models are part of the format."""

    search: Search
    data: str  # the data set's fingerprint
    budget: Budget
    seconds: float = 0  # of the budget, used so far
    trials: list[Trial] = []
    conclusion: Conclusion | None = None

    @property
    def steps(self) -> int:
        return sum(trial.steps for trial in self.trials)


def create_trials_csv(tuning: Tuning) -> bytes:
    """Return a CSV with a row for each trial that has ended."""
    conclusion, measure_name = tuning.conclusion, GOALS[tuning.search.goal].measure_name
    output = io.StringIO()
    writer = csv.writer(output)
    measure_columns = [f"validation_{measure_name}", "score", "chosen", f"test_{measure_name}"]
    writer.writerow(
        ["trial", *tuning.search.vary, "seed", "purpose", "status", *measure_columns,
         "code_size", "steps", "seconds", "message"]
    )  # fmt: skip
    for trial in tuning.trials:
        if trial.status != "running":
            is_chosen = conclusion is not None and conclusion.trial_number == trial.number
            test_measure = conclusion.test_measure if conclusion and is_chosen else None
            score = trial.scores[-1] if trial.scores else None
            writer.writerow(
                [trial.number, *(trial.values[name] for name in tuning.search.vary), trial.seed,
                 trial.purpose, trial.status, trial.measure, score, str(is_chosen).lower(),
                 test_measure, trial.code_size, trial.steps, round(trial.seconds, 3),
                 escape_formula(trial.message)]
            )  # fmt: skip
    return output.getvalue().encode()
