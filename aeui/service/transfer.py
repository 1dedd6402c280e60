"""Moves the work of a browser that had no name into the workspace of the student who signs in."""

from aecore.errors import FileUnavailableError, LabError
from aeui.service.metadata import RunMetadata
from aeui.service.workspace import Workspace


def transfer_work(source: Workspace, target: Workspace) -> None:
    """Move data sets, runs and sweeps. Nothing is removed until everything has been copied."""
    records = [record for record in source.sweeps.records.copy().values() if not record.deleted]
    for record in records:
        source.sweeps.set_cancelled(record.id, True)
    experiments = [
        metadata
        for metadata in source.repository.list_metadata()
        if source.experiments.is_primary(metadata) and metadata.is_started and not metadata.deleted
    ]
    for metadata in experiments:
        source.training.pause_training(metadata.id)
        if not source.experiments.save_experiment(metadata.id):
            raise LabError(f"{metadata.name} cannot be saved, so it cannot be moved to your name.")
    dataset_ids = list(source.datasets.schemas)
    for dataset_id in dataset_ids:
        if dataset_id not in target.datasets.schemas | target.datasets.class_schemas:
            target.datasets.add_dataset(source.datasets.load_dataset(dataset_id))
        target.datasets.get_schema(dataset_id)  # links a shared data set
    for metadata in experiments:
        for run_id in source.experiments.get_experiment(metadata.id).run_ids:
            _copy_run(source, target, source.experiments.get_metadata(run_id))
    for record in records:
        target.sweeps.records[record.id] = record.model_copy(deep=True)
        target.sweeps.set_cancelled(record.id, len(record.results) < len(record.cells))
    source.tuning.discard_search()  # its final run, if it has one, has been copied
    for record in records:
        source.sweeps.purge_sweep(record.id)
    for metadata in experiments:
        source.experiments.purge_experiment(metadata.id)
    for dataset_id in dataset_ids:
        source.datasets.purge_dataset(dataset_id)


def _copy_run(source: Workspace, target: Workspace, metadata: RunMetadata) -> None:
    path = source.repository.get_run_path(metadata.id)
    try:
        content = path.read_bytes()
    except OSError as error:
        raise FileUnavailableError(f"{path.name} cannot be opened: {error.strerror}.") from error
    target.reserve_disk(len(content))
    target.experiments.add_stored_run(metadata.model_copy(deep=True), content)
