from playwright.sync_api import expect


def test_pin_drawing_traversal_and_plot_options(app_page):
    page = app_page.page
    app_page.open_path("/explore?preset=variational&latent=8&epochs=4&pace=full")
    app_page.wait_for_panel("latent", app_page.train_run())
    app_page.wait_for_panel("drawing", app_page.get_step())
    page.mouse.click(*app_page.get_plot_point("latent", 0.5, 0.5))
    expect(app_page.get_panel("neighbours").get_by_alt_text("pin: 8 images")).to_be_visible()

    pad = app_page.get_panel("drawing").locator("canvas").bounding_box()
    output = app_page.get_panel("drawing").locator("img").last
    blank_source = output.get_attribute("src")
    app_page.drag_mouse((pad["x"] + 70, pad["y"] + 20), (pad["x"] + 60, pad["y"] + 120))
    expect(output).not_to_have_attribute("src", blank_source)
    expect(app_page.get_panel("latent").locator(".marks .drawing-code")).to_be_visible()
    app_page.click_button("Clear")
    expect(output).to_have_attribute("src", blank_source)

    app_page.open_tab("Traverse")
    decoded = app_page.get_panel("traversal").locator("figure img")
    initial_source = decoded.get_attribute("src")
    app_page.get_panel("traversal").get_by_role("slider").first.fill("2.5")
    expect(decoded).not_to_have_attribute("src", initial_source)

    page.get_by_label("Thumbnails").check()
    expect(app_page.get_panel("latent").locator(".imagelayer image")).to_be_attached()
    page.get_by_label("Colour by").select_option("error")
    expect(app_page.get_panel("latent").locator(".colorbar")).to_contain_text("squared error")
    page.get_by_label("Layer").select_option("1")
    expect(app_page.get_panel("latent")).to_contain_text("128 dimensions")


def test_pin_and_drawing_move_to_tsne_and_back(app_page):
    page = app_page.page
    # Returns whether a mark is on one of the plotted points, to within rounding to pixels.
    is_on_example = """kind => {
      const plot = document.querySelector("[data-panel=latent] .plot");
      const mark = plot.querySelector(`.marks .${kind}`), { xaxis, yaxis } = plot._fullLayout;
      return mark && plot._fullData.some((trace) => [...trace.x].some((x, index) => 1 > Math.hypot(
        xaxis.d2p(x) + xaxis._offset - parseFloat(mark.style.left),
        yaxis.d2p(trace.y[index]) + yaxis._offset - parseFloat(mark.style.top))));
    }"""
    app_page.open_path("/explore?preset=deep&hidden=16&latent=4&epochs=1&pace=full")
    app_page.wait_for_panel("drawing", app_page.train_run())
    page.mouse.click(*app_page.get_plot_point("latent", 0.15, 0.1))
    pinned_images = app_page.get_panel("neighbours").get_by_alt_text("pin: 8 images")
    pinned_source = pinned_images.get_attribute("src")
    app_page.get_panel("drawing").locator("canvas").click()
    expect(app_page.get_panel("latent").locator(".marks .drawing-code")).to_be_visible()

    page.get_by_label("Flatten by").select_option("t-sne")
    expect(app_page.get_panel("latent")).to_contain_text("t-SNE keeps neighbours")
    for kind in ("pin", "drawing-code"):
        page.wait_for_function(is_on_example, arg=kind)
    expect(pinned_images).to_have_attribute("src", pinned_source)

    page.mouse.click(*app_page.get_plot_point("latent", 0.7, 0.7))
    expect(pinned_images).not_to_have_attribute("src", pinned_source)
    page.get_by_label("Flatten by").select_option("pca")
    expect(app_page.get_panel("latent")).to_contain_text("4 dimensions")
    page.wait_for_function(is_on_example, arg="pin")


def test_search_lasso_by_mouse_and_touch_download_and_zoom(create_app_page, server, tmp_path):
    app_page = create_app_page(server.url, has_touch=True)
    page, group = app_page.page, app_page.get_panel("group")
    app_page.open_path("/explore?preset=deep&data=swiss-roll&hidden=8&latent=2", "dimensions")
    app_page.wait_for_panel("latent")
    page.get_by_role("searchbox").fill("#4321")
    page.get_by_role("searchbox").press("Enter")
    expect(page.locator(".example-label.selected")).to_contain_text("#4321")

    corners = [(0.5, 0.03), (0.85, 0.03), (0.85, 0.9), (0.5, 0.9)]
    points = [app_page.get_plot_point("latent", *corner) for corner in corners]
    initial_range = app_page.evaluate_plot("latent", "plot.layout.xaxis.range")
    app_page.drag_mouse(*points)
    expect(group).to_contain_text("of 5,000 examples")
    expect(page.locator(".plot .highlight")).to_be_visible()
    count_text = group.locator("b").inner_text()
    lines = app_page.download_file("Download CSV", tmp_path).read_text().splitlines()
    assert lines[0].startswith("name,class,split,") and f"{len(lines) - 1:,}" == count_text
    app_page.click_button("Clear")
    expect(page.locator(".plot .highlight")).not_to_be_attached()

    session = page.context.new_cdp_session(page)
    for event, (x, y) in zip(["touchStart", *["touchMove"] * 3], points, strict=True):
        session.send("Input.dispatchTouchEvent", {"type": event, "touchPoints": [{"x": x, "y": y}]})
    session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    expect(group).to_contain_text("of 5,000 examples")
    assert app_page.evaluate_plot("latent", "plot.layout.xaxis.range") == initial_range

    has_range = "range => `${document.querySelector('.stack .plot').layout.xaxis.range}` == range"
    page.get_by_label("Drag to").select_option("zoom")
    app_page.drag_mouse(points[0], points[2])
    page.wait_for_function(f"range => !({has_range})(range)", arg=initial_range)
    page.get_by_label("Drag to").select_option("lasso")
    page.mouse.dblclick(*app_page.get_plot_point("latent", 0.5, 0.5))
    page.wait_for_function(has_range, arg=initial_range)
