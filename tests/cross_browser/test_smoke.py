"""Train, steer, point and draw in Firefox and WebKit: `make test-browsers`."""

import os

import pytest
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select
from selenium.webdriver.support.wait import WebDriverWait

from tests.support.server import Server
from tests.support.webdrivers import MissingProgramError, start_firefox, start_webkit

TIMEOUT_SECONDS = int(os.environ.get("AELAB_TIMEOUT_MS", 60_000)) / 1000
VIEWPORT_SIZE = (1366, 768)
DRIVER_FACTORIES = {"firefox": start_firefox, "webkit": start_webkit}
# WebKit's driver has no console log, so the page records its own errors once it has loaded.
RECORD_ERRORS_SCRIPT = """
  window.recordedErrors = [];
  addEventListener("error", (event) => recordedErrors.push(event.message));
  addEventListener("unhandledrejection", (event) => recordedErrors.push(String(event.reason)));
  const logError = console.error;
  console.error = (...values) => (recordedErrors.push(values.join(" ")), logError(...values));
"""
OUTPUT_SOURCE = "$('[data-panel=output] img').src"
OUTPUT_CAPTION = "$('[data-panel=output] figcaption').textContent"
INPUT_SOURCE = "$('[data-panel=input] img').src"
FLOW_STEP = "Number($('[data-panel=latent]')?.dataset.step)"


class SeleniumPage:
    """In expressions, `$` is `document.querySelector`."""

    def __init__(self, driver):
        self.driver = driver

    def find_element(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def evaluate_expression(self, expression):
        prelude = "const $ = (selector) => document.querySelector(selector);"
        return self.driver.execute_script(f"{prelude} return {expression}")

    def wait_until(self, expression):
        wait = WebDriverWait(self.driver, TIMEOUT_SECONDS, poll_frequency=0.2)
        wait.until(lambda _: self.evaluate_expression(expression), f"Still false: {expression}")

    def create_actions(self):
        return ActionChains(self.driver, duration=0)

    def save_screenshot(self, name):
        if directory := os.environ.get("AELAB_SCREENSHOTS"):
            self.driver.save_screenshot(f"{directory}/{self.driver.name}-{name}.png")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("home")) as running_server:
        yield running_server
    output = running_server.output
    assert "Traceback" not in output and "Failed to render" not in output, output


@pytest.fixture(params=DRIVER_FACTORIES)
def page(request, monkeypatch):
    monkeypatch.setenv("SE_OFFLINE", "true")  # Selenium must not download a browser or a driver
    try:
        driver = DRIVER_FACTORIES[request.param]()
    except MissingProgramError as error:
        raise pytest.fail.Exception(str(error), pytrace=False) from None
    with driver:
        page, errors = SeleniumPage(driver), []
        if driver.capabilities.get("webSocketUrl"):
            driver.script.add_javascript_error_handler(lambda entry: errors.append(entry.text))
            driver.script.add_console_message_handler(
                lambda entry: entry.level == "error" and errors.append(entry.text)
            )
        width, height = VIEWPORT_SIZE
        toolbar_height = page.evaluate_expression("outerHeight - innerHeight")
        driver.set_window_size(width, height + toolbar_height)
        yield page
        page.save_screenshot("last")
        errors += page.evaluate_expression("window.recordedErrors ?? []")
    assert not errors, errors


def train_and_steer(page):
    page.find_element("[data-command=play]").click()
    page.wait_until(f"{FLOW_STEP} > 0")
    noise_slider = "[aria-label='Noise level']"
    for _ in range(3):
        page.find_element(noise_slider).send_keys(Keys.ARROW_RIGHT)
    page.wait_until(f"$({noise_slider!r}).getAttribute('aria-valuetext') === '0.03'")
    page.wait_until("$('[data-panel=input]').textContent.includes('with noise')")
    page.wait_until("/changes=.*noise_level/.test(location.search)")
    Select(page.find_element("[data-command=set_pace]")).select_by_value("full")
    page.wait_until("$('[data-status=finished]') !== null")
    page.wait_until(f"{FLOW_STEP} === Number($('[data-panel=transport]').dataset.step)")
    assert "Keeps" in page.find_element("[data-panel=headline]").text


def point_at_map(page):
    example_output = page.evaluate_expression(OUTPUT_SOURCE)
    plot = page.find_element("[data-panel=latent] .plot")
    page.create_actions().move_to_element_with_offset(plot, -50, -40).perform()
    page.wait_until(f"{OUTPUT_CAPTION} === 'at the pointer'")
    assert page.evaluate_expression(OUTPUT_SOURCE) != example_output
    page.save_screenshot("pointing")
    page.create_actions().move_to_element(page.find_element("[data-panel=headline]")).perform()
    page.wait_until(f"{OUTPUT_SOURCE} === {example_output!r}")


def draw_seven(page):
    sources = {each: page.evaluate_expression(each) for each in (INPUT_SOURCE, OUTPUT_SOURCE)}
    actions = page.create_actions()
    actions.move_to_element_with_offset(page.find_element("[data-pad]"), -25, -30).click_and_hold()
    actions.move_by_offset(50, 0).move_by_offset(-30, 65).release().perform()
    page.wait_until("$('.board').board.socket.isIdle")
    assert len(page.evaluate_expression("$('.board').board.strokes")[0]) >= 3
    for expression, source in sources.items():
        page.wait_until(f"{expression} !== {source!r}")


def test_lab_trains_steers_points_and_draws(page, server):
    page.driver.get(f"{server.url}/?preset=variational&epochs=8&pace=slow")
    page.driver.execute_script(RECORD_ERRORS_SCRIPT)
    page.wait_until(f"{FLOW_STEP} === 0")
    train_and_steer(page)
    point_at_map(page)
    draw_seven(page)
    # A layout that one engine does not support typically leaves an image without a size.
    sizes = page.evaluate_expression(
        "[...document.querySelectorAll('.flow img')].map((i) => [i.alt, i.width, i.height])"
    )
    assert sizes and not [alt for alt, width, height in sizes if min(width, height) < 10]
