"""Full MNIST and Fashion-MNIST, which torchvision downloads on request."""

import contextlib
import io
import socket
import struct
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from http.client import HTTPException
from math import prod
from pathlib import Path
from typing import NamedTuple
from urllib.error import HTTPError, URLError
from urllib.parse import urlsplit

from torch import Tensor
lazy from torchvision import datasets  # takes over a second to import

from aecore.errors import LabError
from aecore.paths import create_home_directory, get_home_directory

IDX_DIMENSION_COUNTS = {
    "train-images-idx3-ubyte": 3,
    "train-labels-idx1-ubyte": 1,
    "t10k-images-idx3-ubyte": 3,
    "t10k-labels-idx1-ubyte": 1,
}
TIMEOUT_SECONDS = 30.0  # to connect, and for each read

_download_lock = threading.Lock()  # a download replaces stderr and the default socket timeout


class Download(NamedTuple):
    torchvision_name: str
    bytes_on_disk: int  # of the compressed and the extracted files together


DOWNLOADS = {
    "mnist": Download("MNIST", 66_544_770),
    "fashion-mnist": Download("FashionMNIST", 85_828_693),
}


def is_downloaded(name: str) -> bool:
    """Return whether all files of the dataset are complete and readable."""
    try:
        return not _list_incomplete_files(name)
    except OSError:
        return False


def read_downloaded(name: str) -> dict[str, Tensor]:
    try:
        incomplete_files = _list_incomplete_files(name)
        if not incomplete_files:
            return _load_with_torchvision(name)
    except OSError as error:
        raise LabError(f"Cannot read the download of {name}: {error.strerror}.") from error
    problem = f"The download of {name} is incomplete: {incomplete_files[0]} is missing or corrupt."
    if len(incomplete_files) == len(IDX_DIMENSION_COUNTS):
        problem = f"{name} has not been downloaded."
    raise LabError(f"{problem} Run `aelab fetch {name}`, or use the Data page.")


def fetch(name: str, progress: Callable[[float], object]) -> None:
    """Download the missing or incomplete files, calling `progress` with the completed fraction."""
    future = Future[None]()

    def run_download() -> None:
        try:
            _download_files(name)
            future.set_result(None)
        except Exception as error:  # raised in the caller by future.result()
            future.set_exception(error)

    threading.Thread(target=run_download, daemon=True).start()  # Ctrl-C does not wait for a daemon
    try:
        while wait([future], timeout=0.2).not_done:
            byte_count = sum(file.stat().st_size for file in _get_raw_directory(name).glob("*"))
            progress(min(byte_count / DOWNLOADS[name].bytes_on_disk, 1))
        future.result()
    except OSError as error:
        raise LabError(
            f"Could not download {name} to {_get_raw_directory(name)}: {_describe_error(error)}."
        ) from error
    progress(1)


def _download_files(name: str) -> None:
    # torchvision draws its own progress bar on stderr, and has no timeout parameter.
    with _download_lock, contextlib.redirect_stderr(io.StringIO()):
        create_home_directory()
        _get_raw_directory(name).mkdir(parents=True, exist_ok=True)
        previous_timeout = socket.getdefaulttimeout()
        socket.setdefaulttimeout(TIMEOUT_SECONDS)
        try:
            for filename in _list_incomplete_files(name):
                _download_archive(name, f"{filename}.gz")
        finally:
            socket.setdefaulttimeout(previous_timeout)


def _download_archive(name: str, filename: str) -> None:
    """Try each mirror. The dataset class does too, but it reduces their errors to one string."""
    dataset_class = getattr(datasets, DOWNLOADS[name].torchvision_name)
    md5, causes = dict(dataset_class.resources)[filename], []
    for mirror in dataset_class.mirrors:
        try:
            datasets.utils.download_and_extract_archive(
                mirror + filename, _get_raw_directory(name), filename=filename, md5=md5
            )
            return
        except (OSError, HTTPException, RuntimeError) as error:
            causes.append(f"From {urlsplit(mirror).netloc}: {_describe_error(error)}.")
    raise LabError(
        f"Could not download {filename} of {name}. {' '.join(causes)} "
        "digits and fashion need no download."
    )


def _describe_error(error: BaseException) -> str:
    match error:
        case HTTPError():
            error.close()
            return f"HTTP status {error.code} {error.reason}"
        case URLError(reason=BaseException() as reason):
            return _describe_error(reason)
        case TimeoutError():
            return f"no data within the timeout of {TIMEOUT_SECONDS:g} s"
        case socket.gaierror():
            return "the host name cannot be resolved; check the internet connection"
        case OSError(strerror=str(description)):
            return description
        case RuntimeError() if not isinstance(error, RecursionError):
            return "the file is truncated or corrupt (MD5 mismatch)"
    return str(error) or type(error).__name__


def _get_raw_directory(name: str) -> Path:
    return get_home_directory() / "data" / DOWNLOADS[name].torchvision_name / "raw"


def _list_incomplete_files(name: str) -> list[str]:
    """Raise OSError for an unreadable file, which must not be reported as missing."""
    return [
        filename
        for filename, dimension_count in IDX_DIMENSION_COUNTS.items()
        if not _is_complete_idx_file(_get_raw_directory(name) / filename, dimension_count)
    ]


def _is_complete_idx_file(path: Path, dimension_count: int) -> bool:
    """Compare the file's size with the shape in its header."""
    header = struct.Struct(f">I{dimension_count}I")
    try:
        with path.open("rb") as file:
            magic_number, *shape = header.unpack(file.read(header.size))
            size = file.seek(0, io.SEEK_END)
    except FileNotFoundError, NotADirectoryError, struct.error:
        return False
    is_uint8 = magic_number == 0x800 + dimension_count
    return is_uint8 and size == header.size + prod(shape) > header.size


def _load_with_torchvision(name: str) -> dict[str, Tensor]:
    dataset_class = getattr(datasets, DOWNLOADS[name].torchvision_name)
    tensors: dict[str, Tensor] = {}
    for split in ("train", "test"):
        dataset = dataset_class(get_home_directory() / "data", train=split == "train")
        tensors |= {split: dataset.data.flatten(1), f"{split}_labels": dataset.targets}
    return tensors
