import io

import pytest
import torch
from PIL import Image

from aecore.data import BUILT_IN
from aecore.storage.dataset_file import read_examples, serialize_dataset
from aeui.panels.gallery import datasets
from aeui.service.limits import Limits
from aeui.service.registry import WorkspaceRegistry
from tests.support.panels import DATASETS, make_table_dataset


def test_every_built_in_data_set_has_a_summary_and_a_credit():
    assert set(datasets.DESCRIPTIONS) == set(BUILT_IN)


@pytest.mark.parametrize("data", DATASETS, ids=lambda data: data.schema.name)
def test_examples_read_from_a_file_are_rows_of_every_class(data, tmp_path):
    path = tmp_path / "data.safetensors"
    path.write_bytes(serialize_dataset(data))
    x, labels = read_examples(path, 6)
    rows = [(data.train == example).all(1).nonzero()[0, 0] for example in x]
    assert len(rows) == 6
    if data.train_labels is not None:
        assert torch.equal(labels, data.train_labels[torch.stack(rows)])
        assert set(labels.tolist()) == set(data.train_labels.tolist())
    assert len(datasets.draw_examples(x, labels, data.schema).convert("RGB").getcolors(10**6)) > 1


def test_picture_and_summary_of_an_upload_do_not_load_it(tmp_path):
    registry = WorkspaceRegistry(tmp_path, Limits(), threads=1)
    store = registry.get_workspace("local").datasets
    dataset_id = store.add_dataset(make_table_dataset())
    store.load_dataset = store._read_dataset_file = None  # a call raises TypeError
    picture = Image.open(io.BytesIO(datasets.create_dataset_picture(store, dataset_id)))
    summary = datasets.summarise_dataset(store, dataset_id)
    registry.close()
    assert picture.size == (5 * 15 - 1, 8 * 7 - 1)  # 8 rows of 5 cells, with gaps of one pixel
    assert summary.endswith("training rows of 5 features, in 3 classes.")
    assert datasets.create_dataset_picture(store, "unknown") is None
