"""Which values the completed trials favour, and which further trials would confirm that."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from math import sqrt
from statistics import fmean, variance
from typing import NamedTuple

from aecore.tune.search import Search, Values
from aecore.tune.trials import Trial, Tuning

SEED_COUNT, CONTENDER_COUNT = 3, 3


@dataclass(frozen=True, eq=False)
class Candidate:
    """One combination of values, with a completed trial for each seed."""

    trials: list[Trial]

    @property
    def values(self) -> Values:
        return self.trials[0].values

    @property
    def code_size(self) -> int:
        return self.trials[0].code_size or 0

    @cached_property
    def score(self) -> float:
        return fmean(trial.scores[-1] for trial in self.trials)

    @cached_property
    def measure(self) -> float:
        return fmean(trial.measure or 0 for trial in self.trials)


class Choice(NamedTuple):
    best: Candidate
    # For "compress", the best larger code; otherwise the starting values, or else the runner-up.
    reference: Candidate | None
    seed_noise: float | None
    contenders: list[Candidate]  # those with the highest mean scores


def get_values_key(values: Values) -> frozenset[tuple[str, str]]:
    return frozenset(values.items())


def list_candidates(trials: list[Trial]) -> list[Candidate]:
    """Values that diverged with any seed are excluded: their other seeds would flatter them."""
    excluded = {get_values_key(trial.values) for trial in trials if trial.status == "diverged"}
    groups: dict[frozenset[tuple[str, str]], list[Trial]] = {}
    for trial in trials:
        if trial.status == "done" and (key := get_values_key(trial.values)) not in excluded:
            groups.setdefault(key, []).append(trial)
    return list(map(Candidate, groups.values()))


def measure_seed_noise(candidates: Iterable[Candidate | None]) -> float | None:
    """The pooled standard deviation over seeds, or None if no candidate has two seeds."""
    groups = [[trial.scores[-1] for trial in c.trials] for c in candidates if c and c.trials[1:]]
    if not groups:
        return None
    return sqrt(fmean(map(variance, groups), [len(scores) - 1 for scores in groups]))


def select_choice(tuning: Tuning, starting_values: Values) -> Choice | None:
    """Rank by the mean score minus its standard error, so that one lucky seed does not win.

    For "compress", then take the smallest code that is within the leader's seed noise.
    """
    if not (candidates := list_candidates(tuning.trials)):
        return None
    candidates.sort(key=lambda c: c.score, reverse=True)
    contenders = candidates[:CONTENDER_COUNT]
    # Poor settings vary more, so only the best candidate with several seeds is used.
    top_noise = measure_seed_noise([c for c in candidates if len(c.trials) > 1][:1])
    candidates.sort(key=lambda c: (top_noise or 0) / sqrt(len(c.trials)) - c.score)
    best = candidates[0]
    if tuning.search.goal == "compress":
        min_score = best.score - (measure_seed_noise([best]) or 0)
        best = min((c for c in candidates if c.score >= min_score), key=lambda c: c.code_size)
        larger = (c for c in candidates if c.code_size > best.code_size)
        reference = max(larger, key=lambda c: c.measure, default=None)
    else:
        reference = min(candidates[1:], key=lambda c: c.values != starting_values, default=None)
    noise = measure_seed_noise([best, reference])
    return Choice(best, reference, top_noise if noise is None else noise, contenders)


def iterate_confirmations(search: Search, choice: Choice) -> Iterator[tuple[Values, int]]:
    """Yield the (values, seed) that `choice` should be tested with, the most informative first."""
    values = choice.best.values
    seeds = [(search.base.seed + index) % 2**31 for index in range(SEED_COUNT)]
    if choice.seed_noise is None:
        yield values, seeds[1]
    if search.goal == "compress" and (sizes := search.vary.get("latent")):
        index = sizes.index(values["latent"])
        for size in (*sizes[index + 1 : index + 2], *sizes[:index][-1:]):
            yield values | {"latent": size}, seeds[0]
    for seed in seeds:
        yield values, seed
    for seed in seeds:
        for candidate in filter(None, (choice.reference, *choice.contenders)):
            yield candidate.values, seed
