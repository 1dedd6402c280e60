"""The sliders, the numbers on screen and the exports all describe the displayed step."""

import csv
import re
import zipfile

import pytest
import torch
from PIL import Image
from playwright.sync_api import expect

from aecore import Run

pytestmark = pytest.mark.shared_server

BETA, NOISE = "KL weight β", "Noise level"
# Collects each distinct state of the KL panels in which both have drawn the same step.
RECORD_KL_SCRIPT = """() => {
  const [total, bars] = ["kl", "kl-dimensions"].map(
    (name) => document.querySelector(`[data-panel="${name}"]`));
  window.klByStep = {};
  window.readKl = () =>
    [total.querySelector(".note").textContent, [...bars.querySelector(".plot")._fullData[0].y]];
  const record = () => {
    if (total.dataset.step === bars.dataset.step) klByStep[total.dataset.step] = readKl();
  };
  new MutationObserver(record).observe(bars, { attributeFilter: ["data-step"] });
}"""


def move_mouse_along_slider(app_page, label, fraction):
    box = app_page.get_slider(label).bounding_box()
    x, y = box["x"] + fraction * box["width"], box["y"] + box["height"] / 2
    app_page.page.mouse.move(x, y, steps=3)


@pytest.mark.parametrize("is_training", [False, True], ids=["untrained", "training"])
def test_slider_acts_during_a_drag_and_keeps_the_drag(app_page, is_training):
    app_page.open_path("/?hidden=8&epochs=4000&pace=slow")
    if is_training:
        app_page.click_button("Train")
        app_page.wait_for_step_after(0)
    run_id, slider, values = app_page.get_query()["run"], app_page.get_slider(NOISE), [0]
    move_mouse_along_slider(app_page, NOISE, 0.02)
    app_page.page.mouse.down()
    for fraction in (0.3, 0.6, 0.9):
        move_mouse_along_slider(app_page, NOISE, fraction)
        values.append(float(slider.input_value()))
        assert values[-1] > values[-2]
        app_page.wait_for_slider(NOISE, f"{values[-1]:g}")
        expect(app_page.get_panel("reconstructions")).to_contain_text("corrupted")
    app_page.page.mouse.up()
    separator = "%3A" if is_training else "="  # a change, or a new run's initial setting
    expect(app_page.page).to_have_url(re.compile(f"noise_level{separator}{values[-1]:g}"))
    assert (app_page.get_query()["run"] == run_id) == is_training
    assert float(slider.input_value()) == values[-1]
    if is_training:
        app_page.click_button("Pause")
    app_page.wait_for_status("paused" if is_training else "ready")


def test_controls_follow_the_displayed_step_and_a_rewound_change_branches(app_page):
    app_page.open_path("/?preset=variational&hidden=16&epochs=3&pace=full&changes=40:beta:100")
    app_page.wait_for_slider(BETA, "1")
    final_step, run_id = app_page.train_run(), app_page.get_query()["run"]
    app_page.wait_for_slider(BETA, "100")

    app_page.select_step(38)
    app_page.wait_for_slider(BETA, "1")
    for step, value_text in ((39, "1"), (40, "100")):
        app_page.click_button("Step")
        app_page.wait_for_panel("settings", step)
        app_page.wait_for_slider(BETA, value_text)
    slider = app_page.get_slider(BETA)
    expect(slider).to_have_value(slider.get_attribute("value"))  # the thumb follows too

    app_page.select_step(20)
    app_page.step_slider(BETA, "ArrowRight")
    app_page.wait_for_slider(BETA, "2")
    app_page.wait_for_status("paused")
    expect(app_page.page).to_have_url(re.compile(f"changes=20%3Abeta%3A2&run=(?!{run_id})"))
    assert app_page.get_step() == 20

    app_page.page.go_back()  # the original run is unchanged
    app_page.wait_for_panel("latent", final_step)
    app_page.wait_for_slider(BETA, "100")


def test_kl_total_equals_the_sum_of_its_bars_live_and_rewound(app_page):
    page = app_page.page
    page.set_viewport_size({"width": 1366, "height": 1300})
    app_page.open_path("/?preset=variational&hidden=16&epochs=4000&pace=slow", "kl-dimensions")
    page.evaluate(RECORD_KL_SCRIPT)
    app_page.click_button("Train")
    page.wait_for_function("Object.keys(klByStep).filter((step) => step > 20).length >= 4")
    states = page.evaluate("klByStep")
    app_page.select_step(13, "kl-dimensions")
    app_page.wait_for_panel("kl", 13)
    states["13"] = page.evaluate("readKl()")
    for step, (note, bars) in states.items():
        total = float(re.search(r"in total: (\S+) nats", note)[1])
        assert total == pytest.approx(sum(bars), rel=0.006), step  # three significant digits


def test_exports_hold_and_name_the_rewound_step(app_page, tmp_path):
    page, step = app_page.page, 7
    app_page.open_path("/?data=swiss-roll&hidden=8&epochs=2&pace=full")
    app_page.train_run()
    app_page.toggle_section("Export")  # opened first, because rewinding causes no rerun
    run = Run.open(app_page.download_file("Run file", tmp_path)).rewind(step)
    app_page.select_step(step)
    labels = ("Codes", "Animation", "PyTorch model", "Run file")
    paths = {label: app_page.download_file(label, tmp_path) for label in labels}
    assert all(re.search(rf"-step-{step}\b", path.name) for path in paths.values())

    assert Run.open(paths["Run file"]).step == step
    with paths["Codes"].open() as file:
        rows = [row for row in csv.DictReader(file) if row["split"] == "test"]
    codes = torch.tensor([[float(row["z1"]), float(row["z2"])] for row in rows])
    expected_codes = run.encode(run.data.test)
    torch.testing.assert_close(codes.sort(0)[0], expected_codes.sort(0)[0], rtol=1e-3, atol=1e-4)
    assert Image.open(paths["Animation"]).n_frames == step + 1
    with zipfile.ZipFile(paths["PyTorch model"]) as archive:
        assert f"at step {step} of" in archive.read("README.txt").decode()
        encoder = torch.export.load(archive.extract("encoder.pt2", tmp_path)).module()
    torch.testing.assert_close(encoder(run.data.test), expected_codes, rtol=1e-3, atol=1e-4)

    app_page.click_button("Show the code")
    expect(page.get_by_role("dialog")).to_contain_text(f"up to step {step},")
    expect(page.get_by_role("dialog")).to_contain_text(f"run.advance({step})")
    page.get_by_role("dialog").get_by_role("button", name="Close").click()
    app_page.click_button("Report")
    app_page.click_button("Make the report")
    report_path = app_page.download_file("Download the report", tmp_path)
    assert f"-step-{step}-" in report_path.name
    assert re.search(rf"\b[Ss]tep {step} of", report_path.read_text("utf-8"))
