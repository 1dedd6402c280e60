"""A run's summary as HTML, with no script and no style sheet, so that any notebook viewer shows it.

Values enter the markup only through `Markup.format`, which escapes them.
"""

import io
from base64 import b64encode
from collections.abc import Iterator, Sequence
from math import isfinite, nan

import torch
from markupsafe import Markup
from PIL import Image
from torch import Tensor

from aecore.analysis.conditions import cycle_condition
from aecore.config.settings import format_setting
from aecore.data import Schema
from aecore.palette import CLASS_COLOURS
from aecore.randomness import create_generator
from aecore.summary.charts import TEXT_COLOUR, WIDTH, Series, draw_bars, draw_chart
from aecore.summary.text import describe_network, describe_progress
from aecore.training.plan import Plan
from aecore.training.records import Record
from aecore.training.snapshot import Snapshot

MAX_BAR_COUNT = 10
MAX_LEGEND_ENTRIES = len(CLASS_COLOURS)  # the colours repeat after that
IMAGES_PER_ROW, SAMPLE_ROW_COUNT = 5, 4
SERIES_COLOUR = CLASS_COLOURS[2]

# The classes stop Jupyter from typesetting a name such as "$a$" as mathematics.
_SUMMARY = Markup(
    '<div class="tex2jax_ignore mathjax_ignore" style="line-height:1.5;overflow-wrap:anywhere">'
    "<div><b>{network}</b> on {name}: {progress}.</div>{lines}"
    '<div style="display:flex;flex-wrap:wrap;gap:8px 24px;margin:8px 0">{figures}</div>'
    "<details><summary>Settings</summary>{settings}</details></div>"
)
_FIGURE = Markup(
    '<div style="flex:1 1 240px;max-width:340px"><b>{title}</b><img src="{source}" alt="{title}" '
    'width="{width}" style="display:block;width:100%;margin:0;background:none;'
    'image-rendering:pixelated"><small>{caption}</small></div>'
)


def render_summary(
    plan: Plan,
    schema: Schema,
    step: int,
    records: Sequence[Record],
    failure: str | None,
    snapshot: Snapshot | None,
) -> Markup:
    """`snapshot` is None if the run was opened without its data, which leaves only its curve."""
    lines = [failure] if failure else []
    if snapshot:
        records = snapshot.records
        metrics = (f"{name} {value:.4g}" for name, value in snapshot.metrics.items())
        lines.append(f"On the whole test split: {', '.join(metrics)}.")
    else:
        lines.append("For metrics and more plots, pass the run's data to Run.open.")
    figures = [*_render_curve(plan, records, snapshot)]
    if snapshot and snapshot.codes.isfinite().all():
        figures += [_render_codes(snapshot), *_render_reconstructions(snapshot)]
        figures += _render_samples(snapshot)
    config = plan.config
    settings = [
        f"{name}={format_setting(getattr(config, name))}"
        for name in config.list_effective_settings(schema)
    ]
    settings += [f"from step {c.step:,}: {c.setting}={c.value:g}" for c in plan.changes]
    return _SUMMARY.format(
        network=describe_network(config, schema).capitalize(),
        name=schema.name,
        progress=describe_progress(plan, step, (), failure),
        lines=Markup().join(Markup("<div>{}</div>").format(line) for line in lines),
        figures=Markup().join(figures),
        settings=" · ".join(settings),
    )


def _render_figure(title: str, source: str, caption: str) -> Markup:
    return _FIGURE.format(title=title, source=source, caption=caption, width=WIDTH)


def _render_curve(
    plan: Plan, records: Sequence[Record], snapshot: Snapshot | None
) -> Iterator[Markup]:
    name = "accuracy" if any("accuracy" in record.test for record in records) else "error"
    records = [record for record in records if isfinite(record.test.get(name, nan))]
    if not records:
        return
    epochs = [record.step / plan.steps_per_epoch for record in records]
    series = [Series(epochs, [record.test[name] for record in records], SERIES_COLOUR, "line")]
    caption = ""
    if snapshot and name == "error":
        pca_error = snapshot.data.pca.get_probe_error(snapshot.codes.shape[1])
        if pca_error is not None:
            series.append(Series([0, *epochs[-1:]], [pca_error] * 2, TEXT_COLOUR, "dashed"))
            caption = "Dashed: PCA with a code of the same size."
    y_title = "squared error" if name == "error" else name
    yield _render_figure(f"Test {name}", draw_chart(series, "epoch", y_title), caption)


def _render_codes(snapshot: Snapshot) -> Markup:
    points, data, code_size = snapshot.plane.points, snapshot.data, snapshot.codes.shape[1]
    labels = torch.zeros(len(points)).long() if data.probe_labels is None else data.probe_labels
    series, legend = [], []
    for label in labels.unique().tolist():
        colour = CLASS_COLOURS[label % len(CLASS_COLOURS)]
        x, y = points[labels == label].T.tolist()
        series.append(Series(x, y, colour, "points"))
        if 0 < len(data.schema.classes) <= MAX_LEGEND_ENTRIES:
            entry = Markup('<span style="color:{}">●</span>&nbsp;{}')
            legend.append(entry.format(colour, data.schema.classes[label]))
    titles = {1: ("z₁", ""), 2: ("z₁", "z₂")}.get(code_size)
    source = draw_chart(series, *titles or (f"a projection of {code_size:,} dimensions", ""))
    return _render_figure(
        f"Codes of {len(points):,} test examples", source, Markup(" ").join(legend)
    )


def _render_reconstructions(snapshot: Snapshot) -> Iterator[Markup]:
    if snapshot.stage.supervised:  # the decoder is not being trained
        return
    data, schema = snapshot.data, snapshot.data.schema
    if schema.kind == "images":
        caption = "Each test example is above its reconstruction."
        rows = [
            x[indices]
            for indices in data.showcase.split(IMAGES_PER_ROW)
            for x in (data.probe, snapshot.outputs)
        ]
        yield _render_figure("Reconstructions", _encode_images(rows, schema), caption)
        return
    names = list(schema.columns or (f"feature {index + 1}" for index in range(schema.features)))
    for column in schema.categorical_columns:
        names[column.features] = [column.name] * len(column.categories)
    errors = (snapshot.outputs - data.probe).square().sum(0).tolist()
    variations = (data.probe - data.mean).square().sum(0).tolist()
    sums: dict[str, tuple[float, float]] = {}  # a categorical column sums over its features
    for name, error, variation in zip(names, errors, variations, strict=True):
        error_sum, variation_sum = sums.get(name, (0, 0))
        sums[name] = error_sum + error, variation_sum + variation
    kept = [(name, max(0, 1 - error / total)) for name, (error, total) in sums.items() if total]
    kept.sort(key=lambda item: -item[1])
    caption = f"The {MAX_BAR_COUNT} lowest of {len(kept):,}." if len(kept) > MAX_BAR_COUNT else ""
    source = draw_bars(kept[-MAX_BAR_COUNT:], SERIES_COLOUR)
    yield _render_figure("Variation kept, by column", source, caption)


def _render_samples(snapshot: Snapshot) -> Iterator[Markup]:
    schema, count = snapshot.data.schema, SAMPLE_ROW_COUNT * IMAGES_PER_ROW
    if snapshot.has_prior and schema.kind == "images":
        labels = cycle_condition(snapshot.network, None, count)
        z = snapshot.sample_codes(count, create_generator(0, "samples"), labels)
        source = _encode_images(snapshot.decode(z, labels).split(IMAGES_PER_ROW), schema)
        yield _render_figure("Samples", source, "Decoded draws from the model's prior.")


def _encode_images(rows: Sequence[Tensor], schema: Schema) -> str:
    """Return a PNG data URI. Each of `rows` is [at most IMAGES_PER_ROW, features]."""
    _, height, width = schema.shape
    sheet = Image.new("RGBA", (IMAGES_PER_ROW * (width + 1), len(rows) * (height + 1)))
    for row_index, row in enumerate(rows):
        pixels = (row if schema.unit_range else 0.5 + row / 6).nan_to_num().clamp(0, 1)
        images = (255 * pixels).round().byte().view(-1, *schema.shape).expand(-1, 3, -1, -1)
        for column_index, image in enumerate(images.permute(0, 2, 3, 1).numpy()):
            position = column_index * (width + 1), row_index * (height + 1)
            sheet.paste(Image.fromarray(image), position)
    file = io.BytesIO()
    sheet.save(file, "PNG")
    return "data:image/png;base64," + b64encode(file.getvalue()).decode()
