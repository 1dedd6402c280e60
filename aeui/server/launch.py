"""`aelab serve`: run the `streamlit run` command on app.py, in this process."""

import os
from contextlib import suppress
from importlib.metadata import distribution
from pathlib import Path
from urllib.parse import urlsplit

import click

from aecore import LabError
from aeui.server.network import resolve_listening_address
from aeui.server.options import OPTIONS_VARIABLE, read_options
lazy from aecore.devices import select_device

_PACKAGE_DIRECTORY = Path(__file__).parent.parent
_WHEEL_SITE_DIRECTORY = _PACKAGE_DIRECTORY / "site"
# A wheel has app.py and pages/ inside the package; a checkout has them at its root.
SITE_DIRECTORY = (
    _WHEEL_SITE_DIRECTORY if _WHEEL_SITE_DIRECTORY.is_dir() else _PACKAGE_DIRECTORY.parent
)
MPS_FALLBACK_MESSAGE = (
    "The app trains on the CPU: Torch's mps device is not safe to use from several threads. "
    "`aelab train --device mps` uses the GPU."
)


def run_server(
    port: int | None,
    open_browser: bool,
    classroom: bool,
    public_url: str | None,
    lessons_directory: Path | None,
    device: str,
    host: str | None = None,
) -> None:
    flags = _build_streamlit_flags(port, classroom, public_url, host)
    if device not in ("auto", "cpu"):  # reject an unavailable device now; this imports Torch
        select_device(device, 0)
    if device == "mps":
        click.echo(MPS_FALLBACK_MESSAGE, err=True)
        device = "cpu"
    overrides = {
        "classroom": classroom,
        "public_url": public_url,
        "host": host,
        "lessons": lessons_directory,
        "device": device,
        "open_browser": open_browser,
    }
    os.environ[OPTIONS_VARIABLE] = read_options().model_copy(update=overrides).model_dump_json()
    # `st.App.run` loads the configuration after the app is built, but our routes need the base
    # path first. It would also look for .streamlit/ beside the `aelab` script.
    command = distribution("streamlit").entry_points["streamlit"].load()
    arguments = ["run", str(SITE_DIRECTORY / "app.py"), *flags]
    with suppress(KeyboardInterrupt, click.Abort):  # Ctrl-C before the server is listening
        command(arguments, prog_name="streamlit", standalone_mode=False)


def _build_streamlit_flags(
    port: int | None, classroom: bool, public_url: str | None, host: str | None = None
) -> list[str]:
    flags = [f"--server.port={port}"] if port else []
    if public_url:
        url = urlsplit(public_url)
        if url.scheme not in ("http", "https") or not url.hostname:
            raise LabError(
                f"Invalid --public-url {public_url!r}: expected an http or https URL with a host "
                "name, such as https://example.edu/lab."
            )
        if not classroom:
            raise LabError("--public-url needs --class: without a join code, anyone has access.")
        flags.append(f"--server.baseUrlPath={url.path.strip('/')}")
    if host is not None:
        address = resolve_listening_address(host)
        if not (classroom or address.is_loopback):
            raise LabError(f"--host {host} needs --class: without a join code, anyone has access.")
        flags.append(f"--server.address={address}")
    elif classroom and not public_url:  # behind a proxy, the default is loopback only
        flags.append("--server.address=0.0.0.0")
    return flags
