"""Start Firefox and WebKit under Selenium, from programs that are already installed."""

import os
import shutil
import sys

from selenium import webdriver
from selenium.webdriver.remote.webdriver import WebDriver

DEBIAN_GRAPHICS_PACKAGES = "xvfb xauth libgl1-mesa-dri libegl1 libgles2"


class MissingProgramError(RuntimeError):
    pass


def find_program(variable: str, command_names: list[str], install_hint: str) -> str:
    """Return the program that the environment `variable` names, or else the first on PATH."""
    if configured_path := os.environ.get(variable):
        if path := shutil.which(configured_path):
            return path
        raise MissingProgramError(f"{variable}={configured_path} is not an executable file.")
    if path := next(filter(None, map(shutil.which, command_names)), None):
        return path
    raise MissingProgramError(
        f"{command_names[0]} is not on PATH. Install {install_hint}, or set {variable} to its path."
    )


def require_display() -> None:
    if sys.platform == "linux" and not {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys():
        raise MissingProgramError(
            "DISPLAY is not set. `make test-browsers` uses xvfb-run if it is on PATH: "
            f"install Debian's {DEBIAN_GRAPHICS_PACKAGES}."
        )


def start_firefox() -> WebDriver:
    options = webdriver.FirefoxOptions()
    options.binary_location = find_program(
        "AELAB_FIREFOX", ["firefox", "firefox-esr"], "Firefox (Debian's firefox-esr)"
    )
    options.enable_bidi = True  # reports console errors
    driver_path = find_program(
        "AELAB_GECKODRIVER", ["geckodriver"], "geckodriver (conda-forge and Homebrew have it)"
    )
    require_display()
    return webdriver.Firefox(options, webdriver.FirefoxService(driver_path))


def start_webkit() -> WebDriver:
    """The driver starts the MiniBrowser that is installed with it."""
    driver_path = find_program(
        "AELAB_WEBKIT_DRIVER",
        ["WebKitWebDriver"],
        "WebKitGTK's driver (Debian's webkit2gtk-driver)",
    )
    require_display()
    return webdriver.WebKitGTK(
        webdriver.WebKitGTKOptions(), webdriver.WebKitGTKService(driver_path)
    )
