"""The spread of the mutual information gap over seeds, against a plain VAE's."""

from statistics import fmean
from zlib import crc32

from aecore.config.settings import Config
from aecore.data import Dataset
from aecore.errors import LabError
from aecore.models.weights import count_parameters
from aeui.panels.base import Figure, PanelContext, PanelOutput, register_panel
from aeui.panels.disentangled.factors import (
    NO_FACTORS_PLACEHOLDER,
    get_disentanglement,
    seeks_factors,
)
from aeui.panels.disentangled.seed_jobs import get_job, request_gap
from aeui.panels.markup import render_tag
from aeui.panels.style import REFERENCE_COLOUR, RUN_COLOURS, create_axis, create_figure

type Gaps = dict[str, dict[int, float]]  # by the name of the settings, then by seed

SEED_COUNT = 5
MAX_PARAMETER_COUNT = 2_000_000
QUEUED_RUN_COUNT = 2  # for each viewer, so that one request does not delay all others
# In Inputs.control_values. On a page it holds a checksum of the requested settings, so that
# moving a slider afterwards starts no training.
REQUEST_KEY = "train_seeds"
OWN_NAME, PLAIN_NAME = "these settings", "plain VAE"


def list_seed_configs(config: Config) -> list[tuple[str, Config]]:
    """Return the runs to compare, each with the name of its settings, in the order of training."""
    default_weight = Config().correlation_weight
    plain = config.replace_settings(disentangle=False, beta=1, correlation_weight=default_weight)
    is_plain = config.beta == 1 and not config.disentangle
    variants = {PLAIN_NAME: plain} if is_plain else {OWN_NAME: config, PLAIN_NAME: plain}
    return [
        (name, variant.replace_settings(seed=seed))
        for seed in range(SEED_COUNT)
        for name, variant in variants.items()
    ]


@register_panel(
    "mig-seeds", "The gap over seeds", applies=seeks_factors, input_names=("control_values",)
)
def render_seed_spread(context: PanelContext) -> PanelOutput:
    snapshot, data = context.snapshot, context.data
    if not get_disentanglement(snapshot).factor_names:
        return NO_FACTORS_PLACEHOLDER
    if (parameter_count := count_parameters(snapshot.config, data.schema)) > MAX_PARAMETER_COUNT:
        return PanelOutput(
            f"Seeds are compared for up to {MAX_PARAMETER_COUNT:,} parameters, and this network "
            f"has {parameter_count:,}. Reduce hidden."
        )
    runs = list_seed_configs(snapshot.config)
    checksum = crc32(f"{data.schema.fingerprint}{runs[0][1].model_dump_json()}".encode()) + 1
    request = context.inputs.control_values.get(REQUEST_KEY, 0)
    is_requested = request == checksum if context.live else bool(request)
    try:
        gaps, unfinished = _collect_gaps(data, runs)
        for config in unfinished[:QUEUED_RUN_COUNT] if is_requested else ():
            request_gap(data, config)
    except LabError as error:
        return PanelOutput(f"The seeds cannot be compared. {error}")
    if not unfinished:
        return PanelOutput(_describe_gaps(gaps), _create_figure(gaps))
    button = render_tag(
        "button",
        "Stop" if is_requested else f"Compare {SEED_COUNT} seeds",
        data_set_input=f"control_values.{REQUEST_KEY}",
        value=0 if is_requested else checksum,
        title=f"Train {len(runs)} runs in the background, while this view stays open.",
    )
    if is_requested or len(unfinished) < len(runs):
        status = "Training in the background" if is_requested else "Stopped"
        note = f"{status}: {len(runs) - len(unfinished)} of {len(runs)} runs are done."
        return PanelOutput(note, _create_figure(gaps), controls=button, pending=is_requested)
    subjects = " and of ".join("a plain VAE" if name == PLAIN_NAME else name for name in gaps)
    text = f"One run can be lucky. On request, the app trains {SEED_COUNT} seeds of {subjects}."
    if not context.live:
        return PanelOutput(text)
    return PanelOutput(html=render_tag("div", render_tag("p", text), button, class_="seed-request"))


def _collect_gaps(data: Dataset, runs: list[tuple[str, Config]]) -> tuple[Gaps, list[Config]]:
    """Return the finished runs' gaps, and the configs of the other runs."""
    gaps: Gaps = {name: {} for name, _ in runs}
    unfinished = []
    for name, config in runs:
        if (gap := get_job(data, config).get_gap()) is None:
            unfinished.append(config)
        else:
            gaps[name][config.seed] = gap
    return gaps, unfinished


def _describe_gaps(gaps: Gaps) -> str:
    values = {name: list(by_seed.values()) for name, by_seed in gaps.items()}
    summaries = (
        f"{name} {fmean(v):.2f} ({min(v):.2f} to {max(v):.2f})" for name, v in values.items()
    )
    note = f"The mean of {SEED_COUNT} seeds: {'; '.join(summaries)}."
    if len(values) > 1 and max(map(min, values.values())) <= min(map(max, values.values())):
        note += " The ranges overlap, so one pair of runs can mislead."
    return note


def _create_figure(gaps: Gaps) -> Figure:
    """Draw a column of points for each name, with a line at their mean."""
    traces, shapes = [], []
    for column, (name, by_seed) in enumerate(gaps.items()):
        colour = REFERENCE_COLOUR if name == PLAIN_NAME else RUN_COLOURS[0]
        traces.append({
            "type": "scatter", "mode": "markers", "name": name, "y": list(by_seed.values()),
            "x": [column + 0.1 * (seed - (SEED_COUNT - 1) / 2) for seed in by_seed],
            "text": [f"seed {seed}" for seed in by_seed], "marker": {"color": colour, "size": 11},
            "hovertemplate": "%{text}: %{y:.2f}<extra></extra>",
        })  # fmt: skip
        if by_seed:
            mean = fmean(by_seed.values())
            ends = {"x0": column - 0.32, "x1": column + 0.32, "y0": mean, "y1": mean}
            shapes.append({"type": "line", "line": {"color": colour, "width": 2}, **ends})
    ticks = {"tickvals": list(range(len(gaps))), "ticktext": list(gaps)}
    x_axis = create_axis("", range=[-0.5, len(gaps) - 0.5], showgrid=False, zeroline=False, **ticks)
    largest = max((gap for by_seed in gaps.values() for gap in by_seed.values()), default=0.4)
    y_axis = create_axis("mutual information gap", range=[0, max(1.15 * largest, 0.1)])
    return create_figure(traces, x_axis, y_axis, shapes=shapes, showlegend=False)
