"""Finds or creates the experiment that a link describes."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from aecore.config.spec import RunSpec, resolve_config
from aecore.errors import LabError
from aeui.links import Link, parse_link
from aeui.service.experiment import NOISE_FREE_OVERRIDES
from aeui.service.workspace import Workspace

type ErrorHandler = Callable[[str], None]

IGNORED_PART_MESSAGE = "Part of this link was left out."
DEFAULT_DATASET = "digits"
# The data on which a preset shows what it is for, where that is not DEFAULT_DATASET.
PRESET_DATASETS = {"disentangled": "shapes", "dictionary": "superposition", "spatial": "photos"}


class PageOptions(NamedTuple):
    """How a page or lesson creates its experiments."""

    name: str  # stored as the runs' origin
    default_query: Mapping[str, str] | None = None  # None if the page has no experiment
    required_settings: Mapping[str, Any] = frozendict()  # replace those of a link
    baseline_overrides: Mapping[str, Any] | None = None  # of the baseline that the page requires
    restores_last_run: bool = False  # after a server restart


def parse_page_link(
    page: PageOptions, query: Mapping[str, str], report_error: ErrorHandler
) -> Link:
    """Return the link of `query`, with the page's defaults and required settings."""
    link, errors = parse_link(
        query if "preset" in query else {**(page.default_query or {}), **query},
        get_default_preset(page),
    )
    for error in errors:
        report_error(f"{IGNORED_PART_MESSAGE} {error}")
    return link._replace(spec=link.spec.override(**page.required_settings))


def create_experiment(
    workspace: Workspace,
    page: PageOptions,
    link: Link,
    baseline_overrides: Mapping[str, Any] | None = None,
    previous_id: str | None = None,
) -> str:
    dataset = workspace.datasets.load_dataset(link.spec.dataset_id)
    config = link.resolve_config(dataset.schema)
    is_denoising = link.spec.preset == "denoising" and config.noise_level
    default_overrides = NOISE_FREE_OVERRIDES if is_denoising else None
    return workspace.experiments.create_experiment(
        config,
        dataset,
        link.changes,
        page.baseline_overrides or baseline_overrides or default_overrides,
        preset=link.spec.preset,
        pace=link.pace or "watch",
        origin=page.name,
        previous=previous_id,
        assignment=link.assignment,
    )


def create_linked_experiment(
    workspace: Workspace, page: PageOptions, link: Link, report_error: ErrorHandler
) -> str:
    """Create the experiment of `link`, or the closest one that is possible."""
    try:
        workspace.datasets.load_dataset(link.spec.dataset_id)
    except LabError as error:
        report_error(str(error))
        link = link._replace(spec=link.spec._replace(dataset_id=DEFAULT_DATASET))
    for candidate in (link, link._replace(changes=())):
        try:
            return create_experiment(workspace, page, candidate)
        except LabError as error:
            report_error(f"{IGNORED_PART_MESSAGE} {error}")
    default_spec = RunSpec(get_default_preset(page), page.required_settings, link.spec.dataset_id)
    return create_experiment(workspace, page, Link(default_spec, pace=link.pace))


def get_preset_dataset(preset: str) -> str:
    return PRESET_DATASETS.get(preset, DEFAULT_DATASET)


def get_default_preset(page: PageOptions) -> str:
    return (page.default_query or {}).get("preset", "deep")


def find_experiment(
    workspace: Workspace, run_id: str | None, report_error: ErrorHandler
) -> str | None:
    """Return the ID of the experiment that has this run, if it exists and can be loaded."""
    metadata = workspace.repository.metadata.get(run_id or "")
    if metadata and metadata.deleted:
        report_error(f"{metadata.name} was deleted. You can undo that under Compare, My runs.")
    if metadata is None or metadata.deleted:
        return None
    experiment_id = workspace.experiments.get_experiment(metadata.id).primary_run_id
    try:
        workspace.experiments.get_runs(experiment_id)
    except LabError as error:
        report_error(str(error))
        return None
    return experiment_id


def has_required_settings(workspace: Workspace, page: PageOptions, run_id: str) -> bool:
    values = workspace.experiments.get_run(run_id).config.get_values()
    return page.required_settings.items() <= values.items()


def matches_link(workspace: Workspace, run_id: str, link: Link) -> bool:
    """Return whether `link` describes this run at some step, so that it was not edited."""
    run = workspace.experiments.get_run(run_id)
    configs = [run.config, *(run.plan.get_config_at(change.step) for change in run.changes)]
    try:
        has_config = resolve_config(link.spec, run.schema) in configs
    except LabError:  # the link's settings conflict on this data
        return False
    has_changes = set(link.changes) <= set(run.changes)
    return has_config and has_changes and link.spec.dataset_id == run.schema.fingerprint
