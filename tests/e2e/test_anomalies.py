import csv

import numpy as np
import pytest
from playwright.sync_api import expect

from aecore import load_data
from tests.support.app_page import get_element_point

pytestmark = pytest.mark.shared_server


def test_threshold_download_and_scoring_a_file(app_page, tmp_path):
    page = app_page.page
    app_page.open_path("/explore?preset=deep&data=digits&hidden=8&epochs=1")
    app_page.click_button("Anomalies")
    ranking, histogram = map(app_page.wait_for_panel, ("anomaly-ranking", "anomaly-histogram"))
    slider = app_page.get_slider("Threshold")
    slider.press("End")
    expect(histogram.locator("header b")).to_contain_text("0 of 5,000 examples (0.0%)")
    expect(ranking.locator("[data-is-flagged]")).to_have_count(0)
    app_page.drag_mouse(get_element_point(slider, 0.99), get_element_point(slider, 0.7))
    expect(ranking.locator("[data-is-flagged]")).to_have_count(24)
    app_page.wait_for_commands()
    flagged_count = int(histogram.locator("header b").inner_text().split()[0].replace(",", ""))
    with app_page.download_file("Download flagged", tmp_path).open() as file:
        assert len(list(csv.DictReader(file))) == flagged_count
    app_page.click_button("Next page")
    ranking.locator(".anomaly-list button").nth(1).click()
    expect(app_page.get_panel("anomaly-example")).to_contain_text("rank 26 of 5,000")
    page.get_by_label("Anomalous class").select_option(label="0")
    expect(app_page.get_panel("anomaly-comparison").locator("tbody tr")).to_have_count(3)

    pixels = (255 - load_data("digits").test[:20] * 255).round().byte().view(-1, 28, 28)
    np.save(tmp_path / "dark.npy", pixels.numpy())
    app_page.click_button("Score a file")
    page.locator("input[type=file]").set_input_files(tmp_path / "dark.npy")
    remarks = app_page.get_panel("anomaly-remarks")
    expect(remarks.locator(".warning")).to_contain_text("20 of 20 images to be dark on light")
    expect(ranking.locator("[data-is-flagged]")).to_have_count(20)
    page.get_by_text("Swap black and white", exact=True).click()
    expect(remarks.locator(".warning")).to_have_count(0)
    expect(remarks).to_contain_text("Scored 20 of 20 examples")
