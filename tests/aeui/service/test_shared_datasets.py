from pathlib import Path
from unittest.mock import Mock

import pytest

from aecore import LabError
from aeui.panels.gallery.datasets import create_dataset_picture
from tests.support.service import make_table_dataset, train_experiment


def test_students_see_only_what_is_shared_and_use_one_copy(open_registry):
    teacher = open_registry().get_workspace("local")
    shared_id, private_id = (teacher.datasets.add_dataset(make_table_dataset(i)) for i in (0, 1))
    teacher.datasets.set_shared(shared_id, True)
    for _ in range(2):  # the second time, the students' links exist at start-up
        registry = open_registry()
        first, second = map(registry.get_workspace, "ab")
        assert first.datasets.get_names() == {shared_id: "mine.csv"}
        assert create_dataset_picture(first.datasets, shared_id)
        assert create_dataset_picture(first.datasets, private_id) is None
        with pytest.raises(LabError, match="no data set"):
            first.datasets.load_dataset(private_id)
        dataset = first.datasets.load_dataset(shared_id)
        assert second.datasets.load_dataset(shared_id) is dataset
        assert first.memory_bytes == first.disk_bytes == 0


def test_a_students_upload_is_never_shared(open_registry):
    first, second, teacher = map(open_registry().get_workspace, ("a", "b", "local"))
    first.datasets.set_shared(first.datasets.add_dataset(make_table_dataset()), True)
    assert not second.datasets.get_names() and not teacher.datasets.get_names()


@pytest.mark.parametrize("has_hard_links", [True, False])
def test_run_survives_the_teachers_deletion_of_its_data(open_registry, monkeypatch, has_hard_links):
    if not has_hard_links:
        monkeypatch.setattr(Path, "hardlink_to", Mock(side_effect=OSError))
    teacher, student, latecomer = map(open_registry().get_workspace, ("local", "a", "b"))
    dataset_id = teacher.datasets.add_dataset(make_table_dataset())
    teacher.datasets.set_shared(dataset_id, True)
    run_id = train_experiment(student, dataset=student.datasets.load_dataset(dataset_id))
    teacher.deletions.delete_dataset(dataset_id)
    assert not latecomer.datasets.get_names()
    teacher.deletions.purge_items([dataset_id])
    teacher.datasets.add_dataset(make_table_dataset())  # a new upload starts private
    assert not latecomer.datasets.get_names()
    run = open_registry().get_workspace("a").experiments.get_run(run_id)
    assert run.data.train.equal(make_table_dataset().train)
