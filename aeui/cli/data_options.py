"""The flags that select a data set and say how it is read."""

import csv
from collections.abc import Callable, Iterable
from functools import wraps
from typing import Any

import click

from aecore.data.options import Background, Role, create_read_options
from aecore.errors import LabError
from aeui.cli.terminal import print_status
lazy from aecore.data import Dataset

type Command = Callable[..., Any]


def _split_lists(_context: click.Context, _: click.Parameter, values: Iterable[str]) -> list[str]:
    """Each value is a line of CSV, so a name that contains a comma is written in double quotes."""
    lines = (line for value in values for line in value.splitlines())
    return [name.strip() for names in csv.reader(lines) for name in names if name.strip()]


def _add_list_option(flag: str, metavar: str, description: str) -> Callable[[Command], Command]:
    return click.option(
        flag, multiple=True, metavar=metavar, callback=_split_lists, help=description
    )


LAYOUT_OPTIONS = (
    click.option(
        "--header-rows",
        type=click.IntRange(min=0),
        metavar="N",
        help="The number of non-blank rows above a table's data.",
    ),
    click.option(
        "--transpose/--no-transpose", default=None, help="Each column of the file is an example."
    ),
    click.option("--encoding", metavar="NAME", help="A text file's encoding, such as cp1250."),
)
DATA_OPTIONS = (
    click.option(
        "--data",
        "source",
        default="digits",
        show_default=True,
        metavar="NAME|PATH",
        help="A built-in data set, or a file or directory.",
    ),
    click.option(
        "--label",
        metavar="COLUMN",
        help='A table\'s label column, or "" for none. By default, it is inferred.',
    ),
    _add_list_option("--ignore", "COLUMN,...", "The columns to leave out."),
    click.option(
        "--role",
        "role_arguments",
        multiple=True,
        metavar="COLUMN=ROLE",
        help=f"A column's role: {', '.join(Role)}. Repeat it for each column.",
    ),
    *LAYOUT_OPTIONS,
    _add_list_option(
        "--holdout-classes", "CLASS,...", "The classes whose examples all go to the test split."
    ),
    click.option(
        "--missing-values",
        metavar="N,...",
        help='The numbers that mark a missing cell, or "" for none. By default, they are inferred.',
    ),
    click.option("--resplit", is_flag=True, help="Discard the source's own train/test split."),
    click.option(
        "--background",
        type=click.Choice([background.value for background in Background]),
        help="The colour behind transparent images. By default, it is inferred.",
    ),
)
ARGUMENT_NAMES = (
    "label", "ignore", "header_rows", "transpose", "encoding", "holdout_classes", "resplit",
    "background",
)  # fmt: skip


def add_layout_options(command: Command) -> Command:
    """Add the arguments `header_rows`, `transpose` and `encoding`, each None by default."""
    return _add_options(command, LAYOUT_OPTIONS)


def add_data_options(command: Command) -> Command:
    """Add the arguments `source` and `read_options`."""

    @wraps(command)
    def call_command(
        role_arguments: tuple[str, ...], missing_values: str | None, **arguments: Any
    ) -> Any:
        fields = omit_unset({name: arguments.pop(name) for name in ARGUMENT_NAMES})
        if missing_values is not None:
            fields["missing_values"] = missing_values.replace(",", " ").split()
        roles = dict(map(_parse_role_argument, role_arguments))
        return command(read_options=create_read_options(roles=roles, **fields), **arguments)

    return _add_options(call_command, DATA_OPTIONS)


def omit_unset(arguments: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in arguments.items() if value is not None}


def print_reading(data: Dataset) -> None:
    for line in data.reading.lines if data.reading else ():
        print_status(line)


def _add_options(command: Command, options: Iterable[Callable[[Command], Command]]) -> Command:
    for add_option in reversed(list(options)):
        command = add_option(command)
    return command


def _parse_role_argument(argument: str) -> tuple[str, str]:
    name, _, role = argument.rpartition("=")
    if not name:
        raise LabError(f"Invalid --role '{argument}': expected COLUMN=ROLE, such as zip=category.")
    return name, role.strip()
