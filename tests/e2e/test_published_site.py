"""A teacher's lesson, published and then used as a student would, with no app server."""

import base64
import io
import re

import numpy as np
import pytest
import torch
from click.testing import CliRunner
from PIL import Image
from playwright.sync_api import expect

from aecore import Config, load_data, train
from aeui.cli import main
from aeui.publish import recording, variants
from tests.support.static_site import StaticServer

LESSON = r"""
title = "Digits <i>in</i> two numbers"
text = "A **short** code."
formulas = ['z \sim \mathcal N(0, I)']

[experiment]
preset = "deep"
settings = { latent = 2, hidden = "16", epochs = 2 }
controls = { hidden = ["16", "24"], epochs = [1, 2] }
panels = [["latent", "interpolation"]]

[question]
text = "Will it learn?"
options = [{ text = "Yes", when = "error < 1000" }, { text = "No" }]

[[conclusion]]
text = "After {epochs} epochs with {hidden} units, the error is {error}."

[challenge]
text = "Train for one epoch."
hint = "Use the control."
when = "epochs == 1"
progress = "Epochs: {epochs}."
"""


@pytest.fixture
def course_directory(tmp_path, monkeypatch):
    monkeypatch.setattr(variants, "DEFAULT_FRAME_COUNT", 2)
    monkeypatch.setattr(variants, "VARIANT_FRAME_COUNT", 1)
    monkeypatch.setattr(recording, "FINAL_GRID_SIDE", 5)
    monkeypatch.setattr(recording, "INTERMEDIATE_GRID_SIDE", 2)
    (tmp_path / "mine.toml").write_text(LESSON, "utf-8")
    arguments = [str(tmp_path / "course" / "lab"), "--lessons", str(tmp_path), "--only", "13"]
    result = CliRunner().invoke(main, ["publish", *arguments, "--workers", "1"])
    assert result.exit_code == 0, result.output
    (tmp_path / "course" / "index.html").write_text(
        '<link rel="icon" href="data:,">'
        '<iframe src="lab/" sandbox="allow-scripts" width="1300" height="730"></iframe>'
    )
    return tmp_path / "course"


def read_pixels(data_uri):
    image = Image.open(io.BytesIO(base64.b64decode(data_uri.partition(",")[2])))
    return np.asarray(image.convert("L")) / 255


def test_published_lesson_replays_its_runs_in_a_sandboxed_iframe(course_directory, create_app_page):
    run = train(Config.preset("deep", latent=2, hidden="16", epochs=2), load_data(), threads=1)
    with StaticServer(course_directory.parent) as server:
        page = create_app_page(server.url).page
        page.goto(f"{server.url}/course/")
        site = page.frame_locator("iframe")
        site.get_by_role("link", name="Digits <i>in</i> two numbers").click()
        expect(site.locator(".picture svg")).to_be_visible()
        expect(site.locator("footer")).to_contain_text("recordings of real training runs")
        assert sum(path.stat().st_size for path in server.requested_paths) < 500_000

        site.get_by_role("link", name="Vote").click()
        site.get_by_role("radio", name="No").check()
        expect(site.get_by_role("radio", name="No")).to_have_attribute("checked", "")
        site.get_by_role("link", name="Train").click()
        site.get_by_role("button", name="Step").click()
        conclusion, latent = site.locator(".conclusion"), site.locator("[data-panel=latent]")
        expect(conclusion).to_have_attribute("data-state", "unfinished")
        site.get_by_role("slider", name="Timeline").press("ArrowRight")
        expect(latent).to_have_attribute("data-step", str(run.step))
        expect(site.locator(".outcome")).to_have_text("Not so. The result is A.")
        error = (run.decode(run.encode(run.data.probe)) - run.data.probe).square().sum(1).mean()
        displayed_error = re.search(r"error is ([\d.]+)\.", conclusion.inner_text())[1]
        assert float(displayed_error) == pytest.approx(error.item(), rel=0.02)

        latent.locator(".plot").hover(position={"x": 120, "y": 120})
        decoded = site.locator("[data-panel=decoded]")
        expect(decoded).to_contain_text("z = (")
        source, caption = decoded.evaluate("e => [e.querySelector('img').src, e.textContent]")
        code = torch.tensor([[float(number) for number in re.findall(r"-?[\d.]+", caption)]])
        expected_pixels = run.decode(code).reshape(28, 28).numpy()
        assert np.abs(read_pixels(source) - expected_pixels).mean() < 0.02

        site.get_by_role("combobox", name="From").select_option(index=3)
        expect(site.locator("select[data-input=example_index] [value='3']")).to_have_attribute(
            "selected", ""
        )
        site.get_by_role("radio", name="24").check()
        expect(conclusion).to_contain_text("After 2 epochs with 24 units")
        site.get_by_role("radio", name="1", exact=True).check()
        expect(conclusion).to_contain_text("After 1 epochs with 16 units")
        expect(site.get_by_role("radio", name="16")).to_be_checked()
        expect(site.locator(".challenge")).to_have_attribute("data-challenge", "met")

    page.goto((course_directory / "lab" / "index.html").as_uri() + "?lesson=13&step=formula")
    expect(page.locator("math")).to_have_text("z∼𝒩(0,I)")
    expect(page.locator(".picture svg")).to_be_visible()
