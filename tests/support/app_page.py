"""A page object for the app, for tests and benchmarks."""

import re
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from playwright.sync_api import Locator, Page, expect

BUSY_STATE_SCRIPT = Path(__file__).with_name("busy_state.js")


def get_element_point(
    element: Locator, x_fraction: float = 0.5, y_fraction: float = 0.5
) -> tuple[float, float]:
    """Convert fractions of an element's width and height to viewport coordinates."""
    box = element.bounding_box()
    assert box is not None
    return box["x"] + x_fraction * box["width"], box["y"] + y_fraction * box["height"]


class AppPage:
    def __init__(self, page: Page, base_url: str) -> None:
        self.page, self.base_url = page, base_url
        self.errors: list[str] = []  # console errors and external requests, if a fixture records
        page.add_init_script(path=BUSY_STATE_SCRIPT)

    def open_path(self, path: str = "/", panel: str | None = "latent") -> None:
        """Load `path`, and wait until `panel` has rendered."""
        self.page.goto(self.base_url + path)
        if panel:
            self.wait_for_panel(panel)
            self.wait_until_idle()

    def click_link(self, name: str) -> None:
        self.page.get_by_role("link", name=name, exact=True).click()

    def open_tab(self, name: str) -> None:
        self.page.get_by_role("tab", name=name).click()

    def get_query(self) -> dict[str, str]:
        """Return the parameters in the address bar."""
        self.wait_until_idle()
        return dict(parse_qsl(urlsplit(self.page.evaluate("location.href")).query))

    def wait_for_script(self) -> None:
        """Wait until Streamlit is connected and its script is not running."""
        app = self.page.get_by_test_id("stApp")
        expect(app).to_have_attribute("data-test-connection-state", "CONNECTED")
        expect(app).to_have_attribute("data-test-script-state", "notRunning")

    def get_panel(self, panel: str) -> Locator:
        return self.page.locator(f'[data-panel="{panel}"]').first

    def wait_for_panel(self, panel: str, step: int | None = None) -> Locator:
        """Wait until `panel` has rendered `step`, or any step if that is None."""
        expected_step = re.compile(r"\d") if step is None else str(step)
        expect(self.get_panel(panel)).to_have_attribute("data-step", expected_step)
        return self.get_panel(panel)

    def get_step(self, panel: str = "transport") -> int:
        return int(self.wait_for_panel(panel).get_attribute("data-step") or 0)

    def wait_for_step_after(self, step: int, panel: str = "latent") -> None:
        predicate = """([panel, step]) =>
            document.querySelector(`[data-panel=${panel}]`)?.dataset.step > step"""
        self.page.wait_for_function(predicate, arg=[panel, step])

    def get_image_sources(self, panel: str = "reconstructions") -> list[str]:
        images = self.get_panel(panel).locator("img")
        return images.evaluate_all("images => images.map(image => image.src)")

    def wait_for_code_size(self, code_size: int) -> None:
        expect(self.get_panel("headline")).to_contain_text(f"→ {code_size:,} number")

    def wait_for_commands(self) -> None:
        """Wait until the board has drawn the answer to every command that it has queued."""
        self.page.wait_for_function("document.querySelector('.board').board.socket.isIdle")

    def wait_until_idle(self) -> None:
        """For raw input and plain reads. In tests, actions and `expect` wait for this anyway."""
        self.page.wait_for_function("!isAppBusy()")

    def get_button(self, name: str) -> Locator:
        # The accessible name of a Streamlit button starts with the name of its icon.
        name_pattern = re.compile(rf"^([a-z_]+( icon)? )?{re.escape(name)}$")
        return self.page.get_by_role("button", name=name_pattern).first

    def click_button(self, name: str) -> None:
        self.get_button(name).click()

    def wait_for_status(self, status: str) -> None:
        expect(self.page.locator("[data-status]")).to_have_attribute("data-status", status)

    def train_run(self) -> int:
        """Train the displayed run to its end, and return the final step."""
        self.click_button("Train")
        self.wait_for_status("finished")
        self.wait_until_idle()
        return self.get_step()

    def toggle_section(self, title: str) -> None:
        self.page.locator("summary", has_text=title).click()

    def select_option(self, label: str, option: str) -> None:
        self.page.get_by_role("combobox", name=label).click()
        self.page.get_by_role("option", name=option, exact=True).click()

    def enter_text(self, label: str, text: str) -> None:
        field = self.page.get_by_label(label, exact=True)
        field.fill(text)
        field.press("Enter")

    def get_slider(self, label: str) -> Locator:
        return self.page.get_by_role("slider", name=label)

    def step_slider(self, label: str, key: str = "PageUp") -> None:
        self.get_slider(label).press(key)

    def wait_for_slider(self, label: str, value_text: str) -> None:
        expect(self.get_slider(label)).to_have_attribute("aria-valuetext", value_text)

    def select_step(self, step: int, panel: str = "latent") -> None:
        """Move the timeline to `step`, and wait until `panel` has rendered it."""
        self.get_slider("Timeline").fill(str(step))
        self.wait_for_panel(panel, step)

    def drag_mouse(self, start: tuple[float, float], *points: tuple[float, float]) -> None:
        self.wait_until_idle()
        self.page.mouse.move(*start)
        self.page.mouse.down()
        for point in points:
            self.page.mouse.move(*point, steps=6)
        self.page.mouse.up()

    def get_plot_point(self, key: str, x_fraction: float, y_fraction: float) -> tuple[float, float]:
        return get_element_point(self._get_plot(key), x_fraction, y_fraction)

    def evaluate_plot(self, key: str, expression: str) -> Any:
        """Evaluate a JavaScript expression in which `plot` is the panel's Plotly element."""
        return self._get_plot(key).evaluate(f"plot => {expression}")

    def download_file(self, button: str | Locator, output_directory: Path) -> Path:
        with self.page.expect_download() as download_info:
            (self.get_button(button) if isinstance(button, str) else button).click()
        path = output_directory / download_info.value.suggested_filename
        download_info.value.save_as(path)
        return path

    def _get_plot(self, key: str) -> Locator:
        return self.page.locator(f'[data-key="{key}"] .plot')
