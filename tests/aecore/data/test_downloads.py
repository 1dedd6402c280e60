import socket
from urllib.error import URLError

import pytest

from aecore import LabError
from aecore.data import downloads
from tests.support.mirror import serve_mnist_mirror


@pytest.fixture(autouse=True)
def use_empty_home(monkeypatch, tmp_path):
    monkeypatch.setenv("AELAB_HOME", str(tmp_path))


def test_fetch_reports_a_network_error(monkeypatch):
    def raise_network_error(*args, **kwargs):
        raise URLError(socket.gaierror(-2, "Name or service not known"))

    monkeypatch.setattr(
        "torchvision.datasets.utils.download_and_extract_archive", raise_network_error
    )
    with pytest.raises(LabError, match="check the internet connection"):
        downloads.fetch("mnist", lambda fraction: None)
    with pytest.raises(LabError, match="aelab fetch mnist"):
        downloads.read_downloaded("mnist")


def test_inaccessible_download_is_not_reported_as_missing(tmp_path):
    (tmp_path / "data").symlink_to("data")
    assert not downloads.is_downloaded("mnist")
    with pytest.raises(LabError, match="Cannot read the download of mnist"):
        downloads.read_downloaded("mnist")


@pytest.fixture
def mirror(monkeypatch):
    with serve_mnist_mirror(monkeypatch) as server:
        yield server


@pytest.mark.parametrize(
    ("fault", "expected_cause"),
    [
        ("missing", "HTTP status 404"),
        ("truncated", "truncated or corrupt"),
        ("no response", "timeout of 0.2 s"),
        ("stalled body", "timeout of 0.2 s"),
    ],
)
def test_failed_download_names_its_cause_and_can_be_retried(
    mirror, monkeypatch, fault, expected_cause
):
    mirror.fault = fault
    with monkeypatch.context() as patch:
        if "timeout" in expected_cause:
            patch.setattr(downloads, "TIMEOUT_SECONDS", 0.2)
        with pytest.raises(LabError, match=rf"From 127\.0\.0\.1:\d+: .*{expected_cause}"):
            downloads.fetch("mnist", lambda fraction: None)
    assert not downloads.is_downloaded("mnist")
    assert socket.getdefaulttimeout() is None
    mirror.fault = None
    downloads.fetch("mnist", lambda fraction: None)
    assert downloads.is_downloaded("mnist")


@pytest.mark.parametrize("size", [0, 10, 1000])
@pytest.mark.usefixtures("mirror")
def test_truncated_file_is_not_ready_and_is_replaced(tmp_path, size):
    downloads.fetch("mnist", lambda fraction: None)
    path = tmp_path / "data/MNIST/raw/t10k-images-idx3-ubyte"
    path.write_bytes(path.read_bytes()[:size])
    assert not downloads.is_downloaded("mnist")
    with pytest.raises(LabError, match=f"incomplete: {path.name}"):
        downloads.read_downloaded("mnist")
    downloads.fetch("mnist", lambda fraction: None)
    assert downloads.read_downloaded("mnist")["test"].shape == (2, 784)


@pytest.mark.usefixtures("mirror")
def test_unwritable_home_is_named_as_the_cause(tmp_path):
    (tmp_path / "data").touch()
    with pytest.raises(LabError, match=r"Could not download mnist to .*raw: "):
        downloads.fetch("mnist", lambda fraction: None)
