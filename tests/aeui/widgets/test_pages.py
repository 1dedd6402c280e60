"""Compare, Sweep, Explore and Data, over Streamlit's protocol."""

import pytest
from streamlit.proto.WidgetStates_pb2 import WidgetState

from tests.support.client.scenarios import open_run_list, train_run

pytestmark = pytest.mark.anyio


def get_alert_text(tab):
    return " ".join(alert.body for alert in tab.list_elements("alert"))


def count_pictures(tab):
    return sum(element.body.count("<img") for element in tab.list_elements("html"))


async def test_pages_without_runs_open_with_pictures(join_class):
    browser = await join_class()
    for path, picture_count in {"/compare": 6, "/sweep": 11, "/data": 10}.items():
        tab = await browser.open_tab(path)
        assert count_pictures(tab) == picture_count and not get_alert_text(tab)
    await tab.click_button("Open spiral in the Lab")
    assert (tab.page, tab.parameters["data"]) == ("", "spiral")


async def test_repeated_click_starts_one_run(join_class):
    browser = await join_class()
    await train_run(browser)
    tab = await browser.open_tab("/compare")
    click = WidgetState(id=tab.get_widget("Another seed")[1].id, trigger_value=True)
    for _ in range(2):
        await tab.rerun_script(click)
    assert (await open_run_list(browser)).labels.count("Delete") == 2


@pytest.mark.parametrize("is_selected", [False, True])
async def test_compare_names_a_run_that_another_tab_deleted(join_class, is_selected):
    browser = await join_class()
    lab_tab, _ = await train_run(browser)
    tab = await browser.open_tab("/compare" + f"?runs={lab_tab.run_id}" * is_selected)
    run_list = await open_run_list(browser)
    await run_list.click_button("Delete")
    for _ in range(2):
        await tab.rerun_script()
        assert "deep 1 was deleted" in get_alert_text(tab)
    await run_list.click_button("Undo")
    await tab.rerun_script()
    assert not get_alert_text(tab) and "Another seed" in tab.labels


async def test_sweep_says_that_another_tab_deleted_and_removed_it(join_class):
    browser = await join_class()
    tab = await browser.open_tab("/sweep")
    await tab.set_widget("Data", "spiral")
    await tab.set_widget("Values of Code size", "1")
    await tab.click_button("Try one now")
    await (await browser.open_tab("/sweep")).click_button("Delete this sweep and its runs")
    await tab.rerun_script()
    assert "This sweep was deleted" in get_alert_text(tab)
    await (await open_run_list(browser)).click_button("Remove for good")
    await tab.rerun_script()
    assert "removed for good" in get_alert_text(tab)


async def test_explore_keeps_its_run_when_the_browser_reports_an_old_label(join_class):
    browser = await join_class()
    lab_tab, _ = await train_run(browser)
    tab = await browser.open_tab("/explore")
    old_widget = tab.get_widget("Run")[1]
    await (await open_run_list(browser)).set_widget("Name", "renamed")
    await tab.rerun_script()
    new_widget = tab.get_widget("Run")[1]
    assert new_widget.id != old_widget.id and new_widget.options[0].startswith("renamed")
    await tab.set_widget("Run", old_widget.options[0])
    assert tab.run_id == lab_tab.run_id and not tab.errors
