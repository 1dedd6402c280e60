"""The `aelab` command. Torch and Streamlit are imported lazily, so that --help is fast."""

from typing import Any

import click

from aecore.errors import LabError
from aeui.cli.data import encode_examples, fetch_dataset
from aeui.cli.grade import grade_hand_ins
from aeui.cli.publish import publish_lessons
from aeui.cli.sample import sample_examples
from aeui.cli.serve import serve_app
from aeui.cli.sweep import run_sweep
from aeui.cli.train import train_autoencoder
from aeui.cli.tune import tune_settings


class _ErrorReportingGroup(click.Group):
    """Reports a LabError or an OSError as one line, without a traceback."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:  # click exits silently when stdout is closed
            raise
        except LabError as error:
            raise click.ClickException(str(error)) from None
        except OSError as error:
            path_suffix = f": {error.filename}" if error.filename else ""
            raise click.ClickException(f"{error.strerror or error}{path_suffix}") from None


@click.group(
    "aelab",
    cls=_ErrorReportingGroup,
    commands=[
        serve_app,
        train_autoencoder,
        run_sweep,
        tune_settings,
        encode_examples,
        sample_examples,
        fetch_dataset,
        grade_hand_ins,
        publish_lessons,
    ],
    invoke_without_command=True,
    context_settings={
        "help_option_names": ["-h", "--help"],
        "max_content_width": 100,
        "token_normalize_func": lambda token: token.replace("_", "-"),
    },
)
@click.version_option(package_name="autoencoder-lab")
@click.pass_context
def main(ctx: click.Context) -> None:
    """Autoencoder Lab. With no command, it opens the app."""
    if ctx.invoked_subcommand is None:
        ctx.invoke(serve_app)
