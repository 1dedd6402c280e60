import re

from playwright.sync_api import expect


def test_gallery_loads_its_pictures_on_opening_and_works_by_keyboard(app_page):
    page, picture_urls = app_page.page, []
    page.on("request", lambda r: "/pictures/" in r.url and picture_urls.append(r.url))
    app_page.open_path("/?preset=deep")
    picker = page.get_by_role("combobox", name="Architecture", exact=True)
    expect(picker).to_contain_text("Two hidden layers")
    assert {url.rpartition("/")[2] for url in picture_urls} <= {"digits.png", "deep.svg"}

    picker.press("ArrowDown")
    expect(page.get_by_role("option", selected=True, name="deep", exact=True)).to_be_visible()
    picker.press("Escape")
    expect(picker).to_have_attribute("aria-expanded", "false")
    for key in ("Enter", "v", "ArrowLeft", "Enter"):
        picker.press(key)
    expect(page).to_have_url(re.compile("preset=contractive"))
    expect(picker).to_contain_text("contractive")
    expect(picker).to_be_focused()

    app_page.select_option("Data", "spiral")
    expect(page).to_have_url(re.compile("data=spiral"))
    app_page.open_path("/?preset=deep&lock=latent")
    expect(picker).to_be_disabled()
    expect(page.get_by_role("combobox", name="Data", exact=True)).to_be_enabled()


def test_button_ignores_the_pointer_just_after_it_has_started_a_run(app_page):
    page = app_page.page
    app_page.open_path("/?data=spiral&hidden=8&epochs=1&pace=full")
    app_page.train_run()
    app_page.open_path(f"/compare?runs={app_page.get_query()['run']}", "aligned")
    button = app_page.get_button("Another seed")
    button.hover()  # waits until it accepts the pointer
    page.add_style_tag(content="#root button { animation-play-state: paused !important; }")
    button.dblclick()
    expect(page.locator('[data-panel="aligned"] h2')).to_have_count(3)
    expect(button).to_have_css("pointer-events", "none")
    app_page.open_tab("My runs")
    expect(page.get_by_label("Name", exact=True)).to_have_count(2)
