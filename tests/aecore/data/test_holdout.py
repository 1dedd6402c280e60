import pytest
import torch

from aecore import Config, LabError, Run, load_data, train
from aecore.data import get_dataset_inputs
from aecore.data.inputs import load_inputs
from aecore.sweep.runner import DatasetPayload
from tests.support.data_files import GREY_IMAGES, encode_image, upload_file
from tests.support.tables import create_table, repeat_cells


def load_source(kind, directory, holdout_classes):
    if kind == "table":
        return upload_file(
            create_table(label=repeat_cells(0, 1, 2)), holdout_classes=holdout_classes
        )
    for index, image in enumerate(GREY_IMAGES):
        (directory / str(index % 3)).mkdir(exist_ok=True)
        (directory / str(index % 3) / f"{index}.png").write_bytes(encode_image(image))
    return load_data(directory if kind == "images" else kind, holdout_classes=holdout_classes)


@pytest.mark.parametrize("kind", ["table", "images", "digits"])
def test_held_out_class_moves_to_the_test_split_and_nothing_else_moves(tmp_path, kind):
    whole, data = (load_source(kind, tmp_path, classes) for classes in ([], [1]))
    before, after = get_dataset_inputs(whole), get_dataset_inputs(data)
    pairs = zip(before.labels, before.splits, strict=True)
    assert after.splits == tuple("test" if label == "1" else split for label, split in pairs)
    assert data.schema.classes == whole.schema.classes
    assert data.schema.fingerprint != whole.schema.fingerprint


def test_run_on_a_built_in_set_reopens_without_its_data(tmp_path):
    data = load_data("spiral", holdout_classes=["outer", "inner"])
    assert torch.allclose(data.train.mean(0), torch.zeros(2), atol=1e-5)
    train(Config.preset("deep", hidden=(4,), epochs=1), data).save(tmp_path / "a.aerun")
    for reopened in (
        Run.open(tmp_path / "a.aerun").data,
        Run.open(tmp_path / "a.aerun", load_data("spiral")).data,
        DatasetPayload.from_dataset(data).to_dataset(),
    ):
        assert torch.equal(reopened.test, data.test)
    assert load_inputs("spiral", data.schema).splits == get_dataset_inputs(data).splits
    with pytest.raises(LabError, match="other data"):
        Run.open(tmp_path / "a.aerun", load_data("swiss-roll"))


def test_file_option_is_rejected_for_a_built_in_set():
    with pytest.raises(LabError, match="ignore applies to your own data"):
        load_data("spiral", ignore=["x"])
