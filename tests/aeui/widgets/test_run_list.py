import pytest
from bs4 import BeautifulSoup
from streamlit.proto.WidgetStates_pb2 import WidgetState

from tests.support.client.scenarios import open_run_list, train_run

pytestmark = pytest.mark.anyio


def list_names(tab):
    return [field.placeholder for field in tab.list_elements("text_input")]


async def test_runs_are_sorted_renamed_and_picked(join_class):
    browser, run_ids = await join_class(), []
    for size in (3, 1):
        query = f"preset=linear&data=swiss-roll&epochs=2&pace=full&latent={size}"
        run_ids.append((await train_run(browser, query))[0].run_id)
    tab = await open_run_list(browser)
    html = BeautifulSoup("".join(e.body for e in tab.list_elements("html")), "html.parser")
    assert [cell.text for cell in html.select(".settings")] == ["Code size 1", "Code size 3"]
    assert len(html.select("img.run-thumbnail")) == 2
    assert list_names(tab) == ["linear 2", "linear 1"]
    await tab.click_button("Trust")  # three numbers keep all neighbours, and one cannot
    assert list_names(tab) == ["linear 1", "linear 2"]
    await tab.click_button("Trust ↓")
    assert list_names(tab) == ["linear 2", "linear 1"]
    for label, first_name in (("", "linear 2"), (", by Code size ↑", "linear 1")):
        state = WidgetState(id=tab.get_widget(f"Settings that differ{label}")[1].id)
        state.string_trigger_value.data = "Code size"
        await tab.rerun_script(state)
        assert list_names(tab)[0] == first_name
    await tab.click_button("Date")

    for text, expected_name in (("", "linear 2"), ("narrow ", "narrow")):
        await tab.set_widget("Name", text)
        field = tab.get_widget("Name")[1]
        assert (field.placeholder, field.default, tab.errors) == (expected_name, text, [])

    await tab.set_widget("Pick linear 1", True)
    await tab.set_widget("Pick narrow", True)
    await tab.click_button("Compare 2 picked")
    assert tab.parameters == {"runs": ",".join(run_ids)} and "Another seed" in tab.labels
