"""Uploads that the teacher shares with the class.

A student's first use hard-links the teacher's file, so the class needs one copy on disk, and the
student's runs still open after the teacher stops sharing or deletes the data set.
"""

import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from torch import Tensor

from aecore.data import Dataset, Schema
from aecore.errors import LabError
from aecore.paths import PRIVATE_DIRECTORY_MODE
from aecore.storage.dataset_file import read_schema
from aeui.service.datasets import DatasetStore
from aeui.service.repository import RunRepository


class SharingDatasetStore(DatasetStore):
    """`find_teacher_store` returns None in the teacher's own store."""

    def __init__(
        self,
        repository: RunRepository,
        max_count: int,
        reserve_memory: Callable[[int], None],
        reserve_disk: Callable[[int], None],
        notify: Callable[[str], None],
        find_teacher_store: Callable[[], SharingDatasetStore | None],
    ) -> None:
        super().__init__(repository, max_count, reserve_memory, reserve_disk, notify)
        self._find_teacher_store = find_teacher_store
        self._sharing_lock = threading.RLock()
        self._shared_ids = set(repository.read_files("data/*.shared", lambda path: path.stem))
        paths = map(repository.get_dataset_path, self.stored_schemas)
        self._linked_paths = set(filter(_has_other_links, paths))

    # The teacher's side

    def set_shared(self, dataset_id: str, is_shared: bool) -> None:
        """A shared data set has an empty `.shared` file beside it."""
        path = self._repository.get_dataset_path(dataset_id).with_suffix(".shared")
        if not is_shared:
            self._shared_ids.discard(dataset_id)
            self._repository.delete_file(path)
        elif dataset_id in self.schemas:
            self._repository.write_file(path, b"")
            self._shared_ids.add(dataset_id)
        else:
            raise LabError("That data set no longer exists.")

    def is_shared(self, dataset_id: str) -> bool:
        return dataset_id in self._shared_ids and dataset_id in self.schemas

    def purge_dataset(self, dataset_id: str) -> None:
        self.set_shared(dataset_id, False)  # or a later upload of the same data would be shared
        self._linked_paths.discard(self._repository.get_dataset_path(dataset_id))
        super().purge_dataset(dataset_id)

    # A student's side

    @property
    def class_schemas(self) -> dict[str, Schema]:
        """Those of the data sets that the teacher shares with this user, by fingerprint."""
        if (teacher := self._find_teacher_store()) is None:
            return {}
        return {key: schema for key, schema in teacher.schemas.items() if teacher.is_shared(key)}

    @property
    def linked_bytes(self) -> int:
        """The size of the files that take no disk space of their own."""
        if not self._linked_paths or self._find_teacher_store() is None:
            return 0
        return sum(map(self._repository.get_file_size, self._linked_paths.copy()))

    def get_listed_schemas(self) -> dict[str, Schema]:
        return self.class_schemas | super().get_listed_schemas()

    def read_examples(self, dataset_id: str, count: int) -> tuple[Tensor, Tensor | None]:
        if teacher := self._find_sharing_store(dataset_id):
            return teacher.read_examples(dataset_id, count)
        return super().read_examples(dataset_id, count)

    def load_dataset(self, dataset_id: str) -> Dataset:
        self._add_class_dataset(dataset_id)
        return super().load_dataset(dataset_id)

    def load_run_dataset(self, schema: Schema) -> Dataset:
        self._add_class_dataset(schema.fingerprint)
        return super().load_run_dataset(schema)

    def _find_sharing_store(self, dataset_id: str) -> SharingDatasetStore | None:
        teacher = self._find_teacher_store()
        return teacher if teacher and teacher.is_shared(dataset_id) else None

    def _add_class_dataset(self, dataset_id: str) -> None:
        if dataset_id in self.schemas or not (teacher := self._find_sharing_store(dataset_id)):
            return
        dataset = teacher._load_shared_dataset(dataset_id)
        path = self._repository.get_dataset_path(dataset_id)
        with self._sharing_lock:
            with suppress(OSError):  # on a file system without hard links, add_dataset copies it
                if dataset_id not in self.stored_schemas:
                    for directory in (path.parent.parent, path.parent):
                        directory.mkdir(PRIVATE_DIRECTORY_MODE, exist_ok=True)
                    path.hardlink_to(teacher._repository.get_dataset_path(dataset_id))
                    self._register_source(read_schema(path))
            self.add_dataset(replace(dataset, uploaded_files=()))

    def _load_source(self, schema: Schema) -> Dataset:
        """A shared data set is in memory once, and counts towards the teacher's quota."""
        teacher = self._find_sharing_store(schema.fingerprint)
        if teacher and teacher.stored_schemas.get(schema.fingerprint) == schema:
            return teacher._load_shared_dataset(schema.fingerprint)
        return super()._load_source(schema)

    def _load_shared_dataset(self, dataset_id: str) -> Dataset:
        with self._sharing_lock:  # a whole class requests it at once
            return self.load_dataset(dataset_id)


def _has_other_links(path: Path) -> bool:
    with suppress(OSError):
        return path.stat().st_nlink > 1
    return False
