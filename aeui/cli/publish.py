"""`aelab publish`."""

from pathlib import Path

import click

from aeui.cli.options import add_device_option
from aeui.cli.serve import add_lessons_option
from aeui.cli.terminal import SIGINT_EXIT_STATUS, check_writable, print_status
lazy from aecore.devices import CPU_COUNT
lazy from aecore.progress import show_progress
lazy from aeui.publish.directory import list_published_files, write_site
lazy from aeui.publish.site import build_site, plan_recordings, select_lessons

MAX_DEFAULT_WORKER_COUNT = 8


@click.command("publish")
@click.argument("output_directory", metavar="DIR", type=click.Path(path_type=Path))
@add_lessons_option
@click.option("--only", metavar="LESSONS", help="The lessons to publish, such as 1,4,vq.")
@click.option(
    "--workers",
    "worker_count",
    type=click.IntRange(1, 256),
    metavar="N",
    help=f"The number of processes. Default: one per core, at most {MAX_DEFAULT_WORKER_COUNT}.",
)
@add_device_option
def publish_lessons(
    output_directory: Path,
    lessons_directory: Path | None,
    only: str | None,
    worker_count: int | None,
    device: str,
) -> None:
    """Write the lessons to DIR as a static site of recorded runs."""
    names = (only or "").replace(",", " ").split()
    if only is not None and not names:
        raise click.BadParameter("Expected lessons, such as 1,4,vq.", param_hint="--only")
    list_published_files(output_directory)  # raises if the directory holds anything else
    index_path = output_directory / "index.html"
    check_writable(index_path)
    entries = select_lessons(lessons_directory, names)
    variants = plan_recordings(entries)
    variant_count = sum(map(len, variants.values()))
    worker_count = worker_count or min(CPU_COUNT, MAX_DEFAULT_WORKER_COUNT)
    print_status(f"Lessons: {len(entries)}. Recordings to make: {variant_count}.")
    try:
        with show_progress(variant_count, "Recording") as update_bar:
            files = build_site(
                entries, variants, device, worker_count, lambda n: update_bar(n, "Recording")
            )
    except KeyboardInterrupt:
        print_status("Interrupted. Nothing was written.")
        raise SystemExit(SIGINT_EXIT_STATUS) from None
    write_site(output_directory, files)
    megabytes = sum(map(len, files.values())) / 1e6
    click.echo(f"Wrote {len(files):,} files, {megabytes:.1f} MB. Open {index_path}")
