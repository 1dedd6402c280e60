"""What the Compare page's selection means. Each selected ID names one space:

RUN                  a run's code at its latest step
RUN.step40.layer1    a run at an earlier step, or one of its hidden layers, or both
pca, t-sne, umap     a baseline on the first run's data
upload-ID            an uploaded embedding of that data
"""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from itertools import count
from typing import NamedTuple

from aecore.data.text import format_count
from aecore.errors import LabError
from aeui.panels.base import PanelContext, RunView
from aeui.panels.comparison.baselines import NONLINEAR_BASELINES, get_placeholder_name
from aeui.panels.layout import Layout
from aeui.panels.pages import build_comparison_layout
from aeui.service.embeddings import EMBEDDING_ID_PREFIX, get_embeddings
from aeui.service.metadata import RunMetadata, make_labels_unique
from aeui.service.summaries import list_other_seeds
from aeui.sessions.commands import SelectRuns, SetContent
from aeui.sessions.run_views import (
    BASELINE_NAMES,
    MAX_COMPARED_RUNS,
    PCA_ID,
    RunReference,
    create_run_view,
)
from aeui.sessions.view_session import ViewSession

type ProgressHandler = Callable[[str, float], object]  # a space's name, and the replayed fraction

SPACE_ID_PATTERN = re.compile(r"(?s)(.*?)(?:\.step([0-9]{1,9}))?(?:\.layer([0-9]{1,2}))?")
REPLAY_SECONDS = 0.3  # between two reports of progress


class SpaceId(NamedTuple):
    run_id: str
    step: int | None = None  # None follows the latest step
    layer: int = 0  # counted from the input; 0 selects the code

    def __str__(self) -> str:
        step = "" if self.step is None else f".step{self.step}"
        return f"{self.run_id}{step}" + f".layer{self.layer}" * bool(self.layer)


def parse_space_id(text: str) -> SpaceId:
    match = SPACE_ID_PATTERN.fullmatch(text)
    assert match is not None
    return SpaceId(match[1], None if match[2] is None else int(match[2]), int(match[3] or 0))


class Comparison:
    """A reading of `session.selected_run_ids` against the runs that the user has now."""

    def __init__(self, session: ViewSession) -> None:
        self.session, self.workspace = session, session.workspace
        # A classifier trained from scratch has no decoder to compare.
        self.runs = {run.id: run for run in self.workspace.experiments.list_runs() if run.decodes}

    # The selection

    def select_spaces(self, space_ids: Iterable[str]) -> None:
        self.session.dispatch_command(SelectRuns(tuple(filter(None, space_ids))))

    def add_space(self, space_id: str) -> None:
        """In a full comparison a run replaces the last other run, if any; else the last space."""
        ids = [other for other in self.list_space_ids() if other != space_id]
        if len(ids) == MAX_COMPARED_RUNS:
            is_run = self.get_run_metadata(space_id) is not None
            replaceable = [other for other in ids[1:] if is_run and self.get_run_metadata(other)]
            ids.remove((replaceable or ids)[-1])
        self.select_spaces([*ids, space_id])

    def open_link(self, query: Mapping[str, str]) -> None:
        """A link to one run shows it beside PCA, unless it has pca=0."""
        ids = list(filter(None, query["runs"].split(",")))
        self.select_spaces([*ids, PCA_ID] if len(ids) == 1 and query.get("pca") != "0" else ids)

    def get_address_query(self) -> dict[str, str]:
        ids = self.session.selected_run_ids or ()
        return {"runs": ",".join(ids)} | ({"pca": "0"} if len(ids) == 1 else {})

    def get_run_metadata(self, space_id: str) -> RunMetadata | None:
        return self.runs.get(parse_space_id(space_id).run_id)

    def list_space_ids(self) -> list[str]:
        """Return the selected spaces that exist and share the first run's data, runs first.

        If no selected run exists, return the latest two, or the latest one and PCA.
        """
        if (requested := self.session.selected_run_ids) == ():
            return []
        normalised = dict.fromkeys(str(parse_space_id(text)) for text in requested or ())
        selected = {key: run for key in normalised if (run := self.get_run_metadata(key))}
        if not (runs := selected or self.runs):
            return []
        dataset_id = next(iter(runs.values())).data
        ids = [space_id for space_id, run in runs.items() if run.data == dataset_id]
        other_ids = [key for key in normalised if key in self.list_other_spaces(dataset_id)]
        if not selected:
            return [*ids, *(other_ids or [PCA_ID])][:2]
        other_ids = other_ids[: MAX_COMPARED_RUNS - 1]
        return ids[: MAX_COMPARED_RUNS - len(other_ids)] + other_ids

    def list_other_spaces(self, dataset_id: str) -> dict[str, str]:
        """Return the names of the baselines and of the uploaded embeddings, by ID."""
        embeddings = get_embeddings(self.workspace).items()
        return BASELINE_NAMES | {key: e.name for key, e in embeddings if e.dataset_id == dataset_id}

    def list_problems(self) -> list[str]:
        """Return a message for each selected space that no longer exists."""
        messages = []
        for run_id, _, _ in map(parse_space_id, self.session.selected_run_ids or ()):
            metadata = self.workspace.repository.metadata.get(run_id)
            if metadata and metadata.deleted:
                messages.append(f"{metadata.name} was deleted. You can undo that under My runs.")
            elif run_id.startswith(EMBEDDING_ID_PREFIX):
                if run_id not in get_embeddings(self.workspace):
                    messages.append("A selected embedding is no longer in memory. Upload it again.")
            elif metadata is None and run_id not in BASELINE_NAMES:
                messages.append("A selected run no longer exists.")
        return list(dict.fromkeys(messages))

    def get_names(self, space_ids: Sequence[str]) -> dict[str, str]:
        """Return a distinct name for each of `space_ids`, the first of which is a run."""
        names = self.workspace.experiments.get_run_names()
        names |= self.list_other_spaces(self.runs[parse_space_id(space_ids[0]).run_id].data)

        def format_name(run_id: str, step: int | None, layer: int) -> str:
            step_text = "" if step is None else f", step {min(step, self.runs[run_id].step):,}"
            return names[run_id] + step_text + f", hidden {layer}" * bool(layer)

        return make_labels_unique({key: format_name(*parse_space_id(key)) for key in space_ids})

    # New runs

    def train_another_seed(self) -> None:
        experiments = self.workspace.experiments
        metadata = self.runs[parse_space_id(self.list_space_ids()[0]).run_id]
        run, seed = experiments.get_run(metadata.id), self._find_unused_seed(metadata)
        new_id = experiments.create_experiment(
            run.config.replace_settings(seed=seed),
            run.data,
            run.changes,
            preset=metadata.preset,
            name=f"{metadata.name}, seed {seed}",
        )
        self.workspace.training.start_training(new_id)
        self.select_spaces(self.list_space_ids())
        self.runs[new_id] = experiments.get_metadata(new_id)
        self.add_space(new_id)

    def _find_unused_seed(self, original: RunMetadata) -> int:
        """Return the lowest seed that no run of this preset and data has, even a deleted one."""
        get_run = self.workspace.experiments.get_run
        used_seeds = {
            get_run(run.id).config.seed if run.seed is None and run.id in self.runs else run.seed
            for run in self.workspace.repository.list_metadata()
            if (run.preset, run.data) == (original.preset, original.data) and run.is_started
        }
        return next(seed for seed in count() if seed not in used_seeds)

    # The board

    def create_content(self, report_progress: ProgressHandler) -> SetContent:
        """Return the board's content. Earlier steps that it does not yet show are replayed."""
        embeddings, references = get_embeddings(self.workspace), []
        for space_id, name in self.get_names(self.list_space_ids()).items():
            run_id, step, layer = parse_space_id(space_id)
            upload = embeddings[run_id].space if run_id in embeddings else None
            reference = RunReference(self.workspace, run_id, name, layer, upload=upload)
            if reference.is_run:
                reference = reference._replace(other_seeds=list_other_seeds(self.workspace, run_id))
            if step is not None:
                view = self._replay_run(run_id, step, partial(report_progress, name))
                reference = reference._replace(earlier_view=view)
            if layer:
                self._validate_layer(reference)
            references.append(reference)
        # As the subject, the references make panels render again whenever they change.
        compared = tuple(references)
        return SetContent(partial(_build_layout, compared), compared, compared)

    def _validate_layer(self, reference: RunReference) -> None:
        view = reference.earlier_view or self.workspace.experiments.get_run(reference.run_id)
        if reference.layer >= (depth := view.snapshot.depth):
            layers = format_count(depth - 1, "hidden layer")
            raise LabError(f"There is no {reference.name}: at that step the run has {layers}.")

    def _replay_run(
        self, run_id: str, step: int, report_progress: Callable[[float], object]
    ) -> RunView:
        run = self.workspace.experiments.get_run(run_id)
        step = min(step, run.step)
        for reference in self.session.content.compared_runs:
            view = reference.earlier_view
            if view and (reference.run_id, view.snapshot.step) == (run_id, step):
                return view
        rewound = run.rewind(step, seconds=REPLAY_SECONDS)
        while rewound.step < step:
            report_progress(rewound.step / step)
            previous_step, rewound = rewound.step, run.rewind(step, rewound, REPLAY_SECONDS)
            if rewound.step <= previous_step:  # a re-run diverged before `step`
                break
        return create_run_view(rewound, "", "finished", run.step)


def _build_layout(references: Sequence[RunReference], context: PanelContext) -> Layout:
    names = [run.name for run in context.runs]
    placeholders = [
        get_placeholder_name(reference.run_id)
        for reference in references
        if reference.run_id in NONLINEAR_BASELINES and reference.name not in names
    ]
    return build_comparison_layout(names, placeholders=placeholders)
