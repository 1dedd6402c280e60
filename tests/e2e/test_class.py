import re
import shutil
import subprocess
from pathlib import Path

import pytest
from playwright.sync_api import expect

from aecore import Run
from tests.support.monitored_server import TABLE, assert_no_logged_errors
from tests.support.server import Server, find_free_port
from tests.support.service import wait_until

SHORT_RUN_QUERY = "epochs=2&pace=full"


def read_access_keys(server):
    """Return the join code and the teacher's key, from the server's output and link file."""
    wait_until(lambda: "teacher-link.txt" in server.output)
    text = server.output + (server.home / "teacher-link.txt").read_text()
    return [re.search(rf"\?{name}=(\S+)", text)[1] for name in ("join", "teach")]


@pytest.fixture
def proxied_server(tmp_path):
    """A class server behind nginx, configured as in docs/server.md but on loopback."""
    if not (shutil.which("nginx") and shutil.which("openssl")):
        pytest.skip("needs nginx and openssl")
    port = find_free_port()
    public_url = f"https://localhost:{port}/lab"
    server = Server(tmp_path / "home", "--class", "--public-url", public_url)
    documentation = (Path(__file__).parents[2] / "docs" / "server.md").read_text("utf-8")
    server_block = re.search(r"```nginx\n(.*?)```", documentation, re.DOTALL)[1]
    server_block = server_block.replace(":8501", f":{server.port}").replace(
        "listen 443", f"listen 127.0.0.1:{port}"
    )
    server_block = server_block.replace("example.edu", "localhost").replace(
        "/etc/ssl", str(tmp_path)
    )
    temp_path_kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    temp_paths = "".join(f"{kind}_temp_path {tmp_path / kind};" for kind in temp_path_kinds)
    main_context = f"daemon off; master_process off; pid {tmp_path / 'pid'}; events {{}}"
    (tmp_path / "nginx.conf").write_text(
        f"{main_context} http {{ access_log off; {temp_paths} {server_block} }}"
    )
    certificate_command = (
        "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -keyout lab.key"
    )
    subprocess.run([*certificate_command.split(), "-out", "lab.crt"], cwd=tmp_path, check=True)
    with subprocess.Popen(["nginx", "-e", "stderr", "-c", tmp_path / "nginx.conf"]) as nginx:
        try:
            with server:
                yield server, public_url
        finally:
            nginx.terminate()
    assert_no_logged_errors(server)


def test_class_works_behind_nginx_with_tls_and_a_base_path(
    proxied_server, create_app_page, tmp_path
):
    server, public_url = proxied_server
    join_code, _ = read_access_keys(server)
    assert f"{public_url}/?join={join_code}" in server.output
    student = create_app_page(public_url, ignore_https_errors=True)
    assert student.page.request.get(f"{public_url}/aelab/plotly.js").status == 403
    student.open_path(f"/vote?join={join_code}", panel=None)
    student.enter_text("Your name", "Ann")
    student.click_link("Continue")
    expect(student.page.get_by_text("Waiting for your teacher's question.")).to_be_visible()
    student.open_path("/data", panel=None)
    student.page.locator("input[type=file]").set_input_files(
        {"name": "mine.csv", "mimeType": "text/csv", "buffer": TABLE}
    )
    student.click_button("Use this data")
    student.wait_for_panel("latent")
    student.open_path(
        f"/?{student.page.url.partition('?')[2].partition('&run')[0]}&{SHORT_RUN_QUERY}"
    )
    student.wait_for_panel("latent", student.train_run())
    student.toggle_section("Export")
    assert Run.open(student.download_file("Run file", tmp_path)).schema.name == "mine.csv"
    app_cookies = [c for c in student.page.context.cookies() if c["name"].startswith("aelab")]
    assert [(cookie["secure"], cookie["path"]) for cookie in app_cookies] == [(True, "/lab")] * 2
    student.page.goto("about:blank")  # disconnect before the server stops
