"""Locate Chrome or Chromium. Run as a module, this installs Chromium if neither is found."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from playwright.sync_api import Browser, Playwright, sync_playwright

COMMAND_NAMES = ["chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome"]
INSTALL_PATHS = [
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    r"C:\Program Files\Google\Chrome\Application\chrome.exe",
]


def find_chromium(playwright: Playwright) -> str | None:
    candidate_paths = [
        os.environ.get("AELAB_CHROMIUM"),
        *map(shutil.which, COMMAND_NAMES),
        *INSTALL_PATHS,
        playwright.chromium.executable_path,
    ]
    return next((path for path in candidate_paths if path and Path(path).is_file()), None)


def launch_chromium(playwright: Playwright, *flags: str) -> Browser:
    executable_path = find_chromium(playwright)
    if executable_path is None:
        raise RuntimeError("No Chrome or Chromium found. Run `python -m tests.support.chromium`.")
    return playwright.chromium.launch(executable_path=executable_path, args=list(flags))


def install_chromium() -> None:
    if shutil.which("apt-get") and os.geteuid() == 0:
        subprocess.run(["apt-get", "update", "-qq"], check=False)
        subprocess.run(["apt-get", "install", "-y", "-qq", "chromium"], check=False)
    if not shutil.which("chromium"):
        subprocess.run([sys.executable, "-m", "playwright", "install", "chromium"], check=True)


if __name__ == "__main__":
    with sync_playwright() as playwright:
        if find_chromium(playwright) is None:
            install_chromium()
