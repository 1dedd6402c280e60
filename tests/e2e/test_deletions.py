"""The second click of a double click arrives after the page has changed under the pointer."""

import pytest
from playwright.sync_api import expect

from aeui.service.limits import Limits
from aeui.service.registry import WorkspaceRegistry
from tests.support.server import Server
from tests.support.service import make_table_dataset, train_experiment, train_sweep

FIND_BUTTON_LABEL = "([x, y]) => document.elementFromPoint(x, y).closest('button')?.innerText"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """A server at its run limit, with three runs, two sweeps of one cell, and two uploads."""
    home = tmp_path_factory.mktemp("home")
    registry = WorkspaceRegistry(home / "people", Limits(), threads=1)
    workspace = registry.get_workspace("local")
    for index in range(2):
        workspace.datasets.add_dataset(make_table_dataset(index))
        train_sweep(workspace, index + 1, epochs=1)
    for _ in range(3):
        train_experiment(workspace, epochs=1)
    registry.close()
    with Server(home, limits={"max_runs": 5}) as running_server:
        yield running_server
    assert "Traceback" not in running_server.output, running_server.output


def click_twice(app_page, button_name, expected_text):
    """Click a button, wait for its effect, and click the same point again."""
    button = app_page.get_button(button_name)
    button.hover()  # waits until it is visible and stable
    box = button.bounding_box()
    point = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    app_page.page.mouse.click(*point)
    expect(app_page.page.get_by_text(expected_text)).to_be_visible()
    assert app_page.page.evaluate(FIND_BUTTON_LABEL, point) is None
    app_page.page.mouse.click(*point)


def test_double_click_deletes_one_sweep(app_page):
    app_page.open_path("/sweep", "sweep-grid")
    app_page.click_button("Delete")
    click_twice(app_page, "Delete this sweep and its runs", "This sweep was deleted.")
    app_page.click_button("Undo")
    expect(app_page.page.locator(".cell[data-state=done]")).to_have_count(1)
    app_page.page.get_by_role("combobox", name="Sweep", exact=True).click()
    expect(app_page.page.get_by_role("option")).to_have_count(2)
    expect(app_page.page.get_by_role("option", name="deleted")).to_have_count(0)


def test_double_click_deletes_one_dataset(app_page):
    app_page.open_path("/data", panel=None)
    click_twice(app_page, "Delete", "Deleted mine.csv")
    expect(app_page.page.get_by_role("button", name="Open in the Lab")).to_have_count(1)
    app_page.click_button("Undo")
    expect(app_page.page.get_by_role("button", name="Open in the Lab")).to_have_count(2)


def test_double_click_deletes_one_run_and_a_proposal_removes_only_what_it_names(app_page):
    page = app_page.page
    app_page.open_path("/compare", panel=None)
    page.get_by_role("tab", name="My runs").click()
    names, limit_text = page.get_by_label("Name", exact=True), page.get_by_text("limit of 5 runs")
    expect(names).to_have_count(3)
    expect(limit_text).to_be_visible()
    click_twice(app_page, "Delete", "Deleted deep 3.")
    expect(limit_text).to_have_count(0)
    expect(names).to_have_count(2)
    app_page.click_button("Undo")
    expect(names).to_have_count(3)

    app_page.click_button("Free space")
    expect(page.get_by_text("deep 1 ·")).to_be_visible()
    app_page.click_button("Remove for good")
    expect(names).to_have_count(2)
    expect(limit_text).to_have_count(0)
    assert names.evaluate_all("fields => fields.map(f => f.value)") == ["deep 3", "deep 2"]
