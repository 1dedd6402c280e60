import numpy as np
import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.support.data_files import format_csv

pytestmark = pytest.mark.shared_server


def test_refused_table_is_corrected_and_its_roles_are_edited(app_page):
    page, preview = app_page.page, app_page.get_panel("preview")
    values = np.random.default_rng(0).normal(size=(40, 24)).round(2).tolist()
    rows = [
        ["ген", *(f"s{index}" for index in range(24))],
        *([f"<i>г</i>{index}", *row] for index, row in enumerate(values)),
        ["batch", *["a", "b"] * 12],
        ["ткань", *["печень"] * 16 + ["лёгкое"] * 8],
    ]
    content = format_csv(rows).encode("utf-16-le")  # with no byte-order mark
    app_page.open_path("/data", panel=None)
    page.locator("input[type=file]").set_input_files(
        {"name": "genes.csv", "mimeType": "text/csv", "buffer": content}
    )
    expect(page.get_by_role("alert").filter(has_text="is not text")).to_be_visible()
    page.get_by_role("combobox", name="Encoding").fill("16")
    page.get_by_role("option", name="utf-16-le").click()
    expect(preview).to_contain_text("utf-16-le")
    app_page.select_option("Each example is", "a column")
    expect(preview).to_contain_text("The labels come from 'ткань'")
    expect(page.locator(".table-editor thead th")).to_have_count(30)

    page.get_by_label("Role of <i>г</i>0", exact=True).select_option("ignore")
    page.get_by_label("Role of <i>г</i>1", exact=True).select_option("colour only")
    expect(preview).to_contain_text("only for colour: '<i>г</i>1'")
    expect(preview).to_contain_text("as requested: '<i>г</i>0'")
    app_page.enter_text("Find columns", "</i>3")
    expect(page.locator(".table-editor thead th")).to_have_count(11)
    page.get_by_role("button", name="Set 11 columns to").click()
    page.get_by_role("menuitem", name="ignore").click()
    expect(page.get_by_label("Role of <i>г</i>39")).to_have_value("ignore")
    app_page.enter_text("Find columns", "batch")
    page.get_by_label("Role of batch").select_option("label")
    expect(preview).to_contain_text("The labels come from 'batch'")
    app_page.select_option("Classes to hold out", "b")
    expect(preview).to_contain_text("10 for training and 14 for testing")
    page.keyboard.press("Escape")
    app_page.click_button("Use this data")
    expect(app_page.wait_for_panel("headline")).to_contain_text("27 ")


def test_classes_of_a_built_in_set_are_held_out(app_page):
    app_page.open_path("/data", panel=None)
    expect(app_page.page.get_by_role("group", name="Files")).to_be_visible()
    assert not Axe().run(app_page.page, context="[data-testid=stMain]").response["violations"]
    app_page.page.locator(".st-key-holdout-spiral button").first.click()
    dialog = app_page.page.get_by_role("dialog")
    dialog.get_by_role("button", name="outermost").click()
    dialog.get_by_role("button", name="Open in the Lab").click()
    app_page.wait_for_panel("latent")
    assert app_page.get_query()["data"] == "spiral-holdout-4"
