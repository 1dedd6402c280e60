"""Nothing is lost when the process ends, however it ends."""

import asyncio
import json
import socket
import threading
from pathlib import Path
from unittest.mock import Mock

import pytest

from aecore import Run
from aecore.data import read_upload
from aeui.links import parse_link
from aeui.service.workspace import Workspace
from tests.support.client import Browser, read_class_keys
from tests.support.client.scenarios import train_on_upload
from tests.support.monitored_server import TABLE, assert_no_logged_errors
from tests.support.server import LOOPBACK_CLASS_FLAGS, Server
from tests.support.service import (
    assert_matches_standalone_run,
    copy_stored_files,
    create_experiment,
    make_table_dataset,
    train_experiment,
    wait_until,
    wait_until_finished,
)


async def reload_page(browser, query):
    tab = await browser.open_tab(f"/?{query}")
    assert not tab.errors
    return tab, await browser.open_board(tab.view_session_id)


@pytest.mark.anyio
async def test_runs_and_changes_outlive_sigkill_and_sigint(tmp_path):
    limits = {"autosave_interval_seconds": 0}
    with Server(tmp_path, *LOOPBACK_CLASS_FLAGS, limits=limits) as server:
        student = Browser(server.url)
        await student.log_in((await read_class_keys(server)).join_code)
        finished_tab, finished_board = await train_on_upload(student, "mine.csv")
        finished_step, data = finished_board.steps["transport"], finished_tab.parameters["data"]
        tab, board = await reload_page(student, f"data={data}&hidden=8&pace=slow&epochs=300")
        run_id, reached_step, noise_levels = tab.run_id, 0, [0.125, 0.25, 0.5]

        def read_stored_step():
            (path,) = tmp_path.rglob(f"{run_id}.json")
            return json.loads(path.read_bytes())["step"]

        await board.send_command("play")
        assert list(tmp_path.rglob(f"{run_id}.aerun"))
        await board.wait_until(lambda: board.steps["transport"])
        end_functions = server.kill_process, server.kill_process, server.stop_process
        for end_process, noise_level in zip(end_functions, noise_levels, strict=True):
            await board.send_command("steer", setting="noise_level", value=noise_level)
            if end_process == server.stop_process:  # it must not wait for this stalled client
                stalled = socket.create_connection(("127.0.0.1", server.port))
                stalled.sendall(b"PUT / HTTP/1.1\r\nhost: localhost\r\ncontent-length: 9\r\n\r\n")
                reached_step = board.steps["transport"]
            await asyncio.to_thread(end_process)
            await asyncio.to_thread(server.start_process)
            _, finished_board = await reload_page(student, finished_tab.query)
            assert finished_board.status == "finished"
            assert finished_board.steps["transport"] == finished_step
            tab, board = await reload_page(student, board.query)
            assert tab.run_id == run_id and board.status in ("training", "waiting")
            assert board.steps["transport"] >= reached_step
            # Past the last change, which the next one would otherwise replace.
            last_change_step = max(
                change.step for change in parse_link(tab.parameters, "deep")[0].changes
            )
            reached_step = max(board.steps["transport"], last_change_step) + 1
            await board.wait_until(lambda step=reached_step: read_stored_step() > step)
        stalled.close()
        await board.send_command("set_pace", value="full")
        await board.wait_for_status("finished")
        await student.close_sockets()
    assert_no_logged_errors(server)
    dataset = read_upload([("mine.csv", TABLE)], None)
    runs = {path.stem: Run.open(path, dataset) for path in tmp_path.rglob("*.aerun")}
    assert len(runs) == 2 and not list(tmp_path.rglob("*.damaged"))
    assert [change.value for change in runs[run_id].changes] == noise_levels
    for run in runs.values():
        assert_matches_standalone_run(run)


def test_restart_between_any_two_writes_finds_every_file_intact(
    open_registry, open_workspace, disable_maintenance, directory, tmp_path, monkeypatch
):
    """The directory is copied just before each file is replaced, as kill -9 would leave it."""
    registry, replace_file, lock = open_registry(), Path.replace, threading.Lock()
    crash_states, acknowledged_steps = [], {}

    def copy_then_replace(source, target):
        with lock:
            copy = copy_stored_files(directory, tmp_path / f"crash-{len(crash_states)}")
            (copy / target.parent.relative_to(directory) / ".writing-cut").mkdir()
            crash_states.append((copy, acknowledged_steps.copy()))
            return replace_file(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", copy_then_replace)
        workspace, dataset = registry.get_workspace("a"), make_table_dataset()
        workspace.datasets.add_dataset(dataset)
        experiments, trained_id = (
            workspace.experiments,
            train_experiment(workspace, dataset=dataset),
        )
        acknowledged_steps[trained_id] = experiments.get_run(trained_id).step
        untrained_id = create_experiment(workspace, dataset=dataset)
        experiments.update_metadata(untrained_id, kept=True)
        acknowledged_steps[untrained_id] = 0
        workspace.training.steer_experiment(trained_id, "noise_level", 0.2)
        wait_until_finished(workspace, trained_id)
        acknowledged_steps[trained_id] = experiments.get_run(trained_id).step
        experiments.update_metadata(trained_id, name="Renamed")
        registry.close()
    assert len(crash_states) > 8
    for crash_directory, steps in crash_states:
        workspace = open_workspace(crash_directory)
        assert not list(crash_directory.rglob(".writing-cut"))
        assert steps.keys() <= workspace.repository.metadata.keys()
        for run_id in list(workspace.repository.metadata):
            run = workspace.experiments.get_run(run_id)
            assert run.step >= steps.get(run_id, 0) and run.at(0).records
            assert run.data.schema == dataset.schema
        assert not workspace.notifications.list_messages()


def test_maintenance_error_is_logged_and_maintenance_continues(open_workspace, monkeypatch, caplog):
    monkeypatch.setattr(Workspace, "run_maintenance", Mock(side_effect=RuntimeError))
    open_workspace()
    wait_until(lambda: len(caplog.records) > 1)
    assert {record.exc_info[0] for record in caplog.records} == {RuntimeError}


def test_save_errors_are_logged_in_maintenance_and_at_shutdown(open_registry, monkeypatch, caplog):
    registry = open_registry()
    workspace = registry.get_workspace("a")
    train_experiment(workspace)
    monkeypatch.setattr(workspace.cache, "save_run", Mock(side_effect=RuntimeError))
    wait_until(lambda: caplog.records)
    registry.close()
    assert {(record.name, record.exc_info[0]) for record in caplog.records} == {
        ("aeui.service.workspace", RuntimeError),
        ("aeui.service.registry", RuntimeError),
    }
