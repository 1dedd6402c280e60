"""The plan, the measures and the map of each stored run, cached after it has left memory."""

from contextlib import suppress
from typing import NamedTuple
from weakref import WeakKeyDictionary

from torch import Tensor

from aecore.analysis.quality import assess
from aecore.data import Schema
from aecore.errors import LabError
from aecore.storage.run_file import read_run_header
from aecore.training.plan import Plan
from aeui.service.metadata import RunMetadata
from aeui.service.workspace import Workspace

MAX_OTHER_SEEDS = 9


class RunDefinition(NamedTuple):
    plan: Plan
    schema: Schema


class RunSummary(NamedTuple):
    step: int
    has_failed: bool
    measures: dict[str, float]
    points: Tensor  # [probe size, 2]
    labels: Tensor | None


class SeedResult(NamedTuple):
    plan: Plan
    step: int
    measures: dict[str, float]


_definitions: WeakKeyDictionary[Workspace, dict[str, RunDefinition]] = WeakKeyDictionary()
_summaries: WeakKeyDictionary[Workspace, dict[str, RunSummary]] = WeakKeyDictionary()


def _get_cache[Value](
    caches: WeakKeyDictionary[Workspace, dict[str, Value]], workspace: Workspace
) -> dict[str, Value]:
    """Return the workspace's entries by run ID, without those of purged runs."""
    cache = caches.setdefault(workspace, {})
    for run_id in cache.copy().keys() - workspace.repository.metadata.copy().keys():
        cache.pop(run_id, None)
    return cache


def read_definitions(workspace: Workspace, runs: list[RunMetadata]) -> dict[str, RunDefinition]:
    """Return the definitions by run ID, without loading weights. Unreadable runs are omitted."""
    cache, definitions = _get_cache(_definitions, workspace), {}
    for metadata in runs:
        if entry := workspace.cache.entries.get(metadata.id):
            cache.pop(metadata.id, None)  # a loaded run may be steered or extended
            definitions[metadata.id] = RunDefinition(entry.run.plan, entry.run.schema)
            continue
        with suppress(LabError):
            definition = cache.get(metadata.id)
            if definition is None or definition.plan.steps != metadata.steps:
                header = read_run_header(workspace.repository.get_run_path(metadata.id))
                plan = Plan(header.config, header.data.examples, header.changes)
                definition = cache[metadata.id] = RunDefinition(plan, header.data)
            definitions[metadata.id] = definition
    return definitions


def get_summary(workspace: Workspace, metadata: RunMetadata) -> RunSummary | None:
    """Return None if the run cannot be loaded, as when its data set is missing."""
    cache = _get_cache(_summaries, workspace)
    if (summary := cache.get(metadata.id)) and summary.step == metadata.step:
        return summary
    was_loaded = metadata.id in workspace.cache.entries
    try:
        run = workspace.experiments.get_run(metadata.id)
    except LabError:
        return None
    snapshot = run.snapshot
    summary = cache[metadata.id] = RunSummary(
        run.step,
        run.failure is not None,
        assess(snapshot) | {"seconds": run.seconds},
        snapshot.plane.points,
        snapshot.data.probe_labels,
    )
    if not (was_loaded or metadata.playing):
        workspace.cache.evict_run(metadata.id)
    return summary


def differ_only_by_seed(first: Plan, second: Plan) -> bool:
    """True also for equal plans."""
    differences = first.config.get_differences(second.config)
    return differences.keys() <= {"seed"} and first.changes == second.changes


def list_other_seeds(workspace: Workspace, run_id: str) -> tuple[SeedResult, ...]:
    """Return the finished runs, sweep cells included, that repeat this one with another seed."""
    metadata = workspace.experiments.get_metadata(run_id)
    candidates = [
        other
        for other in workspace.repository.list_metadata()
        if (other.data, other.step, other.steps) == (metadata.data, metadata.steps, metadata.steps)
        and other.seed != metadata.seed
        and not other.deleted
    ]
    definitions, results = read_definitions(workspace, [metadata, *candidates]), list[SeedResult]()
    if run_id not in definitions:
        return ()
    for other in candidates:
        if other.id not in definitions or len(results) == MAX_OTHER_SEEDS:
            continue
        plan = definitions[other.id].plan
        summary = differ_only_by_seed(plan, definitions[run_id].plan) and get_summary(
            workspace, other
        )
        if summary and not summary.has_failed:
            results.append(SeedResult(plan, summary.step, summary.measures))
    return tuple(results)
