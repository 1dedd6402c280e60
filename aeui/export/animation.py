"""A run's training as a GIF, for slides."""

import io

from PIL import Image, ImageDraw, ImageFont

from aecore import Run
from aecore.training.snapshot import Snapshot
from aeui.panels.sweep.thumbnail import ThumbnailKind, render_thumbnail

MAX_FRAME_COUNT = 40
IMAGE_SIZE, MARGIN = 360, 36  # pixels
FRAME_DURATION_MS, LAST_FRAME_DURATION_MS = 100, 2000


def create_training_gif(run: Run) -> bytes:
    """Return an animation of steps 0 to `run.step`."""
    # The exponent samples early steps more densely, because the weights change fastest there.
    fractions = ((index / (MAX_FRAME_COUNT - 1)) ** 1.5 for index in range(MAX_FRAME_COUNT))
    last_step, cursor, frames = run.step, None, []
    for step in sorted({round(last_step * fraction) for fraction in fractions}):
        cursor = run.rewind(step, cursor)
        frames.append(render_frame(cursor.snapshot))
    durations = [FRAME_DURATION_MS] * (len(frames) - 1) + [LAST_FRAME_DURATION_MS]
    file = io.BytesIO()
    frames[0].save(file, "GIF", save_all=True, append_images=frames[1:], duration=durations, loop=0)
    return file.getvalue()


def get_frame_titles(snapshot: Snapshot) -> dict[ThumbnailKind, str]:
    """Return the title of each image in a frame, by thumbnail kind."""
    if snapshot.stage.supervised:  # the decoder is untrained, or no longer matches the encoder
        return {"latent": "Latent space, by true class", "predictions": "By predicted class"}
    return {"latent": "Latent space", "reconstructions": "Reconstructions"}


def render_frame(snapshot: Snapshot) -> Image.Image:
    frame = Image.new("RGB", (2 * IMAGE_SIZE + 3 * MARGIN, IMAGE_SIZE + 2 * MARGIN), "white")
    canvas, font = ImageDraw.Draw(frame), ImageFont.load_default(20)
    for column, (kind, title) in enumerate(get_frame_titles(snapshot).items()):
        left = MARGIN + column * (IMAGE_SIZE + MARGIN)
        image = render_thumbnail(snapshot, kind, IMAGE_SIZE).convert("RGBA")
        scale = IMAGE_SIZE / max(image.size)
        image = image.resize([round(side * scale) for side in image.size], Image.Resampling.NEAREST)
        frame.paste(image, (left, MARGIN), image)
        canvas.text((left, 6), title, "black", font)
    caption = f"step {snapshot.step:,}, epoch {snapshot.epoch:.1f}"
    caption += " (a re-run, not the original training)" * snapshot.is_rerun
    canvas.text((MARGIN, MARGIN + IMAGE_SIZE + 6), caption, "black", font)
    return frame.quantize(128, Image.Quantize.FASTOCTREE)
