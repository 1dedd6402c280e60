import re

from playwright.sync_api import expect


def test_tuning_ends_in_a_sentence_and_opens_the_chosen_run(app_page):
    page = app_page.page
    app_page.open_path("/sweep", panel=None)
    app_page.select_option("Data", "superposition")
    page.get_by_role("radio", name="Tune").click()
    page.get_by_role("radio", name="Generate").click()
    expect(page.get_by_text("Generating needs a prior")).to_be_visible()
    expect(app_page.get_button("Start tuning")).to_be_disabled()
    page.get_by_role("radio", name="Compress").click()
    expect(app_page.get_button("Start tuning")).to_be_enabled()
    page.get_by_role("radio", name="10 min").click()  # so that it cannot end before the click
    app_page.click_button("Start tuning")
    app_page.click_button("Finish now")
    sentence = page.get_by_role("heading", name=re.compile(r"^\d+ numbers? keeps? \d"))
    expect(sentence).to_be_visible()
    expect(page.get_by_role("row", name=re.compile(r"^Code size \d"))).to_be_visible()
    code_size = int(sentence.inner_text().split()[0])
    page.locator(".st-key-tune-search").get_by_role("button", name="Open").click()
    app_page.wait_for_status("finished")
    app_page.wait_for_code_size(code_size)
