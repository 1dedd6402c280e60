"""Record the app as the README's GIF: python -m scripts.make_animation [OUTPUT_PATH]"""

import io
import math
import tempfile
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

import click
import numpy as np
from PIL import Image, ImageDraw
from playwright.sync_api import expect, sync_playwright

from tests.support.app_page import AppPage, get_element_point
from tests.support.chromium import launch_chromium
from tests.support.server import Server

type Point = tuple[float, float]

DEFAULT_OUTPUT_PATH = Path(__file__).parent.parent / "docs" / "lab.gif"
FRAME_SIZE = (1024, 576)
EXACT_COLOUR_COUNT = 24
MAX_FILE_BYTES = 2_000_000
TRAINING_FRAME_COUNT, POINTING_FRAME_COUNT = 22, 26
CURSOR_OUTLINE = [(0, 0), (0, 21), (5, 16), (9, 24), (12, 23), (9, 15), (15, 15)]  # pixels
# A handwritten 3, in fractions of the pad.
DIGIT_STROKE = [
    (0.28, 0.23), (0.42, 0.16), (0.59, 0.17), (0.67, 0.28), (0.6, 0.41), (0.44, 0.48),
    (0.62, 0.52), (0.71, 0.64), (0.65, 0.78), (0.47, 0.85), (0.26, 0.79),
]  # fmt: skip


@dataclass
class Recorder:
    app_page: AppPage
    frames: list[Image.Image] = field(default_factory=list)
    durations_ms: list[int] = field(default_factory=list)
    cursor: Point | None = None  # a screenshot does not include it

    def capture_frame(self, duration_ms: int) -> None:
        screenshot = Image.open(io.BytesIO(self.app_page.page.screenshot())).convert("RGB")
        if self.cursor:
            outline = [(self.cursor[0] + x, self.cursor[1] + y) for x, y in CURSOR_OUTLINE]
            ImageDraw.Draw(screenshot).polygon(outline, fill="white", outline="black", width=2)
        self.frames.append(screenshot.resize(FRAME_SIZE, Image.Resampling.LANCZOS))
        self.durations_ms.append(duration_ms)

    def move_cursor(self, point: Point) -> None:
        self.cursor = point
        self.app_page.page.mouse.move(*point)
        self.app_page.wait_for_commands()


def record_training(recorder: Recorder) -> None:
    """Capture the early steps more often, because the map changes most in them."""
    app_page = recorder.app_page
    recorder.move_cursor(get_element_point(app_page.get_button("Train"), 0.8, 0.6))
    recorder.capture_frame(1200)
    step_count = int(app_page.get_slider("Timeline").get_attribute("max") or 0)
    app_page.click_button("Train")
    for index in range(TRAINING_FRAME_COUNT - 1):
        app_page.wait_for_step_after(int(step_count * (index / TRAINING_FRAME_COUNT) ** 2))
        recorder.capture_frame(170)
    app_page.wait_for_status("finished")
    app_page.wait_for_panel("kl", step_count)
    recorder.capture_frame(900)


def record_drawing(recorder: Recorder) -> None:
    pad = recorder.app_page.get_panel("input").locator("canvas")
    start, *points = (get_element_point(pad, *fractions) for fractions in DIGIT_STROKE)
    recorder.move_cursor(start)
    recorder.capture_frame(400)
    recorder.app_page.page.mouse.down()
    for (x, y), (next_x, next_y) in pairwise([start, *points]):
        recorder.move_cursor(((x + next_x) / 2, (y + next_y) / 2))
        recorder.move_cursor((next_x, next_y))
        recorder.capture_frame(130)
    recorder.app_page.page.mouse.up()
    recorder.capture_frame(1300)


def record_pointing(recorder: Recorder) -> None:
    """Go once around the decoded grid."""
    grid = recorder.app_page.get_panel("latent").locator("img.backdrop")
    for angle in np.linspace(math.pi, 3 * math.pi, POINTING_FRAME_COUNT):
        fractions = 0.5 + 0.27 * math.cos(angle), 0.5 + 0.27 * math.sin(angle)
        recorder.move_cursor(get_element_point(grid, *fractions))
        recorder.capture_frame(170)
    recorder.durations_ms[-1] = 1200


def create_palette(frames: list[Image.Image]) -> Image.Image:
    """The octree merges the pale backgrounds, so the commonest colours are added exactly."""
    samples = Image.fromarray(np.vstack([np.array(frame) for frame in frames[:: len(frames) // 5]]))
    counts = sorted(samples.getcolors(2**24) or [], reverse=True)
    exact_colours = np.array([colour for _, colour in counts[:EXACT_COLOUR_COUNT]])
    palette = samples.quantize(255 - EXACT_COLOUR_COUNT, Image.Quantize.FASTOCTREE)
    palette.putpalette([*exact_colours.ravel().tolist(), *(palette.getpalette() or [])])
    return palette


def encode_gif(frames: list[Image.Image], durations_ms: list[int]) -> bytes:
    # With one palette and no dithering, unchanged pixels add no bytes to a frame.
    palette = create_palette(frames)
    first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    options = {"save_all": True, "append_images": rest, "loop": 0, "optimize": True}
    first.save(buffer := io.BytesIO(), "GIF", duration=durations_ms, **options)
    return buffer.getvalue()


@click.command(help=__doc__)
@click.argument("output_path", type=Path, default=DEFAULT_OUTPUT_PATH)
def write_animation(output_path: Path) -> None:
    expect.set_options(timeout=120_000)
    with (
        tempfile.TemporaryDirectory() as home,
        Server(Path(home)) as server,
        sync_playwright() as playwright,
    ):
        page = launch_chromium(playwright).new_page(viewport={"width": 1366, "height": 768})
        recorder = Recorder(AppPage(page, server.url))
        # At the slow pace, a screenshot takes less time than the steps between two frames.
        recorder.app_page.open_path("/?preset=variational&pace=slow", "kl")
        recorder.app_page.wait_for_script()
        for record_scene in (record_training, record_drawing, record_pointing):
            record_scene(recorder)
    content = encode_gif(recorder.frames, recorder.durations_ms)
    if len(content) > MAX_FILE_BYTES:
        raise click.ClickException(
            f"The GIF has {len(content):,} bytes; the limit is {MAX_FILE_BYTES:,}. "
            "Reduce TRAINING_FRAME_COUNT or FRAME_SIZE."
        )
    output_path.write_bytes(content)
    click.echo(f"{len(recorder.frames)} frames, {len(content) / 1e6:.2f} MB")


if __name__ == "__main__":
    write_animation()
