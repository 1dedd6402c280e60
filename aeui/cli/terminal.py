"""Terminal output and output paths. Progress and status go to stderr; stdout is for results."""

import os
import tempfile
from pathlib import Path

import click

from aecore.errors import LabError
from aecore.paths import get_file_status

SIGINT_EXIT_STATUS = 130  # the shell convention: 128 + the signal number


def print_status(text: str) -> None:
    click.echo(text, err=True)


def check_writable(output_path: Path, *input_paths: Path) -> None:
    """Raise LabError, before any work, if `output_path` is unwritable or one of `input_paths`."""
    try:
        output_status = get_file_status(output_path)
        if output_status and any(_is_same_file(path, output_status) for path in input_paths):
            raise LabError(f"{output_path} is an input of this command. Choose another --out.")
        absolute_path = output_path.absolute()
        existing_parent = next(filter(get_file_status, absolute_path.parents))
        # A lookup stops at the first missing directory, so each new name is tested separately.
        with tempfile.TemporaryDirectory(prefix=".writing-", dir=existing_parent) as directory:
            for name in absolute_path.relative_to(existing_parent).parts:
                Path(directory, name).touch()
    except OSError as error:
        raise LabError(f"Cannot write {output_path}: {error.strerror}.") from None


def _is_same_file(input_path: Path, output_status: os.stat_result) -> bool:
    try:
        return os.path.samestat(input_path.stat(), output_status)
    except OSError:  # a built-in name, or a path whose reader will fail before anything is written
        return False
