"""Decides which trial to train next. It trains nothing, so it serves threads and processes alike.

Optuna's trials use the budget until only a reserve is left. The reserve confirms the best values
with more seeds, and then trains them on the whole training split: the final run.
"""

import time
from collections.abc import Callable
from math import ceil
from statistics import fmean

from aecore.config.settings import Config
from aecore.data import Dataset
from aecore.errors import LabError
from aecore.models.layers import get_code_size
from aecore.tune.choice import get_values_key, iterate_confirmations, select_choice
from aecore.tune.conclusion import describe_choice
from aecore.tune.goals import compute_score
from aecore.tune.measures import has_real_anomalies
from aecore.tune.search import Values
from aecore.tune.tasks import FinalOutput, TrialOutput, TrialTask
from aecore.tune.trials import RUNGS, Conclusion, Trial, TrialStatus, Tuning
lazy from aecore.tune.sampler import Sampler, measure_importances  # imports Optuna

RESERVED_TRIAL_COUNT = 7  # whole trials, for confirmation
MIN_SEARCH_SHARE = 0.4  # of the budget; with costly trials, the reserve is cut instead
# The final run as a multiple of a trial. It has a quarter more examples, and records its curves.
FINAL_STEP_RATIO, FINAL_SECONDS_RATIO = 1.25, 2.0
MIN_ATTEMPT_COUNT = 3  # trials that may start after the deadline, while none has completed


class Tuner:
    def __init__(
        self,
        tuning: Tuning,
        data: Dataset,
        check_config: Callable[[Config], None] = lambda config: None,
    ) -> None:
        """Continue `tuning`, which is modified. A LabError of `check_config` rejects a trial."""
        tuning.trials = [t for t in tuning.trials if t.status not in ("running", "failed")]
        tuning.conclusion = None
        self.tuning, self._search = tuning, tuning.search
        self._schema, self._has_real_anomalies = data.schema, has_real_anomalies(data)
        self._check_config = check_config
        self._starting_values = self._search.get_starting_values(data.schema)
        self._sampler = Sampler(self._search, tuning.trials)
        self._running: dict[int, tuple[Trial, float]] = {}  # with the seconds used at its start
        self._clock_origin: float | None = None  # the time at which no seconds were used
        self._choice = select_choice(tuning, self._starting_values)

    @property
    def remaining_seconds(self) -> float:
        """The time left for trials."""
        final_seconds = FINAL_SECONDS_RATIO * self._estimate_trial_cost()[0]
        return self.tuning.budget.seconds - self.tuning.seconds - final_seconds

    def start_trial(self, worker_count: int = 1) -> TrialTask | None:
        """Return None if no trial should start now. With none running, the final run is next."""
        while trial := self._create_trial(worker_count):
            self.tuning.trials = [*self.tuning.trials, trial]
            self._running[trial.number] = trial, self.tuning.seconds
            try:
                config = self._search.resolve_config(trial.values, trial.seed, self._schema)
                self._check_config(config)
            except LabError as error:
                self.finish_trial(trial.number, "invalid", str(error))
                continue
            trial.code_size = get_code_size(config, self._schema)
            return TrialTask(trial.number, self._search.goal, config)
        return None

    def record_output(self, task: TrialTask, output: TrialOutput) -> TrialTask | None:
        """Return the trial's next task, or None if the trial has ended."""
        self.update_clock(output.seconds)
        trial, _ = self._running[task.trial_number]
        trial.steps, should_prune = output.step, False
        if output.measure is not None:
            score = compute_score(task.goal, output.measure, trial.code_size or 0, self._schema)
            trial.measure, trial.scores = output.measure, [*trial.scores, score]
            if trial.purpose == "search":
                should_prune = self._sampler.report_score(trial.number, task.rung_index, score)
        if output.has_diverged:
            self.finish_trial(trial.number, "diverged", f"It diverged at step {output.step:,}.")
        elif len(trial.scores) == len(RUNGS):
            self.finish_trial(trial.number, "done")
        elif should_prune and trial.number:  # the first trial is the reference of the conclusion
            self.finish_trial(trial.number, "pruned")
        elif self._choice and self.remaining_seconds <= 0:
            self.finish_trial(trial.number, "stopped", "The time budget ended.")
        else:
            rung_index = len(trial.scores)
            return task._replace(rung_index=rung_index, step=output.step, arrays=output.arrays)
        return None

    def finish_trial(self, trial_number: int, status: TrialStatus, message: str = "") -> None:
        trial, start_seconds = self._running.pop(trial_number)
        trial.status, trial.message = status, message
        trial.seconds = self.tuning.seconds - start_seconds
        if trial.purpose == "search":
            self._sampler.finish_trial(trial)
        if status in ("done", "diverged"):
            self._choice = select_choice(self.tuning, self._starting_values)

    def update_clock(self, work_seconds: float = 0) -> None:
        """The clock starts with the first output's work, so waiting for a worker uses no budget."""
        now = time.monotonic()
        if self._clock_origin is None:
            self._clock_origin = now - work_seconds - self.tuning.seconds
        self.tuning.seconds = now - self._clock_origin

    def get_final_config(self) -> Config:
        """Return the config of the final run. Raise LabError if there is nothing to choose."""
        if self._choice is None:
            messages = (trial.message for trial in self.tuning.trials if trial.message)
            raise LabError(f"No trial completed. First error: {next(messages, 'none')}")
        values, seed = self._choice.best.values, self._search.base.seed
        return self._search.resolve_config(values, seed, self._schema)

    def record_final_output(self, output: FinalOutput) -> None:
        """Set `tuning.conclusion`, or exclude the chosen values if their final run has failed."""
        choice = self._choice
        assert choice is not None
        self.update_clock()
        best, goal = choice.best, self._search.goal
        if output.failure:
            trial = best.trials[0]
            trial.status, trial.message = "diverged", f"In the final run: {output.failure}"
            self._choice = select_choice(self.tuning, self._starting_values)
            return
        measure = best.measure if output.test_measure is None else output.test_measure
        is_synthetic = not self._has_real_anomalies
        self.tuning.conclusion = Conclusion(
            sentence=describe_choice(goal, choice, measure, self._starting_values, is_synthetic),
            trial_number=best.trials[0].number,
            values=best.values,
            validation_measure=best.measure,
            seed_noise=choice.seed_noise,
            test_measure=output.test_measure,
            importances=measure_importances(self._search, self.tuning.trials),
        )

    def _create_trial(self, worker_count: int) -> Trial | None:
        trials, seed = self.tuning.trials, self._search.base.seed
        number = trials[-1].number + 1 if trials else 0
        pending: list[tuple[Values, int]] = []
        if self._can_search(worker_count):
            if self._sampler.is_exhausted:  # with time to spare, pruning need not be trusted
                pruned = [trial for trial in trials if trial.status == "pruned"]
                pruned.sort(key=lambda trial: (len(trial.scores), trial.scores[-1]), reverse=True)
                pending = [(trial.values, seed) for trial in pruned]
            elif (
                sum(trial.purpose == "search" for trial in trials) < self.tuning.budget.trial_count
            ):
                values = self._sampler.propose_values(
                    number, {} if trials else self._starting_values
                )
                return Trial(number=number, purpose="search", values=values, seed=seed)
        if self._choice and self._can_afford(1, worker_count):
            pending += iterate_confirmations(self._search, self._choice)
        incomplete = ("pruned", "stopped")
        known = {(get_values_key(t.values), t.seed) for t in trials if t.status not in incomplete}
        for values, seed in pending:
            if (get_values_key(values), seed) not in known:
                return Trial(number=number, purpose="confirm", values=values, seed=seed)
        return None

    def _can_search(self, worker_count: int) -> bool:
        tuning, budget = self.tuning, self.tuning.budget
        if self._choice is None:
            attempt_count = sum(trial.status != "invalid" for trial in tuning.trials)
            is_first_attempt = attempt_count < MIN_ATTEMPT_COUNT and not self._running
            return is_first_attempt or self._can_afford(1, worker_count)
        used_share = max(tuning.seconds / budget.seconds, tuning.steps / budget.steps)
        reserved_count = RESERVED_TRIAL_COUNT if used_share > MIN_SEARCH_SHARE else 2
        return self._can_afford(1 + reserved_count, worker_count)

    def _can_afford(self, trial_count: int, worker_count: int) -> bool:
        """Return whether `trial_count` whole trials and the final run fit into the budget."""
        seconds, steps = self._estimate_trial_cost()
        required_steps = steps * (trial_count + len(self._running) + FINAL_STEP_RATIO)
        return (
            seconds * ceil(trial_count / worker_count) < self.remaining_seconds
            and self.tuning.steps + required_steps <= self.tuning.budget.steps
        )

    def _estimate_trial_cost(self) -> tuple[float, int]:
        """Return the seconds and the steps of a whole trial with the best values so far."""
        if self._choice is None:
            return 0, 0
        trials = self._choice.best.trials
        return fmean(trial.seconds for trial in trials), trials[0].steps
