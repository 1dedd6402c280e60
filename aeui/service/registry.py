"""All users' workspaces, with the scheduler and the quotas that they share."""

import logging
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from aecore.devices import CPU_COUNT
from aeui.service.limits import Limits
from aeui.service.quotas import Quotas
from aeui.service.roster import LOCAL_OWNER
from aeui.service.scheduler import Scheduler
from aeui.service.shared_datasets import SharingDatasetStore
from aeui.service.trajectories import TrajectoryCache
from aeui.service.worker_pool import WorkerPool
from aeui.service.workspace import Workspace

MAINTENANCE_INTERVAL_SECONDS = 1.0
MAX_TRAINING_THREADS = 32  # each trains a time slice, or waits for a worker process that does

logger = logging.getLogger(__name__)


class WorkspaceRegistry:
    """It needs exclusive use of `directory`."""

    def __init__(
        self, directory: Path, limits: Limits, device: str = "auto", threads: int | None = None
    ) -> None:
        self.limits = limits
        self._directory, self._device, self._threads = directory, device, threads
        self.scheduler = Scheduler(min(CPU_COUNT, MAX_TRAINING_THREADS))
        self.quotas = Quotas(limits, self.scheduler.worker_count)
        self.trajectories = TrajectoryCache(limits.max_shared_bytes)
        self.worker_pool = WorkerPool(
            min(self.scheduler.worker_count, int(limits.max_worker_processes))
        )
        self.workspaces: dict[str, Workspace] = {}  # by owner
        self._lock, self._close_event = threading.Lock(), threading.Event()
        for owner_directory in directory.glob("*/"):
            self.get_workspace(owner_directory.name)
        self._maintenance_thread = threading.Thread(
            target=self._run_maintenance, name="maintenance", daemon=True
        )
        self._maintenance_thread.start()

    def get_workspace(self, owner: str) -> Workspace:
        with self._lock:
            if owner not in self.workspaces:
                self.workspaces[owner] = Workspace(
                    owner,
                    self._directory / owner,
                    self.scheduler,
                    self.quotas,
                    self._device,
                    self._threads,
                    self.trajectories,
                    self.worker_pool,
                    partial(self._find_teacher_store, owner),
                )
            return self.workspaces[owner]

    def _find_teacher_store(self, owner: str) -> SharingDatasetStore | None:
        teacher = self.workspaces.get(LOCAL_OWNER)
        return teacher.datasets if teacher and owner != LOCAL_OWNER else None

    def list_workspaces(self) -> list[Workspace]:
        return list(self.workspaces.values())

    def close(self) -> None:
        """Stop training, and save every run at its latest step."""
        self._close_event.set()
        self.scheduler.close()
        with ThreadPoolExecutor(2 * CPU_COUNT) as executor:
            for workspace in self.list_workspaces():
                for metadata in workspace.experiments.list_loaded_experiments():
                    executor.submit(_save_experiment, workspace, metadata.id)
        for thread in (self._maintenance_thread, *self.scheduler.threads):
            thread.join()
        self.worker_pool.close()
        for workspace in self.list_workspaces():
            workspace.retry_failed_writes()

    def _run_maintenance(self) -> None:
        while not self._close_event.wait(MAINTENANCE_INTERVAL_SECONDS):
            self.trajectories.evict_expired()
            self.worker_pool.run_maintenance(self.quotas.count_active_users())
            for workspace in self.list_workspaces():
                try:
                    workspace.run_maintenance()
                except Exception:
                    logger.exception("Maintenance of workspace %s failed.", workspace.owner)


def _save_experiment(workspace: Workspace, experiment_id: str) -> None:
    try:
        if not workspace.experiments.save_experiment(experiment_id):
            logger.error("Experiment %s could not be written at shutdown.", experiment_id)
    except Exception:
        logger.exception("Saving experiment %s failed.", experiment_id)
