"""`aelab serve`."""

import stat
from pathlib import Path

import click

from aeui.cli.options import add_device_option
lazy from aeui.server import launch


def _validate_directory(
    context: click.Context, parameter: click.Parameter, path: Path | None
) -> Path | None:
    """Unlike `click.Path(exists=True)`, do not report an inaccessible path as missing."""
    try:
        if path and not stat.S_ISDIR(path.stat().st_mode):
            raise click.BadParameter(f"'{path}' is not a directory.")
    except OSError as error:
        raise click.BadParameter(f"Cannot read '{path}': {error.strerror}.") from None
    return path


add_lessons_option = click.option(
    "--lessons",
    "lessons_directory",
    type=click.Path(path_type=Path),
    callback=_validate_directory,
    metavar="DIR",
    help="A directory of your own lessons.",
)


@click.command("serve")
@click.option("--host", metavar="ADDRESS", help="The IP address or host name to listen on.")
@click.option("--port", type=click.IntRange(1, 65535), metavar="N", help="The port to listen on.")
@click.option("--no-browser", is_flag=True, help="Do not open a browser.")
@click.option("--class", "classroom", is_flag=True, help="Let others on this network join.")
@click.option("--public-url", metavar="URL", help="The address that users open, behind a proxy.")
@add_lessons_option
@add_device_option
def serve_app(
    host: str | None,
    port: int | None,
    no_browser: bool,
    classroom: bool,
    public_url: str | None,
    lessons_directory: Path | None,
    device: str,
) -> None:
    """Open the app."""
    launch.run_server(port, not no_browser, classroom, public_url, lessons_directory, device, host)
