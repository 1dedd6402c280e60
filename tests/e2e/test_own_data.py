import csv

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

pytestmark = pytest.mark.shared_server


def test_uploaded_table_trains_and_exports_with_escaped_names(app_page, create_app_page, tmp_path):
    page, generator = app_page.page, np.random.default_rng(0)
    lines = ["Plants, spring", "", "id;<b>x</b>;=1+1;$a$;../x;kind"]
    for row in range(120):
        numbers = generator.normal(500 + 20 * (row % 2), 5, 4)
        values = (f"{number:.2f}".replace(".", ",") for number in numbers)
        lines.append(";".join([str(row + 1), *values, ["<i>fern</i>", "=moss"][row % 2]]))
    table_path = tmp_path / "plants.csv"
    table_path.write_text("\r\n".join(lines), "utf-16")

    app_page.open_path("/data", panel=None)
    page.locator("input[type=file]").set_input_files(table_path)
    expect(app_page.get_panel("preview")).to_contain_text("120")
    expect(page.locator(".table-editor thead th")).to_have_text(lines[2].split(";"))
    app_page.click_button("Use this data")
    expect(app_page.wait_for_panel("latent").locator(".legendtext")).to_have_text(
        ["<i>fern</i>", "=moss"]
    )
    page.get_by_label("Pace").select_option("full")
    output = app_page.wait_for_panel("output", app_page.train_run())
    output_values = output.locator("tbody td:first-of-type").all_inner_texts()
    assert len(output_values) == 4
    assert all(490 < float(value) < 530 for value in output_values)  # in the original units

    app_page.toggle_section("Export")
    with app_page.download_file("Codes", tmp_path).open() as file:
        rows = list(csv.DictReader(file))
    assert [row["label"] for row in rows] == ["<i>fern</i>", "'=moss"] * 60
    assert Image.open(app_page.download_file("Animation", tmp_path)).n_frames > 20
    app_page.click_button("Show the code")
    expect(page.get_by_role("dialog")).to_contain_text("def compute_squared_error")
    page.get_by_role("dialog").get_by_role("button", name="Close").click()
    app_page.click_button("Report")
    page.get_by_role("textbox", name="Your notes").fill("</script><b>Two clusters</b>")
    app_page.click_button("Make the report")
    report = app_page.download_file("Download the report", tmp_path)

    teacher = create_app_page("file://", offline=True)
    teacher.page.goto(report.as_uri())
    expect(teacher.page.get_by_text("</script><b>Two clusters</b>")).to_be_visible()
    expect(teacher.get_panel("latent").locator(".legendtext")).to_have_text(
        ["<i>fern</i>", "=moss"]
    )
    expect(teacher.get_panel("filters").locator(".ytick text").last).to_have_text("<b>x</b>")
    expect(teacher.page.get_by_role("row", name="Code size")).to_contain_text("2")


def test_invalid_file_shows_its_error_and_images_show_a_preview(app_page, tmp_path):
    page = app_page.page
    app_page.open_path("/data", panel=None)
    (tmp_path / "empty.csv").touch()
    page.locator("input[type=file]").set_input_files(tmp_path / "empty.csv")
    expect(page.get_by_role("alert").filter(has_text="is empty")).to_be_visible()

    page.reload()
    for index in range(12):
        Image.new("RGB", (30 + index, 20), (20 * index, 0, 200)).save(tmp_path / f"{index}.png")
    page.locator("input[type=file]").set_input_files(sorted(tmp_path.glob("*.png")))
    expect(app_page.get_panel("preview")).to_contain_text("12 images")
    app_page.click_button("Use this data")
    expect(app_page.wait_for_panel("reconstructions").locator("img")).to_have_count(3)


def test_uploads_with_equal_names_stay_distinct(app_page):
    page, dataset_ids = app_page.page, []
    for header in ("a,b,c,d", "e,f,g,h"):
        values = np.random.default_rng(len(dataset_ids)).normal(size=(60, 4)).round(2)
        rows = (",".join(map(str, row)) for row in values)
        content = "\n".join([header, *rows]).encode()
        app_page.open_path("/data", panel=None)
        page.locator("input[type=file]").set_input_files(
            {"name": "data.csv", "mimeType": "text/csv", "buffer": content}
        )
        app_page.click_button("Use this data")
        app_page.wait_for_panel("latent")
        dataset_ids.append(app_page.get_query()["data"])
    columns = app_page.get_panel("reconstructions").locator("thead th")
    expect(columns).to_have_text(list("efgh"))

    uploads = zip(("data.csv", "data.csv (2)"), ("abcd", "efgh"), dataset_ids, strict=True)
    for code_size, (label, column_names, dataset_id) in enumerate(uploads, 4):
        app_page.select_option("Data", label)
        expect(columns).to_have_text(list(column_names))
        app_page.enter_text("Code size", str(code_size))  # a rerun must keep the selection
        app_page.wait_for_code_size(code_size)
        expect(columns).to_have_text(list(column_names))
        assert app_page.get_query()["data"] == dataset_id
