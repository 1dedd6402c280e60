import re

from playwright.sync_api import expect

READ_CANVASES = """() => [...document.querySelectorAll("sweep-scrubber canvas")].map((canvas) =>
    canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data.join())"""
# Returns whether each canvas changed within the input event, and so without the server.
SCRUB_SLIDER = f"""(slider, value) => {{
    const scrub = (position) => {{
        slider.value = position;
        slider.dispatchEvent(new Event("input", {{ bubbles: true }}));
        return ({READ_CANVASES})();
    }};
    const [start, end] = [scrub(0), scrub(value)];
    return start.map((pixels, index) => pixels !== end[index]);
}}"""


def test_start_commits_values_that_are_still_being_typed(app_page):
    app_page.open_path("/sweep", panel=None)
    # This preset's estimate is slow, so the click interrupts the rerun that computes it.
    app_page.select_option("Start from", "paper-deep")
    expect(app_page.get_button("Start the sweep")).to_be_visible()
    app_page.page.get_by_label("Values of Code size", exact=True).fill("3, 5")
    app_page.click_button("Start the sweep")
    expect(app_page.get_panel("sweep-progress")).to_contain_text("of 2 runs")
    app_page.click_button("Cancel")
    expect(app_page.get_button("Resume")).to_be_visible()


def test_sweep_cancels_scrubs_and_opens_a_cell(app_page):
    page = app_page.page
    app_page.open_path("/sweep", panel=None)
    app_page.select_option("Data", "shapes")
    expect(page.get_by_role("combobox", name="Data")).to_have_value("shapes")
    page.get_by_role("combobox", name="Vary", exact=True).click()
    page.get_by_role("option", name="Epochs", exact=True).click()
    app_page.enter_text("Values of Epochs", "4000, 1")
    expect(page.get_by_text(re.compile(r"^2 runs: about \d+"))).to_be_visible()
    app_page.select_option("And vary", "Code size")
    app_page.enter_text("Values of Code size", "2, 3")
    expect(page.get_by_text(re.compile(r"^4 runs: about \d+"))).to_be_visible()
    app_page.click_button("Start the sweep")
    expect(page.locator("sweep-frame[data-caption*='Test error']")).to_have_count(2)
    app_page.click_button("Cancel")
    expect(page.locator(".cell[data-state=unfinished]")).to_have_count(2)
    page.wait_for_function(
        "[...document.querySelectorAll('sweep-frame img')].every(i => i.complete)"
    )
    slider = app_page.get_slider("Code size")
    assert slider.evaluate(SCRUB_SLIDER, 0.4) == [False, True, True, True]
    slider.press("ArrowRight")
    app_page.wait_for_slider("Code size", "3")
    expect(app_page.get_panel("sweep-scrubber")).to_contain_text("Epochs 1, Code size 3:")
    app_page.click_button("Open in the Lab")
    app_page.wait_for_status("finished")
    expect(page.get_by_label("Code size", exact=True)).to_have_value("3")


def test_form_keeps_its_values_while_another_page_is_shown(app_page):
    page = app_page.page
    app_page.open_path("/sweep", panel=None)
    app_page.select_option("Data", "spiral")
    app_page.select_option("Start from", "linear")
    app_page.enter_text("Values of Code size", "1, 2")
    app_page.select_option("And vary", "Epochs")
    app_page.enter_text("Values of Epochs", "3, 5, 7")
    estimate = page.get_by_text(re.compile(r"^6 runs: about"))
    expect(estimate).to_be_visible()
    app_page.click_link("Lab")
    app_page.wait_for_panel("latent")
    app_page.click_link("Sweep")
    expect(estimate).to_be_visible()
    for label, value in {"Data": "spiral", "Start from": "linear", "And vary": "Epochs"}.items():
        expect(page.get_by_role("combobox", name=label)).to_have_value(value)
    for label, value in {"Values of Code size": "1, 2", "Values of Epochs": "3, 5, 7"}.items():
        expect(page.get_by_label(label, exact=True)).to_have_value(value)
