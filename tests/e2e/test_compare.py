import re

from playwright.sync_api import expect

from aecore import Run


def test_example_runs_share_the_pointer_and_the_selection(app_page):
    page = app_page.page
    app_page.open_path("/compare", panel=None)
    app_page.click_button("Train two examples")
    app_page.wait_for_step_after(100, "aligned")
    expect(app_page.get_panel("measures")).to_contain_text("Bottleneck")
    expect(app_page.get_panel("similarity")).to_contain_text("Linear CKA")

    page.mouse.move(*app_page.get_plot_point("aligned", 0.5, 0.4))
    expect(page.locator('[data-key="aligned:1"] .marks .neighbour')).to_be_visible()
    corners = [(0.2, 0.1), (0.55, 0.1), (0.55, 0.8), (0.2, 0.8), (0.2, 0.15)]
    app_page.drag_mouse(*(app_page.get_plot_point("aligned", *corner) for corner in corners))
    expect(app_page.get_panel("compare-options")).to_contain_text(
        re.compile(r"(?<!\d)[1-9]\d{0,2} selected")
    )
    # The selection must outlast the remaining frames.
    expect(page.locator('[data-panel="aligned"]', has_text="unfinished")).to_have_count(0)
    expect(page.locator(".plot > .highlight")).to_have_count(2)
    app_page.wait_until_idle()
    page.mouse.click(*app_page.get_plot_point("aligned:1", 0.5, 0.5))
    expect(page.locator(".plot > .highlight")).to_have_count(0)

    app_page.click_button("Another seed")
    expect(page.locator('[data-key="aligned:2"] h2')).to_have_text("deep 1, seed 1")
    expect(app_page.get_panel("measures")).to_contain_text("Seed")


def test_rename_download_delete_undo_and_upload(app_page, tmp_path):
    page = app_page.page
    app_page.open_path("/?preset=linear&data=spiral&epochs=2&pace=full")
    final_step = app_page.train_run()
    app_page.click_link("Compare")
    app_page.open_tab("My runs")
    name_field = page.get_by_label("Name", exact=True).first
    expect(name_field).to_have_value("linear 1")
    name_field.fill("../<b>x</b>")  # without Enter; the placeholder is the stored name
    expect(name_field).to_have_attribute("placeholder", "../<b>x</b>")
    app_page.click_button("Delete")
    expect(page.get_by_text("Deleted ../<b>x</b>.")).to_be_visible()
    app_page.click_button("Undo")
    expect(name_field).to_have_value("../<b>x</b>")
    file = app_page.download_file("Download", tmp_path)
    assert file.name == f"b-x-b-step-{final_step}.aerun" and Run.open(file).step == final_step

    page.locator("input[type=file]").set_input_files(file)
    expect(name_field).to_have_value(f"b-x-b-step-{final_step}")
    file.write_bytes(file.read_bytes()[:-5])
    page.locator("input[type=file]").set_input_files(file)
    expect(page.get_by_text("damaged, or is not a run file")).to_be_visible()
    app_page.click_button("Open")
    app_page.wait_for_panel("latent", final_step)


def test_runs_with_equal_names_stay_distinct_in_compare_and_explore(app_page):
    page, final_steps = app_page.page, {}
    for epochs in (1, 2):
        app_page.open_path(f"/?data=swiss-roll&hidden=8&epochs={epochs}&pace=full")
        final_step = app_page.train_run()
        final_steps[app_page.get_query()["run"]] = final_step
        app_page.click_link("Compare")
        app_page.open_tab("My runs")
        name_field = page.get_by_label("Name", exact=True).first
        expect(name_field).to_have_value(re.compile(r"deep \d"))
        name_field.fill("same")
        expect(name_field).to_have_attribute("placeholder", re.compile("same"))
        app_page.open_tab("Side by side")
        expect(app_page.get_panel("aligned").locator("h2")).to_contain_text("same")

    labels = ["same", "same (2)"]
    app_page.open_path(f"/compare?runs={','.join(final_steps)}", "aligned")
    plots = page.locator('[data-panel="aligned"]')
    expect(plots.locator("h2")).to_have_text(labels)
    for index, final_step in enumerate(final_steps.values()):
        expect(plots.nth(index)).to_have_attribute("data-step", str(final_step))

    app_page.click_link("Explore")
    for label, (run_id, final_step) in zip(labels, final_steps.items(), strict=True):
        app_page.select_option("Run", f"{label} · swiss-roll")
        app_page.wait_for_panel("latent", final_step)
        expect(page).to_have_url(re.compile(f"run={run_id}"))


def test_another_seed_keeps_pca_and_never_repeats_a_seed(app_page):
    app_page.open_path("/?preset=simple&data=shapes&latent=2&epochs=1&pace=full&seed=1")
    app_page.train_run()
    path = f"/compare?runs={app_page.get_query()['run']}"
    titles = app_page.page.locator('[data-panel="aligned"] h2')
    for seed in (0, 2):  # the second time, the run with seed 0 is not among those compared
        app_page.open_path(path, "aligned")
        app_page.click_button("Another seed")
        expect(titles).to_have_text(["simple 1", f"simple 1, seed {seed}", "PCA"])
    for seed in (3, 4):  # the second time, MAX_COMPARED_RUNS are selected
        app_page.click_button("Another seed")
        expected_titles = ["simple 1", "simple 1, seed 2", f"simple 1, seed {seed}", "PCA"]
        expect(titles).to_have_text(expected_titles)
