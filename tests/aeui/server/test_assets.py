import gzip

import pytest

from aeui.static_files import STATIC_DIRECTORY


@pytest.mark.anyio
async def test_script_is_compressed_and_then_revalidated_without_a_body(join_class):
    browser, path = await join_class(), "/aelab/static/board.js"
    response = await browser.send_request(path, headers={"accept-encoding": "gzip, br"})
    assert gzip.decompress(response.body) == (STATIC_DIRECTORY / "board.js").read_bytes()
    repeated = await browser.send_request(path, headers={"if-none-match": response.headers["etag"]})
    assert (repeated.status, repeated.body) == (304, b"")
    assert (await browser.send_request(path, headers={"if-none-match": '"old"'})).status == 200
    assert (await browser.send_request("/aelab/static/missing.js")).status == 404
