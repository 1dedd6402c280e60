"""Start-up and shutdown. Torch loads in the background while the browser fetches the page."""

import gc
import logging
import os
import sys
import threading
import webbrowser
from collections.abc import AsyncIterator
from concurrent.futures import Future
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from importlib import import_module

import segno
from filelock import FileLock, Timeout

# Every lazy import needs Torch, so the start-up thread resolves them.
lazy import torch

from aecore import Config, LabError
from aecore.paths import PRIVATE_FILE_MODE, create_home_directory, get_home_directory
from aeui.server.auth import (
    get_local_url,
    get_polls,
    get_roster,
    get_teacher_link,
    list_join_links,
    write_teacher_link,
)
from aeui.server.options import get_options
from aeui.server.process import configure_process, install_exit_handlers
lazy from aecore import Run, load_data
lazy from aecore.devices import CPU_COUNT, disable_mps
lazy from aeui.service.limits import CLASS_LIMITS, Limits
lazy from aeui.service.registry import WorkspaceRegistry

PRELOADED_MODULES = (
    "aeui.server.websocket",
    "aeui.server.classroom.connection",
    "aeui.panels.pages",
)
SHUTDOWN_TIMEOUT_SECONDS = 1.4  # a run that is not written by then resumes from its previous save
HOME_LOCK_TIMEOUT_SECONDS = 2  # enough for a server that is shutting down to release the lock

logger = logging.getLogger(__name__)
_registry_future: Future[WorkspaceRegistry] = Future()
_exit_lock = threading.Lock()


def get_registry() -> WorkspaceRegistry:
    """Block until start-up has created the registry. Call this before any import of Torch."""
    return _registry_future.result()


def _create_registry() -> WorkspaceRegistry:
    torch.set_num_threads(1)  # for rendering; each run sets its own thread count
    disable_mps()
    for module_name in PRELOADED_MODULES:
        import_module(module_name)
    options = get_options()
    limits = replace(CLASS_LIMITS if options.classroom else Limits(), **options.limits)  # type: ignore[arg-type]
    # Torch's threads synchronise, so they stall once a browser or another run occupies a core.
    thread_count = 1 if options.classroom or CPU_COUNT <= 4 else None
    return WorkspaceRegistry(get_home_directory() / "people", limits, options.device, thread_count)


def _warm_up_training() -> None:
    """Pay for loading the default data set, and for a process's slow first step, in advance."""
    dataset = load_data()
    dataset.pca.get_probe_error(2)
    Run(Config(), dataset).advance(steps=1)


def _run_startup() -> None:
    gc.disable()  # the imports allocate a million objects, and none is garbage
    try:
        _registry_future.set_result(_create_registry())
        _warm_up_training()
        gc.freeze()  # exclude those objects from all later collections
    except Exception as error:
        logger.exception("Start-up failed.")
        if not _registry_future.done():
            _registry_future.set_exception(error)
    finally:
        gc.enable()


def _lock_home_directory() -> FileLock:
    """Exclude a second server, which would resume, overwrite and evict this one's runs."""
    home_directory = create_home_directory()
    lock_path = home_directory / "server.lock"
    lock = FileLock(lock_path, timeout=HOME_LOCK_TIMEOUT_SECONDS, mode=PRIVATE_FILE_MODE)
    with suppress(OSError):  # an unwritable directory needs no lock
        try:
            lock.acquire()
        except Timeout:
            raise LabError(
                f"Autoencoder Lab is already running with the runs in {home_directory}. "
                "Use that server, stop it, or set AELAB_HOME to another directory for this one."
            ) from None
    return lock


def _print_links() -> None:
    if get_options().classroom:
        first_link, *other_links = list_join_links()
        segno.make(first_link).terminal(compact=True)
        print(f"Students join at  {first_link}")
        for link in other_links:
            print(f"  or  {link}")
        print(f"The link to the teacher's page is in {write_teacher_link()}", flush=True)
    else:
        print(f"Autoencoder Lab is at {get_local_url()}  (Ctrl-C stops it)", flush=True)


def _open_browser() -> None:
    url = get_teacher_link() if get_options().classroom else get_local_url()
    threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()


def _save_and_exit() -> None:
    """Bypass Uvicorn's shutdown, which waits for every connection, even an unresponsive one."""
    if not _exit_lock.acquire(blocking=False):  # a closing terminal sends SIGHUP twice
        return
    if _registry_future.done() and not _registry_future.exception():
        close_thread = threading.Thread(target=get_registry().close)
        close_thread.start()
        close_thread.join(SHUTDOWN_TIMEOUT_SECONDS)
    os._exit(0)  # finalising Torch, or joining a t-SNE thread, would take seconds


@asynccontextmanager
async def lifespan(app: object) -> AsyncIterator[None]:
    install_exit_handlers(_save_and_exit)
    configure_process()
    try:
        lock = _lock_home_directory()
        get_roster()
        get_polls()
        threading.Thread(target=_run_startup, name="start-up", daemon=True).start()
        _print_links()
    except LabError as error:
        print(error, file=sys.stderr, flush=True)
        os._exit(1)  # Uvicorn would print an exception as a traceback
    if get_options().open_browser:
        _open_browser()
    yield
    lock.release()
