import numpy as np
import pytest
import torch
from safetensors.torch import save

from aecore import LabError
from aecore.data import get_dataset_inputs, load_data, read_upload
from aecore.errors import FileUnavailableError
from aecore.storage.dataset_file import read_dataset, read_schema, serialize_dataset
from tests.support.data_files import encode_image, upload_file
from tests.support.tables import ROW_COUNT, create_table, repeat_cells


def create_image_dataset():
    images = np.random.default_rng(0).integers(0, 256, (12, 32, 32), np.uint8)
    files = [
        (f"{index % 2}/{index}.png", encode_image(image)) for index, image in enumerate(images)
    ]
    return read_upload([("corrupt.png", b""), *files])


def create_table_dataset():
    rows = "".join(f"{index / 7},{index * index / 3}\n" for index in range(15))
    return upload_file(f"a,b\n{rows}")


@pytest.mark.parametrize(
    "create_dataset", [create_image_dataset, create_table_dataset, lambda: load_data("swiss-roll")]
)
def test_round_trip_is_lossless(create_dataset, tmp_path):
    data, path = create_dataset(), tmp_path / "data"
    path.write_bytes(serialize_dataset(data))
    restored = read_dataset(path)
    assert restored.schema == read_schema(path) == data.schema
    assert restored.reading == data.reading
    assert torch.equal(restored.train, data.train) and torch.equal(restored.test, data.test)
    torch.testing.assert_close(restored.factors, data.factors, rtol=0, atol=0)
    expected, actual = get_dataset_inputs(data), get_dataset_inputs(restored)
    for attribute in ("files", "labels", "splits"):
        assert getattr(actual, attribute) == getattr(expected, attribute)
    assert torch.equal(actual.x, expected.x)


def test_8_bit_images_use_one_byte_per_pixel():
    assert len(serialize_dataset(create_image_dataset())) < 12 * 32 * 32 + 2500


def test_invalid_file_is_rejected(tmp_path):
    valid, path = serialize_dataset(create_table_dataset()), tmp_path / "data"
    for content, message in (
        (b"", "corrupt"),
        (valid[:-9], "corrupt"),
        (valid.replace(b'examples\\":12', b'examples\\":13'), "corrupt"),
        (valid.replace(b'"version":"1"', b'"version":"2"'), "another version"),
        (save({"a": torch.ones(1)}), "not a saved data set"),
    ):
        path.write_bytes(content)
        with pytest.raises(LabError, match=message):
            read_dataset(path)


@pytest.mark.parametrize("read", [read_dataset, read_schema])
def test_inaccessible_file_is_distinguished_from_a_missing_one(read, tmp_path):
    path = tmp_path / "data"
    with pytest.raises(LabError, match="missing") as raised:
        read(path)
    assert not isinstance(raised.value, FileUnavailableError)
    path.symlink_to(path)
    with pytest.raises(FileUnavailableError, match="temporarily unavailable"):
        read(path)


def test_names_attributes_and_categories_are_stored(tmp_path):
    table = create_table(
        name=[f"ü{index}" for index in range(ROW_COUNT)],
        plan=repeat_cells("basic", "team"),
        site=repeat_cells("north", "south", ""),
    )
    data = upload_file(table, "", roles={"site": "colour only"})
    (tmp_path / "t").write_bytes(serialize_dataset(data))
    stored = read_dataset(tmp_path / "t")
    [site] = stored.origin.attributes
    assert (stored.schema, stored.origin.identifiers) == (data.schema, data.origin.identifiers)
    assert (stored.origin.identifier_column, site.categories) == ("name", ("north", "south"))
    assert site.values.nan_to_num(-1).tolist() == repeat_cells(0, 1, -1)
