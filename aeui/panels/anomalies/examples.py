"""The ranked list of examples, and the details of the selected one."""

import torch
from markupsafe import Markup
from torch import Tensor

from aecore.data.text import format_count
from aeui.panels.anomalies.causes import MAX_LISTED_CAUSES, Cell, list_cells, mark_pixels
from aeui.panels.anomalies.ranking import (
    SOURCE_INPUT_NAMES,
    THRESHOLD_INPUT_NAMES,
    get_log_threshold,
    get_ranking,
    get_source,
    get_upload,
)
from aeui.panels.base import (
    EMPTY_MARKUP,
    PanelContext,
    PanelOutput,
    has_image_data,
    is_autoencoder,
    register_panel,
)
from aeui.panels.cells import MAX_DISPLAYED_FEATURES
from aeui.panels.markup import (
    join_markup,
    render_captioned,
    render_example,
    render_image,
    render_input_button,
    render_select,
    render_table,
    render_tag,
)
from aeui.panels.pictures import tile_images
from aeui.panels.style import format_number

TABLE_PAGE_SIZE, IMAGE_PAGE_SIZE = 12, 24
SELECTION_INPUT_NAMES = (
    *SOURCE_INPUT_NAMES,
    *("anomaly_page", "selected_example", "selected_upload_example"),
)


def _get_page_size(context: PanelContext) -> int:
    return IMAGE_PAGE_SIZE if has_image_data(context.snapshot) else TABLE_PAGE_SIZE


def _get_page_ranks(context: PanelContext) -> range:
    page_size, count = _get_page_size(context), len(get_ranking(context))
    start = min(context.inputs.anomaly_page, (count - 1) // page_size) * page_size
    return range(start, min(start + page_size, count))


def _get_selected_index(context: PanelContext) -> int:
    """The default is the first example on the page."""
    source = get_source(context)
    index: int | None = getattr(context.inputs, source.selection_input)
    if index is None or index >= source.count:
        return int(get_ranking(context).indices[_get_page_ranks(context).start])
    return index


@register_panel(
    "anomaly-ranking",
    "Ranked by anomaly score",
    applies=is_autoencoder,
    input_names=(*THRESHOLD_INPUT_NAMES, *SELECTION_INPUT_NAMES),
)
def render_ranking(context: PanelContext) -> PanelOutput:
    source, ranking, ranks = get_source(context), get_ranking(context), _get_page_ranks(context)
    indices, scores = ranking.indices[ranks], ranking.scores[ranks].tolist()
    flagged_count = ranking.count_flagged(get_log_threshold(context))
    selected_index, is_image = _get_selected_index(context), has_image_data(context.snapshot)
    causes = (_render_marked_images if is_image else _render_causes)(
        context, source.select_examples(indices)
    )
    names, descriptions = source.list_names(indices), source.describe_examples(indices)
    items = []
    for rank, index, score, name, description, cause in zip(
        ranks, indices.tolist(), scores, names, descriptions, causes, strict=True
    ):
        is_flagged = rank < flagged_count
        parts = [
            render_tag("small", f"{rank + 1:,}", class_="rank"),
            render_tag("span", name, class_="name", title=name),
            render_tag("small", description, class_="description", title=description),
            render_tag("span", format_number(score), class_="score", data_is_flagged=is_flagged),
            cause,
        ]
        is_selected = index == selected_index
        items.append(
            render_input_button(join_markup(parts), source.selection_input, index, is_selected)
        )
    note = "A filled score is above the threshold. A typical example scores 1 or less."
    if len(ranking) < source.count:
        note = f"A sample of {len(ranking):,} of {source.count:,}, until training rests."
    kind = "images" if is_image else "rows"
    html = render_tag("div", *items, class_=f"scroll anomaly-list {kind}")
    return PanelOutput(note, html=html, controls=_render_controls(context, flagged_count))


def _render_causes(context: PanelContext, x: Tensor) -> list[Markup]:
    """Mark each row's causes. A row without one shows its largest term, unmarked."""
    rendered = []
    for cells in list_cells(context.snapshot.scorer, x, MAX_LISTED_CAUSES):
        marks = [render_tag("mark", cell, title=cell) for cell in cells if cell.is_cause]
        rendered.append(render_tag("span", join_markup(marks) or cells[0], class_="causes"))
    return rendered


def _render_marked_images(context: PanelContext, x: Tensor) -> list[Markup]:
    alt = "The example, with its unusual pixels marked"
    images = mark_pixels(context.snapshot.scorer, x).split(1)
    return [render_image(tile_images(image, 1), alt, class_="example") for image in images]


def _render_controls(context: PanelContext, flagged_count: int) -> Markup:
    ranks, count, page_size = (
        _get_page_ranks(context),
        len(get_ranking(context)),
        _get_page_size(context),
    )
    page, last_page = ranks.start // page_size, (count - 1) // page_size
    targets = [
        ("«", "First page", 0),
        ("‹", "Previous page", max(page - 1, 0)),
        ("›", "Next page", min(page + 1, last_page)),
        ("»", "Last page", last_page),
        ("Threshold", "Page of the threshold", max(flagged_count - 1, 0) // page_size),
    ]
    buttons = (
        render_tag(
            "button", text, data_set_input="anomaly_page", value=target, aria_label=label,
            title=label, disabled=target == page,
        )
        for text, label, target in targets
    )  # fmt: skip
    position = render_tag("span", f"{ranks.start + 1:,}–{ranks.stop:,} of {count:,}")
    select = EMPTY_MARKUP
    if upload := get_upload(context):
        options = {"upload": upload.name, "data": f"{context.data.schema.name} (the run's data)"}
        value, help = context.inputs.anomaly_source, "Which examples to rank."
        select = render_select("", "anomaly_source", options, value, help, "Examples to rank")
    return select + render_tag("div", position, *buttons, class_="pager")


@register_panel(
    "anomaly-example", "This example", applies=is_autoencoder, input_names=SELECTION_INPUT_NAMES
)
def render_selected_example(context: PanelContext) -> PanelOutput:
    snapshot, source, index = context.snapshot, get_source(context), _get_selected_index(context)
    indices, ranking = torch.tensor([index]), get_ranking(context)
    x, rank = source.select_examples(indices), ranking.find_rank(index)
    summary = f" scores {format_number(snapshot.scorer.score_examples(x).item())}"
    if rank is not None:
        summary += f": rank {rank + 1:,} of {format_count(len(ranking), 'example')}"
    heading = render_tag("p", render_tag("b", *source.list_names(indices)), summary)
    if has_image_data(snapshot):
        schema = context.data.schema
        figures = (
            render_captioned(render_example(x, schema, "The example"), "example"),
            render_captioned(
                render_example(snapshot.reconstruct(x), schema, "The output"), "expected"
            ),
            render_captioned(_render_marked_images(context, x)[0], "unusual pixels"),
        )
        note = "A pixel is marked if its error is over twice the typical training error."
        return PanelOutput(
            note, html=heading + render_tag("div", *figures, class_="anomaly-images")
        )
    [cells] = list_cells(snapshot.scorer, x, MAX_DISPLAYED_FEATURES)
    header = ["", "value", "expected", "share of the score"]
    table = render_table(header, map(_render_cell_row, cells), "The example, column by column")
    note = "“Expected” is the decoder's output, computed without a cell that is the only cause."
    return PanelOutput(note, html=heading + table)


def _render_cell_row(cell: Cell) -> list[str]:
    value = render_tag("mark", cell.value, title=cell) if cell.is_cause else cell.value
    bar = render_tag("span", f"{cell.share:.0%}", class_="share", style=f"--share:{cell.share:.0%}")
    return [cell.column, value, cell.expected, bar]


@register_panel("anomaly-remarks", "", applies=is_autoencoder, input_names=SOURCE_INPUT_NAMES)
def render_upload_remarks(context: PanelContext) -> PanelOutput:
    upload = get_upload(context)
    if upload is None or upload is not get_source(context):
        return PanelOutput()
    inputs = upload.inputs
    warnings = (render_tag("p", text, class_="warning", role="status") for text in upload.warnings)
    lines = [line for line in inputs.lines if line not in upload.warnings]
    scored = (
        f"Scored {upload.count:,} of {format_count(len(inputs.x), 'example')} in {upload.name}."
    )
    return PanelOutput(" ".join([scored, *lines]), html=join_markup(warnings))
