"""Pytest fixtures for tests in a real browser. A `conftest.py` imports the ones that it offers."""

import os
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.app_page import AppPage
from tests.support.chromium import launch_chromium

# Generous, because these tests check behaviour and never speed.
TIMEOUT_MS = int(os.environ.get("AELAB_TIMEOUT_MS", 60_000))
VIEWPORT = {"width": 1366, "height": 768}
BUSY_SELECTOR_ENGINE = """{
  queryAll: () => window.isAppBusy?.() ? [document.querySelector("[data-testid=stApp]")] : [],
}"""

expect.set_options(timeout=TIMEOUT_MS)


@pytest.fixture(scope="module")
def playwright():
    with sync_playwright() as instance:
        instance.selectors.register("busy", BUSY_SELECTOR_ENGINE)
        yield instance


@pytest.fixture(scope="module")
def browser(playwright):
    return launch_chromium(playwright)


@pytest.fixture
def create_app_page(browser, request):
    with open_page_factory(browser, request.node.originalname) as create_page:
        yield create_page


@contextmanager
def open_page_factory(browser, screenshot_name):
    """Create pages with separate cookies. A console error or external request fails on exit."""
    apps = []

    def create_page(base_url, **context_options):
        context = browser.new_context(**{"viewport": VIEWPORT} | context_options)
        context.set_default_timeout(TIMEOUT_MS)
        app = AppPage(context.new_page(), base_url)
        apps.append(app)
        # Playwright now delays each action and assertion until the app has answered the last
        # action. Otherwise a click can land on an element that is about to move or be replaced.
        app.page.add_locator_handler(app.page.locator("busy=app"), lambda: None)

        def record_external_request(network_request):
            if urlsplit(network_request.url).hostname not in (None, urlsplit(base_url).hostname):
                app.errors.append(f"external request: {network_request.url}")

        def record_console_error(message):
            if message.type == "error":
                app.errors.append(f"{message.text} ({message.location.get('url')})")

        app.page.on("request", record_external_request)
        app.page.on("websocket", record_external_request)
        app.page.on("pageerror", lambda error: app.errors.append(error.stack or error.message))
        app.page.on("console", record_console_error)
        return app

    yield create_page
    errors = [error for app in apps for error in app.errors]
    screenshot_directory = os.environ.get("AELAB_SCREENSHOTS")
    for index, app in enumerate(apps):
        if screenshot_directory and not app.page.is_closed():
            file_name = f"{screenshot_name}-{index}.png"
            app.page.screenshot(path=f"{screenshot_directory}/{file_name}")
        app.page.context.close()
    assert not errors, errors
