"""The format that docs/run-file.md specifies."""

import hashlib
import json
import tempfile

import numpy as np
import pytest
import torch
from safetensors import safe_open
from safetensors.numpy import save_file

from aecore import LabError, Run
from aecore.storage import run_file
from tests.support.compatibility import FIXTURE_DIRECTORY

VERSION_1_PATH = FIXTURE_DIRECTORY / "runs" / "version-1.aerun"
POINTS = [[0, 0, 0], [1, -0.5, 0.25], [-1, 2, 0.5]]
EXPECTED_CODES = [[-0.102133, -0.008429], [-0.349917, 0.619925], [1.192305, -1.430880]]


def read_safetensors(path):
    with safe_open(path, "np") as file:
        return file.metadata(), {name: file.get_tensor(name) for name in sorted(file.keys())}


def compute_checksum(metadata, tensors):
    tensor_bytes = b"".join(tensors[name].tobytes() for name in sorted(tensors))
    return hashlib.sha256(metadata["run"].encode() + tensor_bytes).hexdigest()


def write_run_file(path, metadata, tensors):
    save_file(tensors, path, metadata | {"sha256": compute_checksum(metadata, tensors)})
    return path


def test_version_1_file_opens_and_resumes():
    run = Run.open(VERSION_1_PATH)
    codes = run.encode(torch.tensor(POINTS))
    np.testing.assert_allclose(codes, EXPECTED_CODES, atol=1e-5)
    np.testing.assert_allclose(run.decode(codes)[0], [0.000510, 0.045413, 0.015247], atol=1e-5)
    assert run.finished and run.changes == ((5, "noise_level", 0.1),)
    assert [record.step for record in run.snapshot.records] == list(range(25))
    run.train_more()
    run.advance()
    assert run.step == 40 and run.failure is None


def test_documentation_suffices_to_read_the_file():
    metadata, tensors = read_safetensors(VERSION_1_PATH)
    assert compute_checksum(metadata, tensors) == metadata["sha256"]
    assert json.loads(metadata["run"])["config"]["activation"] == "elu"

    def apply_layer(index, inputs):
        prefix = f"weights/encoder.{index}"
        return inputs @ tensors[f"{prefix}.weight"].T + tensors[f"{prefix}.bias"]

    preactivations = apply_layer(0, POINTS - tensors["weights/mean"])
    activations = np.where(preactivations > 0, preactivations, np.expm1(preactivations))
    np.testing.assert_allclose(apply_layer(1, activations), EXPECTED_CODES, atol=1e-5)


@pytest.mark.parametrize("group", ["weights", "moments", "samples"])
def test_wrong_shape_is_rejected_despite_a_valid_checksum(tmp_path, group):
    metadata, tensors = read_safetensors(VERSION_1_PATH)
    assert Run.open(write_run_file(tmp_path / "valid.aerun", metadata, tensors)).finished
    name = max((name for name in tensors if name.startswith(group)), default="samples/0")
    tensors[name] = np.zeros(99, np.float32)
    with pytest.raises(LabError, match="damaged"):
        Run.open(write_run_file(tmp_path / "invalid.aerun", metadata, tensors))


def test_every_saved_file_has_version_2(tmp_path):
    Run.open(VERSION_1_PATH).save(tmp_path / "saved.aerun")
    assert read_safetensors(VERSION_1_PATH)[0]["version"] == "1"
    assert read_safetensors(tmp_path / "saved.aerun")[0]["version"] == "2"


@pytest.mark.parametrize("has_temporary_directory", [True, False])
def test_large_run_is_saved_with_or_without_a_temporary_file(
    tmp_path, monkeypatch, has_temporary_directory
):
    run, path = Run.open(VERSION_1_PATH), tmp_path / "large.aerun"
    monkeypatch.setattr(run_file, "MAX_IN_MEMORY_BYTES", 0)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temporary"))
    if has_temporary_directory:
        (tmp_path / "temporary").mkdir()
    run.save(path)
    torch.testing.assert_close(Run.open(path).state, run.state, rtol=0, atol=0)
    assert not list(tmp_path.glob("temporary/*"))
