"""Small static charts, as SVG data URIs. Their text is legible on light and on dark pages."""

from base64 import b64encode
from collections.abc import Iterable, Sequence
from math import ceil, floor, log10
from typing import NamedTuple

from markupsafe import Markup

WIDTH, HEIGHT = 300, 210
LEFT, RIGHT, TOP, BOTTOM = 46, 288, 8, 174  # the edges of the plotting area
TEXT_COLOUR = "#777d89"
MAX_BAR_LABEL_LENGTH = 18


class Series(NamedTuple):
    x: Sequence[float]  # finite, as is `y`
    y: Sequence[float]
    colour: str
    style: str  # "line", "dashed" or "points"


class _Scale:
    """Maps the range of `values`, with a margin, to the pixels from `start` to `stop`."""

    def __init__(self, values: Sequence[float], start: float, stop: float) -> None:
        low, high = min(values), max(values)
        margin = 0.03 * (high - low) or 1
        self.low, self.high, self.start, self.stop = low - margin, high + margin, start, stop

    def to_pixel(self, value: float) -> float:
        fraction = (value - self.low) / (self.high - self.low)
        return round(self.start + fraction * (self.stop - self.start), 1)

    def list_ticks(self) -> list[float]:
        """Return at most six multiples of 1, 2 or 5 times a power of ten."""
        min_interval = (self.high - self.low) / 5.5
        power = 10 ** floor(log10(min_interval))
        interval = next(k * power for k in (1, 2, 5, 10) if k * power >= min_interval)
        indices = range(ceil(self.low / interval), floor(self.high / interval) + 1)
        return [index * interval for index in indices]


def draw_chart(series: Sequence[Series], x_title: str, y_title: str) -> str:
    x_scale = _Scale([x for each in series for x in each.x], LEFT, RIGHT)
    y_scale = _Scale([y for each in series for y in each.y], BOTTOM, TOP)
    shapes = [
        _draw_text(x_title, (LEFT + RIGHT) / 2, HEIGHT - 4, "middle"),
        f'<g transform="rotate(-90)">{_draw_text(y_title, -(TOP + BOTTOM) / 2, 11, "middle")}</g>',
    ]
    for tick in x_scale.list_ticks():
        x = x_scale.to_pixel(tick)
        shapes += [
            _draw_gridline(f"M{x} {TOP}V{BOTTOM}"),
            _draw_text(f"{tick:g}", x, 188, "middle"),
        ]
    for tick in y_scale.list_ticks():
        y = y_scale.to_pixel(tick)
        shapes += [_draw_gridline(f"M{LEFT} {y}H{RIGHT}"), _draw_text(f"{tick:g}", LEFT - 4, y + 4)]
    for xs, ys, colour, style in series:
        points = [
            f"{x_scale.to_pixel(x)} {y_scale.to_pixel(y)}" for x, y in zip(xs, ys, strict=True)
        ]
        if style == "points" or len(points) == 1:  # a segment of no length has only its round caps
            path, attributes = "".join(f"M{p}h0" for p in points), 'stroke-width="4" opacity=".8"'
        else:
            dashes = "4 5" if style == "dashed" else "none"
            path, attributes = (
                "M" + "L".join(points),
                f'stroke-width="2" stroke-dasharray="{dashes}"',
            )
        shapes.append(f'<path d="{path}" stroke="{colour}" fill="none" {attributes}/>')
    return _encode_svg(shapes)


def draw_bars(fractions: Sequence[tuple[str, float]], colour: str) -> str:
    """Draw a labelled horizontal bar for each (name, fraction from 0 to 1)."""
    shapes, left, width = [], 120, 140
    for index, (name, fraction) in enumerate(fractions):
        y = TOP + 20 * index
        if len(name) > MAX_BAR_LABEL_LENGTH:
            name = name[: MAX_BAR_LABEL_LENGTH - 1] + "…"
        bar = f'<rect x="{left}" y="{y}" height="13" rx="2" fill="{colour}"'
        shapes += [
            _draw_text(name, left - 6, y + 11),
            f'{bar} width="{width}" opacity=".15"/>{bar} width="{width * fraction:.1f}"/>',
            _draw_text(f"{fraction:.0%}", WIDTH - 6, y + 11),
        ]
    return _encode_svg(shapes)


def _draw_text(text: str, x: float, y: float, anchor: str = "end") -> str:
    return str(Markup('<text x="{}" y="{}" text-anchor="{}">{}</text>').format(x, y, anchor, text))


def _draw_gridline(path: str) -> str:
    return f'<path d="{path}" stroke="{TEXT_COLOUR}" opacity=".2"/>'


def _encode_svg(shapes: Iterable[str]) -> str:
    svg = (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {HEIGHT}" font-size="11" '
        f'font-family="sans-serif" fill="{TEXT_COLOUR}" stroke-linecap="round" '
        f'stroke-linejoin="round">{"".join(shapes)}</svg>'
    )
    return "data:image/svg+xml;base64," + b64encode(svg.encode()).decode()
