"""Converts stored runs, baselines and uploaded embeddings to what panels display."""

from collections.abc import Sequence
from typing import NamedTuple

from aecore.analysis.spaces import Space
from aecore.run import Run
from aecore.training.snapshot import Snapshot, create_pca_snapshot
from aeui.panels.base import RunView, cache_per_object
from aeui.panels.comparison.baselines import NONLINEAR_BASELINES, submit_baseline
from aeui.service.errors import RunNotFoundError
from aeui.service.experiment import Status
from aeui.service.summaries import SeedResult
from aeui.service.workspace import Workspace

PCA_ID = "pca"  # compared like a run, at the first run's code size
BASELINE_NAMES = {PCA_ID: "PCA"} | {key: b.name for key, b in NONLINEAR_BASELINES.items()}
MAX_COMPARED_RUNS = 4


class RunReference(NamedTuple):
    """A compared space. The first one is a run, whose data the others share."""

    workspace: Workspace
    run_id: str  # or a key of BASELINE_NAMES, or an upload's ID
    name: str
    layer: int = 0  # as in RunView
    earlier_view: RunView | None = None  # replaces the run's latest step
    upload: Space | None = None
    other_seeds: tuple[SeedResult, ...] = ()

    @property
    def is_run(self) -> bool:
        return self.run_id not in BASELINE_NAMES and self.upload is None


def create_run_view(run: Run, name: str, status: Status, latest_step: int) -> RunView:
    return RunView(run.snapshot, name, status, latest_step, run.seconds, run.failure)


def load_compared_runs(
    viewer: Workspace, references: Sequence[RunReference], wait: bool = False
) -> tuple[RunView, ...]:
    """Return a view of each reference. Another user's run must be on the class board.

    Unless `wait` is set, a baseline is omitted while it is being fitted.
    """
    views: list[RunView] = []
    for reference in references:
        if reference.is_run:
            views.append(_load_run_view(viewer, reference))
            continue
        pca, space = _create_matching_pca(views[0].snapshot), reference.upload
        if reference.run_id in NONLINEAR_BASELINES:
            future = submit_baseline(pca.data, reference.run_id)
            if not (wait or future.done()) or (space := future.result()) is None:
                continue
        views.append(RunView(pca, reference.name, space=space))
    return tuple(views)


def _load_run_view(viewer: Workspace, reference: RunReference) -> RunView:
    workspace, run_id = reference.workspace, reference.run_id
    if workspace is not viewer and not workspace.experiments.get_metadata(run_id).posted_as:
        raise RunNotFoundError
    experiment_id = workspace.experiments.get_experiment(run_id).primary_run_id
    status = workspace.training.get_status(experiment_id)
    run = workspace.experiments.get_run(run_id)
    view = reference.earlier_view or create_run_view(run, reference.name, status, run.step)
    return view._replace(
        name=reference.name, layer=reference.layer, other_seeds=reference.other_seeds
    )


@cache_per_object
def _create_matching_pca(snapshot: Snapshot) -> Snapshot:
    return create_pca_snapshot(snapshot.data, snapshot.code_size)
