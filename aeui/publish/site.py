"""Selects the lessons, records their variants in worker processes, and assembles the site."""

import signal
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from multiprocessing import get_context
from pathlib import Path
from zlib import crc32

import torch
from pydantic_core import to_json

from aecore.errors import LabError
from aeui.lessons.catalogue import Catalogue, load_catalogue
from aeui.lessons.positions import list_positions, parse_position
from aeui.lessons.tracks import LessonId
from aeui.publish.chunks import SiteFiles, encode_chunk
from aeui.publish.pages import describe_lesson, render_document, render_index_page
from aeui.publish.recording import record_variant
from aeui.publish.variants import Variant, list_variants
from aeui.static_files import read_plotly_source

type LessonVariants = dict[LessonId, list[Variant]]


def select_lessons(lessons_directory: Path | None, names: Sequence[str]) -> Catalogue:
    """Return the lessons in `names`, or all if it is empty, in teaching order."""
    entries = load_catalogue(lessons_directory)
    positions = list_positions(entries)
    selected = {parse_position({"lesson": name}, positions).lesson_id for name in names}
    return {key: entry for key, entry in entries.items() if key in selected or not names}


def plan_recordings(entries: Catalogue) -> LessonVariants:
    """Raise LabError, before anything trains, if a lesson cannot be used."""
    variants = {}
    for lesson_id, entry in entries.items():
        if entry.lesson is None:
            raise LabError(entry.error_message)
        try:
            variants[lesson_id] = list_variants(entry.lesson)
        except LabError as error:
            raise LabError(entry._replace(error_reason=str(error)).error_message) from None
    return variants


def build_site(
    entries: Catalogue,
    variants: LessonVariants,
    device: str,
    worker_count: int,
    report_progress: Callable[[int], None],
) -> SiteFiles:
    """`report_progress` receives the number of variants that are recorded so far."""
    files = encode_chunk("plotly", read_plotly_source())
    files |= encode_chunk("index", to_json({"page": render_index_page(entries)}))
    jobs: dict[str, Variant] = {}
    for lesson_id, lesson_variants in variants.items():
        description = describe_lesson(entries, lesson_id, lesson_variants)
        files |= encode_chunk(f"{lesson_id}/lesson", to_json(description))
        jobs |= {f"{lesson_id}/{index}": each for index, each in enumerate(lesson_variants)}
    for count, recording in enumerate(_record_variants(jobs, device, worker_count), 1):
        files |= recording
        report_progress(count)
    checksum = 0
    for name in sorted(files):
        checksum = crc32(files[name], checksum)
    return files | {"index.html": render_document(entries, f"{checksum:x}")}


def _record_variants(
    jobs: dict[str, Variant], device: str, worker_count: int
) -> Iterator[SiteFiles]:
    if (worker_count := min(worker_count, len(jobs))) == 1:
        yield from (record_variant(variant, name, device) for name, variant in jobs.items())
        return
    executor = ProcessPoolExecutor(worker_count, get_context("spawn"), _initialise_worker)
    # A lesson's own variant takes longest, so it must not be the last to start.
    names = sorted(jobs, key=lambda name: bool(jobs[name].overrides))
    try:
        futures = [executor.submit(record_variant, jobs[name], name, device) for name in names]
        yield from (future.result() for future in as_completed(futures))
    except BrokenProcessPool:
        raise LabError("A worker process ended, perhaps out of memory. Reduce --workers.") from None
    finally:
        executor.terminate_workers()


def _initialise_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent handles Ctrl-C
    torch.set_num_threads(1)
