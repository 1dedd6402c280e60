"""One user's uploaded data sets. They stay on disk, and in memory only while they are in use.

Files that differ only in unusable rows, names or label spellings have one fingerprint, so they are
one data set with several sources. A run keeps its source; a new run gets the latest upload.
A source's original files are kept too, for a run file that needs them read in another way.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from weakref import WeakValueDictionary

from torch import Tensor

from aecore.data import BUILT_IN, Dataset, Schema, load_data, read_upload
from aecore.data.holdout import find_holdout_dataset
from aecore.data.loading import find_stored_dataset, load_built_in_schema
from aecore.errors import FileUnavailableError, FileWriteError, LabError
from aecore.storage.dataset_file import (
    read_dataset,
    read_examples,
    read_schema,
    read_source,
    serialize_dataset,
    serialize_source,
)
from aecore.storage.upload_file import read_upload_file, serialize_upload
from aeui.service.errors import QuotaExceededError
from aeui.service.metadata import make_labels_unique
from aeui.service.repository import RunRepository

BYTES_PER_TRAINING_VALUE = 5  # float32, plus a test split of a quarter of the size


class DatasetStore:
    def __init__(
        self,
        repository: RunRepository,
        max_count: int,
        reserve_memory: Callable[[int], None],
        reserve_disk: Callable[[int], None],
        notify: Callable[[str], None],
    ) -> None:
        self._repository, self._max_count, self._notify = repository, max_count, notify
        self._reserve_memory, self._reserve_disk = reserve_memory, reserve_disk
        self.stored_schemas: dict[str, Schema] = {}  # of the latest upload, deleted or not
        self._sources: dict[str, dict[str, Schema]] = {}  # by fingerprint and source_id
        self._loaded: WeakValueDictionary[tuple[str, str], Dataset] = WeakValueDictionary()
        self._reported_schemas: set[Schema] = set()  # of runs whose own source is not stored
        for schema in repository.read_files("data/*.safetensors", read_schema):
            self._register_source(schema)
        for schema in repository.read_files("data/*.source", read_schema):  # oldest first
            if schema.fingerprint in self.stored_schemas:
                self._register_source(schema)
        markers = repository.read_files("data/*.deleted", lambda p: (p.stem, float(p.read_bytes())))
        self.deletion_times = {key: value for key, value in markers if key in self.stored_schemas}

    @property
    def schemas(self) -> dict[str, Schema]:
        """Those of the data sets that are not deleted, by fingerprint."""
        stored = self.stored_schemas.copy().items()
        return {key: schema for key, schema in stored if key not in self.deletion_times}

    @property
    def memory_bytes(self) -> int:
        loaded = map(self._find_loaded_dataset, list(self.stored_schemas))
        return sum(get_dataset_bytes(dataset) for dataset in loaded if dataset is not None)

    def get_listed_schemas(self) -> dict[str, Schema]:
        """Return those of all the uploads that the user's pages list, deleted ones included."""
        return self.stored_schemas.copy()

    def get_names(self, include_deleted: bool = False) -> dict[str, str]:
        """Return a distinct name for each upload by ID, even where file names are equal."""
        uploads = {
            key: _get_display_name(schema) for key, schema in self.get_listed_schemas().items()
        }
        names = make_labels_unique({name: name for name in BUILT_IN} | uploads)
        hidden_ids = () if include_deleted else self.deletion_times
        return {key: names[key] for key in uploads if key not in hidden_ids}

    def load_dataset(self, dataset_id: str) -> Dataset:
        """`dataset_id` is a built-in name or a fingerprint, never a path: it comes from URLs."""
        if dataset_id in BUILT_IN:
            return load_data(dataset_id)
        if dataset_id not in self.stored_schemas and (dataset := find_holdout_dataset(dataset_id)):
            self.add_dataset(dataset)  # from another user's link
        if (schema := self.schemas.get(dataset_id)) is None:
            raise LabError(
                f"There is no data set '{dataset_id[:40]}' here. Choose from "
                f"{', '.join(BUILT_IN)}, or upload your own on the Data page."
            )
        return self._load_source(schema)

    def get_schema(self, dataset_id: str) -> Schema:
        return self.schemas.get(dataset_id) or self.load_dataset(dataset_id).schema

    def read_examples(self, dataset_id: str, count: int) -> tuple[Tensor, Tensor | None]:
        """Read up to `count` examples of an upload and their labels, without loading the rest."""
        return read_examples(self._repository.get_dataset_path(dataset_id), count)

    def load_run_dataset(self, schema: Schema) -> Dataset:
        """Load the source of a run with `schema`. If it is not stored, load the latest upload."""
        if schema.built_in and schema.fingerprint in BUILT_IN:
            return self.load_dataset(schema.fingerprint)
        if schema.fingerprint not in self.schemas:
            raise LabError(f"This run needs its data: upload {schema.name} on the Data page first.")
        stored = self._sources[schema.fingerprint].get(schema.source_id)
        dataset = self._load_source(stored or self.schemas[schema.fingerprint])
        is_substitute = not stored or dataset.schema != stored or stored.name != schema.name
        if not schema.source_id:  # an older run file identifies its source by the name alone
            is_substitute = dataset.schema.name != schema.name
        if is_substitute and schema not in self._reported_schemas:
            self._reported_schemas.add(schema)
            self._notify(
                f"A run on {schema.name} uses your upload {dataset.schema.name}, which has the "
                "same examples. Its Codes export lists the rows and names of that upload."
            )
        return dataset

    def prepare_run_dataset(self, schema: Schema) -> Dataset:
        """Like `load_run_dataset`, but first add the data set if the user has its source.

        The source is a built-in set, or an upload that was read with other options.
        """
        if schema.fingerprint not in self.schemas and schema.fingerprint not in BUILT_IN:
            dataset = (
                load_built_in_schema(schema) if schema.built_in else self._reread_upload(schema)
            )
            if dataset and dataset.schema.fingerprint == schema.fingerprint:
                self.add_dataset(dataset)
        return self.load_run_dataset(schema)

    def _reread_upload(self, schema: Schema) -> Dataset | None:
        sources = [s for key in self.schemas for s in list(self._sources[key].values())]
        for source in sorted(sources, key=lambda source: source.name != schema.name):
            path = self._get_upload_path(source)
            if size := self._repository.get_file_size(path):
                self._reserve_memory(2 * size)
                with suppress(LabError):  # the data set itself is intact
                    read = partial(read_upload, read_upload_file(path))
                    if dataset := find_stored_dataset(read, schema):
                        return replace(dataset, uploaded_files=())  # they are stored already
        return None

    def add_dataset(self, dataset: Dataset) -> str:
        files = dataset.uploaded_files
        dataset = replace(dataset, uploaded_files=(), reread=None) if dataset.reread else dataset
        schema, dataset_id = dataset.schema, dataset.schema.fingerprint
        if dataset_id not in self.schemas and len(self.schemas) >= self._max_count:
            raise QuotaExceededError(
                f"The limit is {self._max_count} data sets. Delete one to add another."
            )
        if dataset_id not in self.stored_schemas:
            content = serialize_dataset(dataset)
            self._reserve_memory(get_dataset_bytes(dataset))
            self._write_file(self._repository.get_dataset_path(dataset_id), content)
            self._loaded[dataset_id, schema.source_id] = dataset
        elif schema != self.stored_schemas[dataset_id]:
            self._write_file(self._get_source_path(schema), serialize_source(dataset))
        self._register_source(schema)
        self.set_deletion_time(dataset_id, None)
        if files and not self._repository.get_file_size(path := self._get_upload_path(schema)):
            with suppress(QuotaExceededError, FileWriteError):  # training does not need them
                self._write_file(path, serialize_upload(files))
        return dataset_id

    def get_size_bytes(self, dataset_id: str) -> int:
        return sum(map(self._repository.get_file_size, self._list_paths(dataset_id)))

    def set_deletion_time(self, dataset_id: str, deletion_time: float | None) -> None:
        """A deleted data set keeps its files, beside a `.deleted` file that holds the time."""
        path = self._repository.get_dataset_path(dataset_id).with_suffix(".deleted")
        if deletion_time is None:
            self.deletion_times.pop(dataset_id, None)
            self._repository.delete_file(path)
        else:
            self.deletion_times[dataset_id] = deletion_time
            with suppress(FileWriteError):  # on a full disk, it must still be possible to purge it
                self._repository.write_file(path, repr(deletion_time).encode())

    def purge_dataset(self, dataset_id: str) -> None:
        if self.stored_schemas.pop(dataset_id, None):
            for path in self._list_paths(dataset_id):
                self._repository.delete_file(path)
            for source_id in self._sources.pop(dataset_id, {}):
                self._loaded.pop((dataset_id, source_id), None)
            self.set_deletion_time(dataset_id, None)

    def _register_source(self, schema: Schema) -> None:
        self._sources.setdefault(schema.fingerprint, {})[schema.source_id] = schema
        self.stored_schemas[schema.fingerprint] = schema

    def _write_file(self, path: Path, content: bytes) -> None:
        self._reserve_disk(len(content))
        self._repository.write_file(path, content)

    def _get_source_path(self, schema: Schema) -> Path:
        dataset_path = self._repository.get_dataset_path(schema.fingerprint)
        return dataset_path.with_name(f"{schema.fingerprint}-{schema.source_id}.source")

    def _get_upload_path(self, schema: Schema) -> Path:
        return self._get_source_path(schema).with_suffix(".upload")

    def _list_paths(self, dataset_id: str) -> list[Path]:
        """Return the paths that the data set can have files at, its examples last."""
        sources = list(self._sources.get(dataset_id, {}).values())
        return [
            *map(self._get_upload_path, sources),
            *map(self._get_source_path, sources),
            self._repository.get_dataset_path(dataset_id),
        ]

    def _find_loaded_dataset(self, dataset_id: str) -> Dataset | None:
        """Return the data set with any of its sources. They all share their tensors."""
        source_ids = list(self._sources.get(dataset_id, ()))
        return next(filter(None, (self._loaded.get((dataset_id, s)) for s in source_ids)), None)

    def _load_source(self, schema: Schema) -> Dataset:
        dataset_id = schema.fingerprint
        if dataset := self._loaded.get((dataset_id, schema.source_id)):
            return dataset
        dataset = self._find_loaded_dataset(dataset_id)
        if dataset is None or self._is_first_source(schema):
            first = self._read_dataset_file(schema)
            dataset = replace(first, train=dataset.train, test=dataset.test) if dataset else first
        if dataset.schema.source_id != schema.source_id:
            path = self._get_source_path(schema)
            try:
                dataset = read_source(path, dataset)
            except FileUnavailableError:
                raise
            except LabError:  # the examples are intact, so another source takes over
                self._repository.quarantine_file(path, schema.name)
                self._repository.delete_file(self._get_upload_path(schema))
                self._sources[dataset_id].pop(schema.source_id, None)
                if self.stored_schemas[dataset_id] == schema:
                    self._register_source(dataset.schema)
        self._loaded[dataset_id, dataset.schema.source_id] = dataset
        return dataset

    def _is_first_source(self, schema: Schema) -> bool:
        """The first source is stored with the examples; each later one has its own file."""
        return schema.source_id == next(iter(self._sources[schema.fingerprint]))

    def _read_dataset_file(self, schema: Schema) -> Dataset:
        path = self._repository.get_dataset_path(schema.fingerprint)
        self._reserve_memory(BYTES_PER_TRAINING_VALUE * schema.examples * schema.features)
        try:
            return read_dataset(path)
        except FileUnavailableError:
            raise
        except LabError as error:
            message = self._repository.quarantine_file(path, schema.name)
            for source in self._sources.get(schema.fingerprint, {}).values():
                self._repository.delete_file(self._get_upload_path(source))
            self.stored_schemas.pop(schema.fingerprint, None)
            self._sources.pop(schema.fingerprint, None)
            raise LabError(message) from error


def _get_display_name(schema: Schema) -> str:
    held_out = schema.get_read_options().holdout_classes
    return f"{schema.name}, {', '.join(held_out)} held out" if held_out else schema.name


def get_dataset_bytes(dataset: Dataset) -> int:
    return dataset.train.nbytes + dataset.test.nbytes
