"""The markup of the Data page's table editor: each column's role, histogram and first cells."""

from collections.abc import Sequence
from itertools import zip_longest

from markupsafe import Markup

from aecore.data.options import Role
from aecore.data.preview import ColumnPreview
from aecore.data.text import format_count
from aeui.panels.markup import render_tag
from aeui.panels.style import format_number

MAX_CELL_LENGTH = 120
MIN_BAR_PERCENTAGE = 5  # so that a lone outlier is visible


def render_columns(columns: Sequence[ColumnPreview]) -> Markup:
    corner = render_tag("td")
    names = (
        render_tag(
            "th",
            _truncate_text(c.name),
            scope="col",
            title=_truncate_text(c.name),
            data_role=c.role,
        )
        for c in columns
    )
    summaries = (
        render_tag("td", _render_role_select(c), *_render_distribution(c), data_role=c.role)
        for c in columns
    )
    head = render_tag(
        "thead", render_tag("tr", corner, *names), render_tag("tr", corner, *summaries)
    )
    rows = list(zip(*(column.cells for column in columns), strict=True))
    return _render_table(head, rows, [column.role for column in columns])


def render_raw_rows(rows: Sequence[Sequence[str]], max_column_count: int) -> Markup:
    """Render rows as the file has them, for a table whose header is not known."""
    column_count = min(max(map(len, rows)), max_column_count)
    return _render_table(Markup(), [row[:column_count] for row in rows], [None] * column_count)


def _render_table(
    head: Markup, rows: Sequence[Sequence[str]], roles: Sequence[Role | None]
) -> Markup:
    def render_row(number: int, cells: Sequence[str]) -> Markup:
        pairs = zip_longest(map(_truncate_text, cells), roles)
        tags = (render_tag("td", cell or "", title=cell, data_role=role) for cell, role in pairs)
        return render_tag("tr", render_tag("th", number, scope="row"), *tags)

    body = render_tag("tbody", *(render_row(number, cells) for number, cells in enumerate(rows, 1)))
    return render_tag("table", head, body, style=f"--column-count:{len(roles)}")


def _render_role_select(column: ColumnPreview) -> Markup:
    options = (
        render_tag("option", role, selected=role is column.role) for role in column.allowed_roles
    )
    select = render_tag(
        "select",
        *options,
        data_column=column.name,
        aria_label=f"Role of {_truncate_text(column.name)}",
    )
    return select + render_tag("small", column.reason, title=column.reason)


def _render_distribution(column: ColumnPreview) -> tuple[Markup, Markup]:
    """Return a histogram of the numbers, or of the most frequent values, and its caption."""
    if column.value_range:
        low, high = column.value_range
        bars = [
            (f"from {format_number(low + index * column.bin_width, 0)}", count)
            for index, count in enumerate(column.bin_counts)
        ]
        caption = f"{format_number(low, 0)} to {format_number(high, 0)}"
    else:
        bars = [(_truncate_text(name), count) for name, count in column.top_categories]
        caption = format_count(column.distinct_count, "value")
    if column.missing_count:
        caption += f", {column.missing_count:,} missing"
    max_count = max((count for _, count in bars), default=0)
    if max_count == 1 and not column.value_range:  # every value is distinct
        bars, max_count = [("each value", 1)], 100
    tags = (
        render_tag(
            "i",
            title=f"{name}: {format_count(count, 'row')}",
            style=f"height:{count and max(100 * count // max_count, MIN_BAR_PERCENTAGE)}%",
        )
        for name, count in bars
    )
    histogram = render_tag("div", *tags, class_="histogram", aria_hidden="true")
    return histogram, render_tag("small", caption, title=caption)


def _truncate_text(text: str) -> str:
    return text if len(text) <= MAX_CELL_LENGTH else f"{text[:MAX_CELL_LENGTH]}…"
