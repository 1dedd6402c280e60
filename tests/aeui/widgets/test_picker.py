import io
import json

import pytest
from PIL import Image
from streamlit.proto.WidgetStates_pb2 import WidgetState

from aecore.config.presets import PRESETS
from tests.support.client.scenarios import train_on_upload
from tests.support.monitored_server import SMALL_QUERY

pytestmark = pytest.mark.anyio


def get_picture_urls(tab, label):
    choices = json.loads(tab.get_widget(label)[1].json)["choices"]
    return {choice_id: url for choice_id, _, _, url in choices}


async def test_pickers_change_the_run_and_every_choice_has_its_own_picture(join_class):
    browser = await join_class()
    tab = await browser.open_tab("/")
    urls = get_picture_urls(tab, "Data") | get_picture_urls(tab, "Architecture")
    responses = [await browser.send_request(url) for url in urls.values()]
    assert {"digits", "swiss-roll", *PRESETS} <= set(urls)
    assert {response.status for response in responses} == {200}
    assert len({response.body for response in responses}) == len(urls)

    await tab.set_widget("Architecture", "denoising")
    await tab.set_widget("Data", "spiral")
    assert (tab.parameters["preset"], tab.parameters["data"]) == ("denoising", "spiral")
    assert "convolutional" not in get_picture_urls(tab, "Architecture") and not tab.errors


async def test_locked_pickers_and_invalid_requests_change_nothing(join_class):
    browser = await join_class()
    tab = await browser.open_tab(f"/?{SMALL_QUERY}&lock=data")
    run_id = tab.run_id
    await tab.set_widget("Architecture", "denoising")
    await tab.set_widget("Data", "fashion")
    assert tab.run_id == run_id

    tab = await browser.open_tab(f"/?{SMALL_QUERY}")
    run_id, widget_id = tab.run_id, tab.get_widget("Architecture")[1].id
    for request in ({"id": "unknown"}, {"id": []}, 3):
        await tab.rerun_script(
            WidgetState(id=widget_id, json_value=json.dumps({"request": request}))
        )
        assert tab.run_id == run_id and not tab.errors


async def test_picture_of_an_upload_is_served_only_to_its_owner(join_class):
    owner, other = await join_class(), await join_class()
    tab, _ = await train_on_upload(owner, "mine.csv")
    url = get_picture_urls(tab, "Data")[tab.parameters["data"]]
    assert Image.open(io.BytesIO((await owner.send_request(url)).body)).format == "PNG"
    assert (await other.send_request(url)).status == 404
