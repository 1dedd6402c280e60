"""Optuna's part: it proposes values, prunes poor trials, and finds which settings mattered.

The study is in memory. The stored trials are the only state, and a resumed search replays them.
"""

from random import Random

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, IntDistribution
from optuna.trial import TrialState

from aecore.tune.search import Search, Values, is_ordered
from aecore.tune.trials import RUNGS, Trial

type Indices = tuple[int, ...]  # into the candidate values of each varied setting

RANDOM_TRIAL_COUNT = 8  # before the sampler fits its model
MIN_IMPORTANCE_TRIALS = 10

optuna.logging.set_verbosity(optuna.logging.ERROR)


class Sampler:
    """A tree-structured Parzen estimator, with successive halving."""

    def __init__(self, search: Search, trials: list[Trial]) -> None:
        self._search, self._distributions = search, _create_distributions(search)
        self._random = Random(f"{search.base.seed} {len(trials)}")
        self._study = optuna.create_study(
            direction="maximize",
            sampler=optuna.samplers.TPESampler(
                n_startup_trials=RANDOM_TRIAL_COUNT, seed=self._random.getrandbits(32)
            ),
            pruner=optuna.pruners.SuccessiveHalvingPruner(RUNGS[0], RUNGS[1] // RUNGS[0]),
        )
        self._proposed: set[Indices] = set()
        self._running: dict[int, optuna.Trial] = {}  # by our trial number
        for trial in trials:
            if trial.purpose == "search" and trial.status != "stopped":
                self.propose_values(trial.number, trial.values)
                for rung_index, score in enumerate(trial.scores):
                    self.report_score(trial.number, rung_index, score)
                self.finish_trial(trial)

    @property
    def is_exhausted(self) -> bool:
        return len(self._proposed) >= self._search.combination_count

    def propose_values(self, trial_number: int, fixed_values: Values) -> Values:
        """Return a combination that is new. `fixed_values` are used if they are candidates."""
        vary = self._search.vary
        fixed = {n: vary[n].index(v) for n, v in fixed_values.items() if v in vary[n]}
        if fixed:
            self._study.enqueue_trial(fixed)
        trial = self._study.ask(self._distributions)
        indices = tuple(trial.params[name] for name in vary)
        if indices in self._proposed:  # training is deterministic, so a repeat would add nothing
            self._study.tell(trial, state=TrialState.FAIL)
            indices = self._find_new_indices(indices)
            self._study.enqueue_trial(dict(zip(vary, indices, strict=True)))
            trial = self._study.ask(self._distributions)
        self._proposed.add(indices)
        self._running[trial_number] = trial
        return {name: vary[name][index] for name, index in zip(vary, indices, strict=True)}

    def report_score(self, trial_number: int, rung_index: int, score: float) -> bool:
        """Return whether the trial should be pruned."""
        trial = self._running[trial_number]
        trial.report(score, RUNGS[rung_index])
        return trial.should_prune()

    def finish_trial(self, trial: Trial) -> None:
        running = self._running.pop(trial.number)
        if trial.status == "done":
            self._study.tell(running, trial.scores[-1])
        else:  # the sampler ignores a failed trial, and ranks a pruned one by its last rung
            is_ignored = trial.status in ("failed", "stopped")
            self._study.tell(running, state=TrialState.FAIL if is_ignored else TrialState.PRUNED)

    def _find_new_indices(self, start: Indices) -> Indices:
        """Walk at random from `start` to the first combination that has not been proposed."""
        assert not self.is_exhausted
        indices, axes = list(start), list(enumerate(self._search.vary.items()))
        while tuple(indices) in self._proposed:
            axis, (name, values) = self._random.choice(axes)
            if is_ordered(name):
                index = indices[axis] + self._random.choice((-1, 1))
                indices[axis] = min(max(index, 0), len(values) - 1)
            else:
                indices[axis] = self._random.randrange(len(values))
        return tuple(indices)


def measure_importances(search: Search, trials: list[Trial]) -> dict[str, float]:
    """Return each setting's share of the effect on the trials' ranks, largest first.

    Trials are ranked by the rung that they reached and then by their score, so pruned ones count.
    """
    statuses = ("done", "pruned", "diverged")
    trials = [trial for trial in trials if trial.purpose == "search" and trial.status in statuses]
    keys = [(len(trial.scores), *trial.scores[-1:]) for trial in trials]
    if len(trials) < MIN_IMPORTANCE_TRIALS or len(set(keys)) < 2:
        return {}
    ranks = {key: rank for rank, key in enumerate(sorted(keys))}
    study, distributions = optuna.create_study(direction="maximize"), _create_distributions(search)
    for trial, key in zip(trials, keys, strict=True):
        indices = {name: values.index(trial.values[name]) for name, values in search.vary.items()}
        study.add_trial(
            optuna.trial.create_trial(params=indices, distributions=distributions, value=ranks[key])
        )
    evaluator = optuna.importance.MeanDecreaseImpurityImportanceEvaluator(seed=0)
    return optuna.importance.get_param_importances(study, evaluator=evaluator)


def _create_distributions(search: Search) -> dict[str, BaseDistribution]:
    return {
        name: IntDistribution(0, len(values) - 1)
        if is_ordered(name)
        else CategoricalDistribution(range(len(values)))
        for name, values in search.vary.items()
    }
