"""The scripts and style sheets that render panels in a browser."""

import re
from importlib.metadata import distribution
from pathlib import Path

STATIC_DIRECTORY = Path(__file__).parent / "server" / "static"
PLOTLY_PATH = Path(str(distribution("plotly").locate_file("plotly/package_data/plotly.min.js")))


def read_css_colour(name: str) -> str:
    """Return the value of the custom property `--name` in board.css, as "#rrggbb"."""
    style_sheet = (STATIC_DIRECTORY / "board.css").read_text("utf-8")
    [colour] = re.findall(rf"--{name}: (#[0-9a-f]{{6}});", style_sheet)
    return str(colour)


def read_plotly_source() -> bytes:
    return PLOTLY_PATH.read_bytes()
